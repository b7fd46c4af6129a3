//! `dumpview plan`.

use std::ops::Range;
use std::path::Path;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::dumpview;
use crate::support::{Run, Scratch, command, corpus, range_of, read, sample};
use crate::writers::shamrock::SphDump;

fn plan(path: &Path, words: &str) -> Run {
    Run::of(command().arg("plan").arg(path).args(words.split(' ')))
}

/// Runs `plan` on eight patches of 100 particles, written by four ranks.
fn plan_of_dump(words: &str) -> Run {
    let scratch = Scratch::new();
    SphDump { particles_per_patch: 100, ..SphDump::of_size(0) }.write(&scratch.path("a.sham"));
    plan(&scratch.path("a.sham"), words)
}

fn list<'a>(object: &'a Json, key: &str) -> impl Iterator<Item = &'a Json> {
    object[key].as_array().unwrap().iter()
}

/// One key of each read, reader by reader.
fn of_each_read(plan: &Json, key: &str) -> Json {
    let own = |reader| list(reader, "read_list").map(|read| read[key].clone()).collect::<Json>();
    list(plan, "reader_list").map(own).collect()
}

/// The ranges in their order, with those that touch joined and empty ones dropped.
fn joined(ranges: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let filled = ranges.filter(|range| !range.is_empty());
    filled
        .coalesce(|a, b| if a.end == b.start { Ok(a.start..b.end) } else { Err((a, b)) })
        .collect()
}

#[test]
fn balanced_readers_go_through_the_stored_bytes_once_and_in_order() {
    let compressed = corpus("hdf5/written/filter_shuffle_gzip.h5");
    for path in ["sph_4ranks.sham", "recover.0.vlsv"].map(sample).into_iter().chain(compressed) {
        let arrays = dumpview!("ls", "--blocks", "--json", path).exits(0).objects();
        let blocks = arrays.iter().flat_map(|array| list(array, "block_list")).map(range_of);
        let plan = plan(&path, "--readers 7 --strategy balanced --json").exits(0).object();
        let reads = list(&plan, "reader_list").flat_map(|reader| list(reader, "read_list"));
        assert_eq!(joined(reads.map(range_of)), joined(blocks.sorted_by_key(|range| range.start)));
        assert_eq!(plan["read_bytes"], plan["stored_bytes"]);
    }
}

#[test]
fn without_a_strategy_all_are_compared() {
    let plans = plan_of_dump("xyz --readers 5 --json").exits(0).objects();
    let figures =
        plans.iter().map(|plan| json!([plan["strategy"], plan["imbalance"], plan["idle_readers"]]));
    let expected = json!([
        ["balanced", 1.0, 0],
        ["round-robin", 1.25, 0],
        ["round-robin-of-ranks", 1.25, 1],
        ["blocks", 1.25, 0],
        ["blocks-of-ranks", 1.25, 1],
        ["slice", 1.0, 0],
        ["bin-packing", 1.25, 0],
    ]);
    assert_eq!(figures.collect::<Json>(), expected);
    plan_of_dump("xyz --readers 5 --reader-hosts a:5")
        .exits(0)
        .prints("18.8 KiB for 5 readers, 3.8 KiB each if even")
        .prints("by-hostname,balanced,balanced       1.00");
}

#[test]
fn one_strategy_is_shown_by_reader_or_by_read() {
    plan_of_dump("xyz --readers 3 --strategy slice:1").exits(0).prints("/xyz[0:800, 2:3]");
    plan_of_dump("xyz --readers 3 --strategy slice --blocks").exits(0).prints("[200:267, 0:3]");
    let plan = plan_of_dump("xyz --readers 3 --strategy slice:1 --json").exits(0).object();
    let read = &plan["reader_list"][1]["read_list"][0];
    let expected = [json!([0, 1]), json!([100, 1]), json!(99 * 24 + 8), json!(800)];
    assert_eq!(["start", "extent", "length", "bytes"].map(|key| read[key].clone()), expected);
}

#[test]
fn by_hostname_keeps_blocks_on_their_writers_host() {
    let by_host = |fallback: &str| {
        let hosts = "--reader-hosts b,a --writer-hosts a:2,b,c";
        plan_of_dump(&format!(
            "xyz --readers 2 {hosts} --strategy by-hostname,blocks,{fallback} --json"
        ))
    };
    let plan = by_host("discard").exits(0).object();
    assert_eq!(of_each_read(&plan, "writer"), json!([[2, 2], [0, 0, 1, 1]]));
    assert_eq!(plan["unassigned_blocks"], 2);
    let plan = by_host("round-robin").exits(0).object();
    assert_eq!(of_each_read(&plan, "writer"), json!([[2, 2, 3], [0, 0, 1, 1, 3]]));
    by_host("fail").exits(2).tells("leaves 2 blocks without a reader");
}

#[test]
fn bad_usage_names_its_cause() {
    for (words, cause) in [
        ("--readers 0", "must be from 1 to 4,194,304"),
        ("--readers 99999999999", "must be from 1 to 4,194,304"),
        ("--readers 2 --strategy best", "`best` is not a strategy; choose from balanced"),
        ("--readers 2 --strategy slice:2", "there is no axis 2"),
        ("--readers 2 --strategy by-hostname", "give them with --reader-hosts"),
        ("--readers 2 --reader-hosts a:3", "names 3 ranks, but --readers is 2"),
        ("--readers 2 --reader-hosts a,", "is neither HOST nor HOST:RANKS"),
        ("--readers 2 --reader-hosts a:99999999999", "the limit is 4,194,304 ranks"),
        ("nothing --readers 2", "there is no array `nothing`"),
    ] {
        assert_eq!(plan_of_dump(words).exits(2).tells(cause).stdout, "");
    }
}

#[test]
fn a_cut_file_is_planned_and_called_damaged() {
    let (scratch, whole) = (Scratch::new(), read(&sample("sph_4ranks.sham")));
    let cut = scratch.write("cut.sham", &whole[..whole.len() / 2]);
    plan(&cut, "--readers 2").exits(1).prints("balanced").tells("damaged");
}
