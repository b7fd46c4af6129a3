//! Datasets whose headers repeat a recent one, but for the address of their values.
//!
//! A file with very many datasets has few kinds of them. The same bytes parse to the same result,
//! so a twin of a sound header needs only its address and its checksum checked.

use std::collections::VecDeque;
use std::rc::Rc;

use super::catalog::{ObjectId, Origin};
use super::disk::cursor::Pointer;
use super::probe::{Extent, Probe, Structure};
use crate::{Array, ByteRange, Dims, Storage};

const REMEMBERED: usize = 4;
/// Longer headers have attributes, which seldom repeat.
const LONGEST_HEADER: u64 = 1024;

/// A contiguous dataset whose header is one block, which leads to no other structure.
struct Model {
    structure: &'static Structure,
    header: Vec<u8>,
    /// Where the address of the values lies in the header.
    address_at: usize,
    /// Where the header lies in the file.
    start: u64,
    stored_bytes: u64,
    array: Rc<Array>,
    origin: Origin,
}

/// An array that differs from its model by its path and its place.
pub struct Twin {
    model: Rc<Array>,
    path: Box<str>,
    offset: u64,
}

impl From<Twin> for Array {
    #[inline]
    fn from(Twin { model, path, offset }: Twin) -> Array {
        let storage = Storage::Contiguous { offset, partition: None };
        let (element, shape) = (model.element.clone(), Dims::from_slice(&model.shape));
        Array { path: path.into(), element, shape, storage, fill: model.fill.clone(), ..*model }
    }
}

/// The latest first.
#[derive(Default)]
pub struct Models(VecDeque<Model>);

impl Models {
    /// Takes a dataset that was read without a fault, and whose only structure is `header`. The
    /// address of its values is stored at `address_at`.
    pub fn add(
        &mut self,
        probe: &Probe,
        header: Extent,
        address_at: u64,
        array: &Array,
        origin: &Origin,
    ) {
        let Extent { structure, range, .. } = header;
        if range.len() > LONGEST_HEADER || !range.covers(origin.layout_at()) {
            return;
        }
        let Ok(bytes) = probe.source.bytes(range) else { return };
        self.0.truncate(REMEMBERED - 1);
        self.0.push_front(Model {
            structure,
            header: bytes.into(),
            address_at: (address_at - range.start) as usize,
            start: range.start,
            stored_bytes: array.stored_bytes(),
            array: Array { path: String::new(), ..array.clone() }.into(),
            origin: origin.clone(),
        });
    }

    /// Claims the header at an address if it is a sound twin. Any other is left to be read in full.
    #[inline]
    pub fn twin(
        &self,
        probe: &Probe,
        at: Pointer,
        object: ObjectId,
        path: &str,
    ) -> Option<(Twin, Origin)> {
        let (model, offset) =
            self.0.iter().find_map(|model| Some((model, model.values_of_twin(probe, at)?)))?;
        let range = ByteRange::at(at.to, model.header.len() as u64);
        probe.spend(range.len(), range).ok()?;
        probe.claim(model.structure, range, range.len());
        let layout_start = at.to + (model.origin.layout_start - model.start);
        let twin = Twin { model: model.array.clone(), path: path.into(), offset };
        Some((twin, Origin { object, layout_start, ..model.origin.clone() }))
    }
}

impl Model {
    #[inline]
    fn values_of_twin(&self, probe: &Probe, at: Pointer) -> Option<u64> {
        let (len, geometry) = (self.header.len(), &probe.geometry);
        let other = probe.fetch(self.structure.name, at, len as u64).ok()?;
        // Only the new headers have a signature, and they end with a checksum.
        let has_checksum = !self.structure.signature.is_empty();
        let before = 0..self.address_at;
        let after =
            before.end + geometry.offset_size as usize..len - if has_checksum { 4 } else { 0 };
        let is_alike =
            [before, after].into_iter().all(|part| other.data[part.clone()] == self.header[part]);
        if !is_alike || has_checksum && other.verify().is_err() {
            return None;
        }
        let offset = other.cursor().from(self.address_at as u64).address("address").ok()??.to;
        let fits = offset.saturating_add(self.stored_bytes) <= geometry.end;
        (fits && offset != geometry.base).then_some(offset)
    }
}
