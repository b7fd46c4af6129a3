//! Many reads at once, on threads that do nothing but wait for them.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::sync::mpsc::{Sender, TryRecvError, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::ByteRange;

const MOST_THREADS: u64 = 128;
/// Each thread's stack and arena take 66 MiB of addresses, which under `ulimit -v` the heap lacks.
const ADDRESSES_PER_THREAD: u64 = 512 << 20;

/// How many threads may wait for a network file system at a time.
pub fn most_in_flight() -> usize {
    let room = super::address_space_cap().map_or(u64::MAX, |cap| cap / ADDRESSES_PER_THREAD);
    room.min(MOST_THREADS) as usize
}

type Answer = (ByteRange, io::Result<Vec<u8>>);

struct Job {
    file: Arc<File>,
    range: ByteRange,
    answers: Sender<Answer>,
}

impl Job {
    fn run(self) {
        let bytes = super::read_directly(&self.file, self.range);
        // The file is closed by its owner, who may go on as soon as the answer is there.
        drop(self.file);
        let _ = self.answers.send((self.range, bytes));
    }
}

/// All files share the threads, which start when they are first needed and then stay.
struct Queue {
    jobs: VecDeque<Job>,
    threads: usize,
}

static QUEUE: Mutex<Queue> = Mutex::new(Queue { jobs: VecDeque::new(), threads: 0 });
static FILLED: Condvar = Condvar::new();

fn queue() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reads the ranges, and gives each with its bytes in the order in which they arrive.
pub(super) fn read_all(file: &Arc<File>, ranges: Vec<ByteRange>) -> impl Iterator<Item = Answer> {
    let (answers, arrivals) = channel();
    let job = move |range| Job { file: file.clone(), range, answers: answers.clone() };
    let helpers = ranges.len().saturating_sub(1).min(most_in_flight());
    let mut waiting = queue();
    waiting.jobs.extend(ranges.into_iter().map(job));
    let lacking = waiting.jobs.len().saturating_sub(1).min(most_in_flight());
    let lacking = lacking.saturating_sub(waiting.threads);
    waiting.threads += lacking;
    drop(waiting);
    (0..helpers).for_each(|_| FILLED.notify_one());
    for _ in 0..lacking {
        // Where a limit on processes refuses a thread, the others and this one take its share.
        let _ = std::thread::Builder::new().spawn(serve);
    }
    std::iter::from_fn(move || {
        loop {
            match arrivals.try_recv() {
                Err(TryRecvError::Empty) => {}
                answer => return answer.ok(),
            }
            let Some(job) = queue().jobs.pop_front() else { break };
            job.run();
        }
        arrivals.recv().ok()
    })
}

/// Asks a question of each item, side by side. It is for work other than single reads, such as `stat`.
pub(crate) fn map<T: Sync, A: Send>(items: &[T], ask: impl Fn(&T) -> A + Sync) -> Vec<A> {
    let answer = |share: &[T]| share.iter().map(&ask).collect::<Vec<A>>();
    let mut shares = items.chunks(items.len().div_ceil(most_in_flight().max(1)).max(1));
    let own = shares.next().unwrap_or_default();
    std::thread::scope(|scope| {
        let start = |share| std::thread::Builder::new().spawn_scoped(scope, move || answer(share));
        let started: Vec<_> = shares.map(|share| (share, start(share))).collect();
        let mut answers = answer(own);
        for (share, thread) in started {
            // A limit on processes may have refused the thread.
            let theirs = thread.ok().and_then(|thread| thread.join().ok());
            answers.extend(theirs.unwrap_or_else(|| answer(share)));
        }
        answers
    })
}

fn serve() {
    loop {
        let waiting = FILLED.wait_while(queue(), |queue| queue.jobs.is_empty());
        let job = waiting.unwrap_or_else(PoisonError::into_inner).jobs.pop_front();
        job.into_iter().for_each(Job::run);
    }
}
