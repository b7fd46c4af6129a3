//! The output, which rank 0 writes under a temporary name.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use dumpview_formats::{IndexBox, volume};

use super::Job;
use super::fault::{self, Failure, Result};
use super::outline::{Outline, Route, shown};
use super::pack::Parcel;
use super::row_map::{Column, RowMap};
use super::survey::Surveyed;
use crate::h5::{self, Kind, RawDataset, Storing, Transfer};

const MAX_OPEN_DATASETS: usize = 256;
/// The most memory for one batch of values of variable length.
const MAX_HEAP_BATCH: u64 = 32 << 20;
/// A guess at what one such value takes, which sizes the first try.
const HEAP_VALUE_BYTES: u64 = 256;

pub struct Output<'a> {
    job: &'a Job<'a>,
    row_map: &'a RowMap,
    open: HashMap<usize, RawDataset>,
    file: hdf5::File,
    /// How many chunks have been stored, and how many of them as an input had them.
    pub chunks: u64,
    pub passed: u64,
}

impl<'a> Output<'a> {
    /// Creates the file with all its groups, links and datasets.
    pub fn create(
        path: &Path,
        outline: &Outline,
        row_map: &'a RowMap,
        job: &'a Job,
    ) -> Result<Self> {
        let file = h5::create(path).and_then(|file| {
            let mut columns = row_map.columns.iter();
            for entry in &outline.entries {
                match entry.kind {
                    Kind::Dataset(_) => {
                        columns.next().map_or(Ok(()), |column| create_dataset(&file, column))?
                    }
                    _ => h5::create_entry(&file, entry)?,
                }
            }
            columns.try_for_each(|key| create_dataset(&file, key)).map(|()| file)
        });
        let file = file.map_err(|error| unwritable(job, &error))?;
        Ok(Output { job, row_map, open: HashMap::new(), file, chunks: 0, passed: 0 })
    }

    pub fn store(&mut self, parcel: Parcel) -> Result<()> {
        let (column, control) = (&self.row_map.columns[parcel.column], &self.job.threads.control);
        let IndexBox { start, extent } = column.box_of(parcel.piece);
        let is_chunk = column.storing != Storing::Contiguous;
        let written = self.dataset(parcel.column).and_then(|dataset| match is_chunk {
            true => dataset.write_chunk(&start, &parcel.bytes),
            false => dataset.write_box(&start, &extent, &parcel.bytes),
        });
        written.map_err(|error| unwritable(self.job, &error))?;
        self.chunks += u64::from(is_chunk);
        self.passed += u64::from(parcel.passed);
        control.advance(volume(&extent) * column.model.element_size);
        Ok(control.proceed()?)
    }

    fn dataset(&mut self, column: usize) -> hdf5::Result<&RawDataset> {
        if self.open.len() >= MAX_OPEN_DATASETS && !self.open.contains_key(&column) {
            self.open.clear();
        }
        Ok(match self.open.entry(column) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(RawDataset::open(&self.file, &self.row_map.columns[column].model.path)?)
            }
        })
    }

    /// Copies what only libhdf5 can: attributes, single values, and values that point into their
    /// file. Returns the attributes that had to be left out.
    pub fn transfer(&self, outline: &Outline, surveys: &[Surveyed]) -> Result<Vec<String>> {
        let mut left_out = Vec::new();
        for (input, survey) in surveys.iter().enumerate() {
            let columns = self.row_map.columns.iter().filter(|column| match column.model.route {
                Route::Heap => !self.row_map.rows_from(column, input).is_empty(),
                route => route == Route::Single && input == 0 && !column.model.shapeless,
            });
            let (columns, path): (Vec<_>, _) = (columns.collect(), &self.job.paths[input]);
            let with_attributes = input == 0 || survey.has_more_attributes;
            if columns.is_empty() && !with_attributes {
                continue;
            }
            let file = h5::open(path).map_err(|error| fault::unreadable(path, &error))?;
            let mut transfer = Transfer::new(&file, &self.file, &outline.entries);
            for object in self.objects_of(input, outline).filter(|_| with_attributes) {
                let names = transfer.attributes(object).map_err(|error| {
                    self.uncopied(input, &format!("the attributes of {}", shown(object)), &error)
                })?;
                left_out.extend(
                    names
                        .iter()
                        .map(|name| format!("{}@{}", shown(object), name.to_string_lossy())),
                );
            }
            columns
                .into_iter()
                .try_for_each(|column| self.copy_values(&file, &mut transfer, column, input))?;
        }
        // A mark that is no attribute has not come along.
        if let Some(input) = surveys.iter().position(|survey| survey.is_lossy) {
            let text = format!("it was joined from {}", self.job.paths[input].display());
            h5::mark(&self.file, &text).map_err(|error| unwritable(self.job, &error))?;
        }
        Ok(left_out)
    }

    /// The paths of the objects that an input has.
    fn objects_of<'o>(
        &'o self,
        input: usize,
        outline: &'o Outline,
    ) -> impl Iterator<Item = &'o [u8]> {
        let common = outline.entries.iter().filter(|entry| entry.is_object());
        let has_keys = self.job.is_old_output(input);
        let keys = outline.datasets.iter().filter(move |model| has_keys && model.is_key());
        common.map(|entry| &entry.path[..]).chain(keys.map(|model| &model.path[..]))
    }

    /// Copies an input's rows in boxes, halving any that turns out too large for the memory.
    fn copy_values(
        &self,
        file: &hdf5::File,
        transfer: &mut Transfer,
        column: &Column,
        input: usize,
    ) -> Result<()> {
        let (model, rows) = (&column.model, self.row_map.rows_from(column, input));
        let failed = |error| self.uncopied(input, &model.name(), &error);
        let from = RawDataset::open(file, &model.path).map_err(failed)?;
        let to = RawDataset::open(&self.file, &model.path).map_err(failed)?;
        let room = MAX_HEAP_BATCH.min(self.job.budget() / 4);
        let mut boxes = vec![IndexBox::whole(&model.shape).with(0, 0..rows.end - rows.start)];
        while let Some(region) = boxes.pop().filter(|region| region.volume() > 0) {
            let IndexBox { start, extent } = &region;
            self.job.threads.control.proceed()?;
            let mut place = start.clone();
            place.iter_mut().take(1).for_each(|row| *row += rows.start);
            let mut copy =
                |room| transfer.values((&from, start), (&to, &place), extent, room).map_err(failed);
            let Some(axis) = extent.iter().position(|&len| len > 1) else {
                copy(u64::MAX)?;
                continue;
            };
            if region.volume() > room / (model.element_size + HEAP_VALUE_BYTES) || !copy(room)? {
                let all = region.along(axis);
                let middle = all.start.midpoint(all.end);
                boxes.extend(
                    [middle..all.end, all.start..middle].map(|half| region.with(axis, half)),
                );
            }
        }
        Ok(())
    }

    fn uncopied(&self, input: usize, what: &str, error: &hdf5::Error) -> Failure {
        let (output, cause) = (self.job.args.output.display(), h5::cause(error));
        Failure::at(&self.job.paths[input], format!("cannot copy {what} to {output}: {cause}"))
    }

    pub fn close(self) -> Result<()> {
        // Dropping a dataset would hide a failure to write it, so all is flushed first.
        let flushed = self.file.flush();
        drop(self.open);
        flushed.and_then(|()| self.file.close()).map_err(|error| unwritable(self.job, &error))
    }
}

fn create_dataset(file: &hdf5::File, Column { model, storing, .. }: &Column) -> hdf5::Result<()> {
    let shape = (!model.shapeless).then_some(&model.shape[..]);
    RawDataset::create(file, &model.path, &model.code, shape, storing, &model.fill).map(drop)
}

fn unwritable(job: &Job, error: &hdf5::Error) -> Failure {
    Failure::at(&job.args.output, format!("cannot write it: {}", h5::cause(error)))
}
