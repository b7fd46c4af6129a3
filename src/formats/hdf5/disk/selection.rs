//! Serialized selections, as virtual mappings and region references hold them.

use itertools::Itertools;

use super::cursor::{Cursor, little_endian};
use super::message::dataspace::{MAX_RANK, UNLIMITED};
use crate::hdf5::fault::{Cause, Read};
use crate::{Dims, text};

const SHOWN: usize = 4;

#[derive(Clone, Default)]
pub struct Selection {
    /// `all`, `[0:10, 4:6]`, or points such as `(1, 2), (3, 4)`.
    pub words: String,
    /// How far it reaches along each axis that is limited; empty if it is all or nothing.
    pub ends: Dims,
    /// Its pattern along the axis on which it has no end.
    pub growth: Option<Growth>,
    pub cells: Cells,
}

/// The elements that a selection picks.
#[derive(Clone, Default)]
pub enum Cells {
    /// None.
    #[default]
    Nothing,
    /// Every one.
    All,
    /// Points of this rank, with their coordinates in a row.
    Points(usize, Vec<u64>),
    /// Boxes of this rank, each as its first and its last index, in a row.
    Blocks(usize, Vec<u64>),
    /// The start, stride, count and block of each axis. `u64::MAX` is no limit.
    Regular(Vec<[u64; 4]>),
}

impl Cells {
    /// Whether no block ends before it starts, or runs into the next of its pattern.
    pub(crate) fn is_well_formed(&self) -> bool {
        match self {
            Cells::Blocks(rank, corners) => corners
                .chunks(2 * rank)
                .all(|block| block.iter().zip(&block[*rank..]).all(|(first, last)| first <= last)),
            Cells::Regular(axes) => axes
                .iter()
                .all(|&[_, stride, count, block]| stride > 0 && (count < 2 || block <= stride)),
            _ => true,
        }
    }
}

/// Blocks that follow each other without end, or one endless block.
#[derive(Clone, Copy)]
pub struct Growth {
    pub axis: usize,
    start: u64,
    stride: u64,
    pub block: u64,
}

impl Growth {
    /// How many of the indices below `extent` are selected.
    pub fn slices_before(self, extent: u64) -> u64 {
        let span = extent.saturating_sub(self.start);
        (span / self.stride * self.block).saturating_add((span % self.stride).min(self.block))
    }

    /// The smallest extent that has so many selected indices.
    pub fn end_of(self, slices: u64) -> u64 {
        let Some(last) = slices.checked_sub(1) else { return 0 };
        let block_start =
            (last / self.block).saturating_mul(self.stride).saturating_add(self.start);
        block_start.saturating_add(last % self.block + 1)
    }
}

impl Selection {
    pub fn read(cursor: &mut Cursor) -> Read<Self> {
        let start = cursor.position();
        let (kind, version) = (cursor.uint("selection type", 4)?, cursor.uint("version", 4)?);
        let (is_regular, width) = match (kind, version) {
            (0..=3, 1) => cursor.bytes("reserved and length", 8).map(|_| (false, 4))?,
            (1, 2) => (false, cursor.uint("encode size", 1)?),
            (2, 2) => (cursor.flags(1)? == 1, cursor.uint("length", 4).map(|_| 8)?),
            (2, 3) => (cursor.flags(1)? == 1, cursor.uint("encode size", 1)?),
            _ => {
                let complaint =
                    format!("has a selection of the unknown type {kind}, version {version}");
                return Err(cursor.fault(Cause::Unknown, complaint));
            }
        };
        let selection = match kind {
            0 | 3 => Selection {
                words: if kind == 0 { "nothing" } else { "all" }.into(),
                cells: if kind == 0 { Cells::Nothing } else { Cells::All },
                ..Self::default()
            },
            _ => {
                let rank = cursor.uint("rank", 4)?;
                cursor.ensure(
                    (1..=MAX_RANK).contains(&rank) && matches!(width, 2 | 4 | 8),
                    || {
                        format!(
                            "has a selection of {rank} dimensions with numbers of {width} bytes"
                        )
                    },
                )?;
                if is_regular {
                    read_regular(cursor, rank, width)
                } else {
                    read_listed(cursor, kind == 1, rank, width)
                }?
            }
        };
        cursor.label(start, || format!("selection {}", selection.words));
        Ok(selection)
    }
}

fn read_listed(cursor: &mut Cursor, are_points: bool, rank: u64, width: u64) -> Read<Selection> {
    let item_size = rank * width * if are_points { 1 } else { 2 };
    let count =
        cursor.uint(if are_points { "number of points" } else { "number of blocks" }, width)?;
    let items = cursor.bytes("coordinates", count.saturating_mul(item_size))?;
    let coordinates = items.chunks(width as usize).map(little_endian).collect();
    let cells = if are_points { Cells::Points } else { Cells::Blocks }(rank as usize, coordinates);
    let mut ends = Dims::from_elem(0, rank as usize);
    let items = items.chunks(item_size as usize).map(|item| {
        let numbers = item.chunks(width as usize).map(little_endian).collect_vec();
        let (first, last) = (&numbers[..ends.len()], &numbers[numbers.len() - ends.len()..]);
        ends.iter_mut().zip(last).for_each(|(end, last)| *end = last.saturating_add(1).max(*end));
        let axes = first
            .iter()
            .zip(last)
            .map(|(first, last)| format!("{first}:{}", last.saturating_add(1)));
        if are_points {
            format!("({})", first.iter().format(", "))
        } else {
            format!("[{}]", axes.format(", "))
        }
    });
    Ok(Selection { words: text::some_of(items, SHOWN), ends, growth: None, cells })
}

fn read_regular(cursor: &mut Cursor, rank: u64, width: u64) -> Read<Selection> {
    let (mut selection, mut axes, mut cells) = (Selection::default(), Vec::new(), Vec::new());
    for axis in 0..rank as usize {
        let (start, stride) = (cursor.uint("start", width)?, cursor.uint("stride", width)?);
        let count = cursor.optional("count", width, "unlimited")?;
        let block = cursor.optional("block", width, "unlimited")?.unwrap_or(UNLIMITED);
        cells.push([start, stride, count.unwrap_or(UNLIMITED), block]);
        let block = block.max(1);
        let pattern = Growth { axis, start, stride: stride.max(block), block };
        let end = count
            .filter(|_| block != UNLIMITED)
            .map(|count| pattern.end_of(count.saturating_mul(block)));
        selection.ends.push(end.unwrap_or(0));
        selection.growth = selection.growth.or(end.is_none().then_some(pattern));
        let span = format!("{start}:{}", end.iter().format(""));
        axes.push(if count == Some(1) || stride <= block {
            span
        } else {
            format!("{block} in every {stride} of {span}")
        });
    }
    Ok(Selection {
        words: format!("[{}]", axes.join(", ")),
        cells: Cells::Regular(cells),
        ..selection
    })
}
