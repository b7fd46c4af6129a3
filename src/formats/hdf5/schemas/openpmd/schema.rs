//! openPMD as a schema.

use std::sync::Arc;

use super::particles::ParticleRule;
use super::root::{Attributes, Dialect, Iterations};
use super::{Series, arrangement, reading, space};
use crate::hdf5::catalog::Catalog;
use crate::hdf5::iterations::{self, IterationGroup};
use crate::hdf5::rules::ValueRules;
use crate::hdf5::schemas::{Handle, OnDemand, Reading, Schema, usual_names};
use crate::values::Reader;
use crate::{Arrangement, Array, ArrayId, Findings, Identity, Node, Space};

pub struct OpenPmd;

impl Schema for OpenPmd {
    /// The time and step of the last iteration.
    fn identify(&self, root: &Handle) -> Option<Identity> {
        Dialect::of(root.attributes())?;
        let Some((step, group)) = Iterations::find(root.file, root.attributes()).groups.pop()
        else {
            return Some(usual_names::identify(root, None));
        };
        let time = Attributes(root.file.attributes(group, &|_| None)).number("time");
        Some(Identity { time, step, ..Identity::default() })
    }

    fn iterations(&self, root: &Handle, catalog: &Catalog) -> crate::Iterations {
        let timed = |(step, header)| {
            let time = Attributes(root.file.attributes(header, &|_| None)).number("time");
            IterationGroup { step, time, header }
        };
        let groups = Iterations::find(root.file, root.attributes()).groups;
        iterations::divide(catalog, &groups.into_iter().map(timed).collect::<Vec<_>>())
    }

    fn read(&self, _: &Handle, file: &mut Reading) {
        if let Some(series) = reading::read(file.catalog, file.is_whole, file.findings) {
            series.add_to(&mut file.summary);
            series.divide(file);
            file.on_demand = Some(Arc::new(series));
        }
    }
}

impl OnDemand for Series {
    fn node(self: Arc<Self>, catalog: &Arc<Catalog>) -> Option<Node> {
        Some(self.branch(catalog))
    }

    fn arrangement(&self, arrays: &[Array]) -> Arrangement {
        arrangement::of(self, arrays)
    }

    fn space(&self, reader: &Reader, array: ArrayId) -> Option<Space> {
        space::of(self, reader, array)
    }

    fn add_rules(&self, reader: &Reader, rules: &mut ValueRules, _: &mut Findings) {
        rules.openpmd = ParticleRule::new(self, reader);
    }
}
