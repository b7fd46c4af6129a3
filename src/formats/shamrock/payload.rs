//! The patches' payloads, judged by their prefixes without reading their data.

use itertools::Itertools;

use super::fields::Fields;
use super::offset_table::OffsetTable;
use super::patch_list::PatchList;
use crate::{ByteRange, RangeSet, Source};

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Sound,
    /// The prefix lies past the end of the file.
    Absent,
    /// The prefix is all zeros.
    Unwritten,
    /// Neither the first word nor the counts are right.
    Garbled,
    /// The first word is this, but the counts are right.
    WrongFirstWord(u64),
    /// These fields have these counts, which the payload's size contradicts.
    WrongCounts(Vec<(usize, u32)>),
    /// The table's offset is wrong: the payload lies where the sizes before it end.
    WrongOffset,
    /// The table's offset wrapped, and the payload is not where the sizes before it end.
    Misplaced,
    /// It is lost under a payload that was written to a wrapped offset.
    Overwritten,
    /// The table's bytecount is wrong: the counts give the size.
    WrongBytecount,
}

#[derive(Clone, Debug)]
pub struct Payload {
    pub id: u64,
    pub owner: Option<u32>,
    /// The position of its entry in the offset table.
    pub entry: usize,
    pub bytes: ByteRange,
    pub objects: u64,
    pub state: State,
    /// The fields whose count is followed by something other than zeros.
    pub stray_after_counts: Vec<usize>,
}

impl Payload {
    /// Whether its bytes are known not to be data.
    pub fn is_lost(&self) -> bool {
        matches!(
            self.state,
            State::Unwritten | State::Garbled | State::Misplaced | State::Overwritten
        )
    }

    /// The count of a field, with the four unused bytes after it.
    pub fn count_bytes(&self, field: usize) -> ByteRange {
        ByteRange::at(self.bytes.start.saturating_add(8 + 8 * field as u64), 8)
    }

    pub fn condition(&self, source: &Source) -> &'static str {
        match self.state {
            State::Absent | State::Misplaced => "missing",
            State::Overwritten => "overwritten",
            State::Unwritten => "unwritten",
            State::Garbled => "garbled",
            _ if !source.holds(self.bytes) => "cut",
            State::WrongFirstWord(_) | State::WrongCounts(_) => "bad prefix",
            State::WrongOffset | State::WrongBytecount => "bad table entry",
            State::Sound => "sound",
        }
    }
}

/// A payload's first word, then each field's count and the four bytes after it.
struct Prefix(Vec<u64>);

impl Prefix {
    fn read(source: &Source, fields: &Fields, start: u64) -> Option<Self> {
        let bytes = source.read_vec(ByteRange::at(start, fields.prefix_size())).ok()?;
        Some(Prefix(bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect()))
    }

    fn counts(&self) -> impl Iterator<Item = u32> {
        self.0[1..].iter().map(|&word| word as u32)
    }

    /// The size of the payload, if this prefix agrees with itself.
    fn consistent_size(&self, fields: &Fields) -> Option<u64> {
        let objects = self.counts().all_equal_value().ok()?;
        (self.0[0] == fields.count_area()).then(|| fields.payload_size(objects.into()))
    }
}

/// The size of the payload that begins here, if a prefix does that agrees with itself.
pub fn size_at(source: &Source, fields: &Fields, start: u64) -> Option<u64> {
    Prefix::read(source, fields, start)?.consistent_size(fields)
}

/// Reads each payload's prefix, and returns the payloads in file order.
pub fn probe(
    source: &Source,
    fields: &Fields,
    table: &OffsetTable,
    list: Option<&PatchList>,
) -> Vec<Payload> {
    let position_of = |offset: u64| table.data_start.saturating_add(offset);
    let mut previous_end = table.data_start;
    let probe_entry = |entry: usize| {
        let stored = table.entries[entry];
        let mut bytes = ByteRange::at(position_of(stored.offset), stored.bytecount);
        let next_start =
            table.entries.get(entry + 1).map_or(source.size(), |next| position_of(next.offset));
        let mut prefix = Prefix::read(source, fields, bytes.start);
        let size_by = |prefix: &Option<Prefix>| prefix.as_ref()?.consistent_size(fields);

        let mut state = None;
        let following = ByteRange::at(previous_end, stored.bytecount);
        if bytes != following && (following.end == next_start || size_by(&prefix).is_none()) {
            let found = Prefix::read(source, fields, following.start);
            if size_by(&found) == Some(stored.bytecount) {
                (bytes, prefix, state) = (following, found, Some(State::WrongOffset));
            }
        }
        if let Some(size) = size_by(&prefix).filter(|&size| size != stored.bytecount)
            && (bytes.start.saturating_add(size) == next_start
                || fields.objects_in(stored.bytecount).is_none())
        {
            (bytes, state) = (ByteRange::at(bytes.start, size), Some(State::WrongBytecount));
        }
        if stored.wrapped.is_some() {
            let is_there = size_by(&prefix) == Some(stored.bytecount);
            state = Some(if is_there { State::WrongOffset } else { State::Misplaced });
        }
        previous_end = bytes.end;

        let objects = fields.objects_in(bytes.len());
        let state = state.unwrap_or_else(|| judge(prefix.as_ref(), fields, objects));
        let stray =
            prefix.iter().flat_map(|prefix| prefix.0[1..].iter().positions(|word| word >> 32 != 0));
        Payload {
            id: stored.id,
            owner: list.and_then(|list| list.get(stored.id)?.owner()),
            entry,
            bytes,
            objects: objects.unwrap_or(0),
            stray_after_counts: if state == State::Sound { stray.collect() } else { Vec::new() },
            state,
        }
    };
    let prefix_of = |entry: usize| {
        ByteRange::at(position_of(table.entries[entry].offset), fields.prefix_size())
    };
    let entries = source.probing(0..table.entries.len(), prefix_of);
    let mut payloads = entries.map(probe_entry).collect_vec();
    payloads.sort_by_key(|payload| payload.bytes.start);
    // Past 4 GiB a wrapped offset is positive again, and its payload lands on earlier ones.
    let misplaced = payloads.iter().filter(|payload| payload.state == State::Misplaced);
    let landings = RangeSet::from_iter(misplaced.filter_map(|payload| {
        let offset = table.entries[payload.entry].wrapped?;
        (offset as i64 >= 0).then(|| ByteRange::at(position_of(offset), payload.bytes.len()))
    }));
    for payload in &mut payloads {
        if payload.state != State::Misplaced && landings.overlaps(payload.bytes) {
            payload.state = State::Overwritten;
        }
    }
    payloads
}

/// `objects` is the count that the payload's size implies.
fn judge(prefix: Option<&Prefix>, fields: &Fields, objects: Option<u64>) -> State {
    let Some(prefix) = prefix else { return State::Absent };
    let wrong = prefix
        .counts()
        .enumerate()
        .filter(|&(_, count)| Some(count.into()) != objects)
        .collect_vec();
    match (prefix.0[0] == fields.count_area(), wrong.len()) {
        _ if prefix.0.iter().all(|&word| word == 0) => State::Unwritten,
        (true, 0) => State::Sound,
        (false, 0) => State::WrongFirstWord(prefix.0[0]),
        (true, _) if objects.is_some() => State::WrongCounts(wrong),
        _ => State::Garbled,
    }
}
