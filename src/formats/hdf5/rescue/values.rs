//! Handing out the intact values of a dataset, a few megabytes at a time.

use std::ops::Range;

use super::datasets::DatasetSurvey;
use super::items::Fetcher;
use super::{ValueBatch, Values, types};
use crate::codec::Decoder;
use crate::{Array, ByteRange, Chunks, IndexBox, Source, batches, ravel, unravel, volume};

/// How much is read, or fetched from the heap, for one batch.
const BATCH_BYTES: u64 = 4 << 20;
/// The most elements in a batch that are handled one by one.
const BATCH_ITEMS: usize = 1 << 15;

/// Why a stream ended early.
pub enum Stop<E> {
    /// The file no longer reads as it did.
    Unreadable,
    /// The receiver's reason.
    Refused(E),
}

pub struct Stream<'a, 'f, E> {
    pub source: &'a Source,
    pub array: &'a Array,
    pub survey: &'a DatasetSurvey<'a>,
    pub fetcher: Fetcher<'f>,
    pub receive: &'a mut dyn FnMut(ValueBatch) -> Result<(), E>,
    /// The boxes of elements that have lost what they point to.
    pub spoilt: Vec<IndexBox>,
}

impl<E> Stream<'_, '_, E> {
    pub fn run(&mut self) -> Result<(), Stop<E>> {
        match (self.array.chunks(), self.array.single_extent()) {
            (Some(chunks), _) => self.chunks(chunks),
            (None, Some(data)) => self.elements(data.start),
            (None, None) => Ok(()),
        }
    }

    fn chunks(&mut self, chunks: &Chunks) -> Result<(), Stop<E>> {
        let (array, survey, mut decoder) = (self.array, self.survey, Decoder::default());
        let (size, is_plain) = (survey.datatype.size, types::is_plain(&survey.datatype));
        let position = |number| chunks.stored.partition_point(|chunk| chunk.number < number);
        let kept = survey.kept.iter().flat_map(|run| position(run.start)..position(run.end));
        for block in kept.map(|position| array.block(position)) {
            let stored = match survey.partial.get(&block.id) {
                Some(lost) => self.read_around(block.bytes, lost)?,
                None => self.read(block.bytes)?,
            };
            let existing = !u32::MAX.unbounded_shl(chunks.filters.len() as u32);
            let skipped_filters = block.skipped_filters & existing;
            if is_plain {
                self.send(ValueBatch::Chunk {
                    start: block.region.start,
                    skipped_filters,
                    stored,
                })?;
                continue;
            }
            let raw_size = volume(&chunks.shape) * size;
            let decoded = decoder.decode(&chunks.filters, skipped_filters, &stored, raw_size);
            let decoded = decoded.map_err(|_| Stop::Unreadable)?;
            let place =
                |element| ravel(&unravel(element, &block.region.extent), &chunks.shape) * size;
            self.items(&block.region, 0..block.elements(), decoded, place)?;
        }
        Ok(())
    }

    fn elements(&mut self, offset: u64) -> Result<(), Stop<E>> {
        let survey = self.survey;
        let size = survey.datatype.size;
        let whole = IndexBox::whole(&self.array.shape);
        let windows = survey.kept.iter().flat_map(|run| batches(run.clone(), BATCH_BYTES / size));
        for window in windows {
            let (first, count) = (window.start, window.end - window.start);
            let bytes = self.read(ByteRange::at(offset + first * size, count * size))?;
            if !types::is_plain(&survey.datatype) {
                self.items(&whole, window, &bytes, |element| (element - first) * size)?;
                continue;
            }
            let mut rest = &bytes[..];
            for region in whole.boxes_of(window) {
                let own;
                (own, rest) = rest.split_at((region.volume() * size) as usize);
                self.send(ValueBatch::Box { region, values: Values::Plain(own.into()) })?;
            }
        }
        Ok(())
    }

    /// Sends a run of elements with all that they point to. `place` finds each among the bytes.
    fn items(
        &mut self,
        frame: &IndexBox,
        run: Range<u64>,
        bytes: &[u8],
        place: impl Fn(u64) -> u64,
    ) -> Result<(), Stop<E>> {
        let (datatype, mut batch) = (&self.survey.datatype, Vec::new());
        let mut spoilt: Vec<Range<u64>> = Vec::new();
        for number in run.clone() {
            let element = &bytes[ByteRange::at(place(number), datatype.size).indices()];
            let (item, is_whole) = self.fetcher.element(datatype, element);
            batch.push(item);
            match spoilt.last_mut() {
                _ if is_whole => {}
                Some(last) if last.end == number => last.end += 1,
                _ => spoilt.push(number..number + 1),
            }
            let is_full = batch.len() >= BATCH_ITEMS || self.fetcher.fetched >= BATCH_BYTES;
            if is_full || number + 1 == run.end {
                self.fetcher.fetched = 0;
                let numbers = number + 1 - batch.len() as u64..number + 1;
                let mut items = batch.drain(..);
                for region in frame.boxes_of(numbers) {
                    let own = items.by_ref().take(region.volume() as usize).collect();
                    self.send(ValueBatch::Box { region, values: Values::Each(own) })?;
                }
            }
        }
        self.spoilt.extend(spoilt.into_iter().flat_map(|run| frame.boxes_of(run)));
        Ok(())
    }

    /// A chunk with the fill value in place of the bytes that it has lost.
    fn read_around(&self, chunk: ByteRange, lost: &[ByteRange]) -> Result<Vec<u8>, Stop<E>> {
        let mut bytes = self.read(chunk.clipped_to(self.source.size()))?;
        bytes.resize(chunk.len() as usize, 0);
        for part in lost {
            let filler = self.survey.filler.iter().copied().cycle().chain(std::iter::repeat(0));
            bytes[part.indices()].iter_mut().zip(filler).for_each(|(byte, new)| *byte = new);
        }
        Ok(bytes)
    }

    fn read(&self, range: ByteRange) -> Result<Vec<u8>, Stop<E>> {
        self.source.read_vec(range).map_err(|_| Stop::Unreadable)
    }

    fn send(&mut self, batch: ValueBatch) -> Result<(), Stop<E>> {
        (self.receive)(batch).map_err(Stop::Refused)
    }
}
