//! Making the pieces of the output on one thread: gathered from the inputs, and compressed.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::slice;
use std::sync::{Arc, Mutex, PoisonError};

use dumpview_formats::codec::Decoder;
use dumpview_formats::values::Reader;
use dumpview_formats::{Dims, Source, ravel, unravel, volume};
use itertools::Itertools;
use libdeflater::{CompressionLvl, Compressor};
use serde::{Deserialize, Serialize};

use super::Job;
use super::fault::{Failure, Result};
use super::feed::Feed;
use super::keys::Events;
use super::row_map::{Column, RowMap};
use super::shares::Shares;
use crate::h5::Storing;

/// Well below the usual limit of 1024 open files.
const MAX_OPEN_INPUTS: usize = 128;

/// A piece of the output, ready to be stored.
#[derive(Serialize, Deserialize)]
pub struct Parcel {
    pub column: usize,
    pub piece: u64,
    /// Whether it is an input's chunk, unchanged.
    pub passed: bool,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

/// What the threads of a rank have in common.
pub struct Supplies<'a> {
    pub job: &'a Job<'a>,
    pub row_map: &'a RowMap,
    pub shares: Shares,
    /// The memory that each thread may keep decoded chunks in.
    pub cache_bytes: usize,
    pub open_inputs: Mutex<HashMap<usize, Arc<Source>>>,
}

impl Supplies<'_> {
    fn source(&self, input: usize) -> Result<Arc<Source>> {
        let mut open = self.open_inputs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(source) = open.get(&input) {
            return Ok(source.clone());
        }
        if open.len() >= MAX_OPEN_INPUTS {
            open.clear();
        }
        let path = &self.job.paths[input];
        let source =
            Source::open(path).map_err(|e| Failure::at(path, format!("cannot open it: {e}")))?;
        Ok(open.entry(input).or_insert(source.into()).clone())
    }
}

pub struct Packer<'a> {
    supplies: &'a Supplies<'a>,
    decoder: Decoder,
    compressors: HashMap<u32, Compressor>,
    /// The events of the input that keys were last computed for.
    events: Option<(usize, Rc<Events>)>,
}

impl<'a> Packer<'a> {
    pub fn new(supplies: &'a Supplies<'a>) -> Self {
        Packer { supplies, decoder: Decoder::default(), compressors: HashMap::new(), events: None }
    }

    /// Makes these pieces of a column, except those that can stay unwritten.
    pub fn pack(
        &mut self,
        position: usize,
        pieces: Range<u64>,
        send: &impl Fn(Parcel) -> Result<()>,
    ) -> Result<()> {
        let Supplies { row_map, job, .. } = self.supplies;
        let column = &row_map.columns[position];
        let finish = |piece, made: Option<(Vec<u8>, bool)>| {
            job.threads.control.proceed()?;
            made.map_or(Ok(()), |(bytes, passed)| {
                send(Parcel { column: position, piece, passed, bytes })
            })
        };
        let inputs_of = |&piece: &u64| row_map.inputs_of(column, column.rows_of(piece..piece + 1));
        for (inputs, mut pieces) in &pieces.chunk_by(inputs_of) {
            match inputs.len() {
                1 => self.with_feed(position, inputs.start, |packer, feed| {
                    pieces.try_for_each(|piece| finish(piece, packer.within(feed, piece)?))
                })?,
                _ => pieces.try_for_each(|piece| {
                    finish(piece, self.across(position, inputs.clone(), piece)?)
                })?,
            }
        }
        Ok(())
    }

    /// A piece that lies within one input.
    fn within(&mut self, feed: &Feed, piece: u64) -> Result<Option<(Vec<u8>, bool)>> {
        let region = feed.column.box_of(piece);
        if feed.is_blank(&region) {
            return Ok(None);
        }
        Ok(Some(match feed.chunk_for(&region, &mut self.decoder)? {
            Some(stored) => (stored, true),
            None => (self.encode(feed.column, &region.extent, feed.read(&region)?), false),
        }))
    }

    /// A piece that takes rows from several inputs.
    fn across(
        &mut self,
        position: usize,
        inputs: Range<usize>,
        piece: u64,
    ) -> Result<Option<(Vec<u8>, bool)>> {
        let row_map = self.supplies.row_map;
        let column = &row_map.columns[position];
        let region = column.box_of(piece);
        let (mut elements, mut is_blank) =
            (Vec::with_capacity(column.piece_bytes() as usize), true);
        for input in inputs {
            let given = region.with(0, row_map.rows_from(column, input));
            if let Some(shared) = region.intersection(&given) {
                self.with_feed(position, input, |_, feed| {
                    is_blank &= feed.is_blank(&shared);
                    feed.read(&shared).map(|part| elements.extend(part))
                })?;
            }
        }
        Ok((!is_blank).then(|| (self.encode(column, &region.extent, elements), false)))
    }

    fn with_feed(
        &mut self,
        position: usize,
        input: usize,
        work: impl FnOnce(&mut Self, &Feed) -> Result<()>,
    ) -> Result<()> {
        let Supplies { row_map, shares, cache_bytes, .. } = self.supplies;
        let (column, source) = (&row_map.columns[position], self.supplies.source(input)?);
        let events = if column.model.is_key() { self.events_of(input, &source)? } else { None };
        let before = row_map.spill_table.map_or(0, |table| row_map.starts[table][input]);
        let array = slice::from_ref(&shares.arrays[&(position, input)]);
        let feed = Feed {
            column,
            reader: Reader::new(&source, array).caching(*cache_bytes),
            first_row: row_map.rows_from(column, input).start,
            events: events.as_deref().map(|events| (events, before)),
        };
        work(self, &feed)
    }

    /// None for an earlier output, which has its keys.
    fn events_of(&mut self, input: usize, source: &Source) -> Result<Option<Rc<Events>>> {
        let Some(spill) = self.supplies.shares.spills.get(&input) else { return Ok(None) };
        if self.events.as_ref().is_none_or(|(known, _)| *known != input) {
            self.events = None;
            let reader = Reader::new(source, slice::from_ref(spill)).caching(0);
            self.events = Some((input, Events::read(&reader, 0)?.into()));
        }
        Ok(self.events.as_ref().map(|(_, events)| events.clone()))
    }

    fn encode(&mut self, column: &Column, extent: &[u64], elements: Vec<u8>) -> Vec<u8> {
        let Storing::Chunked { level, .. } = column.storing else { return elements };
        let chunk = padded(column, extent, elements);
        if level == 0 {
            return chunk;
        }
        let compressor = self.compressors.entry(level).or_insert_with(|| {
            Compressor::new(CompressionLvl::new(level as i32).expect("levels are at most 9"))
        });
        let mut stored = vec![0; compressor.zlib_compress_bound(chunk.len())];
        let len = compressor.zlib_compress(&chunk, &mut stored).expect("the bound is enough");
        stored.truncate(len);
        stored.shrink_to_fit();
        stored
    }
}

/// A whole chunk from the elements of its box: beyond the dataset's edge it has the fill value.
fn padded(column: &Column, extent: &[u64], elements: Vec<u8>) -> Vec<u8> {
    let (shape, size) = (&column.piece, column.model.element_size as usize);
    if extent == &shape[..] {
        return elements;
    }
    let mut chunk = match &column.model.fill[..] {
        [] => vec![0; column.piece_bytes() as usize],
        fill => fill.repeat(volume(shape) as usize),
    };
    let cut_axis = (0..shape.len()).rfind(|&axis| extent[axis] != shape[axis]).unwrap_or(0);
    let (run, stride) = (volume(&extent[cut_axis..]) as usize, volume(&shape[cut_axis..]) as usize);
    for (number, bytes) in elements.chunks_exact(run * size).enumerate() {
        let index: Dims = unravel(number as u64, &extent[..cut_axis]);
        let first = ravel(&index, &shape[..cut_axis]) as usize * stride * size;
        chunk[first..][..bytes.len()].copy_from_slice(bytes);
    }
    chunk
}
