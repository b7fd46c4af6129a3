//! `dumpview repack`, judged by a loader that shares no code with it.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use serde_json::Value as Json;

use crate::dumpview;
use crate::support::mpi::{Core, RANK_COUNTS};
use crate::support::{self, Checked, Run, Scratch, corpus, files_below, sample};
use crate::writers::shamrock::{Parts, SphDump};

/// A dump as Shamrock's loader sees it.
struct Loaded {
    texts: [Vec<u8>; 3],
    patches: Vec<Json>,
    /// Ids and payloads, in the order of the offset table.
    payloads: Vec<(u64, Vec<u8>)>,
}

impl Loaded {
    fn from(path: &Path, is_legacy: bool) -> Self {
        let bytes = support::read(path);
        let mut at = 0;
        let texts = [(); 3].map(|()| {
            let len = u64::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize;
            at += 8 + len;
            bytes[at - len..at].to_vec()
        });
        let start = if is_legacy { 2 * at - texts[2].len() } else { at };
        let [metadata, table] =
            [1, 2].map(|at| serde_json::from_slice::<Json>(&texts[at]).unwrap());
        let column = |key: &str| table[key].as_array().unwrap().iter().map(|n| n.as_u64().unwrap());
        let entries = itertools::izip!(column("pids"), column("offsets"), column("bytecounts"));
        let payloads = entries.map(|(id, offset, size)| {
            (id, bytes[start + offset as usize..][..size as usize].to_vec())
        });
        assert_eq!(bytes.len() as u64, start as u64 + column("bytecounts").sum::<u64>());
        let patches = metadata["patchlist"]["global"].as_array().unwrap().clone();
        Loaded { payloads: payloads.collect(), texts, patches }
    }

    fn owner(&self, id: u64) -> u64 {
        let patch = self.patches.iter().find(|patch| patch["id_patch"] == id).unwrap();
        patch["node_owner_id"].as_u64().unwrap()
    }

    fn objects(&self) -> impl Iterator<Item = (u64, u64)> {
        let count = |payload: &[u8]| u32::from_le_bytes(*payload[8..].first_chunk().unwrap());
        self.payloads.iter().map(move |(id, payload)| (self.owner(*id), count(payload).into()))
    }

    fn most_objects(&self, ranks: u64) -> u64 {
        let by_rank = self.objects().map(|(owner, objects)| (owner % ranks, objects));
        by_rank.into_grouping_map().sum().into_values().max().unwrap()
    }

    fn metadata_without_owners(&self) -> Vec<&str> {
        let lines = str::from_utf8(&self.texts[1]).unwrap().lines();
        lines.filter(|line| !line.contains("\"node_owner_id\"")).collect()
    }

    #[track_caller]
    fn is_repacked_from(&self, old: &Loaded, ranks: u64) {
        assert!(self.texts[0] == old.texts[0]);
        assert_eq!(self.metadata_without_owners(), old.metadata_without_owners());
        let by_id = |dump: &Loaded| BTreeMap::from_iter(dump.payloads.clone());
        assert!(by_id(self) == by_id(old) && self.payloads.len() == old.payloads.len());
        assert!(self.payloads.iter().map(|(id, _)| (self.owner(*id), id)).is_sorted());
        assert!(self.objects().all(|(owner, _)| owner < ranks));
        let counts = self.objects().map(|(_, objects)| objects).collect_vec();
        let bound = (counts.iter().sum::<u64>() + counts.len() as u64) / ranks
            + counts.iter().max().unwrap();
        assert!(self.most_objects(ranks) <= bound);
    }
}

fn repack(mut command: Command, input: &Path, output: &Path, ranks: u64, flags: &[&str]) -> Run {
    command.args(["repack", "--ranks", &ranks.to_string(), "-o"]).args([output, input]);
    Run::of(command.args(flags))
}

#[test]
fn any_number_of_ranks_writes_the_same_balanced_dump() {
    let Some(core) = Core::find() else { return };
    let (scratch, input) = (Scratch::new(), sample("sph_disc_sinks.sham"));
    let output = scratch.path("out.sham");
    let summary = repack(core.dumpview(), &input, &output, 5, &["--json"]).exits(0).object();
    let (old, new) = (Loaded::from(&input, false), Loaded::from(&output, false));
    new.is_repacked_from(&old, 5);
    Checked::deep(&output).is("ok");
    assert_eq!([&summary["patches"], &summary["objects"], &summary["ranks"]], [36, 1500, 5]);
    assert_eq!(summary["before"]["most_objects"], old.most_objects(5));
    assert_eq!(summary["after"]["most_objects"], new.most_objects(5));
    assert!(new.most_objects(5) < old.most_objects(5));

    let expected = support::read(&output);
    assert_eq!(summary["size"], expected.len());
    let flags = [&["--force"][..], &["--force", "--reads=collective", "--read-size=20000"]];
    for (ranks, flags) in RANK_COUNTS.into_iter().cartesian_product(flags) {
        let mut command = core.on(ranks);
        command.env("DUMPVIEW_MPI_REQUEST_LIMIT", "7001");
        std::fs::write(&output, "").unwrap();
        repack(command, &input, &output, 5, flags).exits(0).prints("1,500 particles in 36 patches");
        assert!(support::read(&output) == expected, "{ranks} ranks, {flags:?}");
    }
    assert_eq!(scratch.dir().read_dir().unwrap().count(), 1);
}

#[test]
fn a_dump_of_one_rank_comes_out_as_shamrock_wrote_it() {
    let Some(core) = Core::find() else { return };
    let (scratch, input) = (Scratch::new(), sample("sedov/sedov_0000002.sham"));
    let [spread, again] = ["spread:a.sham", "again.sham"].map(|name| scratch.path(name));
    repack(core.on(3), &input, &spread, 100, &[]).exits(0).prints("92 idle ranks");
    repack(core.under_mpirun(2), &spread, &again, 1, &[]).exits(0);
    assert!(support::read(&again) == support::read(&input));
}

#[test]
fn each_of_eight_ranks_gets_an_octant() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let [input, output] = ["in.sham", "out.sham"].map(|name| scratch.path(name));
    SphDump { depth: 2, particles_per_patch: 10, ranks: 3, ..SphDump::of_size(0) }.write(&input);
    repack(core.on(2), &input, &output, 8, &[]).exits(0).prints("imbalance 1.00");
    let octant =
        |patch: &Json| [0, 1, 2].map(|axis| patch["coord_min"][axis].as_u64().unwrap() >> 20);
    let patches = Loaded::from(&output, false).patches;
    let pairs = patches.iter().map(|patch| (patch["node_owner_id"].as_u64(), octant(patch)));
    let (owners, octants): (Vec<_>, Vec<_>) = pairs.unique().unzip();
    assert!(owners.len() == 8 && owners.iter().all_unique() && octants.iter().all_unique());
}

#[test]
fn unknown_metadata_is_kept() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let mut parts = Parts::of(&support::read(&sample("sph_4ranks.sham")));
    parts.patches["patchlist"]["global"][3]["future"] = "é".into();
    parts.patches["future"] = u64::MAX.into();
    parts.table["future"] = 0.1.into();
    let (input, output) = (scratch.write("in.sham", parts.bytes()), scratch.path("out.sham"));
    repack(core.dumpview(), &input, &output, 3, &[]).exits(0);
    Loaded::from(&output, false).is_repacked_from(&Loaded::from(&input, false), 3);
    assert_eq!(Parts::of(&support::read(&output)).table["future"], 0.1);
}

#[test]
fn every_healthy_dump_of_the_corpus_is_kept_and_legacy_ones_are_converted() {
    let (Some(core), Some(folder)) = (Core::find(), corpus("shamrock")) else { return };
    let scratch = Scratch::new();
    let output = scratch.path("out.sham");
    for input in files_below(&folder, ".sham") {
        let name = input.file_stem().unwrap().to_str().unwrap();
        if name.starts_with("bad_") || name.starts_with("sedov_") {
            continue;
        }
        let is_legacy = ["sph_old_offset", "v2024_10_sph"].contains(&name);
        let run = repack(core.on(2), &input, &output, 3, &["--force", "--json"]).exits(0);
        assert_eq!(run.object()["was_legacy"], is_legacy, "{name}");
        Loaded::from(&output, false).is_repacked_from(&Loaded::from(&input, is_legacy), 3);
        Checked::deep(&output).is("ok");
    }
}

#[test]
fn damaged_and_foreign_inputs_and_existing_outputs_are_refused() {
    let Some(core) = Core::find() else { return };
    let (scratch, healthy) = (Scratch::new(), support::read(&sample("sph_4ranks.sham")));
    let parts = Parts::of(&healthy);
    let (mut with_nan, field) = (parts.bytes(), parts.field(5, "hpart"));
    with_nan[field.start..][..8].copy_from_slice(&f64::NAN.to_le_bytes());
    let [nan, good] =
        [("nan.sham", &with_nan), ("good.sham", &healthy)].map(|(n, b)| scratch.write(n, b));
    let output = scratch.path("out.sham");
    let refused = |input: &Path, output: &Path, flags: &[&str]| {
        let run = repack(core.on(2), input, output, 2, flags);
        assert_eq!((&*run.stdout, scratch.dir().read_dir().unwrap().count()), ("", 2));
        run
    };
    refused(&nan, &output, &[]).exits(1).tells("data.nan").tells("nothing was written");
    refused(&sample("recover.0.vlsv"), &output, &[]).exits(2).tells("takes Shamrock dumps");
    refused(&good, &nan, &[]).exits(2).tells("--force");
    refused(&good, &good, &["--force"]).exits(2).tells("also an input");
    refused(&good, &scratch.path("no/out.sham"), &[]).exits(2).tells("cannot write it");
    assert!(support::read(&good) == healthy && support::read(&nan) == with_nan);
}

#[test]
fn the_mark_of_a_rescue_with_losses_is_kept() {
    let Some(core) = Core::find() else { return };
    let (scratch, bytes) = (Scratch::new(), support::read(&sample("sph_4ranks.sham")));
    let [saved, repacked] = ["saved.sham", "repacked.sham"].map(|name| scratch.path(name));
    dumpview!("rescue", scratch.write("cut.sham", &bytes[..150_000]), "-o", saved).exits(1);
    Run::of(core.on(2).args(["repack", "--ranks=3"]).arg(&saved).arg("-o").arg(&repacked)).exits(0);
    assert_eq!(Checked::deep(&repacked).alarms(), ["rescue.lossy"]);
}
