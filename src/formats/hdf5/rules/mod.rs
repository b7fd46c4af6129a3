//! The rules of a deep check that need the elements.

mod heap;
mod keys;

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::openpmd::{Series, particles};
use crate::values::{Piece, Reader, Rules};
use crate::{Findings, Layout, text};

#[derive(Default, Serialize, Deserialize)]
pub struct ValueRules {
    heap: Option<heap::HeapRule>,
    keys: keys::KeyRule,
    particles: Option<particles::ParticleRule>,
}

impl ValueRules {
    pub fn prepare(catalog: &Catalog, series: Option<&Series>, findings: &mut Findings) -> Self {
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
        let reader = Reader::new(&catalog.file.source, &catalog.arrays);
        ValueRules {
            heap: heap::HeapRule::new(catalog),
            keys: keys::KeyRule::new(&catalog.arrays),
            particles: series.map(|series| particles::ParticleRule::new(series, &reader)),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Seen {
    heap: heap::Seen,
    keys: keys::Seen,
    particles: particles::Seen,
}

impl Rules for ValueRules {
    type State = Seen;

    fn inspect(&self, piece: &Piece, seen: &mut Seen) {
        if let Some(heap) = &self.heap {
            heap.inspect(piece, &mut seen.heap);
        }
        self.keys.inspect(piece, &mut seen.keys);
        if let Some(particles) = &self.particles {
            particles.inspect(piece, &mut seen.particles);
        }
    }

    fn merge(&self, total: &mut Seen, next: Seen) {
        total.heap.merge(next.heap);
        total.keys.merge(next.keys);
        total.particles.merge(next.particles);
    }

    fn breaches(&self, seen: &Seen) -> Seen {
        Seen {
            heap: seen.heap.clone(),
            keys: seen.keys.clone(),
            particles: seen.particles.breaches(),
        }
    }

    fn conclude(&self, total: Seen, layout: &Layout, findings: &mut Findings) {
        total.heap.conclude(layout, findings);
        total.keys.conclude(layout, findings);
        total.particles.conclude(layout, findings);
    }
}
