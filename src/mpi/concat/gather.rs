//! Getting parcels from the threads of all ranks to rank 0, which alone has the output open.
//!
//! A rank sends nothing more until rank 0 has answered, so parcels cannot pile up there, and the
//! answer is how a rank learns that another has failed.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Job;
use super::division::Run;
use super::fault::{Failure, Result};
use super::pack::{Packer, Parcel, Supplies};
use super::row_map::RowMap;
use super::shares::Shares;
use super::storing::CHUNKS_PER_THREAD;
use crate::world::World;

/// Parcels are sent on once they add up to this.
const BATCH_BYTES: usize = 256 << 10;
/// How long rank 0 sleeps between looks for messages, leaving its core to compression.
const NAP: Duration = Duration::from_micros(400);
const MAX_CACHE_BYTES: u64 = 256 << 20;
/// Few enough for threads to end together, and enough that few input chunks are decoded twice.
const PIECES_PER_TASK: u64 = 32;

#[derive(Serialize, Deserialize)]
enum Message {
    /// To be answered with whether to go on.
    More(Vec<Parcel>),
    Last(Vec<Parcel>),
    Failed,
}

type Made = Receiver<Result<Parcel>>;
pub type Store<'a> = &'a mut dyn FnMut(Parcel) -> Result<()>;

/// Makes this rank's pieces. Rank 0 gives those of all ranks to `store`. A rank that stops because
/// another has failed returns no fault of its own.
pub fn gather(
    world: World,
    job: &Job,
    row_map: &RowMap,
    runs: &[Run],
    shares: Shares,
    store: Option<Store>,
) -> Result<()> {
    let mine = || runs.iter().filter(|run| run.rank == world.rank());
    let largest = mine().map(|run| row_map.columns[run.column].piece_bytes()).max().unwrap_or(1);
    let threads = (job.budget() / largest / CHUNKS_PER_THREAD).clamp(1, job.threads.count as u64);
    let tasks: Vec<Run> = mine().flat_map(|run| split(run, threads)).collect();
    let cache_bytes = (job.budget() / threads / 4).min(MAX_CACHE_BYTES) as usize;
    let supplies = Supplies { job, row_map, shares, cache_bytes, open_inputs: Mutex::default() };
    let (next_task, (sender, made)) = (AtomicUsize::new(0), sync_channel(1));
    std::thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, threads as usize) {
            let (supplies, tasks, next_task) = (&supplies, &tasks, &next_task);
            scope.spawn(move || {
                let mut packer = Packer::new(supplies);
                let send = |parcel| sender.send(Ok(parcel)).map_err(|_| Failure::Interrupted);
                let mut tasks =
                    std::iter::from_fn(|| tasks.get(next_task.fetch_add(1, Ordering::Relaxed)));
                if let Err(fault) =
                    tasks.try_for_each(|task| packer.pack(task.column, task.pieces.clone(), &send))
                {
                    // Nobody listens once the job has failed.
                    let _ = sender.send(Err(fault));
                }
            });
        }
        match store {
            Some(store) => collect(world, made, store),
            None => forward(world, made),
        }
    })
}

fn split(run: &Run, threads: u64) -> impl Iterator<Item = Run> {
    let count = run.pieces.end - run.pieces.start;
    let step = if threads == 1 { count } else { count.div_ceil(threads).min(PIECES_PER_TASK) };
    let starts = run.pieces.clone().step_by(step as usize);
    starts.map(move |start| Run { pieces: start..run.pieces.end.min(start + step), ..*run })
}

fn forward(world: World, made: Made) -> Result<()> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for parcel in made {
        let parcel = parcel.inspect_err(|_| world.send(0, &Message::Failed))?;
        bytes += parcel.bytes.len() + size_of::<Parcel>();
        batch.push(parcel);
        if bytes >= BATCH_BYTES {
            world.send(0, &Message::More(std::mem::take(&mut batch)));
            bytes = 0;
            if !world.receive::<bool>(0) {
                return Ok(());
            }
        }
    }
    world.send(0, &Message::Last(batch));
    Ok(())
}

fn collect(world: World, made: Made, store: Store) -> Result<()> {
    let mut senders = world.size() - 1;
    let outcome = store_all(world, made, &mut senders, store);
    for _ in 0..senders {
        if let (rank, Message::More(_)) = world.receive_any() {
            world.send(rank, &false);
        }
    }
    outcome
}

/// Stores parcels until all ranks are done or one has failed, counting down those still sending.
fn store_all(world: World, made: Made, senders: &mut usize, store: Store) -> Result<()> {
    let mut is_packing = true;
    while is_packing || *senders > 0 {
        let is_called = *senders > 0 && (!is_packing || world.caller().is_some());
        if is_called {
            let (rank, message) = world.receive_any();
            match message {
                Message::More(_) => world.send(rank, &true),
                Message::Last(_) | Message::Failed => *senders -= 1,
            }
            let (Message::More(parcels) | Message::Last(parcels)) = message else { return Ok(()) };
            parcels.into_iter().try_for_each(&mut *store)?;
        }
        match made.recv_timeout(if is_called { Duration::ZERO } else { NAP }) {
            Ok(parcel) => store(parcel?)?,
            Err(RecvTimeoutError::Disconnected) => is_packing = false,
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
    Ok(())
}
