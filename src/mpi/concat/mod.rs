//! `concat`: the datasets of many HDF5 files, joined along their first axis.
//!
//! 1. The ranks share out the inputs, check each and compare it with the first (`survey`).
//! 2. Rank 0 lays out the output (`row_map`), and its chunks are dealt to the ranks (`division`),
//!    which learn where their values lie (`shares`).
//! 3. Each rank reads and compresses its chunks (`pack`), and sends them to rank 0 (`gather`), which
//!    stores them (`output`).
//!
//! Every step that can fail on one rank ends in [`World::agree`], so that all ranks leave together.

mod compare;
mod division;
mod fault;
mod feed;
mod gather;
mod input;
mod keys;
mod list;
mod outline;
mod output;
mod pack;
mod row_map;
mod shares;
mod storing;
mod summary;
mod survey;
mod target;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Instant;

use dumpview_cli::commands::concat::Args;
use dumpview_cli::{Context, Outcome, Status};
use dumpview_engine::work::Threads;
use dumpview_formats::{Code, text};
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::temporaries;
use crate::world::World;
use fault::Result;
use input::Input;
use outline::Outline;
use output::Output;
use row_map::RowMap;
use summary::Summary;
use survey::{Holdings, Surveyed};
use target::Target;

/// What was asked for.
struct Job<'a> {
    args: &'a Args,
    /// The inputs; to append, the old output is the first of them.
    paths: Vec<PathBuf>,
    ignore: &'a [&'static Code],
    threads: Threads,
}

impl<'a> Job<'a> {
    /// The job on every rank, from the target that rank 0 has.
    fn announce(
        args: &'a Args,
        target: Option<&Target>,
        context: &'a Context,
        world: World,
    ) -> Self {
        let paths = target.map(|target| {
            // Unlike a path, an `OsString` can be sent whatever its bytes.
            (
                OsString::from(target.temporary_path()),
                target.paths.iter().map(OsString::from).collect_vec(),
            )
        });
        let (temporary, paths) = from_root(world, paths);
        temporaries::register(temporary.as_ref());
        let paths = paths.into_iter().map(PathBuf::from).collect();
        Job { args, paths, ignore: &context.common.ignore, threads: context.threads.clone() }
    }

    /// The bytes of memory for values on each rank.
    fn budget(&self) -> u64 {
        if self.args.buffer == 0 { u64::MAX } else { u64::from(self.args.buffer) << 20 }
    }

    fn is_old_output(&self, input: usize) -> bool {
        self.args.append && input == 0
    }
}

/// Runs the command, on every rank.
pub fn run(args: &Args, context: &Context, world: World) -> Outcome {
    if let Some(summary) = join(args, context, world)? {
        summary.print(args.quiet, context);
    }
    Ok(Status::Good)
}

fn join(args: &Args, context: &Context, world: World) -> Result<Option<Summary>> {
    let started = Instant::now();
    let target = world.on_root(|| Target::new(args, list::inputs(args)?, context))?;
    let job = Job::announce(args, target.as_ref(), context, world);

    let (outline, surveys, holdings) = survey_all(world, &job)?;
    let row_map = from_root(world, world.on_root(|| RowMap::new(&outline, &surveys, &job))?);
    let runs = division::divide(&row_map, job.paths.len(), args.strategy, world.size());
    let shares = shares::exchange(world, holdings, &row_map, &runs);

    let create =
        |target: &Target| Output::create(target.temporary_path(), &outline, &row_map, &job);
    let mut output = world.agree(target.as_ref().map(create).transpose())?;
    let value_bytes =
        row_map.columns.iter().map(row_map::Column::bytes).fold(0, u64::saturating_add);
    job.threads.control.expect(value_bytes);
    let mut store = output.as_mut().map(|output| |parcel| output.store(parcel));
    let store = store.as_mut().map(|store| store as gather::Store);
    world.agree(gather::gather(world, &job, &row_map, &runs, shares, store))?;

    let finished = output.zip(target).map(|(output, target)| {
        let summary = finish(output, target, &outline, &surveys, &job)?;
        Ok(Summary {
            value_bytes,
            ranks: world.size(),
            seconds: started.elapsed().as_secs_f64(),
            ..summary
        })
    });
    world.agree(finished.transpose())
}

/// Checks and compares all inputs. Rank 0 alone gets the results for all of them.
fn survey_all(world: World, job: &Job) -> Result<(Outline, Vec<Surveyed>, Vec<Holdings>)> {
    let first = world.on_root(|| {
        let input = Input::open(job, 0)?;
        Ok((Outline::of(&input, job)?, input))
    })?;
    let (outline, mut first) = first.unzip();
    let outline = from_root(world, outline);
    let mine = survey::portion(job.paths.len(), world.rank(), world.size()).map(|position| {
        job.threads.control.proceed()?;
        let input = first.take().map_or_else(|| Input::open(job, position), Ok)?;
        survey::survey(input, position, &outline, job)
    });
    let (surveys, holdings): (Vec<_>, Vec<_>) = world.agree(mine.collect())?;
    let surveys = world.gather(surveys).into_iter().flatten().collect();
    Ok((outline, surveys, holdings))
}

/// Adds what only rank 0 copies, and gives the output its name.
fn finish(
    output: Output,
    target: Target,
    outline: &Outline,
    surveys: &[Surveyed],
    job: &Job,
) -> Result<Summary> {
    let mut warnings = summary::warnings(outline, surveys, job);
    warnings.extend(
        target.repeated().map(|path| format!("{}: it is given more than once", path.display())),
    );
    let left_out = output.transfer(outline, surveys)?;
    if !left_out.is_empty() {
        let names = text::some_of(left_out, 3);
        warnings
            .push(format!("attributes that refer to regions or other files are left out: {names}"));
    }
    let (chunks, chunks_passed) = (output.chunks, output.passed);
    output.close()?;
    job.threads.control.proceed()?;
    Ok(Summary {
        path: job.args.output.display().to_string(),
        size: target.commit()?,
        inputs: job.paths.len() - usize::from(job.args.append),
        appended: job.args.append,
        datasets: outline.datasets.len(),
        keys: outline.datasets.iter().filter(|model| model.is_key()).count(),
        chunks,
        chunks_passed,
        warnings,
        ..Summary::default()
    })
}

fn from_root<T: Serialize + DeserializeOwned>(world: World, value: Option<T>) -> T {
    world.broadcast(|| value.expect("rank 0 has the value"))
}
