//! Several arrays in one file: a `.npz`, or CSV with a header.

use std::io::{self, BufWriter, Seek, Write};

use dumpview_formats::values::{Scratch, Slab};
use dumpview_formats::{Value, text, volume};
use itertools::Itertools;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::cells::{CsvWriter, inert};
use super::excerpts::{Excerpt, Order, append, counts};
use super::npy::NpyType;
use super::rows::same_rows;
use super::slice::Stride;
use super::target::flags;
use super::{ExtractError, Extracted, Extraction, FileKind, Target, unfit};
use crate::boxes::indices;
use crate::work::Control;

const BATCH_BYTES: u64 = 4 << 20;
const MOST_COLUMNS: u64 = 1 << 16;

/// Extractions from one file, each under a name. There is at least one.
pub struct Bundle<'a>(pub Vec<(String, Extraction<'a>)>);

impl Bundle<'_> {
    /// Refuses arrays whose rows do not go together, as they must for conditions and for CSV.
    pub fn expect_same_rows(&self) -> Result<(), ExtractError> {
        let first = &self.0[0].1;
        for (_, other) in &self.0[1..] {
            let lines = |it: &Extraction| it.strides[..it.row_axes()].to_vec();
            if first.view.grid.is_none() {
                same_rows(first.layout, first.view.id, other.view.id)
                    .map_err(ExtractError::Unfit)?;
            }
            if lines(first) != lines(other) {
                let [a, b] = [first, other]
                    .map(|it| format!("{} ({})", it.view.array.path, text::shape(&it.shape())));
                return unfit(format!(
                    "what is taken of {a} and of {b} does not have the same rows"
                ));
            }
        }
        Ok(())
    }

    /// Writes the file, and tells of each array what was written.
    pub fn write(&self, target: Target, control: &Control) -> Result<Vec<Extracted>, ExtractError> {
        let size = |(_, it): &(_, Extraction)| {
            it.elements().saturating_mul(if target.kind == FileKind::Csv {
                2
            } else {
                it.view.element().size()
            })
        };
        let first = &self.0[0].1;
        let output = first.create(target, self.0.iter().map(size).fold(0, u64::saturating_add))?;
        let extracted = match target.kind {
            FileKind::Csv => self.write_csv(output.file(), control),
            _ => self.write_npz(BufWriter::new(output.file()), control),
        };
        let extracted = extracted.map_err(|error| error.in_file(target.path))?;
        first.spare_old(target)?;
        output
            .commit()
            .map_err(|cause| ExtractError::Output { path: target.path.into(), cause })?;
        Ok(extracted)
    }

    fn write_npz(
        &self,
        out: impl Write + Seek,
        control: &Control,
    ) -> Result<Vec<Extracted>, ExtractError> {
        let kinds: Vec<_> = self.0.iter().map(|(_, it)| it.npy_type()).try_collect()?;
        let mut archive = ZipWriter::new(out);
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(true);
        let mut all = Vec::new();
        for ((name, extraction), kind) in self.0.iter().zip(kinds) {
            let mut add = |name: &str, kind: &NpyType, encode: &dyn Fn(Excerpt) -> Vec<u8>| {
                archive.start_file(format!("{name}.npy"), options).map_err(io::Error::from)?;
                archive.write_all(&kind.header(&extraction.shape())?)?;
                extraction.stream(Order::RowMajor, control, |excerpt| {
                    Ok(archive.write_all(&encode(excerpt))?)
                })
            };
            let mut extracted = add(name, &kind, &|excerpt| kind.encode(excerpt.slab))?;
            if extracted.missing > 0 {
                let mask = format!("{name}.missing");
                add(&mask, &NpyType::boolean(), &|excerpt| flags(&excerpt))?;
                extracted.mask = Some(mask.into());
            }
            extraction.tell_of_npy(&kind, &mut extracted);
            all.push(extracted);
        }
        archive.finish().map_err(io::Error::from)?.flush()?;
        Ok(all)
    }

    /// Writes a header, and then the arrays side by side: a line for each row, or for each cell of a grid.
    pub fn write_csv(
        &self,
        out: impl Write,
        control: &Control,
    ) -> Result<Vec<Extracted>, ExtractError> {
        self.expect_same_rows()?;
        let all = || self.0.iter().map(|(_, extraction)| extraction);
        let first = &self.0[0].1;
        let line_axes = first.row_axes();
        let in_line = |it: &Extraction| counts(&it.strides[line_axes..]);
        let columns = all().map(|it| volume(&in_line(it))).fold(0, u64::saturating_add);
        if columns > MOST_COLUMNS {
            let [columns, most] = [columns, MOST_COLUMNS].map(text::count);
            return unfit(format!(
                "a line would have {columns} columns, and the limit is {most}; a .npz file has none"
            ));
        }
        let mut writer = CsvWriter::new(out, first.layout);
        for (name, extraction) in &self.0 {
            let value =
                extraction.layout.decode(extraction.view.id, &extraction.view.array.filled(1));
            let strides = &extraction.strides[line_axes..];
            for index in indices(&counts(strides)) {
                let index =
                    index.iter().zip(strides).map(|(&nth, axis)| format!("[{}]", axis.at(nth)));
                for title in titles(name.clone() + &index.format("").to_string(), &value) {
                    writer.cell(&inert(&title))?;
                }
            }
        }
        writer.end_line()?;

        let row_bytes = |it: &Extraction| {
            volume(counts(&it.strides).get(1..).unwrap_or_default())
                .saturating_mul(it.view.element().size())
        };
        let batch = (BATCH_BYTES / all().map(row_bytes).fold(1, u64::saturating_add)).max(1);
        let rows = first.strides.first().map_or(1, |axis| axis.count);
        let mut extracted = vec![Extracted::default(); self.0.len()];
        all().for_each(|it| control.expect(rows.saturating_mul(row_bytes(it))));
        for skipped in (0..rows).step_by(batch as usize).take_while(|_| columns > 0) {
            let mut slabs = Vec::new();
            for (extraction, extracted) in all().zip(&mut extracted) {
                let mut strides = extraction.strides.clone();
                if let Some(axis) = strides.first_mut() {
                    *axis = Stride {
                        first: axis.at(skipped),
                        count: batch.min(rows - skipped),
                        ..*axis
                    };
                }
                let mut slab = Slab {
                    element: extraction.view.element().clone(),
                    bytes: Vec::new(),
                    missing: Vec::new(),
                };
                extraction.stream_part(
                    &strides,
                    skipped,
                    Order::RowMajor,
                    control,
                    extracted,
                    |excerpt| {
                        append(&mut slab, &excerpt.slab, 0..excerpt.slab.elements().len());
                        Ok(())
                    },
                )?;
                slabs.push(slab);
            }
            let lines =
                slabs.iter().map(|slab| slab.elements().len()).sum::<usize>() / columns as usize;
            let mut scratches = slabs.iter().map(|_| Scratch::default()).collect_vec();
            let values = slabs
                .iter()
                .zip(&mut scratches)
                .map(|(slab, scratch)| slab.values(scratch))
                .collect_vec();
            for line in 0..lines {
                control.proceed()?;
                for (nth, extraction) in all().enumerate() {
                    let width = slabs[nth].elements().len() / lines;
                    for position in line * width..(line + 1) * width {
                        writer.element(
                            extraction.view.id,
                            &slabs[nth],
                            values[nth],
                            position,
                            &mut extracted[nth],
                        )?;
                    }
                }
                writer.end_line()?;
            }
        }
        writer.finish()?;
        for (extraction, extracted) in all().zip(&mut extracted) {
            extraction.tell_of_unwritten(extracted);
            extraction.tell_of_csv(extracted);
        }
        Ok(extracted)
    }
}

/// The title of each cell of an element like this one.
fn titles(name: String, value: &Value) -> Vec<String> {
    match value {
        Value::Record(members) => members
            .iter()
            .flat_map(|(member, value)| titles(format!("{name}.{member}"), value))
            .collect(),
        _ => vec![name],
    }
}
