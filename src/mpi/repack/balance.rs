//! Dividing patches into runs of equal weight.

use dumpview_engine::assign::{Readers, Strategy, assign_tiles};
use dumpview_engine::scan::Tile;
use dumpview_formats::ByteRange;
use dumpview_formats::shamrock::StoredPatch;

/// The patches, in their order, as so many runs, of which the heaviest is as light as it can be.
pub fn runs(
    patches: &[StoredPatch],
    count: usize,
    weight: impl Fn(&StoredPatch) -> u64,
) -> Vec<Vec<StoredPatch>> {
    let tile = |patch| Tile { range: ByteRange::default(), bytes: weight(patch), writer: None };
    let tiles: Vec<Tile> = patches.iter().map(tile).collect();
    let runs = Readers::new(count)
        .and_then(|readers| assign_tiles(&tiles, Strategy::default(), &readers))
        .expect("the balanced strategy divides any tiles among any allowed number of ranks");
    runs.into_iter().map(|run| run.into_iter().map(|at| patches[at]).collect()).collect()
}

/// Gives each rank a run along the curve, and returns the patches in Shamrock's order: by owner,
/// then by id.
pub fn with_new_owners(along_curve: &[StoredPatch], ranks: u32) -> Vec<StoredPatch> {
    let runs = runs(along_curve, ranks as usize, |patch| patch.objects).into_iter().zip(0..);
    let owned = |(run, owner): (Vec<StoredPatch>, u32)| {
        run.into_iter().map(move |patch| StoredPatch { owner, ..patch })
    };
    let mut patches: Vec<_> = runs.flat_map(owned).collect();
    patches.sort_unstable_by_key(|patch| (patch.owner, patch.id));
    patches
}
