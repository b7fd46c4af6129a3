//! libhdf5 as a second opinion: random files that it writes must be `ok`, and our walker must read
//! in them what it reads itself.
//!
//! The seeds are fixed. `DUMPVIEW_ORACLE_SEEDS=100..5000` tries others.

mod compare;
mod datasets;
mod files;
mod types;

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use dumpview_formats::{Layout, Node};
use fastrand::Rng;

const SEEDS: Range<u64> = 0..60;

/// What those seeds must have led libhdf5 to write.
const INDEXES: [&str; 5] =
    ["single chunk", "implicit", "fixed array", "extensible array", "version 2 B-tree"];
const FILTERS: [u16; 6] = [1, 2, 3, 4, 5, 6];
const SIGNATURES: [&str; 12] = [
    "TREE\x01", "SNOD", "OHDR", "OCHK", "BTIN", "EASB", "FHDB", "FHIB", "GCOL", "SMTB", "FSHD",
    "FADB",
];

/// One of the items.
fn pick<T: Clone>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())].clone()
}

fn one_in(random: &mut Rng, chances: u32) -> bool {
    random.u32(..chances) == 0
}

fn given_seeds() -> Option<Range<u64>> {
    let given = std::env::var("DUMPVIEW_ORACLE_SEEDS").ok()?;
    let (first, end) = given.split_once("..").expect("the seeds are a range");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

#[test]
fn random_files_read_the_same_and_are_ok() {
    // The crate loses the cause of an error once another call has been made.
    hdf5::silence_errors(false);
    let mut seen = BTreeSet::new();
    let fails = |seed: &u64| {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("oracle-{seed}.h5"));
        let tried = catch_unwind(AssertUnwindSafe(|| {
            let mut random = Rng::with_seed(*seed);
            let written = files::write(&path, &mut random).unwrap();
            note_features(&path, &compare::with_libhdf5(&path, &written, &mut random), &mut seen);
            std::fs::remove_file(&path).unwrap();
        }));
        tried.inspect_err(|_| eprintln!("that was {}", path.display())).is_err()
    };
    let failed: Vec<u64> = given_seeds().unwrap_or(SEEDS).filter(fails).collect();
    assert!(failed.is_empty(), "the files of these seeds are kept: {failed:?}");

    let names = INDEXES.into_iter().chain(SIGNATURES).map(String::from);
    let due = names.chain(FILTERS.map(|id| format!("filter {id}")));
    let missing: Vec<_> = due.filter(|feature| !seen.contains(feature)).collect();
    assert!(missing.is_empty() || given_seeds().is_some(), "no file had {missing:?}");
}

fn note_features(path: &Path, layout: &Layout, seen: &mut BTreeSet<String>) {
    let bytes = std::fs::read(path).unwrap();
    for signature in SIGNATURES {
        if !seen.contains(signature) && String::from_utf8_lossy(&bytes).contains(signature) {
            seen.insert(signature.into());
        }
    }
    let stored = layout.arrays.iter().filter(|array| array.block_count() > 0);
    seen.extend(stored.flat_map(|array| array.filters()).map(|of| format!("filter {}", of.id)));
    if !INDEXES.iter().all(|index| seen.contains(*index)) {
        note_indexes(layout.root(), seen);
    }
}

fn note_indexes(node: &Node, seen: &mut BTreeSet<String>) {
    if let Some(value) = node.value.as_ref().filter(|_| node.name == "chunk indexing type") {
        let named = INDEXES.into_iter().filter(|index| value.to_string().contains(index));
        seen.extend(named.map(String::from));
    } else if node.data.is_none_or(|data| data.block.is_none()) {
        node.children().iter().take(40).for_each(|child| note_indexes(&child, seen));
    }
}
