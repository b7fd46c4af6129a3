//! Rescuing Shamrock dumps, judged by taking the results apart without dumpview's code.

use std::collections::BTreeMap;

use itertools::Itertools;
use proptest::prelude::*;

use crate::dumpview;
use crate::support::rescue::Rescued;
use crate::support::{Checked, Scratch, corpus, read, read_json, sample, seeded};
use crate::writers::shamrock::Parts;

const RANKS: &str = "sph_4ranks.sham";

fn specimen(name: &str) -> (Vec<u8>, Parts) {
    let bytes = read(&sample(name));
    let parts = Parts::of(&bytes);
    (bytes, parts)
}

fn ids(parts: &Parts) -> Vec<u64> {
    parts.table["pids"].as_array().unwrap().iter().map(|id| id.as_u64().unwrap()).collect()
}

fn payloads(bytes: &[u8]) -> BTreeMap<u64, &[u8]> {
    let parts = Parts::of(bytes);
    ids(&parts)
        .into_iter()
        .enumerate()
        .map(|(entry, id)| (id, &bytes[parts.payload(entry)]))
        .collect()
}

/// The entries of the original whose patches are now empty. All others must be as they were.
#[track_caller]
fn emptied(rescued: &Rescued, original: &[u8]) -> Vec<usize> {
    let result = read(&rescued.output);
    let (old, new, parts) = (payloads(original), payloads(&result), Parts::of(original));
    assert!(old.keys().eq(new.keys()));
    assert_eq!(Parts::of(&result).patches["patchtree"], parts.patches["patchtree"]);
    let fields = parts.patches["patchdata_layout"].as_array().unwrap().len();
    let empty = [(8 * fields as u64).to_le_bytes().to_vec(), vec![0; 8 * fields]].concat();
    let changed = ids(&parts).into_iter().enumerate().filter(|(_, id)| old[id] != new[id]);
    changed
        .inspect(|(_, id)| assert!(new[id] == empty, "patch {id} is altered"))
        .map(|(entry, _)| entry)
        .collect()
}

fn table_text(parts: &Parts) -> std::ops::Range<usize> {
    let headers = parts.headers();
    let start = headers.windows(18).rposition(|text| text == b"{\n    \"bytecounts\"").unwrap();
    start..headers.len()
}

#[test]
fn patches_that_are_cut_or_holed_become_empty_and_the_rest_stay() {
    let (bytes, parts) = specimen(RANKS);
    let cut = Rescued::of(RANKS, &bytes[..parts.field(5, "hpart").start], None, 1);
    assert_eq!(emptied(&cut, &bytes), [5, 6, 7]);
    let particles: usize = (5..8).map(|entry| parts.field(entry, "hpart").len() / 8).sum();
    assert!(cut.losses()[0].contains(&format!("of ranks 2-3 ({particles} particles)")));

    let holes = [
        (parts.payload(2).start..parts.payload(3).end, vec![2, 3]),
        (parts.payload(4).start - 100..parts.payload(4).start + 4096, vec![3, 4]),
        (parts.field(1, "hpart"), vec![1]),
        (parts.field(6, "xyz"), vec![6]),
    ];
    for (hole, lost) in holes {
        let mut holed = bytes.clone();
        holed[hole].fill(0);
        let rescued = Rescued::of(RANKS, &holed, None, 1);
        assert_eq!((emptied(&rescued, &bytes), rescued.losses().len()), (lost, 1));
    }

    let (grid, parts) = specimen("amr_sod.sham");
    let cut = Rescued::of("amr.sham", &grid[..grid.len() - 8], None, 1);
    assert_eq!((emptied(&cut, &grid), cut.losses().len()), (vec![ids(&parts).len() - 1], 1));
}

#[test]
fn a_hole_that_shows_only_as_unphysical_values_is_a_loss_too() {
    let (bytes, parts) = specimen("amr_sod.sham");
    for hole in [102_400..110_592, 90_112..94_208] {
        let mut holed = bytes.clone();
        holed[hole.clone()].fill(0);
        Checked::deep(&Scratch::new().write("amr.sham", &holed)).is("suspect");
        let hit =
            (0..ids(&parts).len()).filter(|&entry| parts.payload(entry).contains(&hole.start));
        assert_eq!(emptied(&Rescued::of("amr.sham", &holed, None, 1), &bytes), hit.collect_vec());
    }
}

#[test]
fn broken_tables_lengths_and_counts_are_restored_byte_for_byte() {
    for name in [RANKS, "sph_disc_sinks.sham", "amr_sod.sham"] {
        let (bytes, parts) = specimen(name);
        let table = table_text(&parts);
        let full = (0..).find(|&entry| parts.payload(entry).len() > 1000).unwrap();
        let first_word = parts.payload(full).start;
        let overwritten = [
            (table.clone(), 0),
            (table.start - 8..table.end, 0),
            (table.start + 30..table.start + 60, b'x'),
            (0..4, 0xff),
            (first_word..first_word + 8, 0xff),
            (first_word + 8..first_word + 9, 0),
        ];
        for (range, byte) in overwritten {
            let mut damaged = bytes.clone();
            damaged[range].fill(byte);
            Rescued::of(name, &damaged, None, 0).is(&bytes);
        }
    }
    let (bytes, parts) = specimen(RANKS);
    let edits: [fn(&mut serde_json::Value); 5] = [
        |table| table["offsets"][3] = 8.into(),
        |table| table["bytecounts"][3] = 1.into(),
        |table| table["pids"][3] = table["pids"][2].clone(),
        |table| table["pids"].as_array_mut().unwrap().swap(1, 6),
        |table| drop(table["offsets"].as_array_mut().unwrap().pop()),
    ];
    for edit in edits {
        let mut damaged = parts.clone();
        edit(&mut damaged.table);
        let rescued = Rescued::of(RANKS, &damaged.bytes(), None, 0);
        rescued.is(&bytes);
        assert_eq!(rescued.account["fit_for"], "restart");
    }
}

#[test]
fn a_hole_over_the_table_and_the_first_patches_gives_no_payload_to_the_wrong_patch() {
    let (bytes, parts) = specimen(RANKS);
    let mut damaged = bytes.clone();
    damaged[table_text(&parts).start + 40..parts.payload(1).start + 500].fill(0);
    // This one shows only once the table is back.
    damaged[parts.field(5, "hpart")].fill(0);
    let rescued = Rescued::of(RANKS, &damaged, None, 1);
    assert_eq!((emptied(&rescued, &bytes), rescued.losses().len()), (vec![0, 1, 5], 2));
}

#[test]
fn bytes_dropped_or_added_cost_only_the_patch_with_the_break() {
    let (bytes, parts) = specimen(RANKS);
    let at = parts.payload(3).end - 4000;
    for shifted in [
        [&bytes[..at], &bytes[at + 2048..]].concat(),
        [&bytes[..at], &[7; 8], &bytes[at..]].concat(),
    ] {
        assert_eq!(emptied(&Rescued::of(RANKS, &shifted, None, 1), &bytes), [3]);
    }
    // Without a table, only the walk sees that a hole began in the patch before.
    let mut holed = bytes.clone();
    holed[table_text(&parts)].fill(0);
    holed[parts.payload(4).start - 100..parts.payload(4).start + 500].fill(0);
    assert_eq!(emptied(&Rescued::of(RANKS, &holed, None, 1), &bytes), [3, 4]);
}

#[test]
fn a_digit_dropped_from_a_setting_is_a_doubt_and_only_a_seal_settles_a_length() {
    let (bytes, _) = specimen(RANKS);
    let key = bytes.windows(12).position(|text| text == b"\"gpart_mass\"").unwrap();
    let zero = key + bytes[key..].windows(2).position(|text| text == b".0").unwrap() + 1;
    let mut longer = bytes.clone();
    longer[0] ^= 1;
    let dropped = [&bytes[..zero], &bytes[zero + 1..]].concat();
    for (damaged, sealed_code) in [(dropped, 1), (longer, 0)] {
        let rescued = Rescued::of(RANKS, &damaged, None, 1);
        assert!(rescued.losses().is_empty());
        assert!(rescued.account["doubts"][0].as_str().unwrap().contains("user metadata is 1 byte"));

        let scratch = Scratch::new();
        dumpview!("seal", scratch.write(RANKS, &bytes)).exits(0);
        let run =
            dumpview!("rescue", scratch.write(RANKS, damaged), "--dry-run").exits(sealed_code);
        run.prints(
            ["as the input's seal proves", "writes dumps that have none"][sealed_code as usize],
        );
    }
}

#[test]
fn zeros_between_ranks_cost_nothing_and_other_bytes_left_over_are_a_doubt() {
    let (bytes, parts) = specimen(RANKS);
    let with_zeros_after = |entry: usize, count: usize| {
        let end = parts.payload(entry).end;
        [&bytes[..end], &vec![0; count], &bytes[end..]].concat()
    };
    for count in [1, 2, 6, 7, 8, 404] {
        Rescued::of(RANKS, &with_zeros_after(1, count), None, 0).is(&bytes);
    }
    let rescued = Rescued::of(RANKS, &with_zeros_after(0, 8), None, 1);
    assert_eq!(emptied(&rescued, &bytes), [0; 0]);
    assert!(rescued.account["doubts"][0].as_str().unwrap().contains("8 B after patch 0"));
}

#[test]
fn what_cannot_be_mended_is_refused_with_its_cause() {
    let (bytes, mut parts) = specimen(RANKS);
    let scratch = Scratch::new();
    let refusal = |bytes: &[u8]| {
        dumpview!("rescue", scratch.write("d.sham", bytes), "-o", scratch.path("new")).exits(1)
    };
    refusal(&bytes[..9000]).tells("patch metadata");
    refusal(&bytes[..parts.payload(0).start + 999]).tells("no patch with particles is intact");
    for cut in [9000, parts.payload(0).start + 999] {
        let checked = dumpview!("check", scratch.write("d.sham", &bytes[..cut])).exits(1);
        assert!(!checked.stdout.contains("rescue"), "{}", checked.stdout);
    }
    parts.patches["patchlist"]["_next_patch_id"] = 0.into();
    refusal(&parts.bytes()).tells("rescue cannot mend this").tells("shamrock.next_id");
    assert!(!scratch.path("new").exists());
}

#[test]
fn dead_patches_are_dropped_without_loss() {
    let Some(path) = corpus("shamrock/bad_dead_patches.sham") else { return };
    let rescued = Rescued::of("dead.sham", &read(&path), None, 0);
    Checked::deep(&rescued.output).is("ok");
    let expected = read_json(&path.with_extension("expected.json"));
    let info = dumpview!("ls", "--json", rescued.output, "/xyz").exits(0).object();
    assert_eq!(
        (&info["shape"][0], &info["blocks"]),
        (&expected["object_count"], &expected["patch_count"])
    );
    let result = String::from_utf8_lossy(&read(&rescued.output)).into_owned();
    assert_eq!(
        Some(result.matches("\"id_patch\"").count() as u64),
        expected["patch_count"].as_u64()
    );
}

#[test]
fn a_legacy_dump_keeps_the_gap_that_its_loader_expects() {
    let Some(path) = corpus("shamrock/v2024_10_sph.sham") else { return };
    let bytes = read(&path);
    let cut = Rescued::of("old.sham", &bytes[..bytes.len() - 8], None, 1);
    assert_eq!(cut.losses().len(), 1);
    Checked::quick(&cut.output).finding("shamrock.legacy_offsets");
    let mut damaged = bytes.clone();
    damaged[table_text(&Parts::of(&bytes))].fill(0);
    Rescued::of("old.sham", &damaged, None, 0).is(&bytes);
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_lost_page_or_two_never_stays_in_a_result(page in 5..47_usize, pages in 1..3_usize) {
        let (bytes, parts) = specimen(RANKS);
        let hole = 4096 * page..4096 * (page + pages).min(48);
        prop_assume!(hole.start >= table_text(&parts).start);
        let mut damaged = bytes.clone();
        damaged[hole.clone()].fill(0);
        prop_assume!(Checked::deep(&Scratch::new().write(RANKS, &damaged)).0["verdict"] != "ok");
        let hit = (0..8).filter(|&entry| bytes[parts.payload(entry)] != damaged[parts.payload(entry)]);
        prop_assert_eq!(emptied(&Rescued::of(RANKS, &damaged, None, 1), &bytes), hit.collect_vec());
    }
}
