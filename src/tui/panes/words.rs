//! Wording that several panes share.

use dumpview_engine::work::Control;
use dumpview_formats::{Array, BlockKind, ByteRange, Layout, Node, Storage, Value, text};
use itertools::Itertools;

use crate::shared::Shared;

pub const NO_ARRAYS: &str = "This file has no arrays that could be read.";
/// No more of a value than this is turned into text for one line.
const LONGEST: usize = 400;

pub fn index_text(index: &[u64]) -> String {
    format!("[{}]", index.iter().join(", "))
}

/// A value on one line, with floats rounded and a long one cut.
pub fn brief(value: &Value) -> String {
    match value {
        // Zeros in place of the digits that were rounded off would pass for exact.
        Value::Float(number) => match text::short_float(*number).parse::<f64>() {
            Ok(rounded) if rounded.abs() >= 1e6 => format!("{rounded:e}"),
            _ => text::short_float(*number),
        },
        Value::Text(words) => words.chars().take(LONGEST).collect(),
        Value::Bytes(bytes) => format!("{:02x}", bytes.iter().take(LONGEST / 3).format(" ")),
        Value::List(items) => format!("[{}]", text::some_of(items.iter().map(brief), 12)),
        Value::Record(members) => {
            let members = members.iter().map(|(name, value)| format!("{name}: {}", brief(value)));
            format!("{{{}}}", text::some_of(members, 12))
        }
        _ => value.to_string(),
    }
}

/// A number of three significant digits.
pub fn rough(number: f64) -> String {
    rounded(number, 3)
}

/// The ends of a scale, with as few digits as tell them apart.
pub fn ends(low: f64, high: f64) -> [String; 2] {
    let mut tries = (3..=17).map(|digits| [low, high].map(|end| rounded(end, digits)));
    tries.find(|[low, high]| low != high).unwrap_or_else(|| [low, high].map(rough))
}

/// A number of so many significant digits.
pub fn rounded(number: f64, digits: usize) -> String {
    match format!("{number:.*e}", digits - 1)
        .parse::<f64>()
        .ok()
        .filter(|rounded| rounded.is_finite())
    {
        Some(rounded) if rounded.abs() < 1e5 => text::float(rounded + 0.0),
        rounded => format!("{:e}", rounded.unwrap_or(number)),
    }
}

/// Whether a unit is a multiple of another: `1e-6 m`.
pub fn has_factor(unit: &str) -> bool {
    unit.split(' ').next().is_some_and(|first| first.parse::<f64>().is_ok())
}

/// A unit as it follows a number, from which its factor is set apart.
pub fn unit(unit: &str) -> String {
    if has_factor(unit) { format!("(x {unit})") } else { unit.into() }
}

/// A number with its unit, if it has one.
pub fn with_unit(number: &str, of: &str) -> String {
    format!("{number} {}", unit(of)).trim_end().into()
}

/// What stands beside a node's name.
pub fn summary_of(node: &Node) -> String {
    node.value.iter().map(brief).chain(node.note.clone()).join("  ")
}

/// A range with its size: `bytes 16-23 (8 B)`.
pub fn sized(range: ByteRange, layout: &Layout) -> String {
    let place = layout.source.describe(range);
    if range.len() < 2 { place } else { format!("{place} ({})", text::size(range.len())) }
}

/// A block with its array: `/xyz, patch 5 (rank 2)`.
pub fn block_title(array: &Array, position: usize) -> String {
    match array.block_kind() != BlockKind::Whole {
        true => format!("{}, {}", array.path, array.block_name(&array.block(position))),
        false => array.path.clone(),
    }
}

/// The title of a pane that shows the selected array.
pub fn array_title(shared: &Shared) -> String {
    let titled = |(_, array): (_, &Array)| {
        format!("{}  {}", crate::canvas::tail(&array.path, 48), array.signature())
    };
    shared.array().map_or("no array".into(), titled)
}

/// How far work has come, between 0 and 1, once that is known.
pub fn progress(control: &Control) -> Option<f64> {
    let (done, total) = control.progress();
    (total > 0).then(|| (done as f64 / total as f64).min(1.0))
}

/// Says that something is under way: `reading 40%`.
pub fn under_way(doing: &str, control: &Control) -> String {
    progress(control)
        .map_or(format!("{doing}…"), |share| format!("{doing} {:.0}%", 100.0 * share))
}

/// What a pane says until its first picture has arrived.
pub fn reading(control: Option<&Control>) -> String {
    control.map_or("Reading…".into(), |control| under_way("Reading", control))
}

/// How an array is stored: `16 chunks, 1.2 MiB, shuffle, deflate`.
pub fn storage(array: &Array) -> String {
    let blocks = text::counted(array.block_count(), array.block_noun());
    match &array.storage {
        Storage::Unwritten => "nothing: it was never written, and reads as its fill value".into(),
        Storage::Mapped(mapped) => {
            format!("nothing here: its values {}", array.obstacle().unwrap_or(&mapped.words))
        }
        Storage::Elsewhere(reason) => format!("nothing here: its values {reason}"),
        Storage::Lost => "nothing that can be found: the metadata that located it is lost".into(),
        _ => {
            let filters = array.filters().iter().map(|filter| filter.label());
            [blocks, text::size(array.stored_bytes())].into_iter().chain(filters).join(", ")
        }
    }
}

/// An element with all its digits, and no more than its type has.
pub fn exact(value: &Value, array: &Array) -> String {
    match value {
        Value::Float(number) if array.element.size() <= 4 => text::float(*number as f32),
        Value::Float(number) => text::float(*number),
        _ => brief(value),
    }
}
