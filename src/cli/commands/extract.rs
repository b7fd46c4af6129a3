//! `dumpview extract`.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use dumpview_engine::extract::{
    ExtractError, Extracted, Extraction, FileKind, Scope, Slice, Target,
};
use dumpview_engine::select_array;
use dumpview_formats::{Array, Dims, text};
use serde::Serialize;

use crate::partial;
use crate::{Context, Failure, Outcome, Status};

/// Write an array, or part of it, as .npy or CSV
#[derive(clap::Args)]
pub struct Args {
    /// A checkpoint
    pub file: PathBuf,
    /// An array, by its whole path or its last components
    pub array: String,
    /// A .npy or .csv file, or - for CSV on standard output
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// Take a part, in NumPy's notation: 0:10,: or -1 or ::2,0
    #[arg(long, allow_hyphen_values = true)]
    pub slice: Option<Slice>,
    /// Take one patch, rank or chunk, by its id in `ls --blocks`; a slice counts within it
    #[arg(long, value_name = "ID")]
    pub block: Option<u64>,
    /// Put a VLSV fsgrid variable in global order, indexed by x, y, z and component
    #[arg(long, conflicts_with = "block")]
    pub global: bool,
}

#[derive(Serialize)]
struct ExtractJson<'a> {
    path: &'a str,
    output: String,
    dtype: String,
    shape: Dims,
    count: u64,
    missing: u64,
    mask: Option<String>,
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let target = args.target(context)?;
    let file = context.open(&args.file)?;
    let selected = select_array(&file.layout.arrays, &args.array);
    let Some(id) = partial::unless_lost(&file, selected, context)? else {
        return Ok(Status::Bad);
    };
    let (layout, control) = (&file.layout, &context.threads.control);
    let array = &layout.arrays[id];
    let refusal = |error| match error {
        ExtractError::Stopped(stopped) => stopped.into(),
        ExtractError::Output { .. } | ExtractError::Io(_) => Failure::Refused(error.to_string()),
        _ => Failure::at(&args.file, format!("{}: {error}", array.path)),
    };
    let slice = args.slice.clone().unwrap_or_default();
    let extraction = Extraction::plan(layout, id, args.scope(), &slice).map_err(refusal)?;
    let written = match target {
        Some(target) => context.with_progress("extracting", || extraction.write(target, control)),
        // No bar, which would mix with the values, and nothing to clean up after a signal.
        None => extraction.write_csv(io::stdout().lock(), control),
    };
    let status = partial::tell_of_damage(&file, context);
    let extracted = match written {
        Err(ExtractError::Io(error)) if error.kind() == ErrorKind::BrokenPipe => {
            return Ok(if array.is_complete_in(&layout.source) { status } else { Status::Bad });
        }
        Err(kept @ ExtractError::Kept(_)) => {
            context.out.tell(&kept.to_string());
            return Ok(Status::Inconclusive);
        }
        written => written.map_err(refusal)?,
    };
    if target.is_some() {
        announce(&args.output, array, &extraction, &extracted, context);
    }
    for note in extracted.notes.iter().cloned().chain(losses(array, &extraction, &extracted)) {
        context.out.tell(&format!("{}: {note}", array.path));
    }
    Ok(if extracted.missing > 0 { Status::Bad } else { status })
}

impl Args {
    fn scope(&self) -> Scope {
        self.block.map_or(if self.global { Scope::Global } else { Scope::Stored }, Scope::Block)
    }

    /// None for standard output.
    fn target(&self, context: &Context) -> Result<Option<Target<'_>>, Failure> {
        match (self.output == Path::new("-"), FileKind::of(&self.output)) {
            (true, _) if context.common.json => {
                Err(Failure::Refused("--json and `-o -` cannot share standard output".into()))
            }
            (true, _) => Ok(None),
            (_, Some(kind)) => {
                Ok(Some(Target { path: &self.output, kind, replace: context.common.force }))
            }
            (_, None) => {
                Err(Failure::at(&self.output, "the output's name must end in .npy or .csv"))
            }
        }
    }
}

fn announce(
    output: &Path,
    array: &Array,
    extraction: &Extraction,
    extracted: &Extracted,
    context: &Context,
) {
    let (output, dtype, shape) =
        (output.display().to_string(), array.element.name(), extraction.shape());
    if !context.common.json {
        return context.out.line(format!(
            "{output}: {} ({dtype}, {})",
            array.path,
            text::shape(&shape)
        ));
    }
    let (count, missing) = (extraction.elements(), extracted.missing);
    let mask = extracted.mask.as_ref().map(|mask| mask.display().to_string());
    context.out.json(&ExtractJson {
        path: &array.path,
        output,
        dtype,
        shape,
        count,
        missing,
        mask,
    });
}

/// What is missing, and how that is marked.
fn losses(array: &Array, extraction: &Extraction, extracted: &Extracted) -> Option<String> {
    let missing = Some(extracted.missing).filter(|&missing| missing > 0)?;
    let all = text::counted(extraction.elements(), "value");
    let mut words = format!("{} of {all} could not be read", text::count(missing));
    words.extend(
        extracted.missing_rows.map(|(low, high)| format!(", all within [{low}:{}]", high + 1)),
    );
    let unknown = array.filters().iter().find(|filter| !filter.is_supported());
    words.extend(unknown.map(|filter| format!(" ({} is not supported)", filter.label())));
    words += &format!("; they are written as {}", extracted.marked_as);
    words.extend(
        extracted.mask.as_ref().map(|mask| format!(", and are True in {}", mask.display())),
    );
    Some(words)
}
