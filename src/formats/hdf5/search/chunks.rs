//! Finding the chunks of a dataset whose index is damaged, in the nodes that it no longer leads to.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Ground, pointer};
use crate::hdf5::catalog::Catalog;
use crate::hdf5::disk::chunks;
use crate::hdf5::disk::header::Header;
use crate::hdf5::disk::message::dataspace::Dataspace;
use crate::hdf5::disk::message::layout::{Chunking, DataLayout, Index};
use crate::hdf5::disk::{btree1, message};
use crate::hdf5::fault::{Cause, Damage, Loss, Owner};
use crate::{ArrayId, Chunk, Chunks, RangeSet, volume};

/// The most trials of a chain of nodes against a dataset.
const MOST_TRIALS: usize = 1 << 12;

/// The chunked arrays whose index may have had more.
pub fn damaged(catalog: &Catalog, damage: &[Damage]) -> Vec<ArrayId> {
    let is_unclosed = catalog.file.superblock.geometry.is_unclosed;
    let array = |damage: &Damage| {
        let Owner::Object(id) = damage.owner else { return None };
        let may_lack = match damage.loss {
            Loss::Chunks(_) => damage.fault.cause != Cause::Unsupported,
            // A node that has split names a sibling of which its parent knows nothing yet.
            _ => is_unclosed && damage.fault.cause == Cause::Doubtful,
        };
        catalog.objects.get(id as usize).filter(|_| may_lack)?;
        catalog.array_of(id).filter(|&array| catalog.arrays[array].chunks().is_some())
    };
    damage.iter().filter_map(array).sorted().dedup().collect()
}

struct Needy<'a> {
    id: ArrayId,
    chunks: &'a Chunks,
    layout: Chunking,
    space: Dataspace,
}

/// The chunks that belong to each of these arrays, and that it lacks.
pub fn find(
    ground: &Ground,
    arrays: &[ArrayId],
    has_lost_links: bool,
) -> Vec<(ArrayId, Vec<Chunk>)> {
    let needy = arrays.iter().filter_map(|&id| Needy::read(ground, id)).collect_vec();
    let is_loose = |at: &u64| ground.is_loose(*at);
    let nodes = Nodes::read(ground, ground.hits.of(b"TREE").filter(is_loose));
    let signatures = [b"FADB", b"EAIB", b"EASB", b"EADB"].into_iter();
    let blocks = signatures.flat_map(|it| ground.hits.of(it)).filter(is_loose);
    let owned =
        |at| Some((ground.read(|probe| chunks::owner_of_block(probe, pointer(at)))?, pointer(at)));
    let blocks = blocks.filter_map(owned).into_group_map();

    // These nodes do not name their tree, and those of a lost or an older one would look the same.
    let is_version2 = |needy: &&Needy| matches!(needy.layout.index, Index::BTree2);
    let is_only_one = needy.iter().filter(is_version2).count() == 1;
    let are_all_known = !has_lost_links && !ground.is_unclosed;
    let unowned = [b"BTLF", b"BTIN"].into_iter().flat_map(|it| ground.hits.of(it)).filter(is_loose);
    let unowned = unowned.filter(|_| is_only_one && are_all_known).map(pointer).collect_vec();

    let (mut seen, mut found, mut rootless) = (HashSet::default(), Vec::new(), Vec::new());
    for needy in &needy {
        let Some(root) = needy.layout.at else { continue };
        let chunks = match needy.layout.index {
            Index::BTree1 => {
                let owner = Owner::Object(ground.catalog.origins[needy.id].object);
                let own = ground.catalog.extents_of(owner).iter().map(|it| it.range.start);
                let leaves = nodes.leaves_beside(ground, own.collect(), &mut seen);
                rootless
                    .extend((leaves.is_empty() && needy.chunks.stored.is_empty()).then_some(needy));
                leaves.into_iter().filter_map(|at| needy.leaf(ground, at)).concat()
            }
            _ => ground.read(|probe| {
                let owned = blocks.get(&root.to).map_or(&[][..], |blocks| blocks);
                let blocks = if is_version2(&needy) { &unowned } else { owned };
                chunks::read_blocks(
                    probe,
                    &needy.layout,
                    &needy.space,
                    &needy.chunks.filters,
                    blocks,
                )
            }),
        };
        found.push((needy, chunks));
    }
    if are_all_known {
        found.extend(by_fit(ground, &nodes, &rootless, seen));
    }
    let lacking =
        found.into_iter().map(|(needy, chunks)| (needy.id, needy.lacking(ground, chunks)));
    lacking.filter(|(_, chunks)| !chunks.is_empty()).collect()
}

/// Gives a chain of leaves to a dataset that has lost its root, if neither fits any other.
fn by_fit<'n>(
    ground: &Ground,
    nodes: &Nodes,
    rootless: &[&'n Needy<'n>],
    mut seen: HashSet<u64>,
) -> Vec<(&'n Needy<'n>, Vec<Chunk>)> {
    let mut chains = Vec::new();
    for &at in nodes.all.keys().sorted() {
        if seen.insert(at) {
            let first = (nodes.all[&at].0 == 0).then_some(at);
            chains.push(
                nodes
                    .leaves_beside(ground, vec![at], &mut seen)
                    .into_iter()
                    .chain(first)
                    .collect_vec(),
            );
        }
    }
    if chains.len().saturating_mul(rootless.len()) > MOST_TRIALS {
        return Vec::new();
    }
    // A single leaf would be the root itself.
    let pairs =
        chains.iter().enumerate().filter(|(_, it)| it.len() > 1).cartesian_product(rootless);
    let fit = |((chain, leaves), &needy): ((usize, &Vec<u64>), &&'n Needy<'n>)| {
        let chunks: Option<Vec<_>> = leaves.iter().map(|&at| needy.leaf(ground, at)).collect();
        Some((chain, needy, chunks?.concat()))
    };
    let fits = pairs.filter_map(fit).collect_vec();
    let of_chain = fits.iter().map(|(chain, ..)| *chain).counts();
    let of_array = fits.iter().map(|(_, needy, _)| needy.id).counts();
    let sole = fits
        .into_iter()
        .filter(|(chain, needy, _)| of_chain[chain] == 1 && of_array[&needy.id] == 1);
    sole.map(|(_, needy, chunks)| (needy, chunks)).collect()
}

impl<'a> Needy<'a> {
    fn read(ground: &Ground<'a>, id: ArrayId) -> Option<Self> {
        let catalog = ground.catalog;
        let (layout, space) = ground.read(|probe| {
            let header =
                Header::read(probe, catalog.object(catalog.origins[id].object).header).ok()?;
            let layout = header.parse_first(message::LAYOUT, DataLayout::read).ok()??;
            Some((layout, header.parse_first(message::DATASPACE, Dataspace::read).ok()??))
        })?;
        let DataLayout::Chunked(layout) = layout else { return None };
        Some(Needy { id, chunks: catalog.arrays[id].chunks()?, layout, space })
    }

    /// The chunks of a leaf of a version 1 B-tree, if all its keys fit the dataset.
    fn leaf(&self, ground: &Ground, at: u64) -> Option<Vec<Chunk>> {
        ground.read(|probe| {
            let layout =
                Chunking { at: Some(pointer(at)), dims: self.layout.dims.clone(), ..self.layout };
            let chunks = chunks::read(probe, &layout, &self.space, self.chunks.filters.clone());
            // The leaf has siblings, unlike a root, and may be newer than the shape.
            let is_expected = |damage: &Damage| match damage.fault.cause {
                Cause::Doubtful | Cause::PastEnd => true,
                cause => cause == Cause::Inconsistent && ground.is_unclosed,
            };
            probe.take_log().damage.iter().all(is_expected).then_some(chunks.stored)
        })
    }

    /// Those of these chunks that the dataset has no word of, and whose bytes nothing else claims.
    fn lacking(&self, ground: &Ground, mut found: Vec<Chunk>) -> Vec<Chunk> {
        let lost: RangeSet<Range<u64>> = self.chunks.lost.iter().cloned().collect();
        let all = volume(&self.chunks.grid(&self.space.shape));
        found.retain(|chunk| {
            chunk.number < all
                && self.chunks.position(chunk.number).is_none()
                && (ground.is_unclosed || lost.overlaps(chunk.number..chunk.number + 1))
                && !ground.taken.overlaps(chunk.bytes)
        });
        found.sort_by_key(|chunk| (chunk.number, chunk.bytes));
        found.dedup_by_key(|chunk| (chunk.number, chunk.bytes));
        // Of two versions of a chunk, nothing says which is the newer.
        let versions = found.chunk_by(|a, b| a.number == b.number);
        versions.filter_map(|versions| versions.iter().copied().exactly_one().ok()).collect()
    }
}

/// The nodes of version 1 B-trees of chunks that nothing claims.
struct Nodes {
    /// With its level and its siblings.
    all: HashMap<u64, (u64, [Option<u64>; 2])>,
    /// By the address of a sibling, the nodes that name it.
    naming: HashMap<u64, Vec<u64>>,
}

impl Nodes {
    fn read(ground: &Ground, hits: impl Iterator<Item = u64>) -> Self {
        let all: HashMap<_, _> =
            hits.filter_map(|at| Some((at, Self::read_one(ground, at)?))).collect();
        let named = all
            .iter()
            .flat_map(|(&at, (_, siblings))| siblings.iter().flatten().map(move |&it| (it, at)));
        Nodes { naming: named.into_group_map().into_iter().collect(), all }
    }

    fn read_one(ground: &Ground, at: u64) -> Option<(u64, [Option<u64>; 2])> {
        ground.read(|probe| btree1::of_chunks(&probe.geometry, 0).peek(probe, pointer(at)).ok())
    }

    /// The leaves that sibling pointers join to these nodes, in either direction.
    fn leaves_beside(
        &self,
        ground: &Ground,
        mut waiting: Vec<u64>,
        seen: &mut HashSet<u64>,
    ) -> Vec<u64> {
        let mut leaves = Vec::new();
        while let Some(at) = waiting.pop() {
            let siblings = Self::read_one(ground, at).map(|(_, siblings)| siblings);
            let named = siblings.into_iter().flatten().flatten();
            // A node that was given up still names its old neighbours, but they do not name it.
            let naming = self.naming.get(&at).into_iter().flatten().copied();
            let naming = naming.filter(|&it| siblings.is_none() || ground.is_new(it));
            for next in named.chain(naming) {
                let Some((level, _)) = self.all.get(&next).filter(|_| seen.insert(next)) else {
                    continue;
                };
                leaves.extend((*level == 0).then_some(next));
                waiting.push(next);
            }
        }
        leaves
    }
}

/// Adds found chunks to those of an array.
pub fn add(chunks: &mut Chunks, found: Vec<Chunk>) {
    let numbers: RangeSet<Range<u64>> = found.iter().map(|it| it.number..it.number + 1).collect();
    chunks.lost = chunks.lost.iter().flat_map(|lost| numbers.gaps_in(lost.clone())).collect();
    chunks.stored.extend(found);
    chunks.stored.sort_by_key(|chunk| chunk.number);
}
