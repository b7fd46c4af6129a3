//! Bringing the tallies to the root, which adds them in file order.

use std::collections::VecDeque;

use dumpview_engine::scan::{Scan, Tally, Totals};
use itertools::Itertools;

use crate::world::World;

/// Tallies travel in batches of about this size, each only when the root needs it.
const BATCH_BYTES: usize = 64 << 10;

/// Sends this rank's tallies to [`add_up`].
pub fn send(world: World, tallies: Vec<Vec<u8>>) {
    let mut batch = Vec::new();
    let mut bytes = 0;
    for tally in tallies {
        bytes += tally.len();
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

/// The totals of the root's own tallies and all others. `tiles` has each rank's tiles.
pub fn add_up(world: World, scan: &Scan, tiles: &[Vec<usize>], own: Vec<Vec<u8>>) -> Totals {
    let mut arrived = vec![VecDeque::new(); world.size()];
    arrived[0] = own.into();
    let of_rank = |rank: usize| tiles[rank].iter().map(move |&tile| (tile, rank));
    let mut totals = Totals::new(scan);
    for (_, rank) in (0..world.size()).map(of_rank).kmerge() {
        if arrived[rank].is_empty() {
            arrived[rank] = world.receive(rank);
        }
        let encoded = arrived[rank].pop_front().expect("no batch is empty");
        totals.add(scan, Tally::decode(&encoded, scan).expect("a rank encoded it"));
    }
    totals
}
