//! Part or all of an array as a `.npy` or CSV file, streamed.

mod cells;
mod excerpts;
mod npy;
mod slice;
mod target;
mod view;

use std::io::{self, Write};
use std::path::PathBuf;

use dumpview_formats::{Array, ArrayId, Dims, IndexBox, Layout, text, volume};

use crate::WriteError;
use crate::boxes::MAX_ELEMENT_SIZE;
use crate::work::{Control, WorkError};
use cells::CsvWriter;
use excerpts::{Excerpt, Order, counts, for_each_excerpt};
use slice::Stride;
pub use slice::{Slice, SliceError};
pub use target::{FileKind, Target};
use view::View;

/// Why nothing was extracted.
#[derive(Debug, thiserror::Error)]
pub enum ExtractError {
    /// The slice does not fit the array.
    #[error(transparent)]
    Slice(#[from] SliceError),
    /// What was asked for cannot be done with this array, for the reason given.
    #[error("{0}")]
    Unfit(String),
    /// An output file could not be written.
    #[error("{}: {cause}", path.display())]
    Output {
        /// The file.
        path: PathBuf,
        /// Why.
        cause: WriteError,
    },
    /// The input changed meanwhile, so what was read of it may not replace this output.
    #[error("{}: it is left as it was, because the input changed while it was being read", .0.display())]
    Kept(PathBuf),
    /// A write failed.
    #[error("cannot write the output: {0}")]
    Io(#[from] io::Error),
    /// It was cancelled.
    #[error(transparent)]
    Stopped(#[from] WorkError),
}

/// What a slice is taken from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// The array as it is stored.
    #[default]
    Stored,
    /// The block with this id.
    Block(u64),
    /// The grid whose cells are its rows, indexed by x, y and z.
    Global,
}

/// What was written.
#[derive(Clone, Debug, Default)]
pub struct Extracted {
    /// How many elements could not be read.
    pub missing: u64,
    /// The lowest and highest index, along the first axis of the array, of those elements.
    pub missing_rows: Option<(u64, u64)>,
    /// What stands in their place: `NaN`, `empty cells`.
    pub marked_as: &'static str,
    /// The file that says which they are.
    pub mask: Option<PathBuf>,
    /// What the reader should know about the result.
    pub notes: Vec<String>,
}

/// A part of an array, ready to be written.
pub struct Extraction<'a> {
    layout: &'a Layout,
    view: View<'a>,
    strides: Vec<Stride>,
}

impl<'a> Extraction<'a> {
    /// Works out which elements are meant. This reads no data.
    pub fn plan(
        layout: &'a Layout,
        id: ArrayId,
        scope: Scope,
        slice: &Slice,
    ) -> Result<Self, ExtractError> {
        let array = &layout.arrays[id];
        if array.element.size() > MAX_ELEMENT_SIZE {
            let [size, limit] = [array.element.size(), MAX_ELEMENT_SIZE].map(text::size);
            return unfit(format!("an element takes {size}, and the limit is {limit}"));
        }
        if let Some(reason) = array.obstacle() {
            return unfit(format!("its values {reason}"));
        }
        let grid = match scope {
            Scope::Global => match layout.parsed.arrangement().grid_of(id) {
                None => {
                    return unfit(
                        "its rows are not known to be the cells of a regular grid, so it has no global order",
                    );
                }
                grid => grid.cloned(),
            },
            _ => None,
        };
        let view = View::new(layout, id, grid);
        let strides = match scope {
            Scope::Block(block) => strides_in_block(array, block, slice)?,
            _ => slice.strides(&view.shape)?,
        };
        Ok(Extraction { layout, view, strides })
    }

    /// The shape of the result.
    pub fn shape(&self) -> Dims {
        self.strides.iter().filter(|axis| axis.kept).map(|axis| axis.count).collect()
    }

    /// The number of elements in the result, saturating.
    pub fn elements(&self) -> u64 {
        volume(&self.shape())
    }

    /// Writes CSV: a line for each index of the first axis, or for each cell of a grid.
    pub fn write_csv(&self, out: impl Write, control: &Control) -> Result<Extracted, ExtractError> {
        let line_axes = match self.view.grid {
            Some(_) => 3,
            None => self.strides.iter().position(|axis| axis.kept).map_or(0, |axis| axis + 1),
        };
        let per_line = volume(&counts(&self.strides[line_axes..]));
        let mut writer = CsvWriter::new(out, self.layout, self.view.id, per_line);
        let mut extracted =
            self.stream(Order::RowMajor, control, |excerpt| writer.write(&excerpt.slab, control))?;
        if let unreadable @ 1.. = writer.finish()? {
            (extracted.missing, extracted.missing_rows) = (extracted.missing + unreadable, None);
        }
        let number = self.view.element().number();
        extracted.marked_as = if number.is_some() { "empty cells" } else { cells::MISSING_TEXT };
        if let Some(number) = number.filter(|number| !number.fits_64_bits()) {
            extracted.notes.push(format!("values of type {} are rounded to f64", number.name()));
        }
        Ok(extracted)
    }

    fn stream(
        &self,
        order: Order,
        control: &Control,
        mut write: impl FnMut(Excerpt) -> Result<(), ExtractError>,
    ) -> Result<Extracted, ExtractError> {
        let mut extracted = Extracted::default();
        control.expect(self.elements().saturating_mul(self.view.element().size()));
        for_each_excerpt(&self.view, &self.strides, order, |excerpt| {
            control.proceed()?;
            extracted.count_missing(&excerpt);
            let bytes = excerpt.slab.bytes.len() as u64;
            write(excerpt).map(|()| control.advance(bytes))
        })?;
        let array = self.view.array;
        if let unwritten @ 1.. = array.unwritten_elements() {
            let (unwritten, all) =
                (text::count(unwritten), text::counted(array.elements(), "value"));
            let note =
                format!("{unwritten} of its {all} were never written, and read as the fill value");
            extracted.notes.push(note);
        }
        Ok(extracted)
    }
}

impl Extracted {
    fn count_missing(&mut self, excerpt: &Excerpt) {
        let missing = &excerpt.slab.missing;
        self.missing += missing.iter().map(|run| run.len() as u64).sum::<u64>();
        let (Some(first), Some(last), Some(rows)) =
            (missing.first(), missing.last(), excerpt.strides.first())
        else {
            return;
        };
        let row_len = volume(&excerpt.region.extent[1..]);
        for row in [first.start, last.end - 1].map(|position| rows.at(position as u64 / row_len)) {
            let (low, high) = self.missing_rows.unwrap_or((row, row));
            self.missing_rows = Some((low.min(row), high.max(row)));
        }
    }
}

fn unfit<T>(reason: impl Into<String>) -> Result<T, ExtractError> {
    Err(ExtractError::Unfit(reason.into()))
}

fn strides_in_block(array: &Array, id: u64, slice: &Slice) -> Result<Vec<Stride>, ExtractError> {
    let stored = array.blocks().find(|block| block.id == id);
    let lost = array.chunks().filter(|chunks| chunks.is_lost(id));
    let found = stored.map(|block| block.region);
    let Some(IndexBox { start, extent }) = found.or_else(|| Some(lost?.box_of(&array.shape, id)))
    else {
        let noun = array.block_noun();
        return unfit(match array.block_count() {
            0 => "it has no stored blocks".into(),
            _ => {
                let known = text::numbered(noun, array.blocks().map(|block| block.id));
                format!("it has no {noun} {id}, only {known}")
            }
        });
    };
    let strides = slice.strides(&extent)?.into_iter().zip(start);
    Ok(strides.map(|(axis, start)| Stride { first: axis.first + start, ..axis }).collect())
}
