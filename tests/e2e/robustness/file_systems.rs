//! What the file systems of clusters do: leases, and files on tape.

use std::fs::{File, FileTimes};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::dumpview;
use crate::support::python::python;
use crate::support::series::Folder;
use crate::support::{Scratch, read, sample};

#[test]
fn a_file_under_a_write_lease_is_waited_for() {
    let script = r#"
shutil.copy(arguments[0], "dump.sham")
held = os.open("dump.sham", os.O_RDWR)
asked = []
def give_up(*_):
    asked.append(True)
    fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_UNLCK)
signal.signal(signal.SIGIO, give_up)
fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
assert "ok" in dumpview("check", "dump.sham").stdout and asked
"#;
    python("fcntl, os, shutil, signal", &[&sample("sph_4ranks.sham")], script);
}

/// Makes a file look as if it had long been on tape: large, with hardly a block.
fn shelve(path: &Path) {
    let file = File::options().write(true).open(path).unwrap();
    file.set_len(1 << 30).unwrap();
    file.set_times(FileTimes::new().set_modified(UNIX_EPOCH)).unwrap();
}

/// A checkpoint under another name, which would be listed if it were opened.
fn in_disguise(scratch: &Scratch, name: &str) -> PathBuf {
    scratch.write(name, read(&sample("recover.0.vlsv")))
}

#[test]
fn the_survey_of_a_folder_does_not_open_archives() {
    let folder = Folder::shamrock(2);
    let archive = in_disguise(&folder.scratch, "notes.TAR");
    dumpview!("check", folder.dir()).exits(0).prints("2 checkpoints: 2 ok; 1 other file skipped");
    dumpview!("check", archive).exits(0);
    dumpview!("check", "--pattern", "notes.*", folder.dir()).exits(0).prints("notes.TAR");
}

#[test]
fn a_stranger_on_tape_is_named_but_not_opened() {
    let folder = Folder::shamrock(2);
    let stranger = in_disguise(&folder.scratch, "thesis.dat");
    dumpview!("check", folder.dir()).exits(0).prints("3 checkpoints");
    shelve(&stranger);
    let run = dumpview!("check", folder.dir()).exits(0).prints("2 checkpoints");
    run.tells("on tape").tells("thesis.dat");
    dumpview!("latest", folder.dir()).exits(0).prints("dump_0000001.sham").tells("thesis.dat");
}

#[test]
fn what_may_be_the_run_is_opened_even_on_tape() {
    let alone = Scratch::new();
    shelve(&in_disguise(&alone, "thesis.dat"));
    dumpview!("check", alone.dir()).prints("thesis.dat");

    let folder = Folder::shamrock(2);
    let names = ["other.vlsv", "restart.dat", "state_1.dat"];
    names.iter().for_each(|name| shelve(&in_disguise(&folder.scratch, name)));
    in_disguise(&folder.scratch, "state_2.dat");
    let run = dumpview!("check", folder.dir());
    assert!(names.iter().all(|name| run.stdout.contains(name)), "{run:?}");
}
