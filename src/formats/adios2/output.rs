//! All that the metadata of an output says.

use std::ops::Range;
use std::sync::Arc;

use super::files::{INDEX, METADATA, MetadataFile};
use super::header::{self, Header};
use super::names::Names;
use super::reading::{Reading, Scope, report};
use super::step::{BlockNotes, Declaration, Step};
use super::{arrays, bp4, bp5, codes};
use crate::values::Reader;
use crate::{Array, ArrayId, ByteRange, Finding, Findings, Source};

/// What locates the steps.
pub enum Structure {
    /// `md.idx` has no usable header.
    Unknown,
    Bp4(bp4::Structure),
    Bp5(bp5::Structure),
}

/// The variable that an array is in one step.
pub struct Origin {
    /// The position of that step.
    pub step: usize,
    pub declared: Declaration,
    /// A declaration by another rank that contradicts it.
    pub contradiction: Option<Box<Declaration>>,
    /// One for each block.
    pub notes: Vec<BlockNotes>,
}

pub struct Output {
    pub source: Arc<Source>,
    pub header: Option<Header>,
    pub structure: Structure,
    /// Their variables have become the arrays.
    pub steps: Vec<Step>,
    /// By step, and then by name.
    pub arrays: Arc<[Array]>,
    pub origins: Vec<Origin>,
    pub names: Names,
    /// What kept dumpview, through no fault of the output, from reading some of the metadata.
    pub limit: Option<String>,
}

impl Output {
    pub fn read(source: &Arc<Source>, scope: Scope, findings: &mut Findings) -> Self {
        let [index, metadata] = [INDEX, METADATA].map(|file| MetadataFile::open(source, file));
        let bytes = index.all();
        let header = (!bytes.is_empty()).then(|| Header::read(&bytes)).and_then(|header| {
            header.map_err(|fault| report(findings, &codes::INDEX, INDEX, "md.idx", fault)).ok()
        });
        let (structure, mut steps) = header.map_or((Structure::Unknown, Vec::new()), |header| {
            let reading = &mut Reading::new(source, header, &metadata, scope, findings);
            match header.engine {
                header::Engine::Bp4 => {
                    let (structure, steps) = bp4::read(&bytes, reading);
                    (Structure::Bp4(structure), steps)
                }
                header::Engine::Bp5 => {
                    let (structure, steps) = bp5::read(&bytes, reading);
                    (Structure::Bp5(structure), steps)
                }
            }
        });
        let limit = findings.unchecked().first().cloned();
        if steps.is_empty() && limit.is_none() && (header.is_some() || bytes.is_empty()) {
            findings.push(no_step(&index));
        } else if let Some(header) = header.filter(|header| header.is_active) {
            let flag = header.engine.active_flag().in_file(INDEX);
            let message = "the output is still marked as open: its writer is running, or it died";
            findings.push(Finding::new(&codes::NOT_CLOSED, flag, message));
        }
        let (arrays, origins) = arrays::take_from(&mut steps);
        let names = Names::of(&steps, &origins);
        let (source, arrays) = (source.clone(), arrays.into());
        Output { source, header, structure, steps, arrays, origins, names, limit }
    }

    /// The arrays of the step at a position.
    pub fn arrays_of(&self, step: usize) -> Range<ArrayId> {
        let first_of = |step| self.origins.partition_point(|origin| origin.step < step);
        first_of(step)..first_of(step + 1)
    }

    /// The size that `md.0` should have.
    pub fn metadata_size(&self) -> u64 {
        match &self.structure {
            Structure::Unknown => 0,
            Structure::Bp4(structure) => structure.metadata_size,
            Structure::Bp5(structure) => structure.metadata_size,
        }
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader::new(&self.source, &self.arrays)
    }

    /// The host of each rank, from the table that openPMD-api can write.
    pub fn hosts(&self) -> Option<Vec<String>> {
        const LARGEST: u64 = 64 << 20;
        let id = self.rank_tables().next_back()?;
        let array = &self.arrays[id];
        let &[ranks, width] = &array.shape[..] else { return None };
        let is_fit = array.element.size() == 1 && width > 0 && array.elements() <= LARGEST.into();
        let table = is_fit.then(|| self.reader().rows(id, 0..ranks).complete())??;
        let names = table.bytes.chunks(width as usize).map(|row| {
            String::from_utf8_lossy(row.split(|&byte| byte == 0).next().unwrap_or_default()).into()
        });
        Some(names.collect())
    }

    pub fn rank_tables(&self) -> impl DoubleEndedIterator<Item = ArrayId> {
        (0..self.arrays.len()).filter(|&id| &*self.origins[id].declared.name == "/rankTable")
    }
}

fn no_step(index: &MetadataFile) -> Finding {
    let state = match index.size() {
        0 if index.is_present() => "is empty",
        0 => "is missing",
        _ => "lists no step",
    };
    let message = format!("no step was finished: md.idx {state}");
    let range = ByteRange::new(0, index.size().max(header::SIZE)).in_file(INDEX);
    Finding::new(&codes::NO_STEP, range, message).losing("all steps")
}
