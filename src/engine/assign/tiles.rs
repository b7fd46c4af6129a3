//! Assigning the tiles of a scan, which cannot be cut and must all be read.

use dumpview_formats::{ByteRange, Dims, IndexBox};
use itertools::Itertools;

use super::{AssignError, Chunk, Readers, Strategy, Table};
use crate::scan::Tile;

/// The positions of each reader's tiles, by rank and in file order.
///
/// The strategy sees one array of the bytes to scan, in which each tile is a chunk. A tile that it
/// cuts goes to the reader of its first byte. It is an error if any tile is left without a reader.
pub fn assign_tiles(
    tiles: &[Tile],
    strategy: Strategy,
    readers: &Readers,
) -> Result<Vec<Vec<usize>>, AssignError> {
    let mut end = 0;
    let chunks = tiles.iter().map(|tile| {
        let bytes = ByteRange::at(end, tile.bytes.max(1));
        end = bytes.end;
        let region = IndexBox::new(&[bytes.start], &[bytes.len()]);
        Chunk { array: 0, region, source: tile.writer, bytes, is_plain: false }
    });
    let table = Table { chunks: chunks.collect(), shapes: vec![Dims::from_elem(end, 1)] };
    let owned = strategy.assign(&table, readers)?.into_iter().map(|shares| {
        let firsts = shares
            .iter()
            .filter(|share| share.region.start == table.chunks[share.chunk].region.start);
        firsts.map(|share| share.chunk).sorted_unstable().collect_vec()
    });
    let owned = owned.collect_vec();
    match tiles.len() - owned.iter().map(Vec::len).sum::<usize>() {
        0 => Ok(owned),
        left => Err(AssignError::Unassigned(left)),
    }
}
