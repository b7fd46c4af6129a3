//! A dataset: what the messages of its header add up to.

use super::disk::chunks;
use super::disk::cursor::{Cursor, Pointer};
use super::disk::header::Header;
use super::disk::message::dataspace::{Dataspace, UNLIMITED};
use super::disk::message::datatype::Datatype;
use super::disk::message::layout::{Chunking, DataLayout, Index};
use super::disk::message::{self, external, fill, filters};
use super::fault::{Cause, Loss, Read};
use super::heap_refs;
use super::sources::{self, SourceFile};
use crate::{ByteRange, Chunk, Chunks, Storage, text, volume};

pub struct Dataset {
    pub datatype: Datatype,
    pub dataspace: Dataspace,
    /// The bytes of an unwritten element; none stands for zeros.
    pub fill: Vec<u8>,
    pub storage: Storage,
    /// The other files that hold its values.
    pub sources: Vec<SourceFile>,
    /// The bytes of its data layout message.
    pub layout_at: ByteRange,
    /// Where that message has the address of its values, if they are contiguous and were written.
    pub address_at: Option<u64>,
}

impl Dataset {
    /// Reads a dataset and its chunk index. One whose type and shape are known is never an error.
    pub fn read(header: &Header) -> Read<Self> {
        let lacks = |kind| header.lacks(message::name(kind));
        let datatype = header.parse_first(message::DATATYPE, Datatype::read)?;
        let datatype = datatype.ok_or_else(|| lacks(message::DATATYPE))?;
        let dataspace = header.parse_first(message::DATASPACE, Dataspace::read)?;
        let dataspace = dataspace.ok_or_else(|| lacks(message::DATASPACE))?;
        let fill =
            header.or_lose(Loss::Nothing, read_fill(header, datatype.size)).unwrap_or_default();
        check_fill(header, &datatype, &fill);
        let (sources, layout_at, address_at) = Default::default();
        let mut dataset = Dataset {
            datatype,
            dataspace,
            fill,
            storage: Storage::Lost,
            sources,
            layout_at,
            address_at,
        };

        let storage =
            header.parse_first(message::LAYOUT, |body| dataset.read_storage(header, body));
        let storage = storage.and_then(|storage| storage.ok_or_else(|| lacks(message::LAYOUT)));
        let is_beyond_us =
            storage.as_ref().is_err_and(|fault| header.cause_of(fault) == Cause::Unsupported);
        dataset.storage =
            header.or_lose(Loss::Values, storage).unwrap_or_else(|| match is_beyond_us {
                true => {
                    Storage::Elsewhere("are stored in a form that dumpview does not know".into())
                }
                false => Storage::Lost,
            });
        Ok(dataset)
    }

    fn read_storage(&mut self, header: &Header, body: &mut Cursor) -> Read<Storage> {
        self.layout_at = body.range();
        let layout = DataLayout::read(body)?;
        // libhdf5 parses both messages whatever the layout, and prefers external files to any.
        if !matches!(layout, DataLayout::Chunked(_)) {
            header.or_lose(Loss::Nothing, header.parse_first(message::FILTERS, filters::read));
        }
        if !matches!(layout, DataLayout::Contiguous { .. }) {
            let is_internal = header.find(message::EXTERNAL_FILES).is_none();
            body.expect(is_internal, || "is not contiguous, although external files are named");
        }
        match layout {
            DataLayout::Compact(data) => {
                self.check_size(body, data.len())?;
                Ok(Storage::Contiguous { offset: data.start, partition: None })
            }
            DataLayout::Contiguous { at, size } => {
                match header.parse_first(message::EXTERNAL_FILES, external::read)? {
                    Some(files) => {
                        self.sources = files;
                        Ok(Storage::Elsewhere(format!(
                            "lie in other files ({})",
                            sources::names(&self.sources)
                        )))
                    }
                    None => self.contiguous(body, at, size),
                }
            }
            DataLayout::Chunked(layout) => {
                self.check_chunking(body, &layout)?;
                let filters = header.parse_first(message::FILTERS, filters::read)?;
                if filters.is_none() && !header.is_whole() {
                    // Its filters may have been in the part that is lost.
                    return Err(header.lacks(message::name(message::FILTERS)));
                }
                let chunks = chunks::read(
                    header.probe,
                    &layout,
                    &self.dataspace,
                    filters.unwrap_or_default(),
                );
                check_parameters(header, &chunks);
                self.check_shape(header, &chunks);
                Ok(Storage::Chunked(chunks.into()))
            }
            DataLayout::Virtual { collection: None, .. } => Ok(Storage::Unwritten),
            DataLayout::Virtual { collection: Some(at), index } => {
                self.sources = sources::read_mappings(header.probe, at, index)?;
                let files = sources::names(&self.sources);
                Ok(Storage::Elsewhere(format!("are mapped from other datasets (in {files})")))
            }
        }
    }

    fn size(&self) -> u64 {
        self.dataspace.bytes(self.datatype.size)
    }

    fn contiguous(
        &mut self,
        body: &Cursor,
        at: Option<Pointer>,
        size: Option<u64>,
    ) -> Read<Storage> {
        let (probe, needed) = (body.probe, self.size());
        let Some(at) = at.filter(|_| needed > 0 || size.is_some_and(|size| size > 0)) else {
            body.doubt(
                at.is_none_or(|at| at.to <= probe.geometry.end),
                || "has an address beyond the end of the file",
            );
            return Ok(Storage::Unwritten);
        };
        body.ensure(at.to != probe.geometry.base, || "has no address")?;
        self.check_size(body, size.unwrap_or(needed))?;
        if at.to.saturating_add(needed) > probe.geometry.end {
            let mut fault = probe.past_end("data", at, needed);
            fault.range = body.range();
            if !probe.is_cut_within(ByteRange::at(at.to, needed)) {
                return Err(fault);
            }
            probe.report(fault, Loss::Tail);
        }
        self.address_at = Some(at.from);
        Ok(Storage::Contiguous { offset: at.to, partition: None })
    }

    fn check_size(&self, body: &Cursor, stored: u64) -> Read<()> {
        let complaint = || {
            let (shape, size) = (text::shape(&self.dataspace.shape), self.datatype.size);
            let (stored, needed) = (text::count(stored), text::count(self.size()));
            format!("stores {stored} bytes, but {shape} elements of {size} bytes take {needed}")
        };
        if stored > self.size() {
            body.probe.report(body.fault(Cause::Inconsistent, complaint()), Loss::Nothing);
        }
        body.ensure(stored >= self.size(), complaint)
    }

    /// Nothing bounds an unlimited axis, but one changed bit leaves its true length in the others.
    fn check_shape(&self, header: &Header, chunks: &Chunks) {
        /// Below this, a length of a power of two and a little more may well be meant.
        const LEAST_BIT: u64 = 1 << 24;
        let shape = &self.dataspace.shape;
        let Some(axis) = shape.iter().position(|&extent| extent > LEAST_BIT) else { return };
        let Some(message) = header.find(message::DATASPACE) else { return };
        let (bit, mut rest) = (1 << shape[axis].ilog2(), shape.clone());
        rest[axis] -= bit;
        let is_small = (2..bit >> 8).contains(&rest[axis]);
        let is_full = volume(&chunks.grid(&rest)) == chunks.stored.len() as u64;
        let can_grow = self.dataspace.max_shape[axis] == UNLIMITED;
        header.body(message).doubt(!(can_grow && is_small && is_full), || {
            let (shape, rest) = (text::shape(shape), text::shape(&rest));
            format!("has the shape {shape}, one bit away from the {rest} that its chunks fill")
        });
    }

    fn check_chunking(&self, body: &Cursor, layout: &Chunking) -> Read<()> {
        let Dataspace { shape, max_shape, .. } = &self.dataspace;
        let (rank, size) = (shape.len(), self.datatype.size);
        body.ensure(rank > 0 && layout.dims.len() == rank + 1, || {
            format!("has chunks of {} dimensions for {rank}", layout.dims.len().saturating_sub(1))
        })?;
        body.ensure(layout.dims[rank] == size, || {
            format!("has elements of {} bytes, but the datatype has {size}", layout.dims[rank])
        })?;
        let is_single = matches!(layout.index, Index::Single(_));
        body.ensure(
            !is_single || max_shape.iter().zip(&layout.dims).all(|(all, one)| all <= one),
            || "has a single chunk that is smaller than the dataset",
        )
    }
}

/// A writer skips an optional filter that refuses its parameters, so only one that was used counts.
fn check_parameters(header: &Header, chunks: &Chunks) {
    let Some(message) = header.find(message::FILTERS) else { return };
    for (position, filter) in chunks.filters.iter().enumerate() {
        let was_used = |chunk: &Chunk| chunk.skipped_filters >> position & 1 == 0;
        let is_refused = filter.has_refused_parameters() && chunks.stored.iter().any(was_used);
        header.body(message).expect(!is_refused, || {
            let parameters = text::some_of(&filter.parameters, 4);
            format!("gives {} the parameters [{parameters}], which libhdf5 refuses", filter.label())
        });
    }
}

/// libhdf5 follows a fill value into the global heap when asked for the dataset's properties.
fn check_fill(header: &Header, datatype: &Datatype, fill: &[u8]) {
    if fill.is_empty() || !datatype.uses_heap() {
        return;
    }
    let Some(message) = header.find(message::FILL).or(header.find(message::OLD_FILL)) else {
        return;
    };
    let body = header.body(message);
    let value = heap_refs::elements(header.probe, fill, body.position());
    // A value that a cut has taken is left to the finding about the cut.
    if let Err(fault) = heap_refs::verify(datatype, value.cursor(), &mut |_, _| ())
        && fault.evidence.end.min(header.probe.geometry.end) <= header.probe.source.size()
    {
        let complaint = "has a value that the global heap does not hold";
        header.probe.report(body.fault(Cause::Doubtful, complaint), Loss::Nothing);
    }
}

fn read_fill(header: &Header, size: u64) -> Read<Vec<u8>> {
    let old = header.parse_first(message::OLD_FILL, |body| fill::read_old(body, size))?;
    let new = header.parse_first(message::FILL, |body| fill::read(body, size))?;
    Ok(new.or(old).unwrap_or_default())
}
