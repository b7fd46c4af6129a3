//! The least and the greatest value that a writer notes for each block, as a weak checksum.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::adios2::codes;
use crate::adios2::datatype::Datatype;
use crate::adios2::files::{METADATA, MetadataFile};
use crate::adios2::output::Output;
use crate::adios2::parsed::Parsed;
use crate::codec::adios2;
use crate::values::{Piece, Rules};
use crate::{Array, ArrayId, ByteRange, Finding, Findings, Layout, Value, text};

/// The arrays whose blocks have extremes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Extremes(Vec<bool>);

/// A number, as an integer that sorts in the same way.
type Key = i128;

/// What was seen of one block.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Seen {
    array: u32,
    block: u32,
    /// How many of its values are not NaN.
    count: u64,
    bounds: [Key; 2],
}

impl Extremes {
    pub fn of(output: &Output) -> Self {
        let has_them = output.origins.iter().map(|origin| {
            matches!(origin.declared.datatype, Datatype::Number(_))
                && origin.notes.iter().any(|notes| notes.extremes[0] > 0)
        });
        Extremes(has_them.collect())
    }
}

fn key_of(value: &Value) -> Key {
    match *value {
        Value::Int(number) => number,
        Value::Float(number) if number < 0.0 => -Key::from((-number).to_bits()),
        _ => value.as_f64().map_or(0, |number| number.abs().to_bits().into()),
    }
}

fn value_of(key: Key, is_float: bool) -> Value {
    match is_float {
        true => f64::from_bits(key.unsigned_abs() as u64).copysign(key as f64).into(),
        false => key.into(),
    }
}

fn append(all: &mut Vec<Seen>, next: Seen) {
    match all.last_mut().filter(|last| (last.array, last.block) == (next.array, next.block)) {
        Some(last) => {
            last.count += next.count;
            last.bounds = [last.bounds[0].min(next.bounds[0]), last.bounds[1].max(next.bounds[1])];
        }
        None => all.push(next),
    }
}

impl Rules for Extremes {
    type State = Vec<Seen>;

    fn inspect(&self, piece: &Piece, seen: &mut Vec<Seen>) {
        if self.0.get(piece.array_id) != Some(&true) {
            return;
        }
        let finite = piece.stats.extremes().into_iter().flat_map(<[Value; 2]>::from);
        let searched = if piece.stats.inf > 0 { piece.values.len() } else { 0 };
        let infinite = (0..searched).map(|at| piece.values.float(at)).filter(|it| it.is_infinite());
        let keys = finite.chain(infinite.map(Value::from)).map(|value| key_of(&value));
        if let Some(bounds) = keys.minmax().into_option() {
            let (array, block) = (piece.array_id as u32, piece.block_position as u32);
            let count = (piece.stats.count - piece.stats.nan) as u64;
            append(seen, Seen { array, block, count, bounds: bounds.into() });
        }
    }

    fn merge(&self, total: &mut Vec<Seen>, next: Vec<Seen>) {
        next.into_iter().for_each(|seen| append(total, seen));
    }

    fn breaches(&self, _: &Vec<Seen>) -> Vec<Seen> {
        Vec::new()
    }

    fn conclude(&self, total: Vec<Seen>, layout: &Layout, findings: &mut Findings) {
        let parsed: &dyn std::any::Any = &*layout.parsed;
        let Some(Parsed { output, .. }) = parsed.downcast_ref() else { return };
        let metadata = MetadataFile::open(&output.source, METADATA);
        let wrong = total.into_iter().filter_map(|seen| {
            Some((seen.array as ArrayId, (seen, contradicted(output, &metadata, seen)?)))
        });
        for (id, blocks) in wrong.into_group_map().into_iter().sorted_by_key(|(id, _)| *id) {
            let finding = finding(&output.arrays[id], &blocks);
            findings.push(if output.steps.len() > 1 {
                finding
            } else {
                finding.remedy(codes::EARLIER)
            });
        }
        metadata.put_away();
    }
}

/// The extremes that were noted for a block, if its values contradict them. NaN spoils the notes.
fn contradicted(output: &Output, metadata: &MetadataFile, seen: Seen) -> Option<[Key; 2]> {
    let (array, position) = (&output.arrays[seen.array as usize], seen.block as usize);
    let (stored, number) = (&array.boxes()?.stored()[position], array.element.number()?);
    let [least, most] = output.origins[seen.array as usize].notes[position].extremes.map(|at| {
        let bytes = metadata.bytes(ByteRange::at(at, number.size.into()));
        (at > 0 && bytes.len() == usize::from(number.size)).then(|| key_of(&number.value(&bytes)))
    });
    let noted = [least?, most?];
    let is_lossy = || {
        let names_operator =
            stored.filtered && array.filters().iter().any(|it| it.id == adios2::OPERATOR);
        names_operator
            && !output.source.array(stored.bytes.start).is_ok_and(|[it]| adios2::is_lossless(it))
    };
    (noted != seen.bounds && seen.count == stored.region.volume() && !is_lossy()).then_some(noted)
}

fn finding(array: &Array, blocks: &[(Seen, [Key; 2])]) -> Finding {
    let block = |(seen, _): &(Seen, _)| array.block(seen.block as usize);
    let is_float = array.element.number().is_some_and(|number| number.is_float());
    let [found, noted] = [blocks[0].0.bounds, blocks[0].1]
        .map(|keys| keys.map(|key| value_of(key, is_float).to_string()).join(" to "));
    let (first, path) = (block(&blocks[0]), &array.path);
    let mut message = format!(
        "{} of {path} has values from {found}, but its writer noted {noted}",
        array.block_name(&first)
    );
    if blocks.len() > 1 {
        message += &format!("; {} more differ too", text::count(blocks.len() - 1));
    }
    let regions = text::some_of(blocks.iter().map(|it| block(it).region), 6);
    Finding::new(&codes::EXTREMES, first.bytes, message)
        .at_spots(blocks.iter().map(|it| block(it).bytes))
        .hitting([path])
        .losing(format!("some values of {path} {regions}"))
}
