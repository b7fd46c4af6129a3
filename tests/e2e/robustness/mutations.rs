//! The fuzzer's changes, from fixed seeds.

use dumpview_engine::Verdict;
use dumpview_engine::seal::Seal;
use dumpview_formats::Source;

use crate::mutants::{Dice, exercise, exercise_search, mutate};
use crate::support::adios2::{Output, SAMPLE_OUTPUTS, packed};
use crate::support::limits::answers;
use crate::support::{Scratch, corpus, in_repository, read, sample};

/// A format, a sample, and how many of its first 40 mutants a deep check is known to notice. A change
/// to a value or to padding cannot be noticed, and `vortex.h5` is nearly all values.
const SAMPLES: [(&str, &str, usize); 6] = [
    ("shamrock", "sph_dust.sham", 38),
    ("shamrock", "amr_sod.sham", 38),
    ("vlsv", "recover.0.vlsv", 38),
    ("vlsv", "bulk.0000000.vlsv", 37),
    ("hdf5", "hdf5/superblock_v1.h5", 31),
    ("hdf5", "hdf5/vortex.h5", 16),
];

fn mutant(format: &str, name: &str, seed: u64) -> Vec<u8> {
    mutated(format, read(&sample(name)), seed)
}

fn mutated(format: &str, mut bytes: Vec<u8>, seed: u64) -> Vec<u8> {
    let mut dice = Dice(seed);
    for _ in 0..=dice.below(8) {
        let [at, byte] = [1 << 30, 256].map(|bound| dice.below(bound));
        mutate(format, &mut bytes, &mut dice, |part| {
            let at = at % part.len().max(1);
            part.iter_mut().skip(at).take(1).for_each(|old| *old = byte as u8);
        });
    }
    bytes
}

#[test]
fn mutants_of_each_format_go_through_everything() {
    for (format, name, known) in SAMPLES {
        assert_eq!(exercise(format, &read(&sample(name))).verdict(), Verdict::Ok, "{name}");
        let verdicts = (0..40).map(|seed| exercise(format, &mutant(format, name, seed)).verdict());
        let noticed = verdicts.filter(|&verdict| verdict != Verdict::Ok).count();
        assert!(noticed >= known, "only {noticed} changes to {name} were noticed");
    }
}

#[test]
fn mutants_of_adios2_outputs_go_through_everything() {
    for name in SAMPLE_OUTPUTS {
        let bytes = packed(&sample(name));
        assert_eq!(exercise("adios2", &bytes).verdict(), Verdict::Ok, "{name}");
        let verdict = |seed| exercise("adios2", &mutated("adios2", bytes.clone(), seed)).verdict();
        let noticed = (0..100).filter(|&seed| verdict(seed) != Verdict::Ok).count();
        assert!(noticed >= 50, "only {noticed} changes to {name} were noticed");
    }
}

#[test]
fn mutants_of_adios2_outputs_get_an_answer_under_the_caps() {
    for (name, seed) in itertools::iproduct!(SAMPLE_OUTPUTS, 100..104) {
        let copy = Output::copy_of(&sample(name));
        copy.change("md.0", |bytes| *bytes = mutated("adios2", bytes.clone(), seed));
        answers(&copy.path);
    }
}

#[test]
fn wounded_mutants_go_through_the_search() {
    for name in ["hdf5/superblock_v1.h5", "hdf5/offsets4_lengths8_v3.h5", "hdf5/unpadded_5.h5"] {
        let found: usize = (0..24).map(|seed| exercise_search(&mutant("hdf5", name, seed))).sum();
        assert!(found > 0, "the search found nothing in {name}");
    }
}

#[test]
fn mutants_of_known_codes_go_through_everything() {
    for name in [
        "swift/snapshot_uniform.hdf5",
        "dedalus/snapshots_s1.h5",
        "gadget4/glass_16.hdf5",
        "bout/BOUT.restart.0.nc",
        "h5md/sim.h5",
    ] {
        let Some(path) = corpus(&format!("codes/public/{name}")) else { return };
        let verdict = |seed| exercise("hdf5", &mutated("hdf5", read(&path), seed)).verdict();
        assert!((0..12).map(verdict).max() > Some(Verdict::Ok), "no change to {name} was noticed");
    }
}

#[test]
fn mutants_of_each_format_get_an_answer_under_the_caps() {
    let scratch = Scratch::new();
    for ((format, name, _), seed) in itertools::iproduct!(SAMPLES, 100..103) {
        answers(&scratch.write(name, mutant(format, name, seed)));
    }
}

#[test]
fn no_change_to_a_seal_passes_for_a_seal() {
    let stored = read(&in_repository("tests/e2e/stored/recover.1.vlsv.seal-v1"));
    let is_read = |bytes: &[u8]| Seal::read(&Source::in_memory("seal", bytes.into())).is_ok();
    assert!(is_read(&stored));
    for seed in 0..2000 {
        let mut bytes = stored.clone();
        mutate("seal", &mut bytes, &mut Dice(seed), |part| part.reverse());
        assert_eq!(is_read(&bytes), bytes == stored, "seed {seed}");
    }
    assert!((0..stored.len()).all(|len| !is_read(&stored[..len])));
}
