//! `dumpview bench`: what a checkpoint costs on a file system, by the method of openPMD-api's
//! `MPIBenchmark`.

mod cache;
mod case;
mod clock;
mod division;
mod filler;
mod folder;
mod measurement;
mod openpmd;
mod report;
mod shamrock;
mod trial;
mod vlsv;
mod watchdog;

use dumpview_cli::commands::bench::{Args, Backend, Dtype};
use dumpview_cli::{Context, Failure, Outcome, Status};

use crate::world::World;
use cache::Nodes;
use case::Case;
use clock::Clock;
use filler::{Element, Filler};
use folder::Folder;
use measurement::{Measurement, Sample};
use trial::Trial;

/// Runs the command, on every rank.
pub fn run(args: &Args, context: &Context, world: World) -> Outcome {
    if args.csv && context.common.json {
        return Err(Failure::Refused("--csv and --json exclude each other".into()));
    }
    let cases = Case::all(args, world.size())?;
    let folder = Folder::create(args, &cases, world)?;
    if args.keep {
        context.out.tell(&format!("the files are kept in {}", folder.path().display()));
    }
    let bench = Bench { args, context, world, folder, nodes: Nodes::find(world) };
    let moved = cases.iter().map(|case| case.data_bytes().saturating_mul(2 * args.repeats as u64));
    context.threads.control.expect(moved.fold(0, u64::saturating_add));

    let mut measured = Vec::new();
    let ended = context.with_progress("measuring", || {
        cases.iter().try_for_each(|case| bench.measure(case).map(|result| measured.push(result)))
    });
    watchdog::stand_down(world);
    // What was measured before a failure still holds.
    if world.is_root() && !measured.is_empty() {
        report::print(&measured, args, &bench.nodes, context);
    }
    let removed = bench.folder.finish();
    ended.and(removed).map(|()| Status::Good)
}

struct Bench<'a> {
    args: &'a Args,
    context: &'a Context,
    world: World,
    folder: Folder,
    nodes: Nodes,
}

impl Bench<'_> {
    fn measure<'c>(&self, case: &'c Case) -> Result<Measurement<'c>, Failure> {
        match case.dtype {
            Dtype::F32 => self.measure_as::<f32>(case),
            Dtype::F64 => self.measure_as::<f64>(case),
            Dtype::U32 => self.measure_as::<u32>(case),
            Dtype::U64 => self.measure_as::<u64>(case),
        }
    }

    fn measure_as<'c, T: Element>(&self, case: &'c Case) -> Result<Measurement<'c>, Failure> {
        let (world, control) = (self.world, &*self.context.threads.control);
        let paths: Vec<_> = case.file_names().map(|name| self.folder.path().join(name)).collect();
        let mut filler = Filler::<T>::new(case.division.longest_batch(world.rank()));
        let mut samples = Vec::new();
        for repeat in 1..=self.args.repeats {
            let (clock, filler) = (Clock::new(world, control), &mut filler);
            let trial = Trial { world, control, case, paths: &paths, repeat, clock, filler };
            samples.push(self.sample(trial)?);
            if !self.args.keep || repeat < self.args.repeats {
                self.folder.remove(&paths)?;
            }
        }
        let kept = if self.args.keep { paths } else { Vec::new() };
        Ok(Measurement::gather(case, samples, kept, world))
    }

    /// Writes the files, sends them to storage, and reads them back.
    fn sample<T: Element>(&self, mut trial: Trial<T>) -> Result<Sample, Failure> {
        let (backend, paths) = (trial.case.backend, trial.paths);
        match backend {
            Backend::Openpmd => openpmd::write(&mut trial),
            Backend::Vlsv => vlsv::write(&mut trial),
            Backend::Shamrock => shamrock::write(&mut trial),
        }?;
        let until_closed = trial.clock.elapsed();
        trial.clock.lap(|| self.nodes.sync(paths, self.folder.path()))?;
        let write = trial.clock.restart();

        let (file_bytes, cache) = (self.folder.size_of(paths)?, self.nodes.evict(paths));
        match backend {
            Backend::Openpmd => openpmd::read(&mut trial),
            Backend::Vlsv => vlsv::read(&mut trial),
            Backend::Shamrock => shamrock::read(&mut trial),
        }?;
        let (sync, read) = (write.job - until_closed.job, trial.clock.elapsed());
        Ok(Sample { write, sync, read, cache, file_bytes })
    }
}
