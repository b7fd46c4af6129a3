//! Quantities that a code keeps above zero, such as densities and masses.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::hdf5::codes;
use crate::values::{Breaches, Piece, Rules};
use crate::{ArrayId, Findings, Layout, Severity};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Positive {
    severities: BTreeMap<ArrayId, Severity>,
    may_be_all_zero: Vec<ArrayId>,
}

impl Positive {
    /// Every value of these arrays is above zero, or there is a finding of this severity.
    pub fn add(&mut self, arrays: impl IntoIterator<Item = ArrayId>, severity: Severity) {
        self.severities.extend(arrays.into_iter().map(|id| (id, severity)));
    }

    /// Every value of these arrays is above zero, unless an array is a placeholder of zeros.
    pub fn add_unless_all_zero(&mut self, arrays: Vec<ArrayId>) {
        self.add(arrays.iter().copied(), Severity::Warning);
        self.may_be_all_zero.extend(arrays);
    }
}

impl Rules for Positive {
    type State = Breaches<()>;

    fn inspect(&self, piece: &Piece, seen: &mut Self::State) {
        if self.severities.contains_key(&piece.array_id)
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
            let is_all = u128::from(offenders.count()) == layout.arrays[id].elements();
            if is_all && offenders.begin_with_zero() && self.may_be_all_zero.contains(&id) {
                continue;
            }
            let finding = offenders.finding(&codes::NOT_POSITIVE, layout, id, "not positive");
            findings.extend(finding.map(|finding| finding.severity(self.severities[&id])));
        }
    }
}
