//! A parsed file, and what it tells the rest of dumpview.

use std::sync::Arc;

use super::breach_log::BreachLog;
use super::container::header::{HEADER, UNUSED_BYTES};
use super::container::{Container, Entry, SHAPE_KEYS};
use super::vlasiator::start::Start;
use super::vlasiator::{FileKind, Vlasiator, restart, totals};
use super::{deep, tree};
use crate::rescue::{Evidence, Refusal, Rescue};
use crate::values::{AnyRules, Reader};
use crate::{Array, ArrayId, ByteRange, Dims, Findings, FormatFile, Kind, Layout, Node, Source};
use crate::{Storage, Value};

/// How much a quick check may read to measure a hole that it has come upon.
const HOLE_BUDGET: u64 = 64 << 20;

/// All that the metadata says.
pub struct File {
    pub source: Arc<Source>,
    pub container: Container,
    pub kind: FileKind,
    /// Empty for a file of another code.
    pub run: Vlasiator,
    /// What the start reveals, if the footer does not say it.
    pub start: Option<Start>,
    pub arrays: Arc<[Array]>,
}

impl File {
    /// Reads the metadata and runs the quick check.
    pub fn read(source: &Arc<Source>, findings: &mut Findings) -> Self {
        let container = Container::read(source);
        let kind = FileKind::of(&container);
        let mut arrays: Vec<Array> =
            container.entries.iter().map(|entry| array_of(entry, kind)).collect();
        let mut report = BreachLog::new(source, &arrays, HOLE_BUDGET);
        container.check(&mut report);
        let run = match kind {
            FileKind::Foreign => Vlasiator::default(),
            // A sidecar copies what it likes of a mesh, so what does not fit is no fault.
            FileKind::Sidecar => {
                Vlasiator::read(&container, &mut BreachLog::new(source, &arrays, 0))
            }
            _ => Vlasiator::read(&container, &mut report),
        };
        let explained = match kind {
            FileKind::Restart => restart::check(&run, &container, &mut report),
            _ => Vec::new(),
        };
        container.check_gaps(&explained, &mut report);
        report.finish(findings);
        for (array, known) in arrays.iter_mut().zip(run.partitions(&container, source)) {
            if let Storage::Contiguous { partition, .. } = &mut array.storage {
                *partition = known;
            }
        }
        let start = start_of(&container, source);
        File { source: source.clone(), container, kind, run, start, arrays: arrays.into() }
    }

    /// The value of a parameter, or the content of a text.
    pub fn value_of(&self, id: ArrayId) -> Option<Value> {
        let entry = &self.container.entries[id];
        match entry.is_parameter() {
            true => self.container.numbers_of(id)?.value(&self.source, 0),
            false => self.container.text(&self.source, entry).map(Value::Text),
        }
    }
}

/// What the start of the data reveals of a file whose footer is not whole.
pub fn start_of(container: &Container, source: &Source) -> Option<Start> {
    Start::read(source, container.header.as_ref().filter(|_| !container.is_whole)?)
}

fn array_of(entry: &Entry, kind: FileKind) -> Array {
    let shape = [entry.rows].into_iter().chain(Some(entry.width).filter(|&width| width > 1));
    let storage = match entry.lost {
        true => Storage::Lost,
        false => Storage::Contiguous { offset: entry.offset, partition: None },
    };
    let array =
        Array::new(entry.path.clone(), entry.element_type(), Dims::from_iter(shape), storage);
    Array { non_finite: kind.non_finite(entry), ..array }
}

impl FormatFile for Arc<File> {
    fn root(&self) -> Node {
        tree::root(self)
    }

    fn visit_structures(&self, visit: &mut dyn FnMut(ByteRange, Kind)) {
        visit(HEADER.clipped_to(self.source.size()), Kind::Header);
        visit(UNUSED_BYTES.clipped_to(self.source.size()), Kind::Padding);
        self.container.footer.iter().for_each(|footer| visit(footer.range, Kind::Index));
    }

    fn visit_metadata(&self, visit: &mut dyn FnMut(&str, Value)) {
        for (id, entry) in self.container.entries.iter().enumerate() {
            // `value` is a rounded copy of a parameter, and `domains` a number of ranks.
            let described = self.attributes(id).into_iter();
            for (key, value) in described.filter(|(key, _)| !["value", "domains"].contains(&&**key))
            {
                visit(&format!("{}@{key}", entry.path), value);
            }
        }
    }

    fn attributes(&self, array: ArrayId) -> Vec<(String, Value)> {
        let attributes = self.container.entries[array].element.attributes.iter();
        let is_in_model = |key: &str| SHAPE_KEYS.contains(&key) || ["name", "mesh"].contains(&key);
        let others = attributes.filter(|attribute| !is_in_model(&attribute.key));
        others.map(|attribute| (attribute.key.clone(), (*attribute.expanded()).into())).collect()
    }

    fn unit(&self, array: ArrayId) -> Option<String> {
        let mut densities = self.run.populations.iter().filter_map(|population| population.values);
        match densities.any(|values| values.id == array) {
            true => Some(super::velocities::DENSITY_UNIT.into()),
            false => Some(self.container.entries[array].element.text("unit").into()),
        }
    }

    fn velocity_spaces(&self, array: ArrayId, row: u64) -> Vec<crate::VelocitySpace> {
        super::velocities::of(self, array, row)
    }

    fn row_identity(&self, reader: &Reader, array: ArrayId, row: u64) -> Vec<(String, Value)> {
        self.run.identify_row(&self.container, reader.source, array, row).unwrap_or_default()
    }

    fn arrangement(&self) -> crate::Arrangement {
        super::arrangement::of(self)
    }

    fn refined_grid(&self, array: ArrayId) -> Option<crate::RefinedGrid> {
        super::arrangement::refined_grid(self, array)
    }

    fn space(&self, _: &Reader, array: ArrayId) -> Option<crate::Space> {
        super::space::of(self, array)
    }

    fn prepare_rules(&self, layout: &Layout, findings: &mut Findings) -> Box<dyn AnyRules> {
        Box::new(deep::prepare(self, layout, findings))
    }

    fn prepare_rules_and_totals(
        &self,
        layout: &Layout,
        findings: &mut Findings,
    ) -> Box<dyn AnyRules> {
        totals::of(self).into_iter().for_each(|total| findings.add_total(total));
        self.prepare_rules(layout, findings)
    }

    fn is_text(&self, array: ArrayId) -> bool {
        self.container.entries[array].is_text()
    }

    fn rescue<'a>(&'a self, _: &Layout, evidence: Evidence<'a>) -> Result<Rescue<'a>, Refusal> {
        super::rescue::plan(self, evidence)
    }
}
