//! The rows of one file, dealt into buckets by their keys. Narrow arrays travel with the keys, so
//! that no value has to be sought at random, and both files are only ever read from start to end.

use std::io;
use std::ops::Range;

use dumpview_formats::values::{Reader, Slab};
use dumpview_formats::{Array, ArrayId};

use super::keys::{Key, Keys, mix};
use crate::work::{Control, Pages, WorkError};

const BATCH_ROWS: u64 = 1 << 13;

/// What is kept of a row, in words: its number, its key, and its values in the carried arrays.
pub(super) struct Record {
    key_words: usize,
    /// Each carried array, with the bytes that it has among the values.
    columns: Vec<(ArrayId, Range<usize>)>,
}

impl Record {
    pub fn new(key_words: usize, arrays: &[Array], ids: impl Iterator<Item = ArrayId>) -> Self {
        let columns = ids.scan(0, |end, id| {
            let start = *end;
            *end += (arrays[id].row_len() * arrays[id].element.size()) as usize;
            Some((id, start..*end))
        });
        Record { key_words, columns: columns.collect() }
    }

    pub fn words(&self) -> usize {
        1 + self.key_words + self.columns.last().map_or(0, |(_, bytes)| bytes.end.div_ceil(8))
    }

    #[inline]
    pub fn key(&self, words: &[u64]) -> Key {
        [words[1], if self.key_words > 1 { words[2] } else { 0 }]
    }

    fn values_at(&self) -> usize {
        8 * (1 + self.key_words)
    }
}

/// One of so many shares of the keys.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub number: u64,
    pub of: u64,
}

pub(super) struct Buckets<'a> {
    pub record: &'a Record,
    /// A power of two of lists, each with its records in the order of their rows.
    pub pages: Pages,
    /// For each carried array, the positions of the elements that could not be read, in order.
    missing: Vec<Vec<Range<u64>>>,
}

impl<'a> Buckets<'a> {
    /// Deals the rows of a pass into empty lists.
    pub fn deal(
        reader: &Reader,
        keys: &Keys,
        record: &'a Record,
        pass: Pass,
        pages: Pages,
        control: &Control,
    ) -> Result<io::Result<Self>, WorkError> {
        let missing = vec![Vec::new(); record.columns.len()];
        let mut buckets = Buckets { record, pages, missing };
        let last_bucket = buckets.pages.lists() - 1;
        let width = record.words();
        let mut batch = Vec::new();
        let mut loaded = 0..0;
        let mut outcome = Ok(());
        let is_wanted = |group| pass.of == 1 || mix(group) % pass.of == pass.number;
        keys.for_each(reader, control, is_wanted, |key, row| {
            if outcome.is_err() {
                return;
            }
            if !loaded.contains(&row) {
                loaded = row..keys.readable_rows.min(row.saturating_add(BATCH_ROWS));
                buckets.load(reader, loaded.clone(), &mut batch);
            }
            let words = &mut batch[(row - loaded.start) as usize * width..][..width];
            words[0] = row;
            words[1] = key[0];
            if record.key_words > 1 {
                words[2] = key[1];
            }
            // The low bits of this hash have chosen the pass.
            let bucket = (mix(key[0] ^ key[1].rotate_left(32)) >> 40) as usize & last_bucket;
            outcome = buckets.pages.push(bucket, words);
        })?;
        Ok(outcome.map(|()| buckets))
    }

    /// Makes records of these rows that have only their values.
    fn load(&mut self, reader: &Reader, rows: Range<u64>, batch: &mut Vec<u64>) {
        let width = self.record.words();
        batch.resize((rows.end - rows.start) as usize * width, 0);
        for ((id, bytes), missing) in self.record.columns.iter().zip(&mut self.missing) {
            let slab = reader.rows(*id, rows.clone());
            let records = bytemuck::cast_slice_mut::<_, u8>(batch).chunks_exact_mut(8 * width);
            let at = self.record.values_at() + bytes.start;
            for (record, row) in records.zip(slab.bytes.chunks_exact(bytes.len())) {
                copy(row, &mut record[at..][..row.len()]);
            }
            let first = rows.start.saturating_mul(reader.arrays[*id].row_len());
            let in_array = |position: usize| first.saturating_add(position as u64);
            missing.extend(slab.missing.iter().map(|run| in_array(run.start)..in_array(run.end)));
        }
    }

    /// The values of the carried array at a position, from some of its records.
    pub fn slab<'r>(
        &self,
        column: usize,
        arrays: &[Array],
        records: impl ExactSizeIterator<Item = &'r [u64]>,
        mut bytes: Vec<u8>,
    ) -> Slab {
        let (id, place) = &self.record.columns[column];
        let row_len = arrays[*id].row_len();
        let at = self.record.values_at() + place.start;
        let lost = &self.missing[column];
        let mut missing = Vec::new();
        bytes.resize(records.len() * place.len(), 0);
        for (nth, (record, row)) in records.zip(bytes.chunks_exact_mut(place.len())).enumerate() {
            copy(&bytemuck::cast_slice(record)[at..][..row.len()], row);
            let start = record[0].saturating_mul(row_len);
            let end = start.saturating_add(row_len);
            let moved = |at: u64| (at.clamp(start, end) - start) as usize + nth * row_len as usize;
            let later = &lost[lost.partition_point(|run| run.end <= start)..];
            let within = later.iter().take_while(|run| run.start < end);
            missing.extend(within.map(|run| moved(run.start)..moved(run.end)));
        }
        Slab { element: arrays[*id].element.clone(), bytes, missing }
    }
}

/// Most rows are one number, for which a call to `memcpy` would take longer than all the rest.
#[inline(always)]
fn copy(from: &[u8], to: &mut [u8]) {
    if let (Ok(from), Some(to)) = (<[u8; 8]>::try_from(from), to.first_chunk_mut()) {
        *to = from;
    } else if let (Ok(from), Some(to)) = (<[u8; 4]>::try_from(from), to.first_chunk_mut()) {
        *to = from;
    } else {
        to.copy_from_slice(from);
    }
}
