//! Serialized selections, as virtual mappings and region references hold them.

use itertools::Itertools;

use super::cursor::{Cursor, little_endian};
use super::message::dataspace::{MAX_RANK, UNLIMITED};
use crate::hdf5::fault::{Cause, Read};
use crate::{Cells, Stripes, text};

const SHOWN: usize = 4;

#[derive(Clone)]
pub struct Selection {
    /// `all`, `[0:10, 4:6]`, or points such as `(1, 2), (3, 4)`.
    pub words: String,
    pub cells: Cells,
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
    let items = items.chunks(item_size as usize).map(|item| {
        let numbers = item.chunks(width as usize).map(little_endian).collect_vec();
        let (first, last) = (&numbers[..rank as usize], &numbers[numbers.len() - rank as usize..]);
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
    Ok(Selection { words: text::some_of(items, SHOWN), cells })
}

fn read_regular(cursor: &mut Cursor, rank: u64, width: u64) -> Read<Selection> {
    let (mut axes, mut cells) = (Vec::new(), Vec::new());
    for _ in 0..rank {
        let (start, stride) = (cursor.uint("start", width)?, cursor.uint("stride", width)?);
        let count = cursor.optional("count", width, "unlimited")?;
        let block = cursor.optional("block", width, "unlimited")?.unwrap_or(UNLIMITED);
        cells.push([start, stride, count.unwrap_or(UNLIMITED), block]);
        let block = block.max(1);
        let pattern = Stripes::new(start, stride, block);
        let end = count
            .filter(|_| block != UNLIMITED)
            .map(|count| pattern.end_of(count.saturating_mul(block)));
        let span = format!("{start}:{}", end.iter().format(""));
        axes.push(if count == Some(1) || stride <= block {
            span
        } else {
            format!("{block} in every {stride} of {span}")
        });
    }
    Ok(Selection { words: format!("[{}]", axes.join(", ")), cells: Cells::Regular(cells) })
}
