//! What one MPI rank needs of a scan, which does not grow with the blocks of the other ranks.

use std::collections::HashMap;
use std::sync::Arc;

use dumpview_formats::values::NoRules;
use dumpview_formats::{Array, ArrayId, Chunks, Extents, Format, Number, Partition, Span, Storage};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Goal, Scan, Tile};

/// What all ranks need of a scan.
#[derive(Serialize, Deserialize)]
pub struct Outline {
    extents: Extents,
    /// Without its arrays.
    goal: Goal,
    rules: Option<Vec<u8>>,
    /// The arrays that the rules consult, with all their blocks.
    consulted: Vec<(ArrayId, Array)>,
}

/// Some tiles, and the blocks that reach into them.
#[derive(Serialize, Deserialize)]
pub struct Portion {
    /// Each tile with its position in [`Scan::tiles`], in file order.
    tiles: Vec<(usize, Tile)>,
    /// The arrays that have such blocks, each with no others.
    arrays: Vec<Array>,
    origins: Vec<Origin>,
}

/// What an array of a portion and its blocks are known by in the whole scan.
#[derive(Serialize, Deserialize)]
pub(super) struct Origin {
    pub array: ArrayId,
    pub positions: Vec<u32>,
}

impl Scan {
    /// What every [`Portion`] of it needs beside itself.
    pub fn outline(&self) -> postcard::Result<Outline> {
        let consulted = self.consulted.iter().map(|&id| (id, self.arrays[id].clone()));
        Ok(Outline {
            extents: self.tiling.extents().clone(),
            goal: Goal { arrays: Vec::new(), ..self.goal.clone() },
            rules: self.goal.check.then(|| self.rules.encode()).transpose()?,
            consulted: consulted.collect(),
        })
    }

    /// A portion for each list of positions in [`Self::tiles`].
    pub fn portions(&self, lists: &[Vec<usize>]) -> impl Iterator<Item = Portion> {
        // Blocks that begin at the same byte are scanned in the order of the goal's arrays.
        let order: HashMap<ArrayId, usize> = self.goal.arrays.iter().copied().zip(0..).collect();
        lists.iter().map(move |list| {
            let tiles = self.numbered_tiles(list);
            // A block that begins before the end of the last tile has come with that one.
            let ends = std::iter::once(0).chain(tiles.iter().map(|(_, tile)| tile.range.end));
            let spans = tiles.iter().zip(ends).flat_map(|((_, tile), last_end)| {
                let reaching = self.blocks().overlapping(tile.range);
                reaching.filter(move |span| span.range.start >= last_end)
            });
            let blocks = spans.filter_map(Span::block).map(|(id, position)| (id, position as u32));
            let origins = blocks.into_group_map().into_iter().map(|(array, mut positions)| {
                positions.sort_unstable();
                Origin { array, positions }
            });
            let origins = origins.sorted_by_key(|origin| order[&origin.array]).collect_vec();
            let arrays = origins.iter().map(|of| with_only(&self.arrays[of.array], &of.positions));
            Portion { tiles, arrays: arrays.collect(), origins }
        })
    }

    /// The tiles at these positions, each with its position.
    pub fn numbered_tiles(&self, positions: &[usize]) -> Vec<(usize, Tile)> {
        positions.iter().map(|&position| (position, self.tiles()[position])).collect()
    }
}

impl Portion {
    /// Its numbered tiles, and a scan that gives the same tallies for them as the whole one. That scan
    /// serves for nothing else.
    pub fn revive(
        self,
        outline: Outline,
        format: &dyn Format,
    ) -> postcard::Result<(Vec<(usize, Tile)>, Scan)> {
        // A file without metadata has no rules, and those take no bytes.
        let rules = outline.rules.filter(|rules| !rules.is_empty());
        let rules = rules.map(|rules| format.revive_rules(&rules)).transpose()?;
        let goal = Goal { arrays: (0..self.arrays.len()).collect(), ..outline.goal };
        let mut scan = Scan::new(self.arrays.into(), &outline.extents, goal, Box::new(NoRules));
        scan.rules = rules.unwrap_or(scan.rules);
        scan.tiling.renumber(self.origins);
        scan.consulted = outline.consulted.iter().map(|(id, _)| *id).collect();
        scan.readable = in_place(outline.consulted);
        Ok((self.tiles, scan))
    }
}

/// A copy of an array that has only the blocks at these positions.
fn with_only(array: &Array, positions: &[u32]) -> Array {
    fn picked<T: Copy>(all: &[T], positions: &[u32]) -> Vec<T> {
        positions.iter().map(|&position| all[position as usize]).collect()
    }
    let narrowed = |partition: &Arc<Partition>| {
        let blocks = picked(&partition.blocks, positions);
        Arc::new(Partition { kind: partition.kind, row_noun: partition.row_noun.clone(), blocks })
    };
    let storage = match &array.storage {
        Storage::Contiguous { offset, partition } => {
            Storage::Contiguous { offset: *offset, partition: partition.as_ref().map(narrowed) }
        }
        Storage::Scattered { offsets, partition } => Storage::Scattered {
            offsets: picked(offsets, positions),
            partition: narrowed(partition),
        },
        Storage::Chunked(chunks) => Storage::Chunked(Box::new(Chunks {
            shape: chunks.shape.clone(),
            filters: chunks.filters.clone(),
            stored: picked(&chunks.stored, positions),
            lost: Vec::new(),
        })),
        Storage::Boxes(boxes) => Storage::Boxes(boxes.only(positions).into()),
        Storage::Unwritten | Storage::Mapped(_) | Storage::Elsewhere(_) | Storage::Lost => {
            array.storage.clone()
        }
    };
    Array {
        path: array.path.clone(),
        element: array.element.clone(),
        shape: array.shape.clone(),
        storage,
        fill: array.fill.clone(),
        ..*array
    }
}

/// Puts arrays at their ids, which increase, with blank ones between them.
fn in_place(arrays: Vec<(ArrayId, Array)>) -> Arc<[Array]> {
    let blank =
        || Array::new(String::new(), Number::unsigned(1).into(), [][..].into(), Storage::Lost);
    let mut placed = Vec::new();
    for (id, array) in arrays {
        placed.resize_with(id, blank);
        placed.push(array);
    }
    placed.into()
}
