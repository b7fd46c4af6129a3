//! The rules of a deep check that need the elements.
//!
//! Each kind is plain data that implements `Rules` or just [`EachValue`], does nothing by default,
//! and has a line in `ValueRules`. A schema fills in those that hold for its files.

mod each_value;
pub mod heap;
pub mod pile_ups;
pub mod positive;
pub mod totals;
pub mod unique_ids;

use super::catalog::Catalog;
use super::schemas::{boxes, netcdf, ph5concat};
use crate::values::combine_rules;
use crate::{Findings, text};
pub use each_value::EachValue;

combine_rules! {
    ValueRules;
    heap: heap::HeapRule,
    coordinates: netcdf::CoordinateRule,
    keys: ph5concat::KeyRule,
    openpmd: crate::openpmd::ParticleRule,
    positive: positive::Positive,
    pile_ups: pile_ups::PileUps,
    unique_ids: unique_ids::UniqueIds,
    totals: totals::Totals,
    mesh: boxes::MeshRules,
}

impl ValueRules {
    /// Adds the rules that hold whatever the schema.
    pub fn add_general(&mut self, catalog: &Catalog, findings: &mut Findings) {
        let has_unsearched_floats = |id: &usize| {
            catalog.origins[*id]
                .datatype
                .as_ref()
                .is_some_and(|datatype| datatype.floats().is_none())
        };
        let unsearched = (0..catalog.arrays.len()).filter(has_unsearched_floats);
        let paths = text::some_of(unsearched.map(|id| &catalog.arrays[id].path), 8);
        if !paths.is_empty() {
            findings.leave_unchecked(format!(
                "{paths}: the floats are too wide or too scattered to search for NaN"
            ));
        }
        self.heap = heap::HeapRule::new(catalog);
        self.keys = ph5concat::KeyRule::new(&catalog.arrays);
    }
}
