//! The rules of a deep check that need the elements.
//!
//! Each kind is plain data that implements [`Rules`] or just [`EachValue`], does nothing by default,
//! and has a line in `value_rules!`. A schema fills in those that hold for its files.

mod each_value;
pub mod heap;
pub mod pile_ups;
pub mod positive;
pub mod totals;
pub mod unique_ids;

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::schemas::{boxes, netcdf, openpmd, ph5concat};
use crate::values::{Piece, Rules};
use crate::{Array, ArrayId, Findings, Layout, text};
pub use each_value::EachValue;

macro_rules! value_rules {
    ($($name:ident: $kind:ty,)+) => {
        #[derive(Clone, Default, Serialize, Deserialize)]
        pub struct ValueRules {
            $(pub $name: $kind,)+
        }

        #[derive(Default, Serialize, Deserialize)]
        pub struct Seen {
            $($name: <$kind as Rules>::State,)+
        }

        impl Rules for ValueRules {
            type State = Seen;

            fn inspect(&self, piece: &Piece, seen: &mut Seen) {
                $(self.$name.inspect(piece, &mut seen.$name);)+
            }

            fn consulted(&self, arrays: &[Array]) -> Vec<ArrayId> {
                [$(self.$name.consulted(arrays),)+].concat()
            }

            fn merge(&self, total: &mut Seen, next: Seen) {
                $(self.$name.merge(&mut total.$name, next.$name);)+
            }

            fn breaches(&self, seen: &Seen) -> Seen {
                Seen { $($name: self.$name.breaches(&seen.$name),)+ }
            }

            fn conclude(&self, total: Seen, layout: &Layout, findings: &mut Findings) {
                $(self.$name.conclude(total.$name, layout, findings);)+
            }
        }
    };
}

value_rules! {
    heap: heap::HeapRule,
    coordinates: netcdf::CoordinateRule,
    keys: ph5concat::KeyRule,
    openpmd: openpmd::particles::ParticleRule,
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
