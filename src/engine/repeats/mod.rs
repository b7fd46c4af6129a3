//! The exact search for repeated ids, in time that grows as their number does.
//!
//! The ids are read once, in *runs*. A [`Dealer`] turns the ids of a run into keys, and deals them
//! into *buckets* by their first bits, so that equal ids meet in one. Each bucket belongs to one
//! [`Keeper`], which takes its keys in the order of the runs. Every thread or rank is both, in
//! turns, and the result does not depend on how many there are.

mod dealer;
mod keeper;
mod search;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::work::{Threads, WorkError};
pub use dealer::Dealer;
pub use keeper::Keeper;
pub(crate) use search::Repeat;
pub use search::Search;

/// What keepers have found.
#[derive(Default, Serialize, Deserialize)]
pub struct Found {
    /// By the position of the file in the search.
    files: BTreeMap<usize, Repeats>,
    /// Why the search could not be finished.
    pub failure: Option<String>,
}

/// The ids of one file that repeat an earlier one, in whichever file that is.
#[derive(Serialize, Deserialize)]
struct Repeats {
    count: u64,
    /// The first run that has any.
    run: usize,
    /// For each bucket with a repeat in that run: how many keys it was dealt there before it.
    firsts: BTreeMap<usize, usize>,
}

impl Found {
    /// Adds what another keeper has found.
    pub fn merge(mut self, other: Found) -> Found {
        for (file, theirs) in other.files {
            let ours = self.of(file, theirs.run);
            ours.count += theirs.count;
            if ours.run == theirs.run {
                ours.firsts.extend(theirs.firsts);
            }
        }
        Found { failure: self.failure.or(other.failure), ..self }
    }

    #[cold]
    fn note(&mut self, search: &Search, run: usize, bucket: usize, nth: usize) {
        let repeats = self.of(search.runs[run].file, run);
        repeats.count += 1;
        if repeats.run == run {
            repeats.firsts.entry(bucket).or_insert(nth);
        }
    }

    /// The repeats of a file that has one in this run.
    fn of(&mut self, file: usize, run: usize) -> &mut Repeats {
        let repeats =
            self.files.entry(file).or_insert(Repeats { count: 0, run, firsts: BTreeMap::new() });
        if run < repeats.run {
            repeats.run = run;
            repeats.firsts.clear();
        }
        repeats
    }
}

impl Search {
    /// Carries it out on the threads of this process.
    pub fn on_threads(&self, threads: &Threads) -> Result<Found, WorkError> {
        let count = threads.count.min(self.most_threads());
        let control = &threads.control;
        let memory = self.memory / count as u64;
        let mut dealers: Vec<_> = (0..count).map(|_| Dealer::new(self)).collect();
        let mut keepers: Vec<_> =
            (0..count).map(|at| Keeper::new(self, at, count, memory)).collect();
        let mut rounds = || {
            control.expect(self.bytes(0..self.runs()));
            for first in (0..self.runs()).step_by(count) {
                control.proceed()?;
                let runs = first..self.runs().min(first + count);
                let dealers = &mut dealers[..runs.len()];
                for_each(dealers, |at, dealer| dealer.deal(first + at));
                for_each(&mut keepers, |_, keeper| {
                    for (run, dealer) in runs.clone().zip(&*dealers) {
                        keeper.take(run, |bucket| dealer.hand(bucket));
                    }
                });
                control.advance(self.bytes(runs));
            }
            for_each(&mut keepers, |_, keeper| keeper.finish(control));
            control.proceed()
        };
        match count {
            1 => rounds(),
            _ => Threads { count, ..threads.clone() }.in_pool(rounds),
        }?;
        let found =
            dealers.into_iter().map(Found::from).chain(keepers.into_iter().map(Found::from));
        Ok(found.fold(Found::default(), Found::merge))
    }
}

/// Does work on each item with its position: side by side if the caller runs in a pool.
fn for_each<T: Send>(items: &mut [T], work: impl Fn(usize, &mut T) + Sync) {
    match rayon::current_thread_index() {
        Some(_) => items.par_iter_mut().enumerate().for_each(|(at, item)| work(at, item)),
        None => items.iter_mut().enumerate().for_each(|(at, item)| work(at, item)),
    }
}
