//! `dumpview check`.

use std::path::{Path, PathBuf};

use dumpview_engine::Depth;
use dumpview_engine::series::{Listing, Task, check_all, folders_below};

use crate::handover::ScanFlags;
use crate::output::check::CheckPrinter;
use crate::{Context, Failure, Outcome, Status};

/// Say whether checkpoints are sound, and what is broken if not
#[derive(clap::Args, Default)]
pub struct Args {
    /// Checkpoints, or folders of them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Read every value, not only the metadata, and verify seals
    #[arg(long)]
    pub deep: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    pub strict: bool,
    /// Descend into subfolders
    #[arg(short, long)]
    pub recursive: bool,
    /// Compare the files named with this earlier checkpoint, as the check of a folder does
    #[arg(long, value_name = "FILE")]
    pub previous: Option<PathBuf>,
    /// How MPI ranks divide and read the file.
    #[command(flatten)]
    pub scan: ScanFlags,
}

enum Target<'a> {
    File(&'a Path),
    Folder(Listing),
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    if args.deep
        && let Some(outcome) = context.hand_over_scan_of("checking", &args.paths)
    {
        return outcome;
    }
    let depth = if args.deep { Depth::Deep } else { Depth::Quick };
    let options = context.checking(depth);
    let previous = args.previous.as_ref().map(|path| context.open(path)).transpose()?;
    let mut status = Status::Good;
    let targets = args.paths.iter().flat_map(|path| targets_at(path, args.recursive, context));
    let targets: Vec<Target> = targets
        .filter_map(|target| target.map_err(|failure| status = context.complain(&failure)).ok())
        .collect();

    let (mut tasks, mut skipped) = (Vec::new(), 0);
    for target in &targets {
        match target {
            Target::File(path) => tasks.push(Task::File {
                path,
                format: context.common.format,
                previous: previous.as_ref(),
            }),
            Target::Folder(listing) => {
                skipped += listing.skipped;
                tasks.extend(listing.series.iter().flat_map(|series| {
                    (0..series.checkpoints.len()).map(|at| Task::Checkpoint(series, at))
                }));
            }
        }
    }
    let mut printer = CheckPrinter::new(&tasks, matches!(targets[..], [Target::File(_)]), context);
    context.with_progress("checking", || {
        check_all(&tasks, &options, &context.threads, context.runner(), |checked| {
            printer.add(checked)
        })
    })?;
    Ok(status.max(printer.finish(depth, skipped, args.strict)))
}

fn targets_at<'a>(
    path: &'a Path,
    recursive: bool,
    context: &Context,
) -> Vec<Result<Target<'a>, Failure>> {
    if !path.is_dir() {
        return vec![Ok(Target::File(path))];
    }
    let unlisted = |folder: &Path, error| Failure::at(folder, format!("cannot list it: {error}"));
    let folders = folders_below(path).take(if recursive { usize::MAX } else { 1 });
    let mut listings: Vec<Result<Listing, Failure>> = folders
        .map(|folder| {
            let folder = folder.map_err(|(folder, error)| unlisted(&folder, error))?;
            Listing::of_folder(&folder, context.common.format, &context.threads)
                .map_err(|error| unlisted(&folder, error))
        })
        .collect();
    if listings
        .iter()
        .all(|listing| listing.as_ref().is_ok_and(|listing| listing.series.is_empty()))
    {
        let advice = if recursive { "" } else { "; -r looks in its subfolders" };
        listings
            .push(Err(Failure::at(path, format!("there is no checkpoint in this folder{advice}"))));
    }
    listings.into_iter().map(|listing| listing.map(Target::Folder)).collect()
}
