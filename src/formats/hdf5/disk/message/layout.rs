//! The data layout message, versions 1 to 5: where the elements of a dataset are.

use super::dataspace::MAX_RANK;
use crate::hdf5::disk::cursor::{Cursor, Pointer};
use crate::hdf5::fault::Read;
use crate::{ByteRange, Dims};

const CLASSES: [&str; 4] = ["compact", "contiguous", "chunked", "virtual"];
const COMPACT: u64 = 0;
const CONTIGUOUS: u64 = 1;
const CHUNKED: u64 = 2;

pub enum DataLayout {
    Compact(ByteRange),
    /// The oldest versions store no size.
    Contiguous {
        at: Option<Pointer>,
        size: Option<u64>,
    },
    Chunked(Chunking),
    /// The mappings lie in this object of a global heap collection.
    Virtual {
        collection: Option<Pointer>,
        index: u64,
    },
}

pub struct Chunking {
    /// The shape of a chunk, followed by the size of an element. None is 0.
    pub dims: Dims,
    pub index: Index,
    /// Undefined until a chunk is written.
    pub at: Option<Pointer>,
    /// Whether chunks that cross the edge of the dataset skip all filters.
    pub plain_edges: bool,
}

#[derive(Clone, Copy)]
pub enum Index {
    BTree1,
    /// With its stored size and filter mask, if it is filtered.
    Single(Option<(u64, u32)>),
    Implicit,
    FixedArray,
    ExtensibleArray,
    BTree2,
}

impl DataLayout {
    pub fn read(body: &mut Cursor) -> Read<Self> {
        let version = body.version(1..=5)?;
        if version < 3 {
            return read_oldest(body);
        }
        Ok(match body.choice("layout class", &CLASSES[..if version == 3 { 3 } else { 4 }])? {
            COMPACT => read_compact(body, 2)?,
            CONTIGUOUS => {
                Self::Contiguous { at: body.address("address")?, size: Some(body.length("size")?) }
            }
            CHUNKED if version == 3 => {
                let count = read_dimensionality(body)?;
                let at = body.address("B-tree address")?;
                in_btree1(read_chunk_dims(body, count, 4)?, at)
            }
            CHUNKED => Self::Chunked(read_chunking(body)?),
            _ => Self::Virtual {
                collection: body.address("global heap address")?,
                index: body.uint("index", 4)?,
            },
        })
    }
}

fn in_btree1(dims: Dims, at: Option<Pointer>) -> DataLayout {
    DataLayout::Chunked(Chunking { dims, index: Index::BTree1, at, plain_edges: false })
}

fn read_oldest(body: &mut Cursor) -> Read<DataLayout> {
    let count = read_dimensionality(body)?;
    let class = body.choice("layout class", &CLASSES[..3])?;
    body.reserved(5)?;
    let at = if class == COMPACT { None } else { body.address("address")? };
    if class == CHUNKED {
        return Ok(in_btree1(read_chunk_dims(body, count, 4)?, at));
    }
    // These have 32 bits and may have wrapped, so the dataspace decides.
    body.bytes("dimension sizes", 4 * count)?;
    if class == COMPACT {
        read_compact(body, 4)
    } else {
        Ok(DataLayout::Contiguous { at, size: None })
    }
}

fn read_compact(body: &mut Cursor, size_width: u64) -> Read<DataLayout> {
    let size = body.uint("size", size_width)?;
    Ok(DataLayout::Compact(body.section("raw data", size)?.range()))
}

fn read_dimensionality(body: &mut Cursor) -> Read<u64> {
    let count = body.uint("dimensionality", 1)?;
    body.ensure((1..=MAX_RANK + 1).contains(&count), || format!("has {count} dimensions"))
        .map(|()| count)
}

fn read_chunk_dims(body: &mut Cursor, count: u64, width: u64) -> Read<Dims> {
    let read = |axis| {
        let extent = body.uint(if axis == count { "element size" } else { "chunk size" }, width)?;
        body.ensure(extent > 0, || "gives chunks a dimension of 0").map(|()| extent)
    };
    (1..=count).map(read).collect()
}

fn read_chunking(body: &mut Cursor) -> Read<Chunking> {
    const PLAIN_EDGES: u64 = 1;
    const FILTERED_SINGLE: u64 = 2;
    const INDEXES: [&str; 6] =
        ["", "single chunk", "implicit", "fixed array", "extensible array", "version 2 B-tree"];
    let flags = body.flags(3)?;
    let count = read_dimensionality(body)?;
    let width = body.uint("dimension size encoded length", 1)?;
    let dims = read_chunk_dims(body, count, width)?;
    // The header of each index repeats its parameters, and libhdf5 goes by those.
    let (index, parameters): (_, &[_]) = match body.choice("chunk indexing type", &INDEXES)? {
        1 if flags & FILTERED_SINGLE != 0 => {
            let size = body.length("size of filtered chunk")?;
            (Index::Single(Some((size, body.uint("filter mask", 4)? as u32))), &[])
        }
        1 => (Index::Single(None), &[]),
        2 => (Index::Implicit, &[]),
        3 => (Index::FixedArray, &[("page bits", 1)]),
        4 => (
            Index::ExtensibleArray,
            &[
                ("maximum bits", 1),
                ("index elements", 1),
                ("minimum pointers", 1),
                ("minimum elements", 1),
                ("page bits", 1),
            ],
        ),
        _ => (Index::BTree2, &[("node size", 4), ("split percent", 1), ("merge percent", 1)]),
    };
    for &(name, width) in parameters {
        body.uint(name, width)?;
    }
    Ok(Chunking {
        dims,
        index,
        at: body.address("address")?,
        plain_edges: flags & PLAIN_EDGES != 0,
    })
}
