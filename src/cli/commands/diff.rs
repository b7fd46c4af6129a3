//! `dumpview diff`.

use std::path::PathBuf;

use dumpview_engine::diff::{Likeness, Options, Tolerance, diff};
use dumpview_engine::{OpenFile, SelectError, select_arrays};
use dumpview_formats::text;
use itertools::Itertools;

use crate::output::differences;
use crate::partial;
use crate::{Context, Failure, Outcome, Status};

const EXIT_CODES: &str = "\
Exit codes:
  0  same
  1  different
  2  bad usage, cannot open, not a checkpoint
  3  inconclusive: nothing differs, but not everything could be compared";

/// Compare the content of two checkpoints, however many ranks wrote each
#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    /// A checkpoint
    pub a: PathBuf,
    /// The checkpoint to compare it with
    pub b: PathBuf,
    /// Compare only these arrays; * stands for any text [default: all, and the metadata]
    #[arg(value_name = "ARRAY")]
    pub arrays: Vec<String>,
    /// Count numbers as the same if |a - b| <= atol + rtol * |b|
    #[arg(long, value_name = "X", default_value = "0", value_parser = parse_tolerance, allow_hyphen_values = true)]
    pub rtol: f64,
    /// The absolute part of that tolerance
    #[arg(long, value_name = "X", default_value = "0", value_parser = parse_tolerance, allow_hyphen_values = true)]
    pub atol: f64,
    /// Leave out the arrays, groups and metadata of this name; repeat it for several
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    pub exclude: Vec<String>,
    /// Memory for matching rows; what does not fit goes to a temporary file in TMPDIR
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = parse_memory)]
    pub memory: u64,
}

fn parse_tolerance(typed: &str) -> Result<f64, &'static str> {
    let number = typed.parse().ok().filter(|number| (0.0..=f64::MAX).contains(number));
    number.ok_or("expected a number that is not negative, such as 1e-12")
}

fn parse_name(typed: &str) -> Result<String, &'static str> {
    let name = typed.trim_end_matches('/');
    if name.is_empty() { Err("expected a name") } else { Ok(name.into()) }
}

fn parse_memory(typed: &str) -> Result<u64, String> {
    Some(text::parse_offset(typed)?)
        .filter(|&bytes| bytes >= 4096)
        .ok_or("the least is 4KiB".into())
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let files = [&context.open(&args.a)?, &context.open(&args.b)?];
    let options = Options {
        tolerance: Tolerance { rtol: args.rtol, atol: args.atol },
        only: args.arrays.iter().map(|name| paths_named(files, name)).flatten_ok().try_collect()?,
        exclude: args.exclude.clone(),
        memory: args.memory,
    };
    let found = context.with_progress("comparing", || diff(files, &options, &context.threads))?;
    let paths = files.map(OpenFile::path);
    match context.common.json {
        true => context.out.json(&differences::json(paths, &found)),
        false => context.out.lines(differences::lines(paths, &found, options.tolerance)),
    }
    let likeness = found.likeness();
    // A million differences take room that the checks below need.
    drop(found);
    for file in files.into_iter().dedup_by(|a, b| a.path() == b.path()) {
        partial::tell_of_damage(file, context);
    }
    Ok(match likeness {
        Likeness::Same => Status::Good,
        Likeness::Different => Status::Bad,
        Likeness::Inconclusive => Status::Inconclusive,
    })
}

/// What a name means in each file. That only one has it is a difference, not bad usage.
fn paths_named(files: [&OpenFile; 2], name: &str) -> Result<Vec<String>, Failure> {
    let (mut paths, mut unknown) = (Vec::new(), None);
    for file in files {
        match select_arrays(&file.layout.arrays, &[name.into()]) {
            Ok(ids) => paths.extend(ids.iter().map(|&id| file.layout.arrays[id].path.clone())),
            Err(error @ SelectError::Unknown { .. }) => {
                unknown = Some(Failure::at(file.path(), error))
            }
            Err(error) => return Err(Failure::at(file.path(), error)),
        }
    }
    unknown.filter(|_| paths.is_empty()).map_or(Ok(paths), Err)
}
