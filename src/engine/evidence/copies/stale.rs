//! Pages that were never overwritten, and still hold the previous checkpoint's bytes.

use dumpview_formats::{ByteRange, Findings, PAGE, Source, codes};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Judge, LINE, Match, fingerprint};
use crate::evidence::{Case, Evidence, Stored, is_explained};
use crate::work::Threads;

/// The smallest stripe of Lustre, which no probe may miss unless the file is very large.
const STRIPE: u64 = 64 << 10;
/// Small files get a probe in every page, up to this many.
const FEW_PROBES: u64 = 1 << 10;
/// Bounds the memory, and what is read of the predecessor.
const MOST_PROBES: u64 = 1 << 16;
/// With fewer, a file has no room for a stripe amid other data, and its predecessor is left closed.
const FEWEST_PROBES: usize = 20;
/// On a network file system, the probes within so many bytes share a read.
const WINDOW: u64 = 1 << 20;
const WINDOWS_PER_THREAD: usize = 32;

/// The bytes from one probe to the next.
fn stride(file_size: u64) -> u64 {
    let for_probes = |count: u64| file_size.div_ceil(count).next_power_of_two();
    for_probes(FEW_PROBES).clamp(PAGE, STRIPE).max(for_probes(MOST_PROBES))
}

/// The position and the fingerprint of each probe, in file order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Stale(Vec<(u64, u64)>);

impl Evidence for Stale {
    fn see_stored(&mut self, stored: &Stored) {
        let probes = stored.probes(stride(stored.file_size));
        self.0.extend(probes.filter_map(|(at, line)| Some((at, fingerprint(line)?))));
    }

    fn append(&mut self, next: Self) {
        self.0.extend(next.0);
    }

    fn report(mut self, case: &Case, findings: &mut Findings) {
        // Blocks can overlap in a damaged file.
        self.0.sort_unstable();
        let previous = (self.0.len() >= FEWEST_PROBES).then(|| case.previous.open()).flatten();
        let Some(previous) = previous else { return };
        let other = &*previous.layout.source;
        let equal = self.equal_probes(other, case.threads);
        let [now, before] = [case.layout, previous.layout].map(|it| it.summary.identity.time);
        // In two copies of one checkpoint, it is what differs that needs explaining.
        if now == before && 2 * equal.len() > self.0.len() {
            return;
        }
        let neighbours = equal.chunk_by(|one, next| one + 1 == *next);
        let leads = neighbours.map(|probes| {
            let [first, last] = [probes[0], probes[probes.len() - 1]].map(|nth| self.0[nth].0);
            Match { own: ByteRange::new(first, last + LINE as u64), twin_start: first }
        });
        let reach = 2 * stride(case.layout.source.size()) + STRIPE;
        let judge = Judge { case, other: Some(other), reach, further: Default::default() };
        let suspects = judge.suspects(&leads.collect_vec()).into_iter().map(|copy| copy.own);
        let places = suspects.filter(|&place| !is_explained(place, findings)).collect_vec();
        if !places.is_empty() {
            let fault = "still hold the previous checkpoint's bytes, from one 4 KiB boundary to \
                another amid values that have changed";
            findings.push(case.finding(&codes::STALE_BYTES, &places, fault));
        }
    }
}

impl Stale {
    /// The numbers of the probes that find the same bytes in another file, in order.
    fn equal_probes(&self, other: &Source, threads: &Threads) -> Vec<usize> {
        let mut numbered = self.0.iter().copied().enumerate().collect_vec();
        numbered.retain(|&(_, (at, _))| other.holds(ByteRange::at(at, LINE as u64)));
        let windows = numbered.chunk_by(|a, b| a.1.0 / WINDOW == b.1.0 / WINDOW).collect_vec();
        let count = match other.is_remote() {
            true => threads.waiting().count,
            false => threads.count.min(windows.len() / WINDOWS_PER_THREAD),
        };
        let equal = Threads { count, ..threads.clone() }.map(windows, |window| {
            let offsets = window.iter().map(|&(_, (at, _))| at).collect_vec();
            let lines = threads.control.proceed().map(|()| other.read_each::<LINE>(&offsets));
            let probes = window.iter().zip(lines.into_iter().flatten().flatten());
            let same = probes.filter(|((_, (_, own)), line)| fingerprint(line) == Some(*own));
            same.map(|((nth, _), _)| *nth).collect_vec()
        });
        equal.concat()
    }
}
