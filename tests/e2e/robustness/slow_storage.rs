//! On a network file system the answers are the same, in few calls that wait side by side.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::storage::{Calls, INPUTS, SlowStorage};
use crate::support::limits::through_shell;
use crate::support::python::has_modules;
use crate::support::series::Folder;
use crate::support::{self, Run, Scratch, files_below, read, sample};
use crate::writers::shamrock::SphDump;
use crate::writers::vlsv;

/// Long enough for calls that are made together to overlap on a busy machine too.
const DELAY_MS: u32 = 10;

fn dumpview(words: &str, paths: &[impl AsRef<OsStr>]) -> Command {
    let mut command = support::command();
    command.args(words.split(' ')).args(paths).arg("-j2");
    command
}

/// The calls of a command on the network, where it has to answer as on a local disk.
#[track_caller]
fn calls_of(
    storage: &SlowStorage,
    delay_ms: u32,
    words: &str,
    paths: &[impl AsRef<OsStr>],
) -> (Run, Calls) {
    let local = Run::of(&mut dumpview(words, paths));
    let remote = Run::of(&mut storage.on_network(dumpview(words, paths), delay_ms));
    assert_eq!(
        (local.code, &local.stdout, &local.stderr),
        (remote.code, &remote.stdout, &remote.stderr)
    );
    (remote, storage.calls())
}

/// The same for one that succeeds.
#[track_caller]
fn slowly(words: &str, paths: &[impl AsRef<OsStr>]) -> Calls {
    let (run, calls) = calls_of(&SlowStorage::new(), DELAY_MS, words, paths);
    run.exits(0);
    calls
}

#[track_caller]
fn assert_side_by_side(calls: &Calls) {
    assert!(calls.in_a_row * 4 <= calls.reads + calls.others, "{calls:?}");
}

fn by_h5py(scratch: &Scratch, kind: &str, count: u32) -> Option<PathBuf> {
    let is_folder = matches!(kind, "parts" | "master");
    let path = if is_folder { scratch.dir().into() } else { scratch.path("made.h5") };
    has_modules("h5py").then(|| {
        Run::of(Command::new("python3").args([INPUTS, kind, &count.to_string()]).arg(&path))
            .exits(0);
        path
    })
}

/// 512 patches that lie too far apart to share a read.
fn write_scattered(path: &Path, time: f64) {
    SphDump {
        depth: 3,
        particles_per_patch: 500,
        ranks: 8,
        time,
        sparse: true,
        ..SphDump::of_size(0)
    }
    .write(path);
}

#[test]
fn whole_cut_and_holed_samples_give_the_same_answers() {
    let (storage, scratch) = (SlowStorage::new(), Scratch::new());
    let samples = [".sham", ".vlsv", ".h5"].map(|ending| files_below(&sample(""), ending));
    for (number, path) in samples.iter().flatten().enumerate() {
        let name =
            |state: &str| Path::new(&format!("{state}/{number}")).join(path.file_name().unwrap());
        let mut bytes = read(path);
        let len = bytes.len();
        let cut = scratch.write(name("cut"), &bytes[..len * 2 / 3]);
        bytes[len / 4..len / 3].fill(0);
        let holed = scratch.write(name("holed"), bytes);
        calls_of(&storage, 0, "check --deep --json", &[path, &cut, &holed]);
        calls_of(&storage, 0, "stats --json --blocks", &[path]);
        calls_of(&storage, 0, "rescue --dry-run --json", &[cut]);
    }
    calls_of(&storage, 0, "check --deep --json -r", &[sample("")]);
    for folder in Folder::of_each_format(4) {
        folder.cut(3);
        folder.lose_pages(2);
        calls_of(&storage, 0, "latest --json", &[folder.dir()]).0.exits(0);
    }
}

#[test]
fn each_dump_is_probed_once_and_many_patches_at_a_time() {
    let scratch = Scratch::new();
    for number in 0..4 {
        write_scattered(&scratch.path(format!("dump_{number}.sham")), number.into());
    }
    let one = slowly("check", &[scratch.path("dump_0.sham")]);
    assert!((512..600).contains(&one.reads), "{one:?}");
    assert_side_by_side(&one);
    let all = slowly("check", &[scratch.dir()]);
    assert!(all.reads < 4 * 600, "{all:?}");
    let newest_two = slowly("latest --quick", &[scratch.dir()]);
    assert!(newest_two.reads < 2 * 600, "{newest_two:?}");
}

#[test]
fn neighbouring_probes_share_a_read() {
    let scratch = Scratch::new();
    let path = scratch.path("dump.sham");
    SphDump { depth: 3, particles_per_patch: 20, ..SphDump::of_size(0) }.write(&path);
    let calls = slowly("check --deep", &[path]);
    assert!(calls.reads < 40, "{calls:?}");
}

#[test]
fn the_tables_of_many_ranks_are_read_in_few_calls() {
    let scratch = Scratch::new();
    let path = scratch.path("restart.vlsv");
    vlsv::Run { cells: [3000, 2, 1], ranks: 3000, blocks_per_cell: 2, ..Default::default() }
        .write_restart(&path);
    let calls = slowly("check --deep", &[path]);
    assert!(calls.reads < 150, "{calls:?}");
}

#[test]
fn the_walk_of_hdf5_reads_many_structures_at_a_time() {
    let scratch = Scratch::new();
    for (kind, count) in [("datasets", 4000), ("grids", 1000), ("chunks", 50_000)] {
        let Some(path) = by_h5py(&scratch, kind, count) else { return };
        let calls = slowly("check", &[path]);
        assert!(calls.reads < 2 * u64::from(count), "{kind}: {calls:?}");
        assert_side_by_side(&calls);
    }
}

#[test]
fn a_heap_of_attributes_is_read_once() {
    let scratch = Scratch::new();
    let Some(path) = by_h5py(&scratch, "attributes", 60_000) else { return };
    let calls = slowly("check", &[&path]);
    assert!(calls.reads < 100 && calls.bytes < path.metadata().unwrap().len() * 5 / 4, "{calls:?}");
}

#[test]
fn the_files_of_a_folder_are_opened_side_by_side() {
    let scratch = Scratch::new();
    let paths =
        Vec::from_iter((0..300).map(|number| scratch.path(format!("dump_{number:04}.sham"))));
    for (path, time) in paths.iter().zip(1..) {
        SphDump { time: f64::from(time), ..SphDump::of_size(50_000) }.write(path);
    }
    let latest = slowly("latest --quick", &[scratch.dir()]);
    assert!(latest.reads + latest.others < 6 * 300, "{latest:?}");
    assert_side_by_side(&latest);
    assert_side_by_side(&slowly("latest --quick", &paths));
    assert_side_by_side(&slowly("check", &paths));
}

#[test]
fn the_folders_of_steps_are_listed_side_by_side() {
    let scratch = Scratch::new();
    for step in 1..=200 {
        let path = scratch.write(format!("step_{step}/dump.sham"), "");
        SphDump { time: f64::from(step), ..SphDump::of_size(50_000) }.write(&path);
    }
    assert_side_by_side(&slowly("latest --quick", &[scratch.dir()]));
}

#[test]
fn the_parts_of_a_checkpoint_are_checked_side_by_side() {
    let scratch = Scratch::new();
    let Some(folder) = by_h5py(&scratch, "parts", 150) else { return };
    let calls = slowly("latest", &[&folder]);
    assert!(calls.in_a_row * 3 <= calls.reads + calls.others, "{calls:?}");
    std::fs::write(folder.join("restart_0002.17.h5"), b"").unwrap();
    calls_of(&SlowStorage::new(), 0, "check --deep --json", &[folder]).0.exits(1);
}

#[test]
fn the_sources_of_a_master_are_opened_side_by_side() {
    let scratch = Scratch::new();
    let Some(folder) = by_h5py(&scratch, "master", 100) else { return };
    let masters = ["mapped.h5", "numbered.h5", "linked.h5"].map(|name| folder.join(name));
    for master in &masters {
        assert_side_by_side(&slowly("check --deep --json", &[master]));
    }
    let [lost, cut] = [40, 70].map(|rank| folder.join(format!("rank{rank}.h5")));
    std::fs::remove_file(lost).unwrap();
    std::fs::write(&cut, &read(&cut)[..9000]).unwrap();
    for master in &masters {
        calls_of(&SlowStorage::new(), 0, "check --deep --json", &[master]).0.exits(1);
    }
}

#[test]
fn masters_that_are_checked_together_do_not_multiply_the_calls_in_flight() {
    let scratch = Scratch::new();
    let Some(folder) = by_h5py(&scratch, "master", 20) else { return };
    let master = read(&folder.join("mapped.h5"));
    let masters = Vec::from_iter((0..17).map(|it| scratch.write(format!("copy{it}.h5"), &master)));
    let calls = slowly("check", &masters);
    assert!(calls.most_in_flight <= 80, "{calls:?}");
}

#[test]
fn a_scan_has_more_reads_in_flight_than_threads() {
    let scratch = Scratch::new();
    let path = scratch.path("dump.sham");
    SphDump::of_size(24 << 20).write(&path);
    let (_, calls) = calls_of(&SlowStorage::new(), 100, "stats --json --blocks", &[&path]);
    assert!(calls.most_in_flight >= 12 && calls.reads < 24 + 20, "{calls:?}");
}

#[test]
fn the_probes_of_a_predecessor_go_many_at_a_time() {
    let scratch = Scratch::new();
    for number in 0..2 {
        let dump = SphDump { time: number.into(), ..SphDump::of_size(48 << 20) };
        dump.write(&scratch.path(format!("dump_{number}.sham")));
    }
    let deep = |paths: &[PathBuf]| calls_of(&SlowStorage::new(), 100, "latest", paths).1;
    let (alone, beside) = (deep(&[scratch.path("dump_1.sham")]), deep(&[scratch.dir().into()]));
    assert!(beside.bytes > alone.bytes + (32 << 20), "{alone:?} {beside:?}");
    assert!(beside.in_a_row < alone.in_a_row + 40, "{alone:?} {beside:?}");
}

#[test]
fn a_cap_on_addresses_leaves_room_for_the_work() {
    let (storage, scratch) = (SlowStorage::new(), Scratch::new());
    let path = scratch.path("dump.sham");
    write_scattered(&path, 1.0);
    for (kib, threads) in [(400_000, 0), (2 << 20, 4)] {
        let line = format!(r#"ulimit -v {kib}; exec "$@""#);
        let capped = through_shell(&line, &dumpview("check", &[&path]));
        Run::of(&mut storage.on_network(capped, 1)).exits(0);
        assert!(storage.calls().most_in_flight <= threads + 1);
    }
}
