//! Quantities that a code keeps above zero, such as densities and masses.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::EachValue;
use crate::hdf5::codes;
use crate::values::{Breaches, Offenders, Piece};
use crate::{ArrayId, Finding, Layout, Severity};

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

impl EachValue for Positive {
    fn flag(&self, piece: &Piece, seen: &mut Breaches<()>) {
        if self.severities.contains_key(&piece.array_id)
            && piece.stats.bounds().is_some_and(|(least, _)| least <= 0.0)
        {
            seen.flag_where((), piece, |_, value| value.is_finite() && value <= 0.0);
        }
    }

    fn finding(&self, offenders: &Offenders, layout: &Layout, id: ArrayId) -> Option<Finding> {
        let is_all = u128::from(offenders.count()) == layout.arrays[id].elements();
        if is_all && offenders.begin_with_zero() && self.may_be_all_zero.contains(&id) {
            return None;
        }
        let finding = offenders.finding(&codes::NOT_POSITIVE, layout, id, "not positive")?;
        Some(finding.severity(self.severities[&id]))
    }
}
