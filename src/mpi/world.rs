//! The ranks of the job, and plain data passing between them.
//!
//! Only the main thread may communicate through a [`World`]. Unless it says otherwise, each method is
//! collective: all ranks call it, in the same order.

use std::cmp::Ordering;
use std::fmt::Display;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use dumpview_cli::{Failure, Status};
use dumpview_engine::work::Control;
use dumpview_formats::text;
use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::temporaries;

/// MPI counts are 32-bit, so longer messages go in parts.
const LONGEST_MESSAGE: usize = 1 << 30;
const PATIENCE: Duration = Duration::from_secs(3);
const ONE_PROGRAM: &str = "all ranks run the same program on plain data";

/// Asked of MPI once, so that any thread can name it.
static HOST: OnceLock<String> = OnceLock::new();

/// All ranks, as seen from one of them.
#[derive(Clone, Copy)]
pub struct World {
    rank: usize,
    size: usize,
}

impl World {
    /// Starts MPI, which ends when the [`Universe`] is dropped. Without a launcher there is one rank.
    pub fn start() -> (Universe, World) {
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled)
            .expect("MPI is started only once");
        // Unwinding would wait in MPI_Finalize for ranks that wait for this one.
        let describe = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            describe(panic);
            abort();
        }));
        HOST.get_or_init(|| mpi::environment::processor_name().unwrap_or_default());
        let all = universe.world();
        (universe, World { rank: all.rank() as usize, size: all.size() as usize })
    }

    /// This rank's number; not collective.
    pub fn rank(self) -> usize {
        self.rank
    }

    /// How many ranks there are; not collective.
    pub fn size(self) -> usize {
        self.size
    }

    /// Whether this is rank 0, which alone speaks to the user; not collective.
    pub fn is_root(self) -> bool {
        self.rank == 0
    }

    /// The communicator, for libraries; not collective.
    pub fn communicator(self) -> SimpleCommunicator {
        SimpleCommunicator::world()
    }

    /// This rank's host name; not collective.
    pub fn host(self) -> String {
        HOST.get().cloned().unwrap_or_default()
    }

    /// A failure that concerns a file and names this rank; not collective.
    pub fn failure(self, path: &Path, cause: impl Display) -> Failure {
        match self.size {
            1 => Failure::at(path, cause),
            _ => Failure::at(path, format!("rank {} on {}: {cause}", self.rank, self.host())),
        }
    }

    /// Waits for all ranks.
    pub fn barrier(self) {
        self.communicator().barrier();
    }

    /// The sum of each number over all ranks.
    pub fn sum<const N: usize>(self, numbers: [u64; N]) -> [u64; N] {
        let mut sums = [0; N];
        self.communicator().all_reduce_into(&numbers[..], &mut sums[..], SystemOperation::sum());
        sums
    }

    /// The same, calling `work` for as long as the sums are under way and it returns true.
    pub fn sum_while<const N: usize>(
        self,
        numbers: [u64; N],
        mut work: impl FnMut() -> bool,
    ) -> [u64; N] {
        let (all, mut sums) = (self.communicator(), [0; N]);
        mpi::request::scope(|scope| {
            let sum = SystemOperation::sum();
            let mut request =
                all.immediate_all_reduce_into(scope, &numbers[..], &mut sums[..], sum);
            while work() {
                match request.test() {
                    Ok(_) => return,
                    Err(pending) => request = pending,
                }
            }
            request.wait();
        });
        sums
    }

    /// The sum of a number over the ranks below this one.
    pub fn sum_below(self, number: u64) -> u64 {
        let mut sum = 0;
        self.communicator().exclusive_scan_into(&number, &mut sum, SystemOperation::sum());
        // MPI leaves the root's result undefined.
        if self.is_root() { 0 } else { sum }
    }

    /// The greatest of a number over all ranks.
    pub fn max(self, number: u64) -> u64 {
        let mut max = 0;
        self.communicator().all_reduce_into(&number, &mut max, SystemOperation::max());
        max
    }

    /// The value that the root makes, on all ranks.
    pub fn broadcast<T: Serialize + DeserializeOwned>(self, make: impl FnOnce() -> T) -> T {
        self.broadcast_from(0, self.is_root().then(make))
    }

    fn broadcast_from<T: Serialize + DeserializeOwned>(self, rank: usize, value: Option<T>) -> T {
        let all = self.communicator();
        let sender = all.process_at_rank(rank as i32);
        let mut bytes = value.as_ref().map(encode).unwrap_or_default();
        let mut len = bytes.len() as u64;
        sender.broadcast_into(&mut len);
        bytes.resize(len as usize, 0);
        bytes.chunks_mut(LONGEST_MESSAGE).for_each(|part| sender.broadcast_into(part));
        value.unwrap_or_else(|| decode(&bytes))
    }

    /// Every rank's value in rank order on the root, and nothing on the others.
    pub fn gather<T: Serialize + DeserializeOwned>(self, value: T) -> Vec<T> {
        if !self.is_root() {
            self.send(0, &value);
            return Vec::new();
        }
        std::iter::once(value).chain((1..self.size).map(|rank| self.receive(rank))).collect()
    }

    /// Every rank's value in rank order, on all ranks.
    pub fn all_gather<T: Serialize + DeserializeOwned>(self, value: T) -> Vec<T> {
        let (all, own) = (self.communicator(), encode(&value));
        let mut lens = vec![0_u64; self.size];
        all.all_gather_into(&(own.len() as u64), &mut lens[..]);
        let total = lens.iter().sum::<u64>() as usize;
        if total > LONGEST_MESSAGE {
            let gathered = self.gather(value);
            return self.broadcast(|| gathered);
        }
        let counts: Vec<i32> = lens.iter().map(|&len| len as i32).collect();
        let after = |end: &mut i32, count: &i32| Some(std::mem::replace(end, *end + count));
        let starts: Vec<i32> = counts.iter().scan(0, after).collect();
        let mut bytes = vec![0_u8; total];
        let mut parts = PartitionMut::new(&mut bytes[..], &counts[..], &starts[..]);
        all.all_gather_varcount_into(&own[..], &mut parts);
        starts.iter().map(|&start| decode(&bytes[start as usize..])).collect()
    }

    /// Gives each rank its value of those in rank order, and returns what each gave to this one.
    pub fn exchange<T: Serialize + DeserializeOwned>(self, values: Vec<T>) -> Vec<T> {
        // In round `n`, the ranks whose numbers add up to `n` swap, the lower one sending first.
        let mut values: Vec<_> = values.into_iter().enumerate().collect();
        values.rotate_left((self.size - self.rank) % self.size);
        let swapped = values.into_iter().map(|(other, value)| match self.rank.cmp(&other) {
            Ordering::Equal => value,
            Ordering::Less => {
                self.send(other, &value);
                self.receive(other)
            }
            Ordering::Greater => {
                let received = self.receive(other);
                self.send(other, &value);
                received
            }
        });
        let mut received: Vec<T> = swapped.collect();
        received.rotate_left(self.rank);
        received
    }

    /// This rank's own value if all ranks succeeded; otherwise the failure of the lowest rank that
    /// failed, on all ranks. So `?` after it never leaves another rank waiting.
    pub fn agree<T>(self, result: Result<T, Failure>) -> Result<T, Failure> {
        let from_the_end = if result.is_err() { self.size - self.rank } else { 0 };
        let first = self.size - self.max(from_the_end as u64) as usize;
        if first == self.size {
            return result;
        }
        Err(self.broadcast_from(first, result.err().filter(|_| self.rank == first)))
    }

    /// Lets the root alone do something, and all ranks fail if it does.
    pub fn on_root<T>(
        self,
        work: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<Option<T>, Failure> {
        self.agree(self.is_root().then(work).transpose())
    }

    /// Like [`Self::agree`], after a collective call of a library, in which one rank's failure can
    /// leave the others waiting for ever. If they do not turn up, it tells why and ends the job.
    pub fn agree_or_abort<T>(self, result: Result<T, Failure>) -> Result<T, Failure> {
        let started = Instant::now();
        let [failures] = self.sum_while([result.is_err().into()], || match &result {
            Err(Failure::Refused(cause)) if started.elapsed() > PATIENCE => {
                eprintln!("dumpview: {}", text::printable(cause));
                abort()
            }
            _ => result.is_err(),
        });
        if failures == 0 { result } else { self.agree(result) }
    }

    /// An error on all ranks once any has been asked to stop.
    pub fn proceed(self, control: &Control) -> Result<(), Failure> {
        self.agree(control.proceed().map_err(Failure::from))
    }

    /// Sends a value to one rank, and waits until that rank asks for it; not collective.
    pub fn send(self, rank: usize, value: &impl Serialize) {
        let (all, bytes) = (self.communicator(), encode(value));
        let receiver = all.process_at_rank(rank as i32);
        receiver.synchronous_send(&(bytes.len() as u64));
        bytes.chunks(LONGEST_MESSAGE).for_each(|part| receiver.send(part));
    }

    /// A rank that is waiting to send to this one, if there is any now; not collective.
    pub fn caller(self) -> Option<usize> {
        let status = self.communicator().any_process().immediate_probe()?;
        Some(status.source_rank() as usize)
    }

    /// The next rank that sends to this one, and its value; not collective.
    pub fn receive_any<T: DeserializeOwned>(self) -> (usize, T) {
        let rank = self.communicator().any_process().probe().source_rank() as usize;
        (rank, self.receive(rank))
    }

    /// The next value that one rank sends to this one; not collective.
    pub fn receive<T: DeserializeOwned>(self, rank: usize) -> T {
        let all = self.communicator();
        let sender = all.process_at_rank(rank as i32);
        let mut bytes = vec![0_u8; sender.receive::<u64>().0 as usize];
        for part in bytes.chunks_mut(LONGEST_MESSAGE) {
            sender.receive_into(part);
        }
        decode(&bytes)
    }
}

/// Ends all ranks, whatever they are waiting for.
fn abort() -> ! {
    temporaries::remove();
    SimpleCommunicator::world().abort(Status::Failed.code().into())
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect(ONE_PROGRAM)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect(ONE_PROGRAM)
}
