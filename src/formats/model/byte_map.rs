use crate::{Array, ArrayId, ByteRange, Extents, FormatFile, Kind, RangeSet};

/// Whom a stretch of bytes belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// Metadata or padding; with [`Kind::Gap`], nobody.
    Structure(Kind),
    /// A block of an array.
    Block {
        /// The array.
        array: u32,
        /// The block's position in it.
        block: u32,
    },
}

/// A stretch of bytes and its owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The bytes; never empty.
    pub range: ByteRange,
    /// Whom they belong to.
    pub owner: Owner,
}

impl Span {
    /// The array and the block's position, if it is a block.
    pub fn block(&self) -> Option<(ArrayId, usize)> {
        match self.owner {
            Owner::Block { array, block } => Some((array as usize, block as usize)),
            Owner::Structure(_) => None,
        }
    }
}

/// Spans in file order, searchable by position. They can overlap: compact data lies within a
/// header, and a damaged file can claim anything.
pub struct ByteMap {
    spans: Vec<Span>,
    /// The furthest end among the spans up to each position.
    reach: Vec<u64>,
}

impl ByteMap {
    /// The blocks of the arrays chosen, and nothing else.
    pub fn of_blocks(arrays: &[Array], chosen: impl IntoIterator<Item = ArrayId>) -> Self {
        Self::sorted(chosen.into_iter().flat_map(|id| block_spans(&arrays[id], id)).collect())
    }

    /// Every byte of a file or folder: metadata, blocks, and the gaps between them.
    pub(super) fn of_file(arrays: &[Array], parsed: &dyn FormatFile, extents: &Extents) -> Self {
        let blocks = arrays.iter().enumerate().flat_map(|(id, array)| block_spans(array, id));
        let mut spans: Vec<Span> = blocks.collect();
        parsed.visit_structures(&mut |range, kind| {
            spans.push(Span { range, owner: Owner::Structure(kind) });
        });
        let ByteMap { mut spans, reach } = Self::sorted(spans);
        let starts = spans.iter().map(|span| span.range.start).chain([u64::MAX]);
        let present: RangeSet = extents.files().map(|file| file.range).collect();
        let gaps: Vec<Span> = std::iter::once(0)
            .chain(reach)
            .zip(starts)
            .flat_map(|(reached, start)| present.within(ByteRange::new(reached, start)))
            .map(|range| Span { range, owner: Owner::Structure(Kind::Gap) })
            .collect();
        spans.extend(gaps);
        Self::sorted(spans)
    }

    fn sorted(mut spans: Vec<Span>) -> Self {
        spans.retain(|span| !span.range.is_empty());
        spans.sort_by_key(|span| span.range.start);
        let reach = spans.iter().scan(0, |reach, span| {
            *reach = span.range.end.max(*reach);
            Some(*reach)
        });
        ByteMap { reach: reach.collect(), spans }
    }

    /// All spans, by their first byte.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The spans that share a byte with the range, by their first byte.
    pub fn overlapping(&self, range: ByteRange) -> impl Iterator<Item = &Span> {
        let first = self.reach.partition_point(|&reach| reach <= range.start);
        let candidates = self.spans[first..].iter().take_while(move |s| s.range.start < range.end);
        candidates.filter(move |span| span.range.overlaps(range))
    }

    /// The smallest span that holds the byte at `offset`.
    pub fn at(&self, offset: u64) -> Option<&Span> {
        self.overlapping(ByteRange::at(offset, 1)).min_by_key(|span| span.range.len())
    }
}

fn block_spans(array: &Array, id: ArrayId) -> impl Iterator<Item = Span> {
    (0..array.block_count()).map(move |position| Span {
        range: array.block_bytes(position),
        owner: Owner::Block { array: id as u32, block: position as u32 },
    })
}
