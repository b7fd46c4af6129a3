//! The blocks that one row lists, and the ranks that wrote them.

use itertools::Itertools;

use super::entries::{Entry, Group, Set};
use crate::adios2::cursor::{Cursor, Fault, Read, demand};
use crate::adios2::datatype::Datatype;
use crate::adios2::files::{self, METADATA};
use crate::adios2::reading::Reading;
use crate::adios2::step::{BlockNotes, Declaration, JOINED_AXIS, Segment, Step, VariableKind};
use crate::codec::{Filter, adios2};
use crate::{ByteRange, Dims, IndexBox, StoredBox, volume};

/// In a shape, the mark of a local value.
const LOCAL_VALUE: u64 = u64::MAX - 2;

#[derive(Default)]
pub struct RowBlocks<'a> {
    entries: Vec<Entry<'a>>,
    blocks: Vec<Placed<'a>>,
}

struct Placed<'a> {
    /// The position of its entry.
    entry: usize,
    set: Set<'a>,
    file: u32,
    /// Its header and its payload, as addresses.
    header: ByteRange,
    payload: ByteRange,
    rank: Option<u32>,
}

impl<'a> RowBlocks<'a> {
    /// Adds the blocks of a variable in the step with this stored number.
    pub fn add(&mut self, entry: Entry<'a>, step: u64) -> Read<()> {
        let sets = entry.sets(false)?;
        let position = self.entries.len();
        let placed = sets.into_iter().map(|set| place(&entry, position, set, step));
        self.blocks.extend(placed.collect::<Read<Vec<_>>>()?);
        self.entries.push(entry);
        Ok(())
    }

    /// No block names its rank. But the blocks of a group touch each other, and the groups lie in
    /// the subfiles in the order of their index, so it takes no look at the subfiles to match them.
    pub fn find_ranks(&mut self, groups: &[Group]) -> Vec<Segment> {
        let mut in_order = self.blocks.iter_mut().collect_vec();
        in_order.sort_by_key(|block| block.header.start);
        let touch = |a: &&mut Placed, b: &&mut Placed| a.payload.end == b.header.start;
        let are_matched = in_order.chunk_by(touch).count() == groups.len();
        let only = groups.iter().map(|group| group.rank).all_equal_value().ok();
        let segment = |(position, run): (usize, &mut [&mut Placed])| {
            let rank = if are_matched { Some(groups[position].rank) } else { only };
            run.iter_mut().for_each(|block| block.rank = rank);
            let bytes = run[0].header.hull(run[run.len() - 1].payload);
            Segment { rank, file: run[0].file, bytes }
        };
        in_order.chunk_by_mut(touch).enumerate().map(segment).collect()
    }

    pub fn add_to(&self, step: &mut Step, is_fortran: bool, reading: &Reading) {
        let dims = |set: &Set, which| {
            let mut dims = set.dims(which);
            if is_fortran {
                dims.reverse();
            }
            dims
        };
        let owner = |block: &Placed| (block.entry, block.file, block.rank);
        for run in self.blocks.chunk_by(|a, b| owner(a) == owner(b)) {
            // A rank may change the shape between its blocks, and then its last one counts.
            let last = &run[run.len() - 1];
            let declared = declaration(&self.entries[last.entry], &last.set, dims(&last.set, 1));
            let (kind, axes) = (declared.kind, declared.shape.len());
            let Some(variable) = step.declare(declared) else { continue };
            for Placed { set, header, payload, rank, .. } in run {
                let region = match kind {
                    VariableKind::GlobalValue | VariableKind::LocalValue => IndexBox::whole(&[]),
                    VariableKind::GlobalArray => {
                        IndexBox { start: dims(set, 2), extent: dims(set, 0) }
                    }
                    _ => IndexBox::whole(&dims(set, 0)),
                };
                if region.extent.len() != axes || (axes == 0) != set.value.is_some() {
                    let other = declaration(&self.entries[last.entry], set, dims(set, 1));
                    variable.contradiction.get_or_insert(other.into());
                    continue;
                }
                if let (None, Some((name, _))) = (&variable.filter, set.operator) {
                    variable.filter = Some(filter_named(name, reading));
                }
                let is_empty = region.volume() == 0;
                let bytes = match set.value {
                    Some(value) => value.range().in_file(METADATA),
                    None if is_empty => ByteRange::at(payload.start, 0),
                    None => *payload,
                };
                let filtered = set.operator.is_some() && set.value.is_none() && !is_empty;
                let stored = StoredBox { region, bytes, writer: *rank, filtered, lost: false };
                variable.add(stored, BlockNotes { extremes: set.extremes, header: *header });
            }
        }
    }
}

fn place<'a>(entry: &Entry, position: usize, set: Set<'a>, step: u64) -> Read<Placed<'a>> {
    let Set {
        subfile: Some(subfile),
        axes: Some(axes),
        header: Some(header),
        payload: Some(payload),
        ..
    } = set
    else {
        return Err(Fault::new(set.range, "a block lacks its subfile, its axes or its offsets"));
    };
    demand(set.step.map(u64::from) == Some(step), set.range, || {
        "a block names another step".into()
    })?;
    demand(crate::adios2::header::SIZE <= header && header < payload, set.range, || {
        "the offsets of a block are out of order".into()
    })?;
    let is_text = entry.datatype == Datatype::Text;
    demand(set.value.is_some() || !axes.is_empty() && !is_text, set.range, || {
        "a single value is absent".into()
    })?;
    let raw_size = volume(&set.dims(0)).saturating_mul(entry.datatype.size());
    let len = match (set.value, set.operator) {
        (_, Some((_, stored_size))) => stored_size.max(raw_size.min(1)),
        (Some(value), _) => value.len() + if is_text { 2 } else { 0 },
        _ => raw_size,
    };
    let file = files::subfile(subfile.into(), set.range)?;
    let (header, payload) = (ByteRange::new(header, payload), ByteRange::at(payload, len));
    let (header, payload) = (header.in_file(file), payload.in_file(file));
    Ok(Placed { entry: position, set, file, header, payload, rank: None })
}

fn declaration(entry: &Entry, set: &Set, mut shape: Dims) -> Declaration {
    let kind = match &shape[..] {
        [LOCAL_VALUE] => VariableKind::LocalValue,
        _ if set.value.is_some() => VariableKind::GlobalValue,
        all if all.contains(&JOINED_AXIS) => VariableKind::JoinedArray,
        all if all.iter().all(|&extent| extent == 0) => VariableKind::LocalArray,
        _ => VariableKind::GlobalArray,
    };
    if set.value.is_some() {
        shape.clear();
    }
    let (name, datatype) = (entry.name.text().into(), entry.datatype.clone());
    Declaration { name, kind, datatype, shape, range: set.range.in_file(METADATA) }
}

fn filter_named(name: Cursor, reading: &Reading) -> Filter {
    let id = match name.bytes {
        _ if reading.header.library >= [2, 8, 0] => {
            return Filter { name: name.text(), ..reading.operator() };
        }
        b"blosc" => adios2::BARE_BLOSC,
        b"bzip2" => adios2::BARE_BZIP2,
        _ => adios2::BARE_OTHER,
    };
    Filter::of_adios2(id, &name.text(), &[])
}
