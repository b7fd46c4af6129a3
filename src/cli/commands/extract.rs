//! `dumpview extract`.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dumpview_engine::extract::{
    Bundle, ExtractError, Extracted, Extraction, FileKind, Rows, Scope, Slice, Target,
};
use dumpview_engine::work::Control;
use dumpview_engine::{Condition, SelectError, is_pattern, select_array, select_arrays};
use dumpview_formats::{ArrayId, Dims, Layout, text};
use itertools::Itertools;
use serde::Serialize;

use crate::partial;
use crate::{Context, Failure, Outcome, Status};

/// Write arrays, or parts of them, as .npy, .npz or CSV
#[derive(clap::Args)]
pub struct Args {
    /// A checkpoint
    pub file: PathBuf,
    /// Arrays, by their whole paths or their last components; * stands for any text
    #[arg(required = true, value_name = "ARRAY")]
    pub arrays: Vec<String>,
    /// A .npy, .npz or .csv file, or - for CSV on standard output; the CSV of several arrays has a header
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// Take only the rows that meet this: 'rho>0', 'abs(vx)<1e3', 'xyz[0]<=2'; repeat it for more
    #[arg(long = "where", value_name = "CONDITION", conflicts_with = "global")]
    pub conditions: Vec<Condition>,
    /// Take a part, in NumPy's notation: 0:10,: or -1 or ::2,0
    #[arg(long, allow_hyphen_values = true)]
    pub slice: Option<Slice>,
    /// Take one patch, rank or chunk, by its id in `ls --blocks`; a slice counts within it
    #[arg(long, value_name = "ID")]
    pub block: Option<u64>,
    /// Put a VLSV variable on its grid, indexed by x, y, z and component; a refined one at its finest level
    #[arg(long, conflicts_with = "block")]
    pub global: bool,
}

#[derive(Serialize)]
struct ExtractJson<'a> {
    path: &'a str,
    name: &'a str,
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
    let (layout, control) = (&file.layout, &context.threads.control);
    let Some((named, tested)) = partial::unless_lost(&file, args.select(layout, target), context)?
    else {
        return Ok(Status::Bad);
    };
    let refusal = |of: Option<ArrayId>, error| match (error, of) {
        (ExtractError::Stopped(stopped), _) => stopped.into(),
        (error @ (ExtractError::Output { .. } | ExtractError::Io(_)), _) => {
            Failure::Refused(error.to_string())
        }
        (error, Some(id)) => {
            Failure::at(&args.file, format!("{}: {error}", layout.arrays[id].path))
        }
        (error, None) => Failure::at(&args.file, error),
    };
    let slice = args.slice.clone().unwrap_or_default();
    let plan = |(name, id)| {
        let planned = Extraction::plan(layout, id, args.scope(), &slice);
        planned.map(|extraction| (name, extraction)).map_err(|error| refusal(Some(id), error))
    };
    let mut bundle = Bundle(named.into_iter().map(plan).try_collect()?);
    let mut undecided = 0;
    if !tested.is_empty() {
        let rows = bundle.expect_same_rows().and_then(|()| {
            context.with_progress("choosing", || Rows::meeting(&tested, &bundle.0[0].1, control))
        });
        let rows = Arc::new(rows.map_err(|error| refusal(None, error))?);
        bundle.0.iter_mut().for_each(|(_, extraction)| extraction.keep_only(rows.clone()));
        undecided = rows.undecided;
    }
    let written = match target {
        Some(_) => context.with_progress("extracting", || args.write(&bundle, target, control)),
        // No bar, which would mix with the values, and nothing to clean up after a signal.
        None => args.write(&bundle, None, control),
    };
    let status = partial::tell_of_damage(&file, context);
    let extracted = match written {
        Err(ExtractError::Io(error)) if error.kind() == ErrorKind::BrokenPipe => {
            let is_whole = bundle.0.iter().all(|(_, it)| it.array().is_complete_in(&layout.source));
            return Ok(if is_whole && undecided == 0 { status } else { Status::Bad });
        }
        Err(kept @ ExtractError::Kept(_)) => {
            context.out.tell(&kept.to_string());
            return Ok(Status::Inconclusive);
        }
        written => written.map_err(|error| refusal(None, error))?,
    };
    for ((name, extraction), extracted) in bundle.0.iter().zip(&extracted) {
        if target.is_some() {
            announce(&args.output, name, extraction, extracted, context);
        }
        for note in extracted.notes.iter().cloned().chain(losses(extraction, extracted)) {
            context.out.tell(&format!("{}: {note}", extraction.array().path));
        }
    }
    if undecided > 0 {
        let rows = text::counted(undecided, "row");
        context
            .out
            .tell(&format!("left out {rows} in which the values of a condition could not be read"));
    }
    let may_lack_arrays = args.has_pattern(layout) && file.may_have_lost_arrays();
    let is_incomplete =
        undecided > 0 || may_lack_arrays || extracted.iter().any(|it| it.missing > 0);
    Ok(if is_incomplete { Status::Bad } else { status })
}

/// The arrays under their names in the output, and the array of each condition.
type Selected<'a> = (Vec<(String, ArrayId)>, Vec<(ArrayId, &'a Condition)>);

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
            (_, Some(FileKind::Npy)) if self.arrays.len() > 1 => Err(Failure::at(
                &self.output,
                "a .npy file holds one array; a .npz or .csv file holds several",
            )),
            (_, Some(kind)) => {
                Ok(Some(Target { path: &self.output, kind, replace: context.common.force }))
            }
            (_, None) => {
                Err(Failure::at(&self.output, "the output's name must end in .npz, .npy or .csv"))
            }
        }
    }

    fn has_pattern(&self, layout: &Layout) -> bool {
        self.arrays
            .iter()
            .any(|name| is_pattern(name) && select_array(&layout.arrays, name).is_err())
    }

    fn select(&self, layout: &Layout, target: Option<Target>) -> Result<Selected<'_>, SelectError> {
        let holds_one = target.is_some_and(|target| target.kind == FileKind::Npy);
        let mut named = Vec::new();
        for name in &self.arrays {
            let ids = match holds_one {
                true => vec![select_array(&layout.arrays, name)?],
                false => select_arrays(&layout.arrays, std::slice::from_ref(name))?,
            };
            // A name from the file must not lead out of the folder that an archive is unpacked in.
            let own = |id: ArrayId| {
                let components = layout.arrays[id].path.trim_start_matches('/').split('/');
                components.map(|it| if it == ".." { "_.." } else { it }).join("/")
            };
            named.extend(
                ids.into_iter()
                    .map(|id| (if is_pattern(name) { own(id) } else { name.clone() }, id)),
            );
        }
        let tested =
            self.conditions.iter().map(|it| Ok((select_array(&layout.arrays, &it.array)?, it)));
        Ok((named.into_iter().unique_by(|(name, _)| name.clone()).collect(), tested.try_collect()?))
    }

    fn write(
        &self,
        bundle: &Bundle,
        target: Option<Target>,
        control: &Control,
    ) -> Result<Vec<Extracted>, ExtractError> {
        let stdout = || io::stdout().lock();
        match (&bundle.0[..], target) {
            ([(_, only)], None) if only.is_text() => Ok(vec![only.write_text(stdout(), control)?]),
            ([(_, only)], None) => Ok(vec![only.write_csv(stdout(), control)?]),
            ([(_, only)], Some(target)) if target.kind != FileKind::Npz => {
                Ok(vec![only.write(target, control)?])
            }
            (_, None) => bundle.write_csv(stdout(), control),
            (_, Some(target)) => bundle.write(target, control),
        }
    }
}

fn announce(
    output: &Path,
    name: &str,
    extraction: &Extraction,
    extracted: &Extracted,
    context: &Context,
) {
    let array = extraction.array();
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
        name,
        output,
        dtype,
        shape,
        count,
        missing,
        mask,
    });
}

/// What is missing, and how that is marked.
fn losses(extraction: &Extraction, extracted: &Extracted) -> Option<String> {
    let missing = Some(extracted.missing).filter(|&missing| missing > 0)?;
    let all = text::counted(extraction.elements(), "value");
    let mut words = format!("{} of {all} could not be read", text::count(missing));
    words.extend(
        extracted.missing_rows.map(|(low, high)| format!(", all within [{low}:{}]", high + 1)),
    );
    let unknown = extraction.array().filters().iter().find(|filter| !filter.is_supported());
    words.extend(unknown.map(|filter| format!(" ({} is not supported)", filter.label())));
    words += &format!("; they are written as {}", extracted.marked_as);
    words.extend(
        extracted.mask.as_ref().map(|mask| format!(", and are True in {}", mask.display())),
    );
    Some(words)
}
