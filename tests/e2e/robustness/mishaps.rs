//! Outputs that cannot be finished: the old one stays, and nothing else is left behind.

use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::support::limits::through_shell;
use crate::support::mpi::Core;
use crate::support::{Run, Scratch, command, files_below, read, sample, signal};
use crate::writers::shamrock::SphDump;

/// A command that writes a file, and that file.
type Job = (&'static str, &'static str);

const JOBS: [Job; 4] = [
    ("extract a.sham xyz --force -o old.npy", "old.npy"),
    ("extract a.sham xyz --force -o old.csv", "old.csv"),
    ("seal a.sham --force", "a.sham.seal"),
    ("rescue a.sham --force -o saved.sham", "saved.sham"),
];
const CORE_JOBS: [Job; 2] = [
    ("repack a.sham --ranks 2 --force -o old.sham", "old.sham"),
    ("concat a.h5 --force -o old.h5", "old.h5"),
];

/// A folder with inputs, and an old output for each job.
struct Folder(Scratch);

impl Folder {
    fn new() -> Self {
        let scratch = Scratch::new();
        scratch.write("a.sham", read(&sample("sph_4ranks.sham")));
        scratch.write("a.h5", read(&sample("hdf5/vds_source.h5")));
        JOBS.iter().chain(&CORE_JOBS).for_each(|(_, old)| drop(scratch.write(old, "old")));
        Folder(scratch)
    }

    /// With a dump that takes seconds to get through.
    fn with_large_dump(size: u64) -> Self {
        let folder = Self::new();
        SphDump { sparse: true, ..SphDump::of_size(size) }.write(&folder.0.path("a.sham"));
        folder
    }

    fn command(&self, mut program: Command, words: &str) -> Command {
        program.args(words.split(' ')).current_dir(self.0.dir());
        program
    }

    /// Every job that can run here.
    fn commands(&self) -> Vec<(Command, &'static str)> {
        let own = JOBS.map(|(words, old)| (self.command(command(), words), old));
        let on_core =
            |core: Core| CORE_JOBS.map(|(words, old)| (self.command(core.dumpview(), words), old));
        own.into_iter().chain(Core::find().into_iter().flat_map(on_core)).collect()
    }

    fn partial_files(&self) -> Vec<PathBuf> {
        files_below(self.0.dir(), ".partial")
    }

    /// Starts a job, and waits until it has begun its output.
    fn start(&self, mut job: Command) -> Child {
        let mut child = job.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        while self.partial_files().is_empty() {
            assert!(child.try_wait().unwrap().is_none(), "{job:?} ended by itself");
            std::thread::sleep(Duration::from_millis(1));
        }
        child
    }

    #[track_caller]
    fn assert_unchanged(&self) {
        for (_, old) in JOBS.iter().chain(&CORE_JOBS) {
            assert!(read(&self.0.path(old)) == b"old", "{old} was replaced");
        }
        assert_eq!(self.0.dir().read_dir().unwrap().count(), 8, "{:?}", self.partial_files());
    }
}

#[test]
fn a_write_that_fails_halfway_is_named() {
    let folder = Folder::new();
    for (words, old) in JOBS {
        // A limit on the size of files fails a write as a full disk does, and needs no privilege.
        let job = folder.command(command(), words);
        let run = Run::of(&mut through_shell(r#"ulimit -f 1; exec "$@""#, &job));
        run.exits(2).tells(&format!("{old}: cannot write it: File too large"));
        folder.assert_unchanged();
    }
}

#[test]
fn a_signal_leaves_no_litter_and_a_kill_only_a_hidden_file() {
    let folder = Folder::with_large_dump(8 << 30);
    for ((words, _), number) in itertools::iproduct!(JOBS, [2, 15, 9]) {
        let child = folder.start(folder.command(command(), words));
        signal(&number.to_string(), child.id());
        assert_eq!(child.wait_with_output().unwrap().status.signal(), Some(number), "{words}");
        if number == 9 {
            folder.partial_files().iter().for_each(|path| std::fs::remove_file(path).unwrap());
        }
        folder.assert_unchanged();
    }
}

#[test]
fn a_hangup_does_not_end_a_job_under_nohup() {
    let folder = Folder::with_large_dump(50 << 20);
    let job = folder.command(command(), JOBS[1].0);
    let child = folder.start(through_shell(r#"exec nohup "$@" </dev/null"#, &job));
    signal("HUP", child.id());
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(0));
    assert!(read(&folder.0.path("old.csv")).starts_with(b"0,0,0\n"));
}

#[test]
fn what_was_read_from_a_file_as_it_was_cut_replaces_nothing() {
    for (words, _) in [JOBS[1], JOBS[2], JOBS[3]] {
        let folder = Folder::with_large_dump(if words == JOBS[1].0 { 100 << 20 } else { 8 << 30 });
        let child = folder.start(folder.command(command(), words));
        File::options().write(true).open(folder.0.path("a.sham")).unwrap().set_len(99).unwrap();
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(said.contains("changed while it was being read"), "{said}");
        assert_eq!(output.status.code(), Some(3), "{said}");
        folder.assert_unchanged();
    }
}

#[test]
fn an_input_is_never_the_output_under_any_name() {
    let folder = Folder::new();
    for (mut job, old) in folder.commands() {
        let input = folder.0.path(if old == "old.h5" { "a.h5" } else { "a.sham" });
        let (output, before) = (folder.0.path(old), read(&input));
        for link in [std::fs::hard_link, std::os::unix::fs::symlink::<&PathBuf, &PathBuf>] {
            std::fs::remove_file(&output).unwrap();
            link(&input, &output).unwrap();
            Run::of(&mut job).exits(2).tells(&format!("{old}: it is also an input"));
            assert!(read(&input) == before);
        }
    }
}

#[test]
fn the_seal_of_one_input_never_replaces_another() {
    let folder = Folder::new();
    let other = read(&sample("amr_sod.sham"));
    let path = folder.0.write("a.sham.seal", &other);
    let mut job = folder.command(command(), "seal --force a.sham a.sham.seal");
    Run::of(&mut job).exits(2).tells("a.sham.seal: it is also an input");
    assert!(read(&path) == other);
}

#[test]
fn a_lack_of_permission_is_named() {
    let folder = Folder::new();
    let allow = |name, mode| {
        std::fs::set_permissions(folder.0.path(name), Permissions::from_mode(mode)).unwrap()
    };
    // Root may read and write anything, unless it gives that up.
    let line = match folder.0.dir().metadata().unwrap().uid() {
        0 => r#"exec setpriv --bounding-set=-all --inh-caps=-all "$@""#,
        _ => r#"exec "$@""#,
    };
    for (job, old) in folder.commands() {
        allow(".", 0o500);
        let run = Run::of(&mut through_shell(line, &job));
        allow(".", 0o700);
        run.exits(2).tells(&format!("{old}: cannot write it: permission denied"));
    }
    ["a.sham", "a.h5"].into_iter().for_each(|name| allow(name, 0));
    for (job, _) in folder.commands() {
        Run::of(&mut through_shell(line, &job)).exits(2).tells("cannot open it: Permission denied");
    }
    folder.assert_unchanged();
}

#[test]
fn a_closed_pipe_costs_no_output_file_and_draws_no_message() {
    let folder = Folder::new();
    let readers = ["info a.sham", "stats a.sham", "diff a.sham a.sham", "extract a.sham xyz -o -"];
    let readers = readers.map(|words| folder.command(command(), words));
    for mut job in folder.commands().into_iter().map(|(job, _)| job).chain(readers) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let told = Run::of(job.stdout(writer)).exits(0).stderr;
        assert!(told.lines().all(|line| line.contains("1 rank on 1 host read")), "{job:?}: {told}");
    }
    for (_, new) in folder.commands() {
        assert!(read(&folder.0.path(new)).len() > 1000, "{new}");
    }
}
