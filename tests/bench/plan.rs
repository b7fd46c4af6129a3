//! Planning: the balance and the time of the default strategy for many blocks and readers.

use std::time::Instant;

use dumpview_engine::assign::{Plan, Readers, Strategy};
use dumpview_formats::codec::Filter;
use dumpview_formats::{Array, BlockKind, ByteRange, Chunk, Chunks, Number, Partition, Storage};

use crate::support::{Bench, median, report};
use crate::writers::shamrock::Random;

const BLOCKS: u64 = 100_000;
const READERS: usize = 4096;

pub fn run(_: &Bench) {
    let mut random = Random(6);
    let mut sizes =
        |of: fn(f64) -> f64| (0..BLOCKS).map(|_| of(random.fraction()) as u64).collect();
    measure("plain blocks of 10 to 1,000,000 rows", patches(sizes(|x| 10.0 * 1e5f64.powf(x))));
    measure("compressed blocks of 0.01 to 1 MB", compressed(sizes(|x| 1e4 + 99e4 * x)));
}

fn measure(blocks: &str, array: Array) {
    let (arrays, readers) = ([array], Readers::new(READERS).unwrap());
    let plan = |strategy| Plan::new(&arrays, &[0], strategy, &readers).unwrap();
    let timed = |_| {
        let started = Instant::now();
        std::hint::black_box(plan(Strategy::default()));
        started.elapsed().as_secs_f64()
    };
    let seconds = median((0..5).map(timed).collect());
    let [ours, peer] = [Strategy::default(), "bin-packing".parse().unwrap()]
        .map(|strategy| 100.0 * (plan(strategy).balance.imbalance() - 1.0));
    let figures = format!(
        "{ours:.2}% above an even share (target: at most 5%; bin-packing {peer:.0}%) \
         in {:.0} ms (target: under 1 s)",
        1e3 * seconds
    );
    report(&format!("100,000 {blocks}, 4,096 readers"), &figures, ours <= 5.0 && seconds < 1.0);
}

fn patches(rows: Vec<u64>) -> Array {
    let parts = (0..).zip(rows).map(|(id, rows)| (id, None, rows));
    let partition = Partition::new(BlockKind::Patch, "particle", parts);
    let shape = [partition.rows(), 3];
    let storage = Storage::Contiguous { offset: 0, partition: Some(partition.into()) };
    Array::new("/xyz".into(), Number::F64.into(), shape[..].into(), storage)
}

fn compressed(sizes: Vec<u64>) -> Array {
    const ROWS: u64 = 1 << 17;
    let mut bytes = ByteRange::default();
    let stored = (0..).zip(sizes).map(|(number, size)| {
        bytes = ByteRange::at(bytes.end, size);
        Chunk { number, bytes, skipped_filters: 0 }
    });
    let filters = vec![Filter { id: 1, name: "deflate".into(), parameters: vec![4] }];
    let chunks =
        Chunks { shape: [ROWS][..].into(), filters, stored: stored.collect(), lost: vec![] };
    let storage = Storage::Chunked(chunks.into());
    Array::new("/rho".into(), Number::F64.into(), [BLOCKS * ROWS][..].into(), storage)
}
