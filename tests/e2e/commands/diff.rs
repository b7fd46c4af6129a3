//! `dumpview diff`: what it reports, tolerances, and what it could not compare.

use std::path::{Path, PathBuf};

use dumpview_engine::OpenFile;
use dumpview_engine::diff::{Likeness, Options, diff};
use dumpview_engine::work::Threads;
use proptest::prelude::*;
use serde_json::json;

use crate::dumpview;
use crate::support::{Scratch, corpus, files_below, open_in_memory, read, sample, seeded};
use crate::writers::shamrock::Parts;
use crate::writers::vlsv::Writer;

fn written(scratch: &Scratch, name: &str, fill: impl Fn(&mut Writer)) -> PathBuf {
    let path = scratch.path(name);
    let mut file = Writer::create(&path, name.contains("big"));
    fill(&mut file);
    file.close();
    path
}

fn options() -> Options {
    Options { tolerance: Default::default(), only: vec![], exclude: vec![], memory: 1 << 20 }
}

#[test]
fn values_are_counted_and_the_largest_difference_is_located() {
    let scratch = Scratch::new();
    let file = |name, changes: &[(usize, f64)]| {
        let mut values = vec![100.0; 1_200_000];
        values[1] = f64::NAN;
        changes.iter().for_each(|&(at, value)| values[at] = value);
        written(&scratch, name, |file| file.array("VARIABLE", &[("name", "v")], 3, values.clone()))
    };
    let a = file("a.vlsv", &[]);
    let b = file("b.vlsv", &[(5, 100.5), (900_001, 98.0), (1_199_999, 102.0)]);
    for threads in ["1", "3"] {
        let array =
            &dumpview!("diff", a, b, "--json", "-j", threads).exits(1).object()["arrays"][0];
        assert_eq!([&array["compared"], &array["differing"]], [1_200_000, 3]);
        assert_eq!(array["first"]["index_a"], json!([1, 2]));
        assert_eq!(array["largest"]["index_a"], json!([300_000, 1]));
        assert_eq!([&array["largest"]["b"], &array["largest"]["difference"]], [98.0, 2.0]);
    }
    dumpview!("diff", a, b)
        .prints("/VARIABLE/v: 3 of 1,200,000 values differ")
        .prints("largest: 100 in A, 98 in B (by 2), at [300000, 1]");
    dumpview!("diff", a, b, "--atol", "2").exits(0).prints("same");
    dumpview!("diff", a, b, "--rtol", "0.02").exits(1).prints("1 of 1,200,000 values differs");
    dumpview!("diff", a, b, "--rtol", "-1").exits(2).tells("not negative");
    dumpview!("diff", a, file("big.vlsv", &[(1, -f64::NAN)])).exits(0);
    dumpview!("diff", a, file("nan.vlsv", &[(0, f64::NAN)]), "--atol", "1e300")
        .exits(1)
        .prints("100 in A, NaN in B");
}

#[test]
fn metadata_arrays_types_and_shapes_are_each_reported_once() {
    let scratch = Scratch::new();
    let a = written(&scratch, "a.vlsv", |file| {
        file.array("T", &[("name", "ids"), ("unit", "m\x1b[2J")], 1, [(1u64 << 60) + 1]);
        file.array("T", &[("name", "type")], 1, [1.5f32]);
        file.array("T", &[("name", "shape")], 2, [1, 2]);
        file.array("T", &[("name", "gone"), ("unit", "s")], 1, [1]);
    });
    let b = written(&scratch, "b.vlsv", |file| {
        file.array("T", &[("name", "ids"), ("unit", "km")], 1, [1u64 << 60]);
        file.array("T", &[("name", "type")], 1, [1.5f64]);
        file.array("T", &[("name", "shape")], 1, [1, 2]);
    });
    let text = dumpview!("diff", a, b).exits(1).stdout;
    assert_eq!(
        text.lines().skip(2).collect::<Vec<_>>(),
        [
            r#"/T/ids@unit: "m\u{1b}[2J" in A, "km" in B"#,
            "only in A: /T/gone",
            "/T/ids: 1152921504606846977 in A, 1152921504606846976 in B (by 1)",
            "/T/type: type f32 in A, f64 in B",
            "/T/shape: shape 1 x 2 in A, 2 in B",
            "different: 2 values compared in 3 arrays, of which 3 differ",
        ]
    );
    assert_eq!(dumpview!("diff", a, b, "gone", "--json").exits(1).object()["arrays"], json!([]));
    dumpview!("diff", a, b, "nothing").exits(2).tells("no array `nothing`");
    dumpview!("diff", a, b, "--exclude", "T").exits(0);
    dumpview!("diff", a, b, "--exclude", "unit", "--exclude", "id").prints("/T/ids: ");
}

#[test]
fn what_is_lost_is_never_the_same_and_what_is_left_can_still_differ() {
    let scratch = Scratch::new();
    for name in ["sph_4ranks.sham", "sph_dust.sham", "recover.0.vlsv"] {
        let (whole, bytes) = (sample(name), read(&sample(name)));
        for kept in [bytes.len() - 40, bytes.len() / 2, 3000] {
            let cut = scratch.write(name, &bytes[..kept]);
            for [a, b] in [[&whole, &cut], [&cut, &whole], [&cut, &cut]] {
                dumpview!("diff", a, b).exits(3).prints("not compared").tells("damaged");
            }
        }
    }
    let dump = Parts::of(&read(&sample("sph_dust.sham")));
    let mut bytes = dump.bytes();
    bytes[dump.field(0, "uint").start] ^= 1;
    let cut = scratch.write("changed.sham", &bytes[..bytes.len() / 2]);
    dumpview!("diff", sample("sph_dust.sham"), cut)
        .exits(1)
        .prints("/uint: 1 of ")
        .prints("part_id");
}

#[test]
fn a_file_that_changes_or_a_cancelled_run_gives_no_same() {
    let scratch = Scratch::new();
    let open = |path: &Path| OpenFile::open(path, None).unwrap();
    let path = scratch.write("a.sham", read(&sample("amr_sod.sham")));
    let (a, b, threads) = (open(&path), open(&sample("amr_sod.sham")), Threads::new(Some(2)));
    assert_eq!(diff([&a, &b], &options(), &threads).unwrap().likeness(), Likeness::Same);
    let (done, total) = threads.control.progress();
    assert!(done == total && total > 0, "{done} of {total}");
    std::fs::File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(diff([&a, &b], &options(), &threads).unwrap().likeness(), Likeness::Inconclusive);
    threads.control.cancel();
    assert!(diff([&a, &b], &options(), &threads).is_err());
}

#[test]
fn no_corpus_file_differs_from_itself() {
    let Some(folder) = corpus("") else { return };
    let mut same = 0;
    for path in [".sham", ".vlsv", ".h5", ".hdf5"].iter().flat_map(|end| files_below(&folder, end))
    {
        let file = OpenFile::open(&path, None).unwrap();
        let found = diff([&file, &file], &options(), &Threads::new(Some(1))).unwrap();
        assert_ne!(found.likeness(), Likeness::Different, "{}: {found:?}", path.display());
        same += usize::from(found.likeness() == Likeness::Same);
    }
    assert!(same > 180, "only {same} files are the same as themselves");
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_changed_byte_of_content_is_never_the_same(
        name in prop::sample::select(&["sph_dust.sham", "amr_sod.sham", "recover.1.vlsv", "bulk.0000000.vlsv"][..]),
        place: prop::sample::Index,
        flipped in 1..128u8,
    ) {
        let mut bytes = read(&sample(name));
        let whole = open_in_memory(name, bytes.clone()).unwrap();
        let offset = place.index(bytes.len());
        bytes[offset] ^= flipped;
        let changed = open_in_memory(name, bytes).unwrap();
        let found = diff([&whole, &changed], &options(), &Threads::new(Some(1))).unwrap();
        let hit = whole.layout.arrays_in(dumpview_formats::ByteRange::at(offset as u64, 1));
        let is_content = hit.iter().any(|path| !found.bookkeeping.contains(path));
        prop_assert!(!is_content || found.likeness() != Likeness::Same, "{hit:?} at {offset}");
    }
}
