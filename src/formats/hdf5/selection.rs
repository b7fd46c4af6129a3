//! Serialized selections, as virtual mappings and region references hold them.

use itertools::Itertools;

use super::cursor::{Cursor, little_endian};
use super::fault::{Cause, Read};
use super::message::dataspace::MAX_RANK;
use crate::text;

const SHOWN: usize = 4;

/// Reads a selection, and words it: `all`, `[0:10, 4:6]`, `points (1, 2), (3, 4)`.
pub fn read(cursor: &mut Cursor) -> Read<String> {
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
    let words = match kind {
        0 => "nothing".into(),
        3 => "all".into(),
        _ => read_coordinates(cursor, kind == 1, is_regular, width)?,
    };
    cursor.label(start, || format!("selection {words}"));
    Ok(words)
}

fn read_coordinates(
    cursor: &mut Cursor,
    are_points: bool,
    is_regular: bool,
    width: u64,
) -> Read<String> {
    let rank = cursor.uint("rank", 4)?;
    cursor.ensure((1..=MAX_RANK).contains(&rank) && matches!(width, 2 | 4 | 8), || {
        format!("has a selection of {rank} dimensions with numbers of {width} bytes")
    })?;
    if is_regular {
        let axes: Vec<_> =
            (0..rank).map(|_| read_regular_axis(cursor, width)).collect::<Read<_>>()?;
        return Ok(format!("[{}]", axes.join(", ")));
    }
    let item_size = rank * width * if are_points { 1 } else { 2 };
    let count =
        cursor.uint(if are_points { "number of points" } else { "number of blocks" }, width)?;
    let items = cursor.bytes("coordinates", count.saturating_mul(item_size))?;
    let items = items.chunks(item_size as usize).map(|item| {
        let numbers = item.chunks(width as usize).map(little_endian).collect_vec();
        let (first, last) = numbers.split_at(rank as usize);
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
    Ok(text::some_of(items, SHOWN))
}

fn read_regular_axis(cursor: &mut Cursor, width: u64) -> Read<String> {
    let (start, stride) = (cursor.uint("start", width)?, cursor.uint("stride", width)?);
    let count = cursor.optional("count", width, "unlimited")?;
    let block = cursor.optional("block", width, "unlimited")?;
    Ok(match (count, block) {
        (Some(count), Some(block)) if count == 1 || stride == block => {
            format!("{start}:{}", start.saturating_add(count.saturating_mul(block)))
        }
        (Some(count), Some(block)) => {
            format!("{count} blocks of {block} every {stride} from {start}")
        }
        (None, Some(block)) => format!("blocks of {block} every {stride} from {start}"),
        (_, None) => format!("{start}:"),
    })
}
