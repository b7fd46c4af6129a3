//! The datasets of the output, and which rows of each come from which input.

use std::ops::Range;

use dumpview_formats::{Dims, IndexBox, text, unravel, volume};
use serde::{Deserialize, Serialize};

use super::fault::{Failure, Result};
use super::outline::{Model, Outline, Route, Stored};
use super::survey::Surveyed;
use super::{Job, storing};
use crate::h5::Storing;

const MAX_CHUNKS: u64 = 1 << 26;

#[derive(Serialize, Deserialize)]
pub struct RowMap {
    /// One for each dataset of the outline.
    pub columns: Vec<Column>,
    /// For each table, the first row of each input, and then the total.
    pub starts: Vec<Vec<u64>>,
    /// The table that counts events, if there are keys.
    pub spill_table: Option<usize>,
}

/// A dataset of the output. It is written in pieces, which are its chunks if it has any, and
/// which are numbered row-major.
#[derive(Serialize, Deserialize)]
pub struct Column {
    /// With the final shape and type.
    pub model: Model,
    pub storing: Storing,
    pub piece: Dims,
}

impl RowMap {
    pub fn new(outline: &Outline, surveys: &[Surveyed], job: &Job) -> Result<Self> {
        let starts: Vec<Vec<u64>> =
            (0..outline.tables).map(|table| starts_of(table, surveys)).collect();
        let mut models = outline.datasets.clone();
        for &(dataset, size) in surveys.iter().flat_map(|survey| &survey.longer) {
            lengthen(&mut models[dataset], size)
                .map_err(|error| Failure::at(&job.args.output, error))?;
        }
        let columns = models.into_iter().map(|mut model| {
            if model.route != Route::Single {
                model.shape[0] = starts[model.table][surveys.len()];
            }
            let (storing, piece) = storing::choose(&model, job);
            Column { model, storing, piece }.within_limits(job)
        });
        let spill_table = outline.spill.map(|spill| outline.datasets[spill].table);
        Ok(RowMap { columns: columns.collect::<Result<_>>()?, starts, spill_table })
    }

    /// The rows of a column that an input gives.
    pub fn rows_from(&self, column: &Column, input: usize) -> Range<u64> {
        let starts = &self.starts[column.model.table];
        starts[input]..starts[input + 1]
    }

    /// The inputs from the first to the last that give any of these rows.
    pub fn inputs_of(&self, column: &Column, rows: Range<u64>) -> Range<usize> {
        let starts = &self.starts[column.model.table];
        starts.partition_point(|&start| start <= rows.start) - 1
            ..starts.partition_point(|&start| start < rows.end)
    }
}

fn starts_of(table: usize, surveys: &[Surveyed]) -> Vec<u64> {
    let ends = surveys.iter().scan(0u64, |end, survey| {
        *end = end.saturating_add(survey.rows[table]);
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

/// Makes room for longer strings.
fn lengthen(model: &mut Model, size: u64) -> hdf5::Result<()> {
    if size > model.element_size {
        (model.code, model.element_size) = (model.code.resized(size)?, size);
        if !model.fill.is_empty() {
            model.fill.resize(size as usize, model.padding.unwrap_or(0));
        }
    }
    Ok(())
}

impl Column {
    fn within_limits(self, job: &Job) -> Result<Self> {
        let excess = if self.model.shape.first().is_some_and(|&rows| rows > i64::MAX as u64) {
            "more rows than HDF5 can count".into()
        } else if self.pieces() > MAX_CHUNKS {
            format!("over {}, which is the limit", text::counted(MAX_CHUNKS, "chunk"))
        } else if self.piece_bytes() > storing::MAX_KEPT_CHUNK_BYTES {
            format!(
                "elements of over {}, which is the limit",
                text::size(storing::MAX_KEPT_CHUNK_BYTES)
            )
        } else {
            return Ok(self);
        };
        Err(Failure::at(&job.args.output, format!("{} would have {excess}", self.model.name())))
    }

    fn grid(&self) -> Dims {
        self.model.shape.iter().zip(&self.piece).map(|(all, one)| all.div_ceil(*one)).collect()
    }

    /// How many pieces the ranks make of it.
    pub fn pieces(&self) -> u64 {
        match self.model.route {
            Route::Bytes | Route::Key(_) => volume(&self.grid()),
            Route::Heap | Route::Single => 0,
        }
    }

    /// The bytes of all its elements.
    pub fn bytes(&self) -> u64 {
        volume(&self.model.shape).saturating_mul(self.model.element_size)
    }

    pub fn piece_bytes(&self) -> u64 {
        volume(&self.piece).saturating_mul(self.model.element_size)
    }

    /// The elements of a piece.
    pub fn box_of(&self, piece: u64) -> IndexBox {
        IndexBox::at(unravel(piece, &self.grid())).scaled(&self.piece).within(&self.model.shape)
    }

    /// The rows that these pieces reach into.
    pub fn rows_of(&self, pieces: Range<u64>) -> Range<u64> {
        let (across, rows) = (volume(&self.grid()[1..]), self.piece[0]);
        pieces.start / across * rows..(pieces.end.div_ceil(across) * rows).min(self.model.shape[0])
    }

    /// The pieces whose first row is among these.
    pub fn pieces_from(&self, rows: Range<u64>) -> Range<u64> {
        let across = volume(&self.grid()[1..]);
        rows.start.div_ceil(self.piece[0]) * across..rows.end.div_ceil(self.piece[0]) * across
    }

    /// Whether chunks that are stored so, from this row on, are chunks of the output as they are.
    pub fn lines_up(&self, stored: &Stored, first_row: u64) -> bool {
        let (Stored::Chunked(theirs, their_level), Storing::Chunked { shape, level }) =
            (stored, &self.storing)
        else {
            return false;
        };
        theirs == shape && *their_level == Some(*level) && first_row.is_multiple_of(shape[0])
    }
}
