//! Writing an extraction to a file, whole or not at all.

use std::io;
use std::path::Path;

use dumpview_formats::{Disturbance, text};

use super::excerpts::{Excerpt, Order};
use super::npy::{NpyFile, NpyType};
use super::{ExtractError, Extracted, Extraction, unfit};
use crate::work::Control;
use crate::{WholeFile, WriteError};

/// The kinds of file that can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// NumPy's `.npy`.
    Npy,
    /// NumPy's `.npz`, for a [`super::Bundle`].
    Npz,
    /// Comma-separated values.
    Csv,
}

impl FileKind {
    /// The kind that a name's extension stands for.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "npy" => Some(FileKind::Npy),
            "npz" => Some(FileKind::Npz),
            "csv" => Some(FileKind::Csv),
            _ => None,
        }
    }
}

/// The file to write.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// Its name.
    pub path: &'a Path,
    /// Its kind.
    pub kind: FileKind,
    /// Whether it may replace a file.
    pub replace: bool,
}

impl Extraction<'_> {
    /// Writes the file. Beside a `.npy` with missing values goes a mask, `NAME.missing.npy`.
    pub fn write(&self, target: Target, control: &Control) -> Result<Extracted, ExtractError> {
        let written = match target.kind {
            FileKind::Npy => self.write_npy(target, control),
            FileKind::Npz => unfit("one array by itself goes into a .npy or .csv file"),
            FileKind::Csv => self.write_csv_file(target, control),
        };
        written.map_err(|error| error.in_file(target.path))
    }

    fn write_csv_file(&self, target: Target, control: &Control) -> Result<Extracted, ExtractError> {
        // No cell is shorter than a digit and a separator.
        let output = self.create(target, self.elements().saturating_mul(2))?;
        let extracted = self.write_csv(output.file(), control)?;
        self.spare_old(target)?;
        output.commit().map_err(failure(target.path))?;
        Ok(extracted)
    }

    fn write_npy(&self, target: Target, control: &Control) -> Result<Extracted, ExtractError> {
        let kind = self.npy_type()?;
        let mask_path = target.path.with_extension("missing.npy");
        let mask_target = Target { path: &mask_path, ..target };
        let (values, mut mask) = (self.begin_npy(target, &kind)?, None);
        let shape = self.counts();
        let mut extracted = self.stream(Order::Any, control, |excerpt| {
            let put = |(output, npy): &(WholeFile, NpyFile), bytes: &[u8]| {
                npy.write_box(output.file(), &shape, &excerpt.region, bytes)
            };
            if !excerpt.slab.missing.is_empty() {
                let mask = match &mut mask {
                    Some(mask) => mask,
                    none => none.insert(self.begin_npy(mask_target, &NpyType::boolean())?),
                };
                put(mask, &flags(&excerpt))?;
            }
            Ok(put(&values, &kind.encode(excerpt.slab))?)
        })?;
        self.spare_old(target)?;
        // The mask comes first, so that the values are never there without it.
        if let Some((output, _)) = mask {
            output.commit().map_err(failure(&mask_path))?;
            extracted.mask = Some(mask_path);
        } else if mask_path.exists() {
            extracted
                .notes
                .push(format!("{} is left from an earlier extraction", mask_path.display()));
        }
        values.0.commit().map_err(failure(target.path))?;
        self.tell_of_npy(&kind, &mut extracted);
        Ok(extracted)
    }

    pub(super) fn npy_type(&self) -> Result<NpyType, ExtractError> {
        NpyType::of(self.view.element()).ok_or_else(|| {
            let (path, stored) = (&self.array().path, self.view.element().name());
            ExtractError::Unfit(format!(
                "{path}: a .npy file cannot hold its type, {stored}; a .csv file can"
            ))
        })
    }

    pub(super) fn tell_of_npy(&self, kind: &NpyType, extracted: &mut Extracted) {
        let stored = self.view.element().name();
        extracted.marked_as = if kind.nan.is_some() { "NaN" } else { "zeros" };
        let widened = kind
            .widened
            .map(|wide| format!("NumPy has no {stored}, so the file holds {}", wide.name()));
        extracted.notes.extend(widened);
    }

    /// Part of a file that is being written is worth having, but not at the cost of a whole one.
    pub(super) fn spare_old(&self, target: Target) -> Result<(), ExtractError> {
        if target.path.exists() && self.layout.disturbance() == Some(Disturbance::Changed) {
            return Err(ExtractError::Kept(target.path.into()));
        }
        Ok(())
    }

    fn begin_npy(
        &self,
        target: Target,
        kind: &NpyType,
    ) -> Result<(WholeFile, NpyFile), ExtractError> {
        let output = self.create(target, self.elements().saturating_mul(kind.size))?;
        let npy = NpyFile::begin(output.file(), kind, &self.shape())?;
        Ok((output, npy))
    }

    /// Starts an output, unless its disk lacks room for so many bytes.
    pub(super) fn create(&self, target: Target, needed: u64) -> Result<WholeFile, ExtractError> {
        let inputs = self.layout.input_paths();
        let output = WholeFile::create(target.path, &inputs, target.replace);
        let output = output.map_err(failure(target.path))?;
        // Some file systems report no blocks at all.
        let disk = rustix::fs::fstatvfs(output.file()).ok().filter(|disk| disk.f_blocks > 0);
        let free = disk.map_or(u64::MAX / 2, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
        if needed <= free {
            return Ok(output);
        }
        let [needed, free] = [needed, free].map(text::size);
        let cause = format!(
            "the values take at least {needed}, but its disk has {free} free; --slice takes a part"
        );
        Err(failure(target.path)(io::Error::new(io::ErrorKind::StorageFull, cause).into()))
    }
}

fn failure(path: &Path) -> impl Fn(WriteError) -> ExtractError {
    |cause| ExtractError::Output { path: path.into(), cause }
}

/// For each element, 1 if it is missing.
pub(super) fn flags(excerpt: &Excerpt) -> Vec<u8> {
    let mut flags = vec![0; excerpt.slab.elements().len()];
    excerpt.slab.missing.iter().for_each(|run| flags[run.clone()].fill(1));
    flags
}
