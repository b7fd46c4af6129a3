//! Quantities that a code keeps above zero, such as densities and masses.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::hdf5::codes;
use crate::values::{Breaches, Piece, Rules};
use crate::{ArrayId, Findings, Layout, Severity};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Positive(BTreeMap<ArrayId, Severity>);

impl Positive {
    /// Every value of these arrays is above zero, or there is a finding of this severity.
    pub fn add(&mut self, arrays: impl IntoIterator<Item = ArrayId>, severity: Severity) {
        self.0.extend(arrays.into_iter().map(|id| (id, severity)));
    }
}

impl Rules for Positive {
    type State = Breaches<()>;

    fn inspect(&self, piece: &Piece, seen: &mut Self::State) {
        if self.0.contains_key(&piece.array_id)
            && piece.stats.bounds().is_some_and(|(least, _)| least <= 0.0)
        {
            seen.flag_where((), piece, |_, value| value.is_finite() && value <= 0.0);
        }
    }

    fn merge(&self, total: &mut Self::State, next: Self::State) {
        total.merge(next);
    }

    fn breaches(&self, seen: &Self::State) -> Self::State {
        seen.clone()
    }

    fn conclude(&self, total: Self::State, layout: &Layout, findings: &mut Findings) {
        for ((), id, offenders) in total.iter() {
            let finding = offenders.finding(&codes::NOT_POSITIVE, layout, id, "not positive");
            findings.extend(finding.map(|finding| finding.severity(self.0[&id])));
        }
    }
}
