//! Bringing the tallies to the root, which adds them in file order.

use std::collections::VecDeque;

use dumpview_engine::scan::{Merger, Scan, Tally, Totals};
use itertools::Itertools;

use crate::world::World;

/// Tallies travel in batches of about this size, each only when the root needs it.
const BATCH_BYTES: usize = 64 << 10;

/// The position of a tile in the scan, and its tally.
pub type Encoded = (usize, Vec<u8>);

/// Sends this rank's tallies to [`add_up`].
pub fn send(world: World, tallies: Vec<Encoded>) {
    let mut batch = Vec::new();
    let mut bytes = 0;
    for tally in tallies {
        bytes += tally.1.len();
        batch.push(tally);
        if bytes >= BATCH_BYTES {
            world.send(0, &batch);
            (batch, bytes) = (Vec::new(), 0);
        }
    }
    if !batch.is_empty() {
        world.send(0, &batch);
    }
}

/// The totals, with the tallies that the merger still lacks. `tiles` has each rank's tiles.
pub fn add_up(
    world: World,
    scan: &Scan,
    tiles: &[Vec<usize>],
    own: Vec<Encoded>,
    mut merger: Merger,
) -> Totals {
    let mut arrived = vec![VecDeque::new(); world.size()];
    arrived[0] = own.into();
    let of_rank = |rank: usize| tiles[rank].iter().map(move |&tile| (tile, rank));
    for (tile, rank) in (0..world.size()).map(of_rank).kmerge() {
        if tile < merger.added() {
            continue;
        }
        if arrived[rank].is_empty() {
            arrived[rank] = world.receive(rank);
        }
        add(&mut merger, scan, arrived[rank].pop_front().expect("no batch is empty"));
    }
    merger.into_totals()
}

pub fn add(merger: &mut Merger, scan: &Scan, (tile, bytes): Encoded) {
    merger.add(tile, Tally::decode(&bytes, scan).expect("a rank encoded it"));
}
