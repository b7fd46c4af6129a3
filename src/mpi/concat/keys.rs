//! Partition keys: for each row, the number of its event among those of all inputs.

use std::path::Path;

use dumpview_formats::values::{Reader, Slab};
use dumpview_formats::{Array, ArrayId, IndexBox, text};

use super::fault::{Failure, Result};
use super::feed::read_whole;
use super::input::Input;

/// The group that has one row for each event.
pub const SPILL: &str = "/spill";
const BATCH_ROWS: u64 = 1 << 16;

pub fn ensure_usable(input: &Input, array: &Array) -> Result<()> {
    let is_integer = array.element.number().is_some_and(|n| !n.is_float() && n.size <= 8);
    match is_integer && array.row_len() == 1 && !array.shape.is_empty() && !array.shapeless {
        true => Ok(()),
        false => {
            Err(input.fault(format!("{} is not one column of integers, as -k needs", array.path)))
        }
    }
}

/// The events of one input: each one's value and row, sorted.
pub struct Events {
    sorted: Vec<(u64, u64)>,
    spill: String,
}

impl Events {
    pub fn read(reader: &Reader, spill: ArrayId) -> Result<Self> {
        let (path, array) = (reader.source.path(), &reader.arrays[spill]);
        let mut sorted: Vec<(u64, u64)> = Vec::new();
        let repeated = |[(_, row), (_, again)]: [(u64, u64); 2]| {
            let rows = format!("rows {} and {}", text::count(row), text::count(again));
            Failure::at(
                path,
                format!("{} has {} twice, in {rows}", array.path, value_at(reader, spill, row)),
            )
        };
        let first_repeat =
            |events: &[(u64, u64)]| events.array_windows().copied().find(|[a, b]| a.0 == b.0);
        for batch in batches(reader, spill) {
            let (row, slab) = batch?;
            sorted.extend(slab.integers().into_iter().zip(row..));
            // Early, so that a few bytes of compressed or unwritten zeros cannot fill the memory.
            first_repeat(&sorted[row as usize..]).map_or(Ok(()), |pair| Err(repeated(pair)))?;
        }
        sorted.sort_unstable();
        first_repeat(&sorted).map_or(Ok(()), |pair| Err(repeated(pair)))?;
        Ok(Events { sorted, spill: array.path.clone() })
    }

    /// The rows in the spill of the values in a slab, which begins at `first_row` of its array.
    pub fn rows_of(
        &self,
        slab: &Slab,
        first_row: u64,
        reader: &Reader,
        id: ArrayId,
    ) -> Result<Vec<u64>> {
        let (mut values, mut last) = (slab.integers(), 0);
        for (row, value) in (first_row..).zip(&mut values) {
            last = self.find(*value, last).ok_or_else(|| self.absent(reader, id, row))?;
            *value = self.sorted[last].1;
        }
        Ok(values)
    }

    /// Most rows belong to the event of the row before, or to the next.
    fn find(&self, value: u64, near: usize) -> Option<usize> {
        let is_it = |&place: &usize| self.sorted.get(place).is_some_and(|event| event.0 == value);
        let search = || self.sorted.binary_search_by_key(&value, |event| event.0).ok();
        [near, near + 1].into_iter().find(is_it).or_else(search)
    }

    fn absent(&self, reader: &Reader, id: ArrayId, row: u64) -> Failure {
        let (path, name): (&Path, _) = (reader.source.path(), &reader.arrays[id].path);
        let (value, row) = (value_at(reader, id, row), text::count(row));
        Failure::at(
            path,
            format!("{name} has {value} in row {row}, which is not in {}", self.spill),
        )
    }

    /// Refuses a value that is no event, and returns the first row whose key would decrease.
    pub fn verify(&self, reader: &Reader, id: ArrayId) -> Result<Option<u64>> {
        let (mut previous, mut disorder) = (0, None);
        for batch in batches(reader, id) {
            let (first_row, slab) = batch?;
            for (row, key) in (first_row..).zip(self.rows_of(&slab, first_row, reader, id)?) {
                disorder = disorder.or((key < previous).then_some(row));
                previous = key;
            }
        }
        Ok(disorder)
    }
}

fn batches(reader: &Reader, id: ArrayId) -> impl Iterator<Item = Result<(u64, Slab)>> {
    let shape = &reader.arrays[id].shape;
    (0..shape[0]).step_by(BATCH_ROWS as usize).map(move |row| {
        let rows = IndexBox::whole(shape).with(0, row..row.saturating_add(BATCH_ROWS));
        Ok((row, read_whole(reader, id, &rows.within(shape))?))
    })
}

fn value_at(reader: &Reader, id: ArrayId, row: u64) -> String {
    let slab = reader.rows(id, row..row + 1);
    slab.element.number().map(|number| number.value(&slab.bytes).to_string()).unwrap_or_default()
}
