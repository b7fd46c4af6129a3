//! `repack`: a Shamrock dump with new owners, written in parallel as Shamrock writes it.

mod balance;
mod copy;
mod summary;

use std::ffi::OsString;
use std::path::Path;

use dumpview_cli::commands::repack::Args;
use dumpview_cli::output::report;
use dumpview_cli::{Context, Failure, Outcome, Status};
use dumpview_engine::{Depth, OpenFile, Request, Verdict, WholeFile, check};
use dumpview_formats::shamrock::{Repacking, Shamrock, StoredPatch};
use dumpview_formats::{ByteRange, Format, Severity};
use serde::{Deserialize, Serialize};

use crate::file::SharedFile;
use crate::input::Input;
use crate::reader::Reader;
use crate::scan::Ranks;
use crate::temporaries;
use crate::world::World;
use copy::Copier;

/// What the root has worked out before anything is copied.
struct Prepared {
    file: OpenFile,
    dump: Repacking,
    /// With their new owners, in the order of the new file.
    patches: Vec<StoredPatch>,
    output: WholeFile,
}

/// What every rank needs to know.
#[derive(Serialize, Deserialize)]
struct Order {
    input: Input,
    temporary: OsString,
    /// The patches that each rank copies.
    shares: Vec<Vec<StoredPatch>>,
}

/// Runs the command, on every rank.
pub fn run(args: &Args, context: &Context, world: World, ranks: &Ranks) -> Outcome {
    let prepared = world.agree(ranks.lead(|| prepare(args, context)).transpose())?;
    let (prepared, refusal) = match prepared {
        Some(Err(status)) => (None, Some(status)),
        prepared => (prepared.and_then(Result::ok), None),
    };
    let Some(order) = world.broadcast(|| prepared.as_ref().map(|of| of.order(world))) else {
        return Ok(refusal.unwrap_or(Status::Good));
    };
    let dump = prepared.as_ref().map(|prepared| &prepared.dump);
    let size =
        context.with_progress("writing", || write(args, context, world, ranks, &order, dump))?;
    ranks.report(context);
    prepared.map_or(Ok(Status::Good), |prepared| prepared.finish(args, context, size))
}

/// On the root: checks the dump and plans the new one. The inner error is the status of a dump that
/// is refused for its verdict.
fn prepare(args: &Args, context: &Context) -> Result<Result<Prepared, Status>, Failure> {
    let file = context.open(&args.file)?;
    if file.format.id() != Shamrock.id() {
        let cause = format!("it is {}, and repack takes Shamrock dumps", file.format.title());
        return Err(Failure::at(&args.file, cause));
    }
    let output = context.create(&args.output, &[&args.file])?;
    // For the copy, so that one bar spans both passes.
    context.threads.control.expect(file.layout.source.size());
    let verdict = judge(&file, context)?;
    if verdict >= Verdict::Inconclusive {
        context
            .out
            .tell("nothing was written: repack takes only a dump that passes `check --deep`");
        return Ok(Err(Status::of(verdict, false)));
    }
    let dump = Repacking::read(&file.layout.source).ok_or_else(|| unsteady(&args.file))?;
    let patches = balance::with_new_owners(&dump.patches, args.ranks);
    Ok(Ok(Prepared { file, dump, patches, output }))
}

/// The verdict of a deep check, with its findings on standard error unless it is `ok`.
fn judge(file: &OpenFile, context: &Context) -> Result<Verdict, Failure> {
    let options = context.checking(Depth::Deep);
    let report = context
        .with_progress("checking", || check(Request::new(file, &options), context.runner()))?
        .report;
    if report.verdict() != Verdict::Ok {
        context.out.aside(report::lines(&report, Severity::Warning));
    }
    Ok(report.verdict())
}

fn unsteady(input: &Path) -> Failure {
    Failure::at(input, "it changed or could not be read after its check; nothing was written")
}

/// Writes the temporary file and returns its size; collective. The root passes the `dump`.
fn write(
    args: &Args,
    context: &Context,
    world: World,
    ranks: &Ranks,
    order: &Order,
    dump: Option<&Repacking>,
) -> Result<u64, Failure> {
    let own = &order.shares[world.rank()];
    let own_size = own.iter().map(|patch| patch.bytes.len()).sum();
    let first_offset = world.sum_below(own_size);
    let placed = own.iter().scan(first_offset, |offset, patch| {
        let bytes = ByteRange::at(*offset, patch.bytes.len());
        *offset = bytes.end;
        Some(StoredPatch { bytes, ..*patch })
    });
    let table = world.all_gather(placed.collect::<Vec<_>>()).concat();
    let payload_size = table.last().map_or(0, |patch| patch.bytes.end);

    let temporary = Path::new(&order.temporary);
    temporaries::register(temporary);
    let file = SharedFile::for_writing(world, temporary, &args.output)?;
    let headers_size = world.agree(dump.map_or(Ok(0), |dump| {
        let headers = dump.headers(&table).ok_or_else(|| unsteady(&args.file))?;
        file.write_at(0, &headers).map(|()| headers.len() as u64)
    }))?;
    let data_start = world.max(headers_size);

    let control = &context.threads.control;
    order.input.read(world, |source| {
        let mut reader = Reader::open(world, source, &args.scan.read)?;
        let piece_size = args.scan.read.read_size();
        let mut copier = Copier::new(own, piece_size, &file, data_start + first_offset);
        let copied = reader.feed(&mut copier, control);
        ranks.count(reader.traffic);
        copied
    })?;
    file.sync()?;
    Ok(data_start + payload_size)
}

impl Prepared {
    fn order(&self, world: World) -> Order {
        Order {
            input: Input::of(&self.file.layout.source),
            temporary: self.output.temporary_path().into(),
            shares: balance::runs(&self.patches, world.size(), |patch| patch.bytes.len()),
        }
    }

    fn finish(self, args: &Args, context: &Context, size: u64) -> Outcome {
        if self.file.layout.source.disturbance().is_some() {
            return Err(unsteady(&args.file));
        }
        context.threads.control.proceed()?;
        self.output.commit().map_err(|error| Failure::at(&args.output, error))?;
        summary::print(args, &self.dump, &self.patches, size, context);
        Ok(Status::Good)
    }
}
