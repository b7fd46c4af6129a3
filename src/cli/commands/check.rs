//! `dumpview check`.

use std::path::{Path, PathBuf};

use dumpview_engine::series::{
    Grounds, Listing, Pattern, Search, Series, Standing, Task, check_all,
};
use dumpview_engine::{Depth, shell};
use itertools::Itertools;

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
    /// Say how paths below a folder form checkpoints, as in 'dump-{number}-{part}.h5'
    #[arg(long)]
    pub pattern: Option<Pattern>,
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
        && let Some(outcome) = context.hand_over_if_asked("checking")
    {
        return outcome;
    }
    let depth = if args.deep { Depth::Deep } else { Depth::Quick };
    let options = context.checking(depth);
    let previous = args.previous.as_ref().map(|path| context.open(path)).transpose()?;
    let opening = context.opening_below(&args.paths);
    let search = Search {
        opening: &opening,
        pattern: args.pattern.as_ref(),
        is_recursive: args.recursive,
        threads: &context.threads,
    };
    let mut status = Status::Good;
    let mut complain = |failure: Failure| status = context.complain(&failure);
    let targets: Vec<Target> = match Listing::of_steps(&args.paths, search) {
        Some(listing) => vec![Target::Folder(listing)],
        None => {
            let files = context.threads.map_paths(&args.paths, |path| {
                let entry = || Listing::of_entry(path, search);
                (!path.is_dir()).then(|| entry().map_or(Target::File(path), Target::Folder))
            });
            let targets = args.paths.iter().zip(files);
            targets
                .filter_map(|(path, file)| file.or_else(|| folder_at(path, search, &mut complain)))
                .collect()
        }
    };

    let mut tasks = Vec::new();
    let mut sources = Vec::new();
    let mut skipped = 0;
    for target in &targets {
        match target {
            Target::File(path) => tasks.push(Task::File { path, previous: previous.as_ref() }),
            Target::Folder(listing) => {
                skipped += listing.skipped;
                context.tell_of_files_on_tape(listing);
                for series in &listing.series {
                    tell_if_unclear(series, context);
                    let list = if series.standing == Standing::Sources {
                        &mut sources
                    } else {
                        &mut tasks
                    };
                    list.extend(
                        series
                            .checkpoints
                            .iter()
                            .positions(|checkpoint| checkpoint.is_candidate)
                            .map(|at| Task::Checkpoint(series, at)),
                    );
                }
            }
        }
    }
    let size = |task: &Task| match task {
        Task::File { path, .. } => context.size_to_scan(path),
        Task::Checkpoint(series, position) => series.checkpoints[*position].part_size(),
    };
    let sizes = || context.threads.for_files(&args.paths).map(tasks.iter().chain(&sources), size);
    if args.deep
        && let Some(largest) = sizes().into_iter().max()
        && let Some(outcome) = context.hand_over_if_large("checking", largest)
    {
        return outcome;
    }
    let mut printer = CheckPrinter::new(&tasks, matches!(targets[..], [Target::File(_)]), context);
    context.with_progress("checking", || {
        let run = |tasks: &[Task], printer: &mut CheckPrinter| {
            check_all(tasks, &opening, &options, &context.threads, context.runner(), |set| {
                printer.add(set)
            })
        };
        run(&tasks, &mut printer)?;
        // What is left of the sources has no master, and is checked by itself.
        sources.retain(|task| !task.files().any(|path| printer.has_reported(path)));
        run(&sources, &mut printer)
    })?;
    Ok(status.max(printer.finish(depth, skipped, args.strict)))
}

fn folder_at<'a>(
    path: &'a Path,
    search: Search,
    complain: &mut impl FnMut(Failure),
) -> Option<Target<'a>> {
    let listing = Listing::of_folder(path, search)
        .map_err(|error| complain(Failure::at(path, error)))
        .ok()?;
    for (folder, error) in &listing.unlisted {
        complain(Failure::at(folder, format!("cannot list it: {error}")));
    }
    if listing.series.is_empty() {
        let advice = match search.pattern {
            Some(pattern) => format!(" whose path below it matches {pattern}"),
            None if search.is_recursive => String::new(),
            None => "; -r looks in its subfolders".into(),
        };
        complain(Failure::at(path, format!("there is no checkpoint in this folder{advice}")));
    }
    Some(Target::Folder(listing))
}

fn tell_if_unclear(series: &Series, context: &Context) {
    if series.grounds == Grounds::Unclear {
        context.out.tell(&format!(
            "{}, so each file is checked alone; if {{part}} is the rank, use --pattern {}",
            series.unclear(),
            shell::word(&series.template)
        ));
    }
}
