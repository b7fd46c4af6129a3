//! `dumpview seal`, and checking against a seal.

use proptest::prelude::*;

use crate::dumpview;
use crate::support::series::overwrite;
use crate::support::{Checked, Scratch, in_repository, range_of, read, sample, seeded};
use crate::writers::shamrock::{Parts, SphDump};

const SAMPLES: [&str; 4] =
    ["sedov/sedov_0000002.sham", "recover.0.vlsv", "hdf5/superblock_v1.h5", "hdf5/unpadded_5.h5"];

fn sealed(scratch: &Scratch, name: &str, bytes: &[u8]) -> std::path::PathBuf {
    let path = scratch.write(name, bytes);
    dumpview!("seal", path).exits(0);
    path
}

#[test]
fn a_change_is_located_within_a_mebibyte_and_its_arrays_are_named() {
    let scratch = Scratch::new();
    let path = scratch.path("dump.sham");
    SphDump { sparse: true, ..SphDump::of_size(70 << 20) }.write(&path);
    dumpview!("seal", path).exits(1).tells("--force seals it");
    assert!(!scratch.path("dump.sham.seal").exists());
    dumpview!("seal", "--force", path).exits(0).prints("of 1.0 MiB each");
    let changed = overwrite(&path, Parts::of(&read(&path)).field(5, "curlv").start + 700_001, &[1]);
    let checked = Checked::deep(&path);
    let finding = checked.finding_over("seal.mismatch", changed);
    assert_eq!(range_of(finding).len(), 1 << 20);
    assert!(finding["arrays"].as_array().unwrap().contains(&"/curlv".into()));
}

#[test]
fn a_seal_survives_renaming_and_the_quick_check_compares_the_size() {
    let (scratch, bytes) = (Scratch::new(), read(&sample(SAMPLES[2])));
    let path = sealed(&scratch, "a.h5", &bytes);
    dumpview!("seal", path).exits(2).tells("exists already");
    let copy = scratch.write("elsewhere/b", &bytes);
    scratch.write("elsewhere/b.seal", read(&scratch.path("a.h5.seal")));
    Checked::deep(&copy).is("ok").finding("seal.verified");
    Checked::quick(&copy).is("ok").finding("seal.unverified");
    overwrite(&copy, bytes.len(), b"more");
    Checked::quick(&copy).is("damaged").finding_over("seal.mismatch", bytes.len()..bytes.len() + 4);
    scratch.write(&copy, vec![b'x'; bytes.len()]);
    Checked::deep(&copy).is("damaged").finding("seal.mismatch");
}

#[test]
fn a_stale_or_damaged_seal_is_a_warning_about_the_seal() {
    let scratch = Scratch::new();
    let path = sealed(&scratch, "recover.0.vlsv", &read(&sample("recover.0.vlsv")));
    let seal = read(&scratch.path("recover.0.vlsv.seal"));
    for spoilt in
        [&seal[..seal.len() - 1], &[&seal[..100], &[!seal[100]], &seal[101..]].concat(), b"text"]
    {
        scratch.write("recover.0.vlsv.seal", spoilt);
        assert_eq!(Checked::deep(&path).is("suspect").alarms(), ["seal.unreadable"]);
    }
    scratch.write("recover.0.vlsv.seal", seal);
    scratch.write(&path, read(&sample("recover.2.vlsv")));
    for check in [Checked::quick, Checked::deep] {
        assert_eq!(check(&path).is("suspect").alarms(), ["seal.stale"]);
    }
}

#[test]
fn a_flipped_bit_in_the_stored_time_is_damage_not_staleness() {
    let scratch = Scratch::new();
    let path = sealed(&scratch, "recover.1.vlsv", &read(&sample("recover.1.vlsv")));
    let time = crate::support::series::first_block(&path, "time").start;
    overwrite(&path, time, &[read(&path)[time] ^ 1]);
    assert_eq!(Checked::deep(&path).is("damaged").alarms(), ["seal.mismatch"]);
}

#[test]
fn a_version_1_seal_opens_and_is_as_the_manual_specifies() {
    let (scratch, bytes) = (Scratch::new(), read(&sample("recover.1.vlsv")));
    let stored = read(&in_repository("tests/e2e/stored/recover.1.vlsv.seal-v1"));
    scratch.write("old.vlsv.seal", &stored);
    Checked::deep(&scratch.write("old.vlsv", &bytes)).is("ok").finding("seal.verified");

    let word = |at: usize| u64::from_le_bytes(*stored[at..].first_chunk().unwrap());
    assert_eq!(
        (&stored[..12], word(16), &stored[48..53]),
        (&b"DUMPSEAL\x01\0\0\0"[..], bytes.len() as u64, &b"vlsv\0"[..])
    );
    let (body, checksum) = stored.split_at(stored.len() - 32);
    let digests: Vec<u8> =
        bytes.chunks(word(24) as usize).flat_map(|span| *blake3::hash(span).as_bytes()).collect();
    assert_eq!((&body[64..], checksum), (&digests[..], &blake3::hash(body).as_bytes()[..]));
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn any_flipped_bit_is_damaged(name in prop::sample::select(&SAMPLES[..]), early: bool, at: prop::sample::Index, bit in 0..8u8) {
        let (scratch, bytes) = (Scratch::new(), read(&sample(name)));
        let path = sealed(&scratch, "checkpoint", &bytes);
        let at = at.index(if early { 128 } else { bytes.len() });
        let flipped = overwrite(&path, at, &[bytes[at] ^ 1 << bit]);
        Checked::deep(&path).is("damaged").finding_over("seal.mismatch", flipped);
    }
}
