//! `dumpview` starting the MPI core: launchers, versions and Slurm.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::mpi::{Core, endless_dump, script};
use crate::support::{self, BINARY, Run, Scratch, sample};

fn deep(command: &mut Command) -> Run {
    Run::of(command.args(["check", "--deep"]).arg(sample("sph_4ranks.sham")))
}

fn cut_dump(scratch: &Scratch) -> PathBuf {
    scratch.write("cut.sham", &support::read(&sample("sph_4ranks.sham"))[..100_000])
}

/// `dumpview` alone in the scratch folder, which is also its whole PATH.
fn installed_in(scratch: &Scratch) -> impl Fn() -> Command {
    let binary = scratch.path("dumpview");
    // By another process, or a test that forks meanwhile would keep the file open for writing.
    Run::of(Command::new("cp").arg(BINARY).arg(&binary)).exits(0);
    move || {
        let mut command = Command::new(&binary);
        command.env_clear().env("PATH", binary.parent().unwrap());
        command
    }
}

fn mock_core(scratch: &Scratch, version: &str) -> PathBuf {
    script(scratch, "dumpview-mpi", &format!("echo dumpview-mpi {version}"))
}

#[test]
fn the_core_runs_under_mpirun_and_without_a_launcher() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    for start in [|core: &Core| core.under_mpirun(2), |core: &Core| core.program(&core.binary)] {
        assert_eq!(deep(start(&core).arg("--json")).exits(0).object()["verdict"], "ok");
        let cut = Run::of(start(&core).args(["check", "--deep"]).arg(cut_dump(&scratch)));
        cut.exits(1).prints("cut.sham: damaged");
    }
}

#[test]
fn a_launcher_neither_adds_to_the_output_nor_changes_the_exit_code() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let cut = cut_dump(&scratch);
    let threads = crate::dumpview!("check", "--deep", cut).exits(1);
    let chatty = "echo welcome; echo notice >&2; mpirun --tag-output \"$@\"; echo bye; exit 7";
    let mut command = core.on(2);
    command.env("DUMPVIEW_LAUNCHER", script(&scratch, "chatty", chatty));
    let run = Run::of(command.args(["check", "--deep"]).arg(cut)).exits(1);
    assert_eq!(run.stdout, threads.stdout);
    assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
}

#[test]
fn a_launcher_may_place_the_rank_count_and_pass_on_no_input() {
    let Some(core) = Core::find() else { return };
    let launcher = "mpirun --stdin none --host 'localhost:{np}' -np {np}";
    deep(core.on(3).args(["--launcher", launcher])).exits(0).tells("3 ranks on 1 host");
}

#[test]
fn colours_follow_the_caller() {
    let Some(core) = Core::find() else { return };
    let coloured = deep(support::command().env("CLICOLOR_FORCE", "1")).prints("\x1b[");
    assert_eq!(deep(core.on(2).env("CLICOLOR_FORCE", "1")).stdout, coloured.stdout);
    assert!(!deep(&mut core.under_mpirun(2)).exits(0).stdout.contains('\x1b'));
}

#[test]
fn copies_that_are_each_rank_0_of_1_are_detected() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let separately = script(&scratch, "srun", "shift 2; \"$@\" & \"$@\"; wait");
    let run = deep(core.on(2).arg("--launcher").arg(separately)).exits(2);
    assert_eq!(run.tells("rank 0 of 1 instead of one of 2").tells("--mpi=pmix").stdout, "");

    let run = deep(core.program(&core.binary).env("SLURM_STEP_NUM_TASKS", "4")).exits(2);
    assert_eq!(run.tells("rank 0 of 1 instead of one of 4").stdout, "");

    let too_few = script(&scratch, "few", "shift 2; exec mpirun -n 2 \"$@\"");
    deep(core.on(3).arg("--launcher").arg(too_few)).exits(2).tells("2 ranks instead of 3");
}

#[test]
fn a_missing_broken_or_mismatched_core_says_how_to_build_one() {
    const BUILD: &str = "cargo install --locked --path src/mpi";
    let scratch = Scratch::new();
    let dumpview = installed_in(&scratch);
    let on_ranks = || deep(dumpview().arg("--np=2")).exits(2).tells(BUILD);
    on_ranks().tells("neither beside dumpview nor on the PATH");
    deep(&mut dumpview()).exits(0);

    mock_core(&scratch, "0.0.1");
    on_ranks().tells("is version 0.0.1");
    script(&scratch, "dumpview-mpi", "echo 'libmpi.so.40: cannot open' >&2; exit 127");
    on_ranks().tells("does not start: libmpi.so.40: cannot open");
}

#[test]
fn a_launcher_that_starts_nothing_is_never_a_verdict() {
    let scratch = Scratch::new();
    let dumpview = installed_in(&scratch);
    mock_core(&scratch, env!("CARGO_PKG_VERSION"));
    let on_ranks = || deep(dumpview().arg("--np=2")).exits(2);
    on_ranks().tells("cannot start mpirun").tells("--launcher");
    for code in [0, 1] {
        script(&scratch, "mpirun", &format!("printf 'no \\033[2Jslots\\n'; exit {code}"));
        let run = on_ranks().tells("did not start").tells("slots");
        assert!(run.stdout.is_empty() && !run.stderr.contains('\x1b'), "{run:?}");
    }
    deep(dumpview().args(["--np=2", "--launcher", "srun 'open"])).exits(2).tells("quote");
}

/// A file that is large by its size, and takes no time to check.
fn large_file(scratch: &Scratch) -> PathBuf {
    let large = scratch.write("large.sham", "");
    std::fs::File::options().write(true).open(&large).unwrap().set_len(9 << 30).unwrap();
    large
}

/// Whether a scan of this file in a Slurm job of 6 tasks calls `srun`, and with what.
fn srun_call(scratch: &Scratch, mut command: Command, file: &Path) -> Option<String> {
    let log = scratch.path("call");
    let _ = std::fs::remove_file(&log);
    script(scratch, "srun", &format!("echo \"$SLURM_KILL_BAD_EXIT $*\" > '{}'", log.display()));
    command.env("SLURM_JOB_ID", "77").env("SLURM_NTASKS", "6");
    Run::of(command.args(["check", "--deep"]).arg(file));
    std::fs::read_to_string(log).ok()
}

#[test]
fn only_a_large_scan_in_a_slurm_allocation_goes_to_the_core_unasked() {
    let scratch = Scratch::new();
    let dumpview = installed_in(&scratch);
    let large = large_file(&scratch);
    assert_eq!(srun_call(&scratch, dumpview(), &large), None, "without a core");

    let core = mock_core(&scratch, env!("CARGO_PKG_VERSION"));
    let call = srun_call(&scratch, dumpview(), &large).unwrap();
    assert!(call.starts_with(&format!("1 -n 6 {}", core.display())), "{call}");
    assert_eq!(srun_call(&scratch, dumpview(), &sample("sph_4ranks.sham")), None);

    let (mut forbidden, mut within_a_step) = (dumpview(), dumpview());
    forbidden.arg("--np=0");
    within_a_step.env("SLURM_STEP_ID", "0");
    assert_eq!(srun_call(&scratch, forbidden, &large), None);
    assert_eq!(srun_call(&scratch, within_a_step, &large), None);
    Run::of(dumpview().args(["check", "--deep"]).arg(&large)).tells("--np N spreads it");
}

#[test]
fn the_size_of_a_stats_scan_is_that_of_its_arrays() {
    let scratch = Scratch::new();
    let dumpview = installed_in(&scratch);
    mock_core(&scratch, env!("CARGO_PKG_VERSION"));
    let mut command = dumpview();
    command.envs([("SLURM_JOB_ID", "77"), ("SLURM_JOB_NUM_NODES", "3")]);
    command.arg("stats").arg(endless_dump(&scratch)).arg("hpart");
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(first.contains("reading 24.5 GiB on the 3 tasks of this Slurm job"), "{first}");
}

#[test]
fn an_unasked_hand_over_that_fails_gives_the_answer_of_threads() {
    let scratch = Scratch::new();
    let dumpview = installed_in(&scratch);
    mock_core(&scratch, env!("CARGO_PKG_VERSION"));
    let large = large_file(&scratch);
    let threads = Run::of(dumpview().args(["check", "--deep"]).arg(&large)).exits(1);
    let in_job = |timeout: &str| {
        let mut command = dumpview();
        command.envs([("SLURM_JOB_ID", "77"), ("SLURM_NTASKS", "6")]);
        command.env("DUMPVIEW_START_TIMEOUT", timeout);
        let run = Run::of(command.args(["check", "--deep"]).arg(&large)).exits(1);
        assert_eq!(run.stdout, threads.stdout);
        run.tells("so the scan runs on the threads of this node")
    };
    in_job("1000").tells("cannot start srun");
    in_job("soon").tells("DUMPVIEW_START_TIMEOUT=soon is no whole number");
    script(&scratch, "srun", "echo no PMI; exit 1");
    in_job("1000").tells("| no PMI").tells("--mpi=pmix");
    script(&scratch, "srun", "while read line; do :; done");
    in_job("0").tells("waiting for `srun -n 6").tells("did not start the ranks within 0 s");
    mock_core(&scratch, "0.0.1");
    in_job("1000").tells("is version 0.0.1");
}

#[test]
fn srun_gets_the_processors_of_the_job_if_it_has_room() {
    let scratch = Scratch::new();
    let dumpview = installed_in(&scratch);
    mock_core(&scratch, env!("CARGO_PKG_VERSION"));
    script(&scratch, "srun", "echo \"each has ${SRUN_CPUS_PER_TASK:-one}\"");
    for (ranks, told) in [("--np=2", "each has 4"), ("--np=8", "each has one")] {
        let mut command = dumpview();
        command.envs([("SLURM_JOB_ID", "77"), ("SLURM_NTASKS", "2"), ("SLURM_CPUS_PER_TASK", "4")]);
        deep(command.arg(ranks)).exits(2).tells(told);
    }
}

#[test]
fn ranks_start_through_srun_in_an_allocation() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    script(&scratch, "srun", "unset SLURM_JOB_ID; : > \"$0.called\"; exec mpirun \"$@\"");
    let path = format!("{}:{}", scratch.dir().display(), std::env::var("PATH").unwrap());
    deep(core.on(2).env("PATH", path).env("SLURM_JOB_ID", "77")).exits(0).tells("2 ranks");
    assert!(scratch.path("srun.called").exists());
}

#[test]
fn dumpview_started_as_many_copies_names_the_core() {
    let mut command = support::command();
    command.env("PMI_SIZE", "8").args(["repack", "in.sham", "-o", "a b", "--ranks", "2"]);
    let run = Run::of(&mut command).exits(2).tells("8 separate copies");
    run.tells("dumpview-mpi repack in.sham -o 'a b' --ranks 2");
}
