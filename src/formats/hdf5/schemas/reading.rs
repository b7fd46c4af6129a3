//! What a schema states about a file, and the rules that all share.

use std::sync::Arc;

use itertools::Itertools;

use super::{Handle, OnDemand};
use crate::hdf5::catalog::Catalog;
use crate::hdf5::codes;
use crate::hdf5::fault::Owner;
use crate::hdf5::rules::ValueRules;
use crate::values::{FillMark, Reader};
use crate::{
    Array, ArrayId, ByteRange, Finding, Findings, Identity, NonFinite, PartOf, Partition, Role,
    Severity, Storage, Summary, text,
};

/// A file that has been walked, and what its schema has stated so far.
pub struct Reading<'a> {
    pub catalog: &'a Catalog,
    pub findings: &'a mut Findings,
    /// Whether all objects could be read. If not, something that seems absent may only be lost.
    pub is_whole: bool,
    /// The kind, the facts and the shares; the identity is already there.
    pub summary: Summary,
    /// The rules of a deep check.
    pub rules: ValueRules,
    pub on_demand: Option<Arc<dyn OnDemand>>,
    non_finite: Vec<(ArrayId, NonFinite)>,
    fill_marks: Vec<(ArrayId, FillMark)>,
    partitions: Vec<(ArrayId, Arc<Partition>)>,
}

/// All that a schema has stated.
pub struct Knowledge {
    pub summary: Summary,
    pub rules: ValueRules,
    pub on_demand: Option<Arc<dyn OnDemand>>,
    non_finite: Vec<(ArrayId, NonFinite)>,
    fill_marks: Vec<(ArrayId, FillMark)>,
    partitions: Vec<(ArrayId, Arc<Partition>)>,
}

impl<'a> Reading<'a> {
    pub(super) fn new(catalog: &'a Catalog, findings: &'a mut Findings) -> Self {
        let is_loss = |finding: &Finding| {
            finding.severity == Severity::Error && *finding.code != codes::NOT_CLOSED
        };
        Reading {
            catalog,
            is_whole: !catalog.is_torn && !findings.list().iter().any(is_loss),
            findings,
            summary: Summary { kind: "groups and datasets".into(), ..Summary::default() },
            rules: ValueRules::default(),
            on_demand: None,
            non_finite: Vec::new(),
            fill_marks: Vec::new(),
            partitions: Vec::new(),
        }
    }

    pub(super) fn finish(self) -> Knowledge {
        let Reading { summary, rules, on_demand, non_finite, fill_marks, partitions, .. } = self;
        Knowledge { summary, rules, on_demand, non_finite, fill_marks, partitions }
    }

    /// Names the kind of file, and says by its role whether the code restarts from it.
    pub fn describe(&mut self, kind: impl Into<String>) {
        let is_restart = self.summary.identity.role == Role::Restart;
        self.describe_as(kind, if is_restart { "yes" } else { "no: it is output for analysis" });
    }

    /// Names the kind of file, with words of its own on whether the code restarts from it.
    pub fn describe_as(&mut self, kind: impl Into<String>, restarts: &str) {
        self.summary.kind = kind.into();
        let Identity { role, part, .. } = self.summary.identity;
        if role != Role::Unknown {
            self.summary.add_worded("restartable", role == Role::Restart, [restarts.into()]);
        }
        if let Some(PartOf { index, count }) = part.filter(|part| part.count > 1) {
            let own = index.map(|index| format!("; this is part {index}")).unwrap_or_default();
            self.summary.add_worded("parts", count, [text::count(count) + &own]);
        }
    }

    /// The array of a dataset.
    pub fn array_id(&self, dataset: &Handle) -> Option<ArrayId> {
        self.catalog.array_of(*self.catalog.by_address.get(&dataset.at.to)?)
    }

    /// The array at a path below a group.
    pub fn array_at(&self, group: &Handle, path: &str) -> Option<ArrayId> {
        self.array_id(&group.get(path)?)
    }

    /// The arrays that are members of a group, sorted by name.
    pub fn arrays_in(&self, group: &Handle) -> Vec<ArrayId> {
        group.members(|_| true).filter_map(|member| self.array_id(&member)).collect()
    }

    pub fn array(&self, id: ArrayId) -> &'a Array {
        &self.catalog.arrays[id]
    }

    /// A reader for small index arrays.
    pub fn reader(&self) -> Reader<'a> {
        Reader::new(&self.catalog.file.source, &self.catalog.arrays)
    }

    /// The bytes of an array's object header, which state its shape.
    pub fn header_of(&self, id: ArrayId) -> ByteRange {
        let extents = self.catalog.extents_of(Owner::Object(self.catalog.origins[id].object));
        extents.first().map(|header| header.range).unwrap_or_default()
    }

    /// Marks arrays that the code restarts from: NaN and infinity are errors there.
    pub fn restart_state(&mut self, arrays: impl IntoIterator<Item = ArrayId>) {
        self.non_finite.extend(arrays.into_iter().map(|id| (id, NonFinite::FATAL)));
    }

    /// Says how bad NaN and infinity are in an array.
    pub fn weigh_nan(&mut self, id: ArrayId, weight: NonFinite) {
        self.non_finite.push((id, weight));
    }

    /// States which value the readers of an array take for a missing one.
    pub fn mark_fill(&mut self, id: ArrayId, mark: FillMark) {
        self.fill_marks.push((id, mark));
    }

    /// Divides arrays into the code's own blocks. Only contiguous arrays that have the partition's
    /// number of rows are affected: the blocks of a chunked one stay its chunks.
    pub fn divide(&mut self, arrays: impl IntoIterator<Item = ArrayId>, partition: Partition) {
        let partition = Arc::new(partition);
        self.partitions.extend(arrays.into_iter().map(|id| (id, partition.clone())));
    }

    /// The rows that some arrays should have: as declared if any has, else as most have.
    pub fn rows_of(&self, ids: &[ArrayId], declared: u64) -> u64 {
        let counts = ids.iter().map(|&id| self.array(id).rows()).counts();
        let best = counts.into_iter().max_by_key(|&(rows, count)| (rows == declared, count, rows));
        best.map_or(0, |(rows, _)| rows)
    }

    /// Reports each array of which some values were never written.
    pub fn expect_stored(&mut self, ids: &[ArrayId]) {
        for &id in ids {
            let array = self.array(id);
            if let unwritten @ 1.. = array.unwritten_elements() {
                let lost = format!("{} of {}", text::counted(unwritten, "value"), array.path);
                let message = format!("{lost} were never written, and read as the fill value");
                let finding = Finding::new(&codes::INCOMPLETE, self.header_of(id), message);
                self.findings.push(finding.hitting([&array.path]).losing(lost));
            }
        }
    }

    /// Reports each array that has another number of rows than `declared_by` says.
    pub fn expect_rows(&mut self, ids: &[ArrayId], rows: u64, declared_by: &str, how: Severity) {
        for &id in ids {
            let array = self.array(id);
            if array.rows() != rows {
                let found = text::counted(array.rows(), "row");
                let rows = text::count(rows);
                let message = format!("{} has {found}, but {declared_by} says {rows}", array.path);
                let finding = Finding::new(&codes::COUNTS, self.header_of(id), message);
                self.findings.push(finding.severity(how).hitting([&array.path]));
            }
        }
    }
}

impl Knowledge {
    /// Gives the arrays their blocks, their fill marks, and the weight of a NaN.
    pub fn apply_to(&self, arrays: &mut [Array]) {
        for &(id, weight) in &self.non_finite {
            arrays[id].non_finite = weight;
        }
        for &(id, mark) in &self.fill_marks {
            arrays[id].fill_mark = Some(mark);
        }
        for (id, shared) in &self.partitions {
            if let Array { shape, storage: Storage::Contiguous { partition, .. }, .. } =
                &mut arrays[*id]
                && shape.first() == Some(&shared.rows())
            {
                *partition = Some(shared.clone());
            }
        }
    }
}
