//! `dumpview bench` refusing, failing and being interrupted: it leaves the folder as it was.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::bench::{bench, is_empty};
use crate::support::mpi::Core;
use crate::support::{Run, Scratch};

/// A run that goes on until it is stopped.
fn start_endless(mut command: Command, dir: &Path, backend: &str) -> Child {
    command.arg("bench").arg(dir).args([
        "--size",
        "1MiB",
        "--repeats",
        "10000",
        "--backend",
        backend,
    ]);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// A file of a running benchmark, which may be gone in a moment.
fn any_file(dir: &Path) -> Option<PathBuf> {
    let folder = dir.read_dir().ok()?.next()?.ok()?.path();
    Some(folder.read_dir().ok()?.next()?.ok()?.path())
}

fn until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(120), "it takes too long");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn bad_requests_are_refused_by_name_before_anything_is_written() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    for (flags, cause) in [
        ("--size 900000TiB --backend vlsv", "of free space"),
        ("--extent 18446744073709551615x9 --weak --iterations 9 --backend vlsv", "of free space"),
        ("--extent 4x100000x100000", "slice along a longer axis"),
        ("--extent 1000000 --transfer 8", "patches, the limit"),
        ("--extent 4x4 --axis 2", "--axis 2"),
        ("--extent 4x0", "lengths above 0"),
        ("--ranks 1,2", "--np 2"),
        ("--backend vlsv --compression deflate", "only the back end openpmd"),
        ("--compression deflate:10", "from 1 to 9"),
        ("--csv --json", "exclude each other"),
    ] {
        bench(&core, 0, scratch.dir(), flags).exits(2).tells(cause);
        assert!(is_empty(scratch.dir()), "{flags}");
    }
    bench(&core, 2, &scratch.path("missing"), "").exits(2).tells("No such file");
    bench(&core, 0, &scratch.write("file", "mine"), "").exits(2).tells("not a folder");
}

#[test]
fn the_users_files_stay_whatever_the_folder_is_called() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let dir = scratch.path(OsStr::from_bytes(b"ufs:run \xff")).join("x".repeat(240));
    let own = scratch.write(dir.join("f64_none_2ranks_1iterations.h5"), "mine");
    for (flags, entries) in [("--force", 1), ("--keep", 2), ("--keep --force", 3), ("", 3)] {
        bench(&core, 2, &dir, &format!("--size 64KiB --repeats 2 {flags}")).exits(0);
        assert_eq!(dir.read_dir().unwrap().count(), entries);
    }
    assert_eq!(std::fs::read(own).unwrap(), b"mine");
}

#[test]
fn an_interrupted_run_removes_its_files() {
    let Some(core) = Core::find() else { return };
    for command in [core.on(2), core.on(0), core.program(&core.binary)] {
        let scratch = Scratch::new();
        let child = start_endless(command, scratch.dir(), "openpmd");
        until(|| any_file(scratch.dir()).is_some());
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(Signal::INT.as_raw()), "{output:?}");
        assert!(output.stdout.is_empty() && is_empty(scratch.dir()), "{output:?}");
    }
}

#[test]
fn a_write_that_fails_is_reported_and_its_files_are_removed() {
    let Some(core) = Core::find() else { return };
    // As under a quota, which the free space does not show. Open MPI's own files are smaller.
    // Only the second rank passes the limit, and libhdf5 then leaves the first waiting.
    const LIMITED: &str = r#"mpirun -n {np} bash -c 'trap "" XFSZ; ulimit -f 16384; exec "$@"' -"#;
    for backend in ["openpmd", "vlsv", "shamrock"] {
        let (scratch, mut command) = (Scratch::new(), core.on(2));
        command.args(["bench", "--launcher", LIMITED, "--size", "24MiB", "--backend", backend]);
        let run = Run::of(command.arg(scratch.dir())).exits(2).tells("cannot write");
        assert!(run.stdout.is_empty() && is_empty(scratch.dir()), "{run:?}");
    }
}

#[test]
fn a_value_that_changes_on_disk_is_noticed() {
    let Some(core) = Core::find() else { return };
    for backend in ["openpmd", "vlsv", "shamrock"] {
        let scratch = Scratch::new();
        let mut child = start_endless(core.on(2), scratch.dir(), backend);
        let spoil = || {
            let file = std::fs::File::options().write(true).open(any_file(scratch.dir())?).ok()?;
            (file.metadata().ok()?.len() >= 1 << 20).then(|| file.write_all_at(b"spoilt", 800_000))
        };
        until(|| {
            spoil();
            child.try_wait().unwrap().is_some()
        });
        let output = child.wait_with_output().unwrap();
        let told = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{told}");
        assert!(told.contains("differs from what was written: rank 1"), "{told}");
        assert!(is_empty(scratch.dir()));
    }
}
