//! Ranks that die, fail or are interrupted.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::mpi::{Core, endless_dump, script};
use crate::support::{self, Run, Scratch, in_repository, sample, signal};
use crate::writers::shamrock::SphDump;

/// Generous, for a busy machine; the jobs would otherwise run for many minutes, or for ever.
const PATIENCE: Duration = Duration::from_secs(30);

#[track_caller]
fn eventually<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn of_process(pid: u32, part: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(format!("/proc/{pid}/{part}")).unwrap_or_default())
        .into()
}

/// `dumpview` in the middle of a long scan on three ranks.
struct Scanning {
    dumpview: Child,
    file: PathBuf,
    _scratch: Scratch,
}

impl Scanning {
    fn start(core: &Core, flags: &[&str]) -> Self {
        let scratch = Scratch::new();
        let file = endless_dump(&scratch);
        let mut command = core.on(3);
        command.args(["stats", "--json"]).args(flags).arg(&file);
        let dumpview = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let job = Scanning { dumpview, file, _scratch: scratch };
        let bytes_read = |pid| of_process(pid, "io").split_whitespace().nth(1)?.parse::<u64>().ok();
        eventually("the ranks read", || job.rank(0).and_then(bytes_read).filter(|&n| n > 16 << 20));
        job
    }

    /// The launcher and the ranks, which alone have both the core and this file in their arguments.
    fn processes(&self) -> Vec<u32> {
        let entries = Path::new("/proc").read_dir().unwrap().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let is_ours = |&pid: &u32| {
            let arguments = of_process(pid, "cmdline");
            arguments.contains("dumpview-mpi") && arguments.contains(self.file.to_str().unwrap())
        };
        pids.filter(is_ours).collect()
    }

    fn rank(&self, rank: usize) -> Option<u32> {
        let mark = format!("OMPI_COMM_WORLD_RANK={rank}\0");
        self.processes().into_iter().find(|&pid| of_process(pid, "environ").contains(&mark))
    }

    /// Also asserts that it leaves no process behind.
    fn end(mut self) -> Run {
        let status = eventually("dumpview ends", || self.dumpview.try_wait().unwrap());
        eventually("all ranks are gone", || self.processes().is_empty().then_some(()));
        let stdout = std::io::read_to_string(self.dumpview.stdout.take().unwrap()).unwrap();
        let stderr = std::io::read_to_string(self.dumpview.stderr.take().unwrap()).unwrap();
        Run { code: status.code(), stdout, stderr }
    }
}

impl Drop for Scanning {
    fn drop(&mut self) {
        let _ = self.dumpview.kill();
        let _ = self.dumpview.wait();
    }
}

#[test]
fn a_killed_rank_is_exit_2_without_output() {
    let Some(core) = Core::find() else { return };
    for (rank, reads) in
        [(0, "--reads=independent"), (2, "--reads=independent"), (1, "--reads=collective")]
    {
        let job = Scanning::start(&core, &[reads]);
        signal("KILL", job.rank(rank).unwrap());
        assert_eq!(job.end().exits(2).tells("a rank died").stdout, "");
    }
}

#[test]
fn ctrl_c_stops_all_ranks_even_one_that_hangs() {
    let Some(core) = Core::find() else { return };
    for hangs in [false, true] {
        let job = Scanning::start(&core, &[]);
        if hangs {
            signal("STOP", job.rank(1).unwrap());
        }
        signal("INT", job.dumpview.id());
        let run = job.end();
        assert_eq!((run.code, &*run.stdout), (None, ""));
        assert_eq!(run.stderr, "dumpview: interrupted; nothing was concluded\n");
    }
}

#[test]
fn no_rank_outlives_a_killed_dumpview() {
    let Some(core) = Core::find() else { return };
    let job = Scanning::start(&core, &[]);
    signal("KILL", job.dumpview.id());
    assert_eq!(job.end().stdout, "");
}

#[test]
fn a_file_cut_under_the_ranks_is_reported_as_changed() {
    let Some(core) = Core::find() else { return };
    for reads in ["--reads=independent", "--reads=collective"] {
        let job = Scanning::start(&core, &[reads]);
        std::fs::File::options().write(true).open(&job.file).unwrap().set_len(1 << 20).unwrap();
        job.end().exits(1).tells("the file changed while it was being read");
    }
}

#[test]
fn a_rank_that_sees_no_file_or_another_one_ends_the_job() {
    let Some(core) = Core::find() else { return };
    let (here, there) = (Scratch::new(), Scratch::new());
    here.write("dump.sham", support::read(&sample("sph_4ranks.sham")));
    let apart =
        format!("shift 2; mpirun -n 2 \"$@\" : -n 1 --wdir '{}' \"$@\"", there.dir().display());
    let launcher = script(&here, "apart", &apart);
    let check = || {
        let mut command = core.on(3);
        command.current_dir(here.dir()).env("DUMPVIEW_LAUNCHER", &launcher);
        let run = Run::of(command.args(["check", "--deep", "--reads=collective", "dump.sham"]));
        assert_eq!(run.stdout, "");
        run.exits(2).tells("dump.sham: rank 2 on ")
    };
    check().tells("No such file");
    there.write("dump.sham", support::read(&sample("sph_dust.sham")));
    check().tells("not the file that rank 0 sees");
}

/// `dumpview`, with transfers of these sizes failing on one rank.
fn with_fault(core: &Core, scratch: &Scratch, fault: &str, rank: &str, sizes: [u64; 2]) -> Command {
    let library = scratch.path("faulty.so");
    if !library.exists() {
        let mut compile = Command::new("cc");
        compile.args(["-shared", "-fPIC", "-o"]).arg(&library);
        Run::of(compile.arg(in_repository("tests/e2e/mpi/faulty_storage.c"))).exits(0);
    }
    let mut command = core.dumpview();
    command.env("LD_PRELOAD", library).env("FAULT", fault).env("FAULTY_RANK", rank);
    command.env("FAULTY_FROM", sizes[0].to_string()).env("FAULTY_TO", sizes[1].to_string());
    command
}

#[test]
fn a_failed_or_short_read_on_one_rank_ends_the_job() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let file = scratch.path("dump.sham");
    SphDump::of_size(4_000_000).write(&file);
    // Open MPI reads through an aggregator, rank 0, only from three ranks on.
    let places = [("independent", "2", "1"), ("collective", "2", "1"), ("collective", "3", "0")];
    for (fault, (reads, ranks, rank)) in itertools::iproduct!(["read", "eof"], places) {
        let mut command = with_fault(&core, &scratch, fault, rank, [100_000, u64::MAX]);
        command.args(["--np", ranks]);
        let run = Run::of(command.args(["check", "--deep", "--reads", reads]).arg(&file));
        assert_eq!(run.exits(2).tells("cannot read bytes").stdout, "", "{fault}, {reads}");
    }
}

#[test]
fn a_failed_read_on_any_thread_of_a_rank_ends_the_job() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let file = scratch.path("dump.sham");
    SphDump::of_size(4_000_000).write(&file);
    let mut command = with_fault(&core, &scratch, "read", "1", [30_000, u64::MAX]);
    let run =
        Run::of(command.args(["check", "--deep", "--np=2", "-j4", "--read-size=64KiB"]).arg(&file));
    assert_eq!(run.exits(2).tells("rank 1 on ").tells("cannot read bytes").stdout, "");
}

#[test]
fn a_failed_read_of_a_rule_ends_the_job() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    // The rule about AMR blocks reads their other corner by itself; the scan's one read is larger.
    let mut command = with_fault(&core, &scratch, "read", "1", [1, 4000]);
    let run = Run::of(command.args(["check", "--deep", "--np=2"]).arg(sample("amr_sod.sham")));
    assert_eq!(run.exits(2).tells("rank 1 on ").tells("Input/output error").stdout, "");
}

#[test]
fn a_repack_that_fails_or_is_killed_leaves_nothing() {
    let Some(core) = Core::find() else { return };
    let (scratch, output) = (Scratch::new(), Scratch::new());
    let old = output.write("out.sham", "old");
    for (fault, rank, message) in [
        ("write", "1", "is the disk full"),
        ("kill", "1", "a rank died"),
        ("kill", "0", "a rank died"),
    ] {
        let mut command = with_fault(&core, &scratch, fault, rank, [10_000, u64::MAX]);
        command.args(["repack", "--np=2", "--ranks=3", "--force", "-o"]).arg(&old);
        let run = Run::of(command.arg(sample("sph_4ranks.sham")));
        assert_eq!(run.exits(2).tells(message).stdout, "");
        assert_eq!(output.dir().read_dir().unwrap().count(), 1);
        assert_eq!(support::read(&old), b"old");
    }
}
