//! The rules that only flag values, and need no sum or other state.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::values::{Breaches, Offenders, Piece, Rules};
use crate::{Array, ArrayId, Finding, Findings, Layout};

/// A rule that each value keeps or breaks, with a finding for each array in which any breaks it.
pub trait EachValue: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Flags the values of a piece that break the rule.
    fn flag(&self, piece: &Piece, seen: &mut Breaches<()>);

    /// See [`Rules::consulted`].
    fn consults(&self, _arrays: &[Array]) -> Vec<ArrayId> {
        Vec::new()
    }

    /// The finding on those of one array, unless they are harmless.
    fn finding(&self, offenders: &Offenders, layout: &Layout, id: ArrayId) -> Option<Finding>;
}

impl<R: EachValue> Rules for R {
    type State = Breaches<()>;

    fn inspect(&self, piece: &Piece, seen: &mut Self::State) {
        self.flag(piece, seen);
    }

    fn consulted(&self, arrays: &[Array]) -> Vec<ArrayId> {
        self.consults(arrays)
    }

    fn merge(&self, total: &mut Self::State, next: Self::State) {
        total.merge(next);
    }

    fn breaches(&self, seen: &Self::State) -> Self::State {
        seen.clone()
    }

    fn conclude(&self, total: Self::State, layout: &Layout, findings: &mut Findings) {
        for ((), id, offenders) in total.iter() {
            findings.extend(self.finding(offenders, layout, id));
        }
    }
}
