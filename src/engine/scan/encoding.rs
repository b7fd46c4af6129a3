//! Tallies as bytes, to travel between MPI ranks.

use dumpview_formats::values::AnyState;

use super::{Scan, Tally};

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
