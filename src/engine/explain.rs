//! What one byte of a file is.

use dumpview_formats::{ArrayId, Block, ByteRange, ElementDescription, Layout, Place, Span, Value};

/// All that is known about a byte.
pub struct Explanation {
    /// The structures that hold it, outermost first.
    pub place: Place,
    /// The stretch of the file that it belongs to; none past the end of the file.
    pub span: Option<Span>,
    /// The array and the block that it is part of.
    pub block: Option<(ArrayId, Block)>,
    /// The element that it is part of, unless a filter hides that.
    pub element: Option<Element>,
}

/// One element of an array.
pub struct Element {
    /// Its bytes.
    pub bytes: ByteRange,
    /// Its index and its row's identity.
    pub description: ElementDescription,
    /// Its value, if it can be read.
    pub value: Option<Value>,
}

/// Explains the byte at `offset`, which may lie in the missing tail of a cut file.
pub fn explain(layout: &Layout, offset: u64) -> Explanation {
    let span = layout.byte_map().at(offset).copied();
    let block =
        span.and_then(|span| span.block()).map(|(id, at)| (id, layout.arrays[id].block(at)));
    let element = block.as_ref().and_then(|(id, block)| {
        let size = layout.arrays[*id].element.size();
        let element = block.element_at(offset, size).filter(|_| block.elements() > 0)?;
        let bytes = block.bytes_of(element, size);
        let stored = layout.source.read_vec(bytes).ok().filter(|_| !block.lost);
        Some(Element {
            bytes,
            description: layout.describe_element(*id, block, element),
            value: stored.map(|stored| layout.decode(*id, &stored)),
        })
    });
    Explanation { place: layout.locate(offset), span, block, element }
}
