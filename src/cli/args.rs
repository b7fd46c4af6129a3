//! The commands and the flags that they share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use dumpview_formats::codes::code_named;
use dumpview_formats::{Code, Effort, FORMATS, Format, format_named};

use crate::commands::{
    bench, check, concat, diff, explain, extract, generate, info, inspect, latest, ls, plan,
    repack, rescue, seal, stats, trend,
};
use crate::{Context, Outcome};

const EXIT_CODES: &str = "\
Exit codes:
  0  ok, or suspect (warnings only)
  1  damaged; with --strict, suspect too
  2  bad usage, cannot open, not a checkpoint, nothing matched
  3  inconclusive: the file changed, or part of it could not be checked";

/// Inspect and validate simulation checkpoints: Shamrock dumps, VLSV, HDF5 and ADIOS2, with openPMD
#[derive(Parser)]
#[command(
    name = "dumpview",
    version,
    arg_required_else_help = true,
    subcommand_negates_reqs = true
)]
#[command(after_help = EXIT_CODES, override_usage = "dumpview [OPTIONS] <PATH>\n       dumpview [OPTIONS] <COMMAND>")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    inspect: inspect::Args,
    /// The flags that every command takes.
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Latest(latest::Args),
    Trend(trend::Args),
    Rescue(rescue::Args),
    Info(info::Args),
    Ls(ls::Args),
    Stats(stats::Args),
    Explain(explain::Args),
    Seal(seal::Args),
    Plan(plan::Args),
    Diff(diff::Args),
    Extract(extract::Args),
    Repack(repack::Args),
    Concat(concat::Args),
    Bench(bench::Args),
    Generate(generate::Args),
}

impl Cli {
    /// Reads the arguments of this process, or ends it with the help or what is wrong with them.
    pub fn from_command_line() -> Self {
        Cli::try_parse().unwrap_or_else(|error| crate::typos::explained(error).exit())
    }

    /// Runs the command that was given.
    pub fn run(&self, context: &Context) -> Outcome {
        match &self.command {
            None => inspect::run(&self.inspect, context),
            Some(Command::Check(args)) => check::run(args, context),
            Some(Command::Latest(args)) => latest::run(args, context),
            Some(Command::Trend(args)) => trend::run(args, context),
            Some(Command::Rescue(args)) => rescue::run(args, context),
            Some(Command::Seal(args)) => seal::run(args, context),
            Some(Command::Info(args)) => info::run(args, context),
            Some(Command::Ls(args)) => ls::run(args, context),
            Some(Command::Stats(args)) => stats::run(args, context),
            Some(Command::Explain(args)) => explain::run(args, context),
            Some(Command::Plan(args)) => plan::run(args, context),
            Some(Command::Diff(args)) => diff::run(args, context),
            Some(Command::Extract(args)) => extract::run(args, context),
            Some(Command::Repack(args)) => repack::run(args, context),
            Some(Command::Concat(_)) => context.hand_over("joining"),
            Some(Command::Bench(_)) => context.hand_over("measuring"),
            Some(Command::Generate(args)) => generate::run(args, context),
        }
    }
}

/// The flags that every command takes.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Common options", about = None, long_about = None)]
pub struct Common {
    /// Print one JSON object per line
    #[arg(long, global = true)]
    pub json: bool,
    /// Use N threads [default: one per core, at most 16]
    #[arg(short = 'j', long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Count warnings with this code as notes; repeat it or separate codes by commas
    #[arg(long, global = true, value_name = "CODE", value_delimiter = ',', value_parser = parse_code)]
    pub ignore: Vec<&'static Code>,
    /// Read files as this format, whatever their content
    #[arg(long, global = true, value_parser = format_parser())]
    pub format: Option<&'static dyn Format>,
    /// Also follow virtual datasets, external storage and links into files at or below DIR; repeat
    /// it for more [default: only the checkpoint's own folder]
    #[arg(long, global = true, value_name = "DIR", value_parser = folder_parser())]
    pub follow: Vec<PathBuf>,
    /// How far to search a damaged HDF5 file for objects that no link leads to [default: brief, which
    /// reads at most 64 MiB; `rescue` then goes on to all]
    #[arg(long, global = true, value_name = "EFFORT", value_parser = effort_parser())]
    pub search: Option<Effort>,
    /// The flags that send work to the MPI core.
    #[command(flatten)]
    pub ranks: crate::handover::Flags,
    /// Allow replacing an output that exists
    #[arg(long, global = true)]
    pub force: bool,
}

fn parse_code(id: &str) -> Result<&'static Code, &'static str> {
    code_named(id).ok_or(
        "no finding has this code; a finding shows its own in brackets, as in warning[data.nan]",
    )
}

fn folder_parser() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new()
        .try_map(|path| if path.is_dir() { Ok(path) } else { Err("there is no such folder") })
}

fn effort_parser() -> impl TypedValueParser<Value = Effort> {
    let named = |name: String| Effort::ALL.into_iter().find(|effort| effort.name() == name);
    PossibleValuesParser::new(Effort::ALL.map(Effort::name))
        .try_map(move |name| named(name).ok_or("unknown effort"))
}

fn format_parser() -> impl TypedValueParser<Value = &'static dyn Format> {
    PossibleValuesParser::new(FORMATS.iter().map(|format| format.id()))
        .try_map(|id| format_named(&id).ok_or("unknown format"))
}
