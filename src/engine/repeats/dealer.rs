//! Reading a run of ids, and dealing their keys into buckets.

use std::sync::Arc;

use dumpview_formats::Source;
use dumpview_formats::values::vectorised;

use super::{Found, Search};

/// Deals one run after another, reusing its buffers.
pub struct Dealer<'a> {
    search: &'a Search,
    /// The keys of the last run for each bucket, in the order of their rows.
    hands: Vec<Vec<u64>>,
    open: Option<(usize, Arc<Source>)>,
    failure: Option<String>,
}

impl<'a> Dealer<'a> {
    /// A dealer with empty hands.
    pub fn new(search: &'a Search) -> Self {
        let hands = vec![Vec::new(); 1 << search.bucket_bits];
        Dealer { search, hands, open: None, failure: None }
    }

    /// Deals the run at this position, in place of the one before. Past the last, it deals nothing.
    pub fn deal(&mut self, run: usize) {
        let search = self.search;
        let hands = &mut self.hands[..];
        let room = search.usual_hand();
        for hand in &mut *hands {
            // Sorted ids fill one hand after another, and each would keep the room for a whole run.
            if hand.capacity() > 4 * hand.len().max(room) {
                *hand = Vec::new();
            }
            hand.clear();
            hand.reserve_exact(room);
        }
        if run >= search.runs() || self.failure.is_some() {
            return;
        }
        let keys = search.keys;
        let dealt = search.read(run, &mut self.open, |_, _, ids| {
            vectorised(
                #[inline(always)]
                || ids.iter_mut().for_each(|id| *id = keys.of(*id)),
            );
            for &key in &*ids {
                hands[search.bucket_of(key)].push(key);
            }
        });
        self.failure = dealt.err();
    }

    /// The keys of the last run that fall into a bucket.
    pub fn hand(&self, bucket: usize) -> &[u64] {
        &self.hands[bucket]
    }
}

impl From<Dealer<'_>> for Found {
    fn from(dealer: Dealer) -> Found {
        Found { failure: dealer.failure, ..Found::default() }
    }
}
