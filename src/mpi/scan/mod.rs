//! The engine's scan on all ranks. The root runs the command, and the others scan when it asks.

mod repeats;
mod share;
mod tallies;

use std::sync::{Arc, Mutex, PoisonError};

use dumpview_cli::handover::{Reads, ScanFlags};
use dumpview_cli::{Context, Failure, Outcome, Status};
use dumpview_engine::OpenFile;
use dumpview_engine::assign::{AssignError, Readers, assign_tiles};
use dumpview_engine::repeats::{Found, Search};
use dumpview_engine::scan::{Merger, Outline, Portion, Runner, Scan, Tile, Totals};
use dumpview_engine::work::{Threads, WorkError};
use dumpview_formats::{Disturbance, format_named, text};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::input::Input;
use crate::reader::{Reader, Traffic};
use crate::world::World;
use share::{Look, Share};
use tallies::Encoded;

/// What the root asks all ranks to take part in next.
#[derive(Serialize, Deserialize)]
enum Work {
    Scan,
    FindRepeats,
}

/// What the root broadcasts for one scan, before it sends each rank its [`Portion`].
#[derive(Serialize, Deserialize)]
struct Orders {
    input: Input,
    format: String,
    outline: Outline,
}

/// Carries out scans on all ranks. Clones share their account of the reading.
#[derive(Clone)]
pub struct Ranks {
    world: World,
    flags: ScanFlags,
    threads: Threads,
    /// On the root, each rank's host.
    hosts: Vec<String>,
    traffic: Arc<Mutex<Traffic>>,
}

impl Ranks {
    /// Collective.
    pub fn new(world: World, flags: ScanFlags, threads: Threads) -> Self {
        Ranks { world, flags, threads, hosts: world.gather(world.host()), traffic: Arc::default() }
    }

    /// Runs `command` on the root, while the other ranks take part in its scans; collective.
    pub fn lead<T>(&self, command: impl FnOnce() -> T) -> Option<T> {
        if self.world.is_root() {
            let result = command();
            self.world.broadcast(|| None::<Work>);
            return Some(result);
        }
        while let Some(work) = self.world.broadcast(|| None::<Work>) {
            if let Work::FindRepeats = work {
                let encoded: Vec<u8> = self.world.broadcast(Vec::new);
                let search = postcard::from_bytes(&encoded).expect("the root encoded it");
                let _ = repeats::find(self.world, &search, &self.threads.control);
                continue;
            }
            let plan = self.world.broadcast(|| None::<Orders>).expect("the root sends orders");
            let format = format_named(&plan.format).expect("all ranks know the same formats");
            let portion: Portion = self.world.receive(0);
            let (tiles, scan) = portion.revive(plan.outline, format).expect("the root encoded it");
            // The root learns of any failure, and tells the user.
            if let Ok(tallies) = self.scan_share(&plan.input, &scan, &tiles, None) {
                tallies::send(self.world, tallies);
            }
        }
        None
    }

    /// Runs one of dumpview's own commands in that way, and reports the reading.
    pub fn run_command(&self, context: &Context, command: impl FnOnce() -> Outcome) -> Outcome {
        let outcome = self.lead(command).unwrap_or(Ok(Status::Good));
        self.report(context);
        outcome
    }

    /// Adds to this rank's account of the reading.
    pub fn count(&self, more: Traffic) {
        let mut traffic = self.traffic.lock().unwrap_or_else(PoisonError::into_inner);
        traffic.bytes += more.bytes;
        traffic.calls += more.calls;
        traffic.collective_calls += more.collective_calls;
        traffic.time += more.time;
    }

    /// Says on standard error how much was read and how fast; collective.
    pub fn report(&self, context: &Context) {
        let own = *self.traffic.lock().unwrap_or_else(PoisonError::into_inner);
        let [bytes, calls, collective_calls, threads] =
            self.world.sum([own.bytes, own.calls, own.collective_calls, self.threads.count as u64]);
        let seconds = self.world.max(own.time.as_nanos() as u64) as f64 / 1e9;
        if bytes > 0 && self.threads.control.proceed().is_ok() {
            let on_threads = match threads > self.world.size() as u64 {
                true => format!(", with {} in all", text::counted(threads, "thread")),
                false => String::new(),
            };
            let reads = if collective_calls > 0 { Reads::Collective } else { Reads::Independent };
            context.out.tell(&format!(
                "{} on {} read {} in {} and {seconds:.3} s ({}/s){on_threads}",
                text::counted(self.world.size(), "rank"),
                text::counted(self.hosts.iter().unique().count(), "host"),
                text::size(bytes),
                text::counted(calls, &format!("{} call", reads.name())),
                text::size((bytes as f64 / seconds) as u64),
            ));
        }
    }

    /// This rank's tallies that the root's merger lacks, unless any rank fails; collective.
    fn scan_share(
        &self,
        input: &Input,
        scan: &Scan,
        tiles: &[(usize, Tile)],
        merger: Option<&mut Merger>,
    ) -> Result<Vec<Encoded>, Failure> {
        input.read(self.world, |source| {
            let mut reader = Reader::open(self.world, source, &self.flags.read)?;
            let share = Share::new(scan, tiles);
            let mut scanners = share.scanners(self.threads.count, source);
            let mut look = Look { world: self.world, share: &share, merger };
            let fed = reader.feed_side_by_side(&mut scanners, &mut look, &self.threads.control);
            self.count(reader.traffic);
            fed.map(|()| share.take_tallies())
        })
    }

    /// Each rank's tiles, in file order.
    fn assign(&self, scan: &Scan, file: &OpenFile) -> Result<Vec<Vec<usize>>, AssignError> {
        // Unless the file says otherwise, writer N is taken to have run where rank N does.
        let writers = file.layout.parsed.writer_hosts().unwrap_or_else(|| self.hosts.clone());
        let readers = Readers::on_hosts(self.hosts.clone(), writers)?;
        assign_tiles(scan.tiles(), self.flags.strategy, &readers)
    }
}

impl Runner for Ranks {
    fn threads(&self) -> Threads {
        self.threads.clone()
    }

    fn find_repeats(&self, search: &Search) -> Result<Found, WorkError> {
        if !search.is_worth_sharing() {
            return search.on_threads(&self.threads());
        }
        self.world.broadcast(|| Some(Work::FindRepeats));
        self.world.broadcast(|| postcard::to_stdvec(search).expect("a search is plain data"));
        repeats::find(self.world, search, &self.threads.control)
    }

    fn run(&self, scan: &Scan, file: &OpenFile) -> Result<Totals, WorkError> {
        let tiles = self.assign(scan, file).map_err(|error| {
            WorkError::Failed(format!("--strategy {}: {error}", self.flags.strategy))
        })?;
        self.world.broadcast(|| Some(Work::Scan));
        let orders = Orders {
            input: Input::of(&file.layout.source),
            format: file.format.id().into(),
            outline: scan.outline().expect("a scan is plain data"),
        };
        let Orders { input, .. } =
            self.world.broadcast(|| Some(orders)).expect("the root gets its own value back");
        for (portion, rank) in scan.portions(&tiles[1..]).zip(1..) {
            self.world.send(rank, &portion);
        }
        self.threads.control.expect(scan.tiles().iter().map(|tile| tile.bytes).sum());
        let mut merger = Merger::new(scan, &file.layout, &self.threads.control);
        match self.scan_share(&input, scan, &scan.numbered_tiles(&tiles[0]), Some(&mut merger)) {
            Ok(own) => Ok(tallies::add_up(self.world, scan, &tiles, own, merger)),
            Err(Failure::Interrupted) => Err(WorkError::Cancelled),
            // As on threads, nothing read from it counts, and the report says why.
            _ if file.layout.source.disturbance() == Some(Disturbance::Changed) => {
                Ok(Totals::new(scan))
            }
            Err(
                Failure::Refused(cause)
                | Failure::Damaged(cause)
                | Failure::Unsteady(cause)
                | Failure::Quoting(cause, _),
            ) => Err(WorkError::Failed(cause)),
        }
    }
}
