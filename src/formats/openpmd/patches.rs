//! Particle patches: which rows of a species lie in which box of space.

use std::ops::Range;

use itertools::Itertools;

use super::codes;
use super::reading::{NamedObject, Reading};
use super::{Component, Record, Series, Species};
use crate::values::Reader;
use crate::{ArrayId, BlockKind, Partition, Value, text};

/// The most patches of one species that are read.
const MAX_PATCHES: u64 = 1 << 20;

/// The components that describe the patches of a species. They are read on demand.
#[derive(Clone, Debug)]
pub struct PatchTable {
    /// How many patches there are.
    pub count: u64,
    /// The names of the axes of [`Patch::bounds`].
    pub axes: Vec<String>,
    /// Whether each particle is in exactly one patch.
    pub is_consistent: bool,
    counts: Component,
    starts: Component,
    /// The offset and extent along each axis.
    boxes: Vec<(Component, Component)>,
}

/// One patch of particles.
#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    /// The rows that its particles have in every record.
    pub rows: Range<u64>,
    /// Where it lies along each axis, in metres; empty if that cannot be read.
    pub bounds: Vec<Range<f64>>,
}

impl PatchTable {
    /// The patches in their stored order, unless their rows cannot be read.
    pub fn read(&self, reader: &Reader) -> Option<Vec<Patch>> {
        let in_metres = |component: &Component| -> Option<Vec<f64>> {
            component
                .column(reader, self.count)?
                .iter()
                .map(|value| Some(value.as_f64()? * component.unit_si))
                .collect()
        };
        let boxes =
            self.boxes.iter().map(|(offset, extent)| in_metres(offset).zip(in_metres(extent)));
        let boxes = boxes.collect::<Option<Vec<_>>>().unwrap_or_default();
        let patches = self.rows(reader)?.into_iter().enumerate().map(|(at, rows)| Patch {
            rows,
            bounds: boxes
                .iter()
                .map(|(offset, extent)| offset[at]..offset[at] + extent[at])
                .collect(),
        });
        Some(patches.collect())
    }

    fn rows(&self, reader: &Reader) -> Option<Vec<Range<u64>>> {
        let whole = |value: &Value| {
            value.as_u64().or(value.as_f64().map(|number| number as u64)).unwrap_or(0)
        };
        let (starts, counts) =
            (self.starts.column(reader, self.count)?, self.counts.column(reader, self.count)?);
        Some(
            starts
                .iter()
                .map(whole)
                .zip(&counts)
                .map(|(start, count)| start..start.saturating_add(whole(count)))
                .collect(),
        )
    }
}

impl Reading<'_> {
    pub fn patches(
        &mut self,
        group: &NamedObject,
        species: &Species,
        are_lengths_equal: bool,
    ) -> Option<PatchTable> {
        let members = self.members(group);
        let [counts, starts, offset, extent] =
            ["numParticles", "numParticlesOffset", "offset", "extent"].map(|name| {
                let member = members.iter().find(|member| member.name == name);
                self.complaints.unless(
                    member.is_some(),
                    group,
                    &format!("the record {name} is missing"),
                );
                member
            });
        let [offset, extent] =
            [offset, extent].map(|member| Some(self.corner_record(member?, species)));
        let [counts, starts] = [counts, starts].map(|member| {
            self.demand_u64(member?);
            self.component(member?)
        });
        let (counts, starts) = (counts?, starts?);
        let corners = offset.iter().flat_map(|offset| &offset.components);
        let boxes = corners
            .filter_map(|at| Some((at, extent.as_ref()?.component(&at.name)?)))
            .map(|(at, extent)| (self.scaled(at, species), self.scaled(extent, species)))
            .collect_vec();
        let axes = boxes.iter().map(|(offset, _)| offset.name.clone()).collect();
        let mut table =
            PatchTable { count: counts.rows()?, axes, is_consistent: false, counts, starts, boxes };
        if table.count > MAX_PATCHES || !self.spend(table.count * (1 + table.boxes.len() as u64)) {
            let limit = text::count(MAX_PATCHES);
            self.findings.leave_unchecked(format!(
                "{}: its patches are more than the limit of {limit}",
                species.path
            ));
            return None;
        }
        table.is_consistent = self.has_one_entry_each(&table, species)
            && are_lengths_equal
            && self.adds_up(&table, species);
        Some(table)
    }

    /// PIConGPU counts the bounds of patches in cells, as it does `positionOffset`, but gives them no unit.
    fn scaled(&self, bound: &Component, species: &Species) -> Component {
        let is_count = |component: &Component| {
            let number = component.array().and_then(|id| self.arrays[id].element.number());
            number.is_some_and(|number| !number.is_float())
        };
        let cell = species.record("positionOffset").and_then(|all| all.component(&bound.name));
        let cell = cell.filter(|cell| is_count(cell) && is_count(bound) && bound.unit_si == 1.0);
        Component { unit_si: cell.unwrap_or(bound).unit_si, ..bound.clone() }
    }

    /// The record `offset` or `extent`, which needs every component that `position` has.
    fn corner_record(&mut self, member: &NamedObject, species: &Species) -> Record {
        let record = self.record(member, &mut |_, _, _| ());
        let mut axes =
            species.record("position").into_iter().flat_map(|position| &position.components);
        let is_complete = axes.all(|axis| record.component(&axis.name).is_some());
        self.complaints.unless(
            is_complete,
            member,
            "the record lacks a component that position has",
        );
        record
    }

    fn has_one_entry_each(&mut self, table: &PatchTable, species: &Species) -> bool {
        let all =
            table.boxes.iter().flat_map(|(offset, extent)| [offset, extent]).chain([&table.starts]);
        let odd = all
            .filter(|component| component.rows().is_some_and(|rows| rows != table.count))
            .collect_vec();
        let Some(first) = odd.first() else { return true };
        let message = format!(
            "{} has {} by numParticles, but {} has {}",
            species.path,
            text::counted(table.count, "patch"),
            self.tree.path(first.object),
            text::counted(first.rows().unwrap_or(0), "entry")
        );
        self.blame(&codes::PATCHES, odd, message);
        false
    }

    fn adds_up(&mut self, table: &PatchTable, species: &Species) -> bool {
        let arrays = self.arrays;
        let Some(rows) = table.rows(&self.tree.reader()) else {
            if self.is_whole {
                self.findings.leave_unchecked(format!(
                    "{}: the rows of its patches cannot be read",
                    species.path
                ));
            }
            return false;
        };
        let Some(complaint) = misfit(&rows, species.particles) else { return true };
        let columns = [&table.counts, &table.starts].map(|column| {
            let blocks = column
                .array()
                .into_iter()
                .flat_map(|id| arrays[id].blocks())
                .map(|block| block.bytes);
            Component {
                shape_at: blocks.reduce(|a, b| a.hull(b)).unwrap_or(column.shape_at),
                ..column.clone()
            }
        });
        self.blame(&codes::PATCHES, &columns, format!("{}: {complaint}", species.path));
        false
    }
}

/// Why these rows are no division of so many particles.
fn misfit(patches: &[Range<u64>], particles: u64) -> Option<String> {
    let sum: u128 = patches.iter().map(|rows| u128::from(rows.end - rows.start)).sum();
    if sum != particles.into() {
        let (patches, sum, particles) = (
            text::counted(patches.len(), "patch"),
            text::counted(sum, "particle"),
            text::count(particles),
        );
        return Some(format!(
            "numParticles adds up to {sum} in {patches}, but the records have {particles}"
        ));
    }
    let mut next = 0;
    for (id, rows) in patches
        .iter()
        .enumerate()
        .filter(|(_, rows)| !rows.is_empty())
        .sorted_by_key(|(_, rows)| rows.start)
    {
        if rows.start != next {
            let (start, next) = (text::count(rows.start), text::count(next));
            return Some(format!(
                "patch {id} begins at row {start}, but those before it end at row {next}"
            ));
        }
        next = rows.end;
    }
    None
}

impl Series {
    /// The arrays of each species whose patches divide them, and that division.
    pub(crate) fn divisions(&self, reader: &Reader) -> Vec<(Vec<ArrayId>, Partition)> {
        let all = self.iterations.iter().flat_map(|iteration| &iteration.species);
        let divided = all.filter_map(|species| {
            let table =
                species.patches.as_ref().filter(|table| table.is_consistent && table.count > 1)?;
            let numbered = (0..).zip(table.rows(reader)?);
            let in_order = numbered.sorted_by_key(|(_, rows)| (rows.start, rows.end));
            let blocks = in_order.map(|(id, rows)| (id, None, rows.end - rows.start));
            let components = species.records.iter().flat_map(|record| &record.components);
            let arrays = components.filter_map(Component::array).collect();
            Some((arrays, Partition::new(BlockKind::Patch, "particle", blocks)))
        });
        divided.collect()
    }
}
