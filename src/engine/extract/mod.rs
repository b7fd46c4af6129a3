//! Part or all of some arrays as a `.npy`, `.npz` or CSV file, streamed.

mod bundle;
mod cells;
mod excerpts;
mod npy;
mod rows;
mod slice;
mod target;
mod view;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dumpview_formats::values::Scratch;
use dumpview_formats::{Array, ArrayId, Dims, IndexBox, Layout, text, volume};

use crate::WriteError;
use crate::boxes::MAX_ELEMENT_SIZE;
use crate::work::{Control, WorkError};
pub use bundle::Bundle;
use cells::CsvWriter;
pub use cells::inert;
use excerpts::{Excerpt, Order, counts, for_each_excerpt};
pub use rows::Rows;
use slice::Stride;
pub use slice::{Slice, SliceError};
pub use target::{FileKind, Target};
use view::{Grid, View};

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

impl ExtractError {
    /// Names the output in which a write failed.
    fn in_file(self, path: &Path) -> Self {
        match self {
            ExtractError::Io(cause) => {
                ExtractError::Output { path: path.into(), cause: cause.into() }
            }
            other => other,
        }
    }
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
    /// How many elements point to something that could not be read, until they count as missing.
    unreadable: u64,
}

/// A part of an array, ready to be written.
pub struct Extraction<'a> {
    layout: &'a Layout,
    view: View<'a>,
    strides: Vec<Stride>,
    /// Of the rows that the strides take.
    kept: Option<Arc<Rows>>,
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
        let grid = (scope == Scope::Global).then(|| Grid::of(layout, id));
        if let Some(None) = grid {
            return unfit(
                "its rows are not known to be the cells of a grid, so it has no global order",
            );
        }
        let view = View::new(layout, id, grid.flatten());
        let (strides, view) = match scope {
            Scope::Block(block) => (strides_in_block(array, block, slice)?, view.of_block(block)),
            _ => (slice.strides(&view.shape)?, view),
        };
        Ok(Extraction { layout, view, strides, kept: None })
    }

    /// Leaves out the other rows.
    pub fn keep_only(&mut self, rows: Arc<Rows>) {
        self.kept = Some(rows);
    }

    /// The array that it is taken from.
    pub fn array(&self) -> &Array {
        self.view.array
    }

    /// Whether its bytes are really a text.
    pub fn is_text(&self) -> bool {
        self.layout.parsed.is_text(self.view.id)
    }

    /// The shape of the result.
    pub fn shape(&self) -> Dims {
        let axes = self.counts().into_iter().zip(&self.strides);
        axes.filter(|(_, axis)| axis.kept).map(|(count, _)| count).collect()
    }

    /// The same with the axes that a bare index drops.
    fn counts(&self) -> Dims {
        let mut counts = counts(&self.strides);
        if let Some(kept) = &self.kept {
            counts[0] = kept.count();
        }
        counts
    }

    /// The rows that conditions choose among.
    fn rows(&self) -> Result<Stride, ExtractError> {
        match self.strides.first() {
            Some(&rows) if rows.kept => Ok(rows),
            _ => {
                unfit(format!("what is taken of {} has no rows to choose among", self.array().path))
            }
        }
    }

    /// How many axes tell one row of the array from another.
    fn row_axes(&self) -> usize {
        if self.view.grid.is_some() { 3 } else { self.strides.len().min(1) }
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
        let (mut writer, mut written) = (CsvWriter::new(out, self.layout), 0u64);
        let (mut decoded, mut scratch) = (Extracted::default(), Scratch::default());
        let mut extracted = self.stream(Order::RowMajor, control, |Excerpt { slab, .. }| {
            let values = slab.values(&mut scratch);
            for position in 0..slab.elements().len() {
                control.proceed()?;
                writer.element(self.view.id, &slab, values, position, &mut decoded)?;
                written += 1;
                if written.is_multiple_of(per_line) {
                    writer.end_line()?;
                }
            }
            Ok(())
        })?;
        writer.finish()?;
        extracted.unreadable = decoded.unreadable;
        self.tell_of_csv(&mut extracted);
        Ok(extracted)
    }

    /// Writes its bytes as the text that they are, with nothing that a terminal would act on.
    pub fn write_text(
        &self,
        mut out: impl Write,
        control: &Control,
    ) -> Result<Extracted, ExtractError> {
        let extracted = self.stream(Order::RowMajor, control, |Excerpt { slab, .. }| {
            for stretch in String::from_utf8_lossy(&slab.bytes).split_inclusive(['\n', '\t']) {
                let words = stretch.trim_end_matches(['\n', '\t']);
                write!(out, "{}{}", text::printable(words), &stretch[words.len()..])?;
            }
            Ok(())
        })?;
        out.flush()?;
        Ok(Extracted { marked_as: "zeros", ..extracted })
    }

    fn tell_of_csv(&self, extracted: &mut Extracted) {
        if let unreadable @ 1.. = std::mem::take(&mut extracted.unreadable) {
            (extracted.missing, extracted.missing_rows) = (extracted.missing + unreadable, None);
        }
        let number = self.view.element().number();
        extracted.marked_as = if number.is_some() { "empty cells" } else { cells::MISSING_TEXT };
        if let Some(number) = number.filter(|number| !number.fits_64_bits()) {
            extracted.notes.push(format!("values of type {} are rounded to f64", number.name()));
        }
    }

    fn tell_of_unwritten(&self, extracted: &mut Extracted) {
        let array = self.view.array;
        if let unwritten @ 1.. = array.unwritten_elements() {
            let (unwritten, all) =
                (text::count(unwritten), text::counted(array.elements(), "value"));
            let fill = if array.boxes().is_some() { "zeros" } else { "the fill value" };
            let note = format!("{unwritten} of its {all} were never written, and read as {fill}");
            extracted.notes.push(note);
        }
    }

    fn stream(
        &self,
        order: Order,
        control: &Control,
        write: impl FnMut(Excerpt) -> Result<(), ExtractError>,
    ) -> Result<Extracted, ExtractError> {
        let mut extracted = Extracted::default();
        control.expect(volume(&counts(&self.strides)).saturating_mul(self.view.element().size()));
        self.stream_part(&self.strides, 0, order, control, &mut extracted, write)?;
        self.tell_of_unwritten(&mut extracted);
        Ok(extracted)
    }

    /// Streams what some strides take, which begin so many rows after its own.
    fn stream_part(
        &self,
        strides: &[Stride],
        skipped: u64,
        order: Order,
        control: &Control,
        extracted: &mut Extracted,
        mut write: impl FnMut(Excerpt) -> Result<(), ExtractError>,
    ) -> Result<(), ExtractError> {
        for_each_excerpt(&self.view, strides, order, |mut excerpt| {
            control.proceed()?;
            let bytes = excerpt.slab.bytes.len() as u64;
            extracted.locate_missing(&excerpt);
            if let Some(kept) = &self.kept {
                kept.sift(&mut excerpt, skipped);
            }
            extracted.missing +=
                excerpt.slab.missing.iter().map(|run| run.len() as u64).sum::<u64>();
            if !excerpt.slab.bytes.is_empty() {
                write(excerpt)?;
            }
            control.advance(bytes);
            Ok(())
        })
    }
}

impl Extracted {
    fn locate_missing(&mut self, excerpt: &Excerpt) {
        let missing = &excerpt.slab.missing;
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
