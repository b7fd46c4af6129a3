//! `dumpview seal DIR`, and the check of a folder against its seals.

use std::ffi::OsStr;
use std::fs::{File, remove_file};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use dumpview_engine::inventory::Inventory;
use dumpview_formats::Source;

use crate::dumpview;
use crate::storage::SlowStorage;
use crate::support::series::{Folder, line_of, overwrite};
use crate::support::{Run, Scratch, command, in_repository, read, sample};

const LIST: &str = "dumpview.seals";

/// Four checkpoints among files of other kinds.
fn sealed_run() -> Folder {
    let run = Folder::shamrock(4);
    run.scratch.write("input.py", "tend = 4\n");
    run.scratch.write("logs/.hidden", "");
    run.scratch.write(OsStr::from_bytes(b"caf\xe9\n.bin"), vec![7; 9 << 20]);
    dumpview!("seal", run.dir()).exits(0).prints("lists 7 files: 7 sealed");
    run
}

fn copy_of(folder: &Path) -> Scratch {
    let copy = Scratch::new();
    Run::of(Command::new("cp").arg("-r").arg(folder.join(".")).arg(copy.dir())).exits(0);
    copy
}

/// Changes the last bit of a value, which stays plausible.
fn nudge(run: &Folder, number: usize, path: &Path) {
    let at = run.dense_bytes(number).start;
    overwrite(path, at, &[read(path)[at] ^ 1]);
}

/// The name, verdict and first code of each file that a check does not call ok.
fn alarms(run: &Run) -> Vec<String> {
    let faulty = run.objects().into_iter().filter(|file| file["verdict"] != "ok");
    let word = |json: &serde_json::Value| json.as_str().unwrap_or("-").to_owned();
    let name = |path: String| path.rsplit('/').next().unwrap().to_owned();
    let alarm = |file: serde_json::Value| {
        [name(word(&file["path"])), word(&file["verdict"]), word(&file["findings"][0]["code"])]
            .join(" ")
    };
    faulty.map(alarm).collect()
}

#[test]
fn a_copy_verifies_and_the_check_says_which_files_matched() {
    let copy = copy_of(sealed_run().dir());
    copy.write("later.txt", "new");
    let deep = dumpview!("check", "--deep", "--strict", copy.dir()).exits(0);
    assert_eq!(deep.stdout.matches("ok  as sealed").count(), 4, "{}", deep.stdout);
    let deep = deep.prints("7 sealed files: 7 verified").prints("input.py");
    deep.prints(&format!("not sealed: {}", copy.path("later.txt").display()));
    dumpview!("check", copy.dir()).exits(0).prints("7 sealed files: 7 of the right size");

    let files = dumpview!("check", "--deep", "--json", copy.dir()).exits(0).objects();
    let is_verified = |file: &&serde_json::Value| file["findings"][0]["code"] == "seal.verified";
    assert_eq!((files.len(), files.iter().filter(is_verified).count()), (7, 7));
}

#[test]
fn a_copy_that_lacks_one_checkpoint_and_has_another_changed_without_its_seal_is_told_of_both() {
    let run = sealed_run();
    let copy = copy_of(run.dir());
    for name in ["dump_0000001.sham", "dump_0000001.sham.seal", "dump_0000003.sham.seal"] {
        remove_file(copy.path(name)).unwrap();
    }
    nudge(&run, 3, &copy.path("dump_0000003.sham"));
    assert_eq!(
        alarms(&dumpview!("check", "--deep", "--json", copy.dir()).exits(1)),
        ["dump_0000003.sham damaged seal.mismatch", "dump_0000001.sham damaged seal.missing_file"]
    );
    let told =
        dumpview!("check", "--deep", copy.dir()).exits(1).prints("dump_0000001.sham: missing");
    told.prints("7 sealed files: 5 verified, 1 changed, 1 missing");
    dumpview!("check", copy.dir()).exits(1).prints("1 missing");
    let latest = dumpview!("latest", copy.dir()).exits(0);
    assert_eq!(latest.stdout, line_of(&copy.path("dump_0000002.sham")));
}

#[test]
fn any_change_of_any_file_fails_the_deep_check() {
    let run = sealed_run();
    let large = OsStr::from_bytes(b"caf\xe9\n.bin");
    let changes: [&dyn Fn(&Scratch); 7] = [
        &|copy| _ = copy.write("input.py", "tend = 5\n"),
        &|copy| _ = copy.write("input.py", "tend = 4\n\n"),
        &|copy| std::fs::remove_dir_all(copy.path("logs")).unwrap(),
        &|copy| _ = overwrite(&copy.path(large), (9 << 20) - 1, &[6]),
        &|copy| _ = copy.write("dump_0000003.sham", read(&run.files[2])),
        &|copy| _ = copy.write("dump_0000000.sham", "no checkpoint"),
        &|copy| {
            nudge(&run, 2, &copy.path("dump_0000002.sham"));
            dumpview!("seal", "--force", copy.path("dump_0000002.sham")).exits(0);
        },
    ];
    for change in changes {
        let copy = copy_of(run.dir());
        change(&copy);
        let alarms = alarms(&dumpview!("check", "--deep", "--json", copy.dir()).exits(1));
        assert!(alarms.len() == 1 && alarms[0].contains("damaged"), "{alarms:?}");
        dumpview!("seal", "--force", copy.dir()).exits(0);
        let again = dumpview!("check", "--deep", copy.dir());
        assert!(again.stdout.contains(" verified\n"), "{}", again.stdout);
    }
}

#[test]
fn sealing_again_reads_only_what_is_new() {
    let (run, storage) = (sealed_run(), SlowStorage::new());
    run.scratch.write("input.py", "tend = 4\ntend = 8\n");
    run.scratch.write("job.log", "done\n");
    let mut seal = storage.on_network(command(), 0);
    let again = Run::of(seal.arg("seal").arg(run.dir())).exits(0).prints("it has only grown");
    again.prints("lists 8 files: 1 resealed, 1 sealed, 6 unchanged");
    assert!(storage.calls().bytes < 4096);
    dumpview!("check", "--deep", run.dir()).exits(0).prints("8 verified");

    remove_file(run.scratch.path("dump_0000001.sham.seal")).unwrap();
    dumpview!("seal", run.dir()).exits(0).prints("8 unchanged");
    assert!(run.scratch.path("dump_0000001.sham.seal").exists());
}

#[test]
fn sealing_again_covers_up_no_change_and_no_loss() {
    let run = sealed_run();
    let copy = copy_of(run.dir());
    nudge(&run, 0, &copy.path("dump_0000000.sham"));
    copy.write("input.py", "tend = 5\n");
    remove_file(copy.path("dump_0000002.sham")).unwrap();
    for _ in 0..2 {
        dumpview!("seal", copy.dir()).exits(1).prints("4 unchanged, 2 changed, 1 missing");
        dumpview!("check", "--deep", copy.dir())
            .exits(1)
            .prints("4 verified, 2 changed, 1 missing");
    }
    dumpview!("seal", "--forget-missing", copy.dir())
        .exits(1)
        .prints("1 forgotten, 4 unchanged, 2 changed");
    assert!(!copy.path("dump_0000002.sham.seal").exists());
    dumpview!("seal", "--force", copy.dir()).exits(0).prints("2 resealed");
    dumpview!("check", "--deep", "--strict", copy.dir()).exits(0).prints("6 verified");
}

#[test]
fn a_live_run_can_be_sealed_after_each_job() {
    let run = Folder::shamrock(4);
    let whole = read(&run.files[3]);
    run.cut(3);
    run.scratch.write("recover.0.vlsv", read(&sample("recover.0.vlsv")));
    let log = File::create(run.scratch.path("slurm-1.out")).unwrap();
    let sealed = command().arg("seal").arg(run.dir()).stdout(log).status().unwrap();
    let log = String::from_utf8(read(&run.scratch.path("slurm-1.out"))).unwrap();
    assert!(
        log.contains("5 files: 4 sealed, 1 skipped, 1 damaged") && sealed.code() == Some(1),
        "{log}"
    );
    assert!(!run.scratch.path("dump_0000003.sham.seal").exists());

    run.scratch.write("dump_0000003.sham", whole);
    run.scratch.write("recover.0.vlsv", read(&sample("recover.2.vlsv")));
    std::fs::create_dir(run.scratch.path("set-aside")).unwrap();
    for name in ["dump_0000002.sham", "dump_0000002.sham.seal"] {
        std::fs::rename(run.scratch.path(name), run.scratch.path("set-aside").join(name)).unwrap();
    }
    let changed = alarms(&dumpview!("check", "--deep", "--json", run.dir()).exits(1));
    assert_eq!(changed.len(), 2, "{changed:?}");
    dumpview!("seal", run.dir()).exits(0).prints("rewritten at another time");
    dumpview!("check", "--deep", "--strict", run.dir()).exits(0).prints("6 verified");
}

#[test]
fn seals_of_single_files_are_honoured_and_tell_of_a_file_that_is_gone() {
    let run = Folder::shamrock(3);
    dumpview!("seal", run.files[0], run.files[1]).exits(0);
    remove_file(&run.files[0]).unwrap();
    let checked = dumpview!("check", "--deep", "--json", run.dir()).exits(0);
    assert_eq!(alarms(&checked), ["dump_0000000.sham suspect seal.missing_file"]);
    dumpview!("check", "--strict", run.dir()).exits(1).prints("dump_0000000.sham: missing");

    nudge(&run, 1, &run.files[1]);
    dumpview!("seal", run.dir()).exits(1).prints("1 sealed, 1 changed");
    dumpview!("check", "--deep", run.files[1]).exits(1).prints("seal.mismatch");
}

#[test]
fn a_folder_of_no_known_format_is_verified_and_a_damaged_list_verifies_nothing() {
    let (folder, elsewhere) = (Scratch::new(), Scratch::new());
    dumpview!("seal", folder.dir()).exits(2).tells("there is no file in this folder");
    folder.write("state.bin", "1234");
    let linked = elsewhere.write("step.bin", "5678");
    for (target, name) in
        [(elsewhere.dir(), "scratch"), (Path::new("state.bin"), "last"), (Path::new(".."), "up")]
    {
        std::os::unix::fs::symlink(target, folder.path(name)).unwrap();
    }
    dumpview!("seal", folder.dir()).exits(0).prints("lists 2 files");
    dumpview!("check", "--deep", folder.dir()).exits(0).prints("2 verified");
    overwrite(&linked, 0, b"0");
    dumpview!("check", "--deep", folder.dir()).exits(1).prints("scratch/step.bin: changed");

    overwrite(&folder.path(LIST), 20, b"x");
    dumpview!("check", "--deep", folder.dir()).exits(3).prints("is itself damaged");
    dumpview!("seal", folder.dir()).exits(2).tells("--force seals the folder anew");
}

#[test]
fn a_version_1_list_opens_and_is_as_the_manual_specifies() {
    let (folder, stored) =
        (Scratch::new(), read(&in_repository("tests/e2e/stored/folder.seals-v1")));
    let files = [
        ("notes/input.txt", b"tend = 4\n".to_vec(), 256, 0u32),
        ("recover.1.vlsv", read(&sample("recover.1.vlsv")), 2048, 1),
    ];
    let mut expected = b"DUMPLIST\x01\0\0\0".to_vec();
    for (name, bytes, span, kind) in &files {
        folder.write(name, bytes);
        let spans = Vec::from_iter(bytes.chunks(*span).flat_map(|it| *blake3::hash(it).as_bytes()));
        expected.extend((bytes.len() as u64).to_le_bytes());
        expected.extend(blake3::hash(&spans).as_bytes());
        expected.extend(1_700_000_000u64.to_le_bytes());
        expected.extend([5, *kind, name.len() as u32].map(u32::to_le_bytes).concat());
        expected.extend(name.bytes());
    }
    expected.extend(blake3::hash(&expected).as_bytes());
    assert!(stored == expected);
    folder.write(LIST, &stored);
    dumpview!("check", "--deep", "--strict", folder.dir()).exits(0).prints("2 verified");

    let is_read = |bytes: &[u8]| Inventory::read(&Source::in_memory(LIST, bytes.into())).is_ok();
    for at in 0..stored.len() {
        let mut flipped = stored.clone();
        flipped[at] ^= 1;
        assert!(!is_read(&flipped) && !is_read(&stored[..at]));
    }
    let mut escaping = stored[..stored.len() - 32].to_vec();
    escaping[72..77].copy_from_slice(b"../..");
    escaping.extend(blake3::hash(&escaping).as_bytes());
    assert!(!is_read(&escaping));
}
