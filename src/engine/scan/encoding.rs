//! Scans and tallies as bytes, to travel between MPI ranks.

use dumpview_formats::Format;
use dumpview_formats::values::{AnyState, NoRules};

use super::{Goal, Scan, Tally};

impl Scan {
    /// The scan of a file of this size, for [`Self::decode`].
    pub fn encode(&self, file_size: u64) -> postcard::Result<Vec<u8>> {
        let rules = self.goal.check.then(|| self.rules.encode()).transpose()?;
        postcard::to_stdvec(&(&self.arrays, file_size, &self.goal, rules))
    }

    /// The same scan with the same tiles, in another process.
    pub fn decode(encoded: &[u8], format: &dyn Format) -> postcard::Result<Self> {
        let (arrays, file_size, goal, rules): (_, _, Goal, Option<&[u8]>) =
            postcard::from_bytes(encoded)?;
        // A file without metadata has no rules, and those take no bytes.
        let rules = rules.filter(|rules| !rules.is_empty());
        let rules = rules.map(|rules| format.revive_rules(rules)).transpose()?;
        Ok(Scan::new(arrays, file_size, goal, rules.unwrap_or_else(|| Box::new(NoRules))))
    }
}

impl Tally {
    /// The tally as bytes, for [`Self::decode`].
    pub fn encode(&self, scan: &Scan) -> postcard::Result<Vec<u8>> {
        let state = scan.goal.check.then(|| scan.rules.encode_state(&self.rules)).transpose()?;
        postcard::to_stdvec(&(self, state))
    }

    /// A tally that another process made for the same scan.
    pub fn decode(encoded: &[u8], scan: &Scan) -> postcard::Result<Self> {
        let (mut tally, state): (Tally, Option<&[u8]>) = postcard::from_bytes(encoded)?;
        let state = state.map(|state| scan.rules.decode_state(state)).transpose()?;
        tally.rules = state.unwrap_or_else(|| scan.rules.new_state());
        Ok(tally)
    }
}

/// Stands in for the rules' state, which only they can decode.
pub(super) fn no_part() -> AnyState {
    Box::new(())
}
