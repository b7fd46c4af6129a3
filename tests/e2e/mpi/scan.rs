//! Scans on MPI ranks give what threads give.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use dumpview_cli::{Failure, handover};
use dumpview_engine::work::{Control, Threads};
use dumpview_engine::{CheckOptions, Depth, OpenFile, Purpose, Request, Verdict};
use itertools::Itertools;

use crate::support::mpi::{Core, RANK_COUNTS};
use crate::support::series::{first_block, overwrite};
use crate::support::{self, Run, Scratch, corpus, files_below, in_repository, sample};
use crate::writers::shamrock::{Parts, Random, SphDump};
use crate::writers::vlsv;

const READS: [&str; 2] = ["--reads=independent", "--reads=collective"];

fn words(flags: &[&str], paths: &[PathBuf]) -> Vec<OsString> {
    flags.iter().map(Into::into).chain(paths.iter().map(Into::into)).collect()
}

/// Asserts that so many ranks print and exit just as threads did, and returns their report of the
/// reading.
#[track_caller]
fn same_on(
    core: &Core,
    ranks: usize,
    arguments: &[OsString],
    more: &[&str],
    threads: &Run,
) -> String {
    let run = Run::of(core.on(ranks).args(arguments).args(more));
    let context = format!("{ranks} ranks with {more:?}: {}", run.stderr);
    let (reading, told): (Vec<_>, Vec<_>) =
        run.stderr.lines().partition(|line| line.contains(" host read "));
    assert_eq!(run.stdout, threads.stdout, "{context}");
    assert_eq!(told, threads.stderr.lines().collect::<Vec<_>>(), "{context}");
    assert_eq!(run.code, threads.code, "{context}");
    reading.concat()
}

fn on_threads(arguments: &[OsString]) -> Run {
    Run::of(support::command().args(arguments))
}

/// The file with a hole, with NaNs, and cut short.
fn damaged_copies(path: &Path, scratch: &Scratch) -> [PathBuf; 3] {
    let bytes = support::read(path);
    let (name, size) = (path.file_name().unwrap().display(), bytes.len());
    let filled = |start: usize, len: usize, byte| {
        let mut bytes = bytes.clone();
        bytes[start..size.min(start + len)].fill(byte);
        bytes
    };
    [
        scratch.write(format!("hole-{name}"), filled(size / 2 / 4096 * 4096, 20480, 0)),
        scratch.write(format!("nan-{name}"), filled(size * 3 / 4, 64, 0xff)),
        scratch.write(format!("cut-{name}"), &bytes[..size * 4 / 5]),
    ]
}

/// Healthy and damaged files of all formats, from one tile to a few hundred.
fn specimens(scratch: &Scratch) -> Vec<PathBuf> {
    let samples = in_repository("assets/samples");
    let mut files = [".sham", ".vlsv", ".h5"].map(|ending| files_below(&samples, ending)).concat();
    let (dump, restart) = (scratch.path("made.sham"), scratch.path("made.vlsv"));
    SphDump::of_size(2_000_000).write(&dump);
    vlsv::Run::default().write_restart(&restart);
    files.extend([dump, restart]);
    let damaged: Vec<_> = files.iter().flat_map(|file| damaged_copies(file, scratch)).collect();
    [files, damaged].concat()
}

#[test]
fn verdicts_and_findings_are_those_of_threads() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let arguments = words(&["check", "--deep", "--json"], &specimens(&scratch));
    let threads = on_threads(&arguments).exits(1).prints("data.nan").prints("\"verdict\":\"ok\"");
    for (ranks, reads) in itertools::iproduct!(RANK_COUNTS, READS) {
        let reading = same_on(&core, ranks, &arguments, &[reads], &threads);
        assert!(reading.starts_with(&format!("dumpview: {ranks} rank")), "{reading}");
    }
}

#[test]
fn evidence_is_weighed_as_on_threads() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let [previous, dump] = ["previous.sham", "dump.sham"].map(|name| scratch.path(name));
    // Headers of other lengths give them other values.
    for (path, time) in [(&previous, 0.125), (&dump, 1.0)] {
        SphDump { depth: 0, particles_per_patch: 20_000, time, ..SphDump::of_size(0) }.write(path);
    }
    let bytes = support::read(&dump);
    let page = |field: &str, nth: usize| {
        Parts::of(&bytes).field(0, field).start.next_multiple_of(4096) + nth * 4096
    };
    let mut random = Random(1);
    let noise = (0..8192).map(|_| (256.0 * random.fraction()) as u8).collect_vec();
    overwrite(&dump, page("vxyz", 2), "step 12: all ranks done\n".repeat(2048).as_bytes());
    overwrite(&dump, page("axyz", 2), &noise);
    overwrite(&dump, page("curlv", 2), &bytes[page("curlv", 50)..page("curlv", 66)]);
    overwrite(
        &dump,
        page("axyz", 50),
        &support::read(&previous)[page("axyz", 50)..page("axyz", 66)],
    );
    overwrite(&dump, Parts::of(&bytes).field(0, "divv").start + 800, &(-4.6e299f64).to_le_bytes());
    overwrite(&dump, Parts::of(&bytes).field(0, "duint").start + 8008, &[0; 30_000]);
    let arguments = words(&["check", "--deep", "--json", "--previous"], &[previous, dump]);
    let codes =
        ["text", "random_bytes", "repeated_bytes", "stale_bytes", "absurd_value", "zero_run"];
    let threads =
        codes.iter().fold(on_threads(&arguments), |run, code| run.prints(&format!("data.{code}")));
    for (ranks, reads) in RANK_COUNTS.into_iter().zip(READS.into_iter().cycle()) {
        same_on(&core, ranks, &arguments, &[reads], &threads);
    }
}

#[test]
fn the_corpus_is_judged_as_on_threads() {
    let (Some(core), Some(root)) = (Core::find(), corpus("")) else { return };
    let scratch = Scratch::new();
    let mut files = [".sham", ".vlsv", ".h5", ".hdf5"].map(|end| files_below(&root, end)).concat();
    for name in ["filter_shuffle_gzip_fletcher32.h5", "filter_zstd.h5", "index_btree2.h5"] {
        files.extend(damaged_copies(&root.join("hdf5/written").join(name), &scratch));
    }
    let arguments = words(&["check", "--deep", "--json"], &files);
    let threads = on_threads(&arguments).exits(1).prints("data.undecodable");
    same_on(&core, 3, &arguments, &[], &threads);
    same_on(&core, 2, &arguments, &["--reads=collective", "--strategy=round-robin"], &threads);
}

#[test]
fn statistics_are_those_of_threads_to_the_last_digit() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let [_, _, cut] = damaged_copies(&sample("sph_disc_sinks.sham"), &scratch);
    for (file, code) in
        [(cut, 1), (sample("recover.1.vlsv"), 0), (sample("hdf5/special_values.h5"), 0)]
    {
        let arguments = words(&["stats", "--blocks", "--json"], &[file]);
        let threads = on_threads(&arguments).exits(code).prints("mean");
        for (ranks, reads) in RANK_COUNTS.into_iter().zip(READS.into_iter().cycle()) {
            same_on(&core, ranks, &arguments, &[reads], &threads);
        }
    }
}

#[test]
fn trends_and_conditions_are_those_of_threads() {
    let Some(core) = Core::find() else { return };
    let dead_job = [in_repository("assets/dead-job/run")];
    let restarts = [0, 1, 2].map(|number| sample(&format!("recover.{number}.vlsv")));
    let cases = [
        (words(&["trend", "--json"], &dead_job), r#""kind":"growth""#),
        (words(&["trend", "--json"], &[sample("sedov")]), "kinetic_energy"),
        (words(&["trend", "--csv"], &restarts), "momentum_x"),
        (words(&["trend", "--csv"], &[sample("amr_sod.sham")]), "mass"),
        (words(&["latest", "--require", "abs(vx)<2"], &dead_job), "chk_01"),
    ];
    for ((arguments, shown), reads) in cases.iter().zip(READS.into_iter().cycle()) {
        same_on(&core, 3, arguments, &[reads], &on_threads(arguments).exits(0).prints(shown));
    }
}

#[test]
fn threads_within_ranks_change_nothing() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let dump = scratch.path("made.sham");
    SphDump::of_size(2_000_000).write(&dump);
    let damaged = damaged_copies(&dump, &scratch);
    let check = words(&["check", "--deep", "--json"], &damaged);
    let stats = words(&["stats", "--blocks", "--json"], &[dump]);
    for (arguments, reads) in itertools::iproduct!([&check, &stats], READS) {
        let flags = [reads, "-j3", "--read-size=40KiB"];
        let reading = same_on(&core, 2, arguments, &flags, &on_threads(arguments));
        assert!(reading.ends_with("with 6 threads in all"), "{reading}");
    }
}

#[test]
fn ranks_without_a_block_join_in() {
    let Some(core) = Core::find() else { return };
    let mut arguments = words(&["stats"], &[sample("bulk.0000000.vlsv")]);
    arguments.push("time".into());
    let threads = on_threads(&arguments).exits(0);
    for reads in READS {
        let reading = same_on(&core, 5, &arguments, &[reads], &threads);
        assert!(reading.contains("5 ranks on 1 host read 8 B in 1 "), "{reading}");
    }
}

#[test]
fn every_strategy_gives_the_same_answer() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let files =
        ["sph_4ranks.sham", "recover.0.vlsv"].map(|name| damaged_copies(&sample(name), &scratch));
    let arguments = words(&["check", "--deep"], files.as_flattened());
    let threads = on_threads(&arguments).exits(1);
    let strategies = dumpview_engine::assign::Strategy::choices(true);
    for (strategy, reads) in strategies.zip(READS.into_iter().cycle()) {
        same_on(&core, 3, &arguments, &[reads, "--strategy", &strategy.to_string()], &threads);
    }
}

#[test]
fn a_strategy_that_leaves_data_unread_gives_no_verdict() {
    let Some(core) = Core::find() else { return };
    let file = sample("sph_4ranks.sham");
    let run = Run::of(core.on(2).args(["check", "--deep", "--strategy=discard"]).arg(file));
    assert_eq!(run.exits(2).tells("without a reader").stdout, "");
}

fn calls(reading: &str) -> u64 {
    let before = reading.split(" collective call").next().unwrap();
    before.rsplit(' ').next().unwrap().replace(',', "").parse().unwrap()
}

#[test]
fn scattered_pieces_share_a_call_and_large_requests_are_split() {
    let Some(core) = Core::find() else { return };
    let mut arguments = words(&["stats", "--json"], &[sample("sph_disc_sinks.sham")]);
    arguments.push("xyz".into());
    let flags = ["--reads=collective", "--strategy=round-robin"];
    let threads = on_threads(&arguments).exits(0);
    assert_eq!(calls(&same_on(&core, 3, &arguments, &flags, &threads)), 3);

    let mut limited = core.on(3);
    limited.env("DUMPVIEW_MPI_REQUEST_LIMIT", "1001").args(&arguments).args(flags);
    let run = Run::of(&mut limited).exits(0);
    assert_eq!(run.stdout, threads.stdout);
    // 1,500 particles of 24 bytes.
    assert!(calls(&run.stderr) >= 36, "{}", run.stderr);
}

#[test]
fn names_that_launchers_and_mpi_io_would_misread_are_just_names() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let long = format!("{}.sham", "x".repeat(245));
    let names = [":", "%:", "nfs:12:00.sham", "a b;$(touch x) 'c'", "-n", &long];
    for name in names {
        scratch.write(name, support::read(&sample("sph_4ranks.sham")));
    }
    let mut command = core.on(2);
    command.current_dir(scratch.dir()).args(["check", "--deep", "--json", READS[1], "--"]);
    let reports = Run::of(command.args(names)).exits(0).objects();
    assert_eq!(reports.iter().map(|report| &report["path"]).collect::<Vec<_>>(), names);
    assert_eq!(scratch.dir().read_dir().unwrap().count(), names.len());
}

#[test]
fn a_seal_is_the_same_on_any_ranks_and_is_verified_there() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    for name in ["sph_4ranks.sham", "recover.1.vlsv", "hdf5/special_values.h5"] {
        let mut bytes = support::read(&sample(name));
        let (file, seal) = (scratch.write(name, &bytes), scratch.path(format!("{name}.seal")));
        let arguments = words(&["seal", "--force"], std::slice::from_ref(&file));
        let threads = on_threads(&arguments).exits(0);
        let expected = support::read(&seal);
        for (ranks, reads) in [(2, READS[0]), (5, READS[1])] {
            std::fs::remove_file(&seal).unwrap();
            same_on(&core, ranks, &arguments, &[reads], &threads);
            assert!(support::read(&seal) == expected);
        }
        let place = bytes.len() * 2 / 3;
        bytes[place] ^= 1;
        let arguments = words(&["check", "--deep"], &[scratch.write(name, bytes)]);
        same_on(&core, 3, &arguments, &[], &on_threads(&arguments).exits(1).prints("seal."));
    }
}

#[test]
fn latest_and_the_check_of_a_folder_scan_on_ranks() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let folder = scratch.path("run\x1b");
    for name in ["sedov_0000001.sham", "sedov_0000002.sham", "sedov_0000003.sham"] {
        let mut bytes = support::read(&sample("sedov").join(name));
        if name.ends_with("3.sham") {
            let parts = Parts::of(&bytes);
            let field = parts.field(6, "hpart");
            bytes = parts.bytes();
            bytes[field].fill(0);
        }
        scratch.write(folder.join(name), bytes);
    }
    for (command, code) in [(&["latest"][..], 0), (&["check", "--deep"], 1)] {
        let arguments = words(command, std::slice::from_ref(&folder));
        let threads = on_threads(&arguments).exits(code).prints("sedov_0000002.sham");
        assert!(same_on(&core, 3, &arguments, &[], &threads).contains("3 ranks"));
    }
}

#[test]
fn a_report_comes_back_whole() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    // Large enough for the ranks to be asked for their findings on the way.
    let with_nan = scratch.path("dump.sham");
    SphDump::of_size(30_000_000).write(&with_nan);
    let middle = first_block(&with_nan, "vxyz").start + 15_000_000;
    overwrite(&with_nan, middle, &[0xff; 64]);
    overwrite(&with_nan, (middle + 100_000).next_multiple_of(4096), &[0; 32 << 10]);
    // This process is not beside the core, and lacks what lets Open MPI run here.
    let settings = core
        .program("")
        .get_envs()
        .filter_map(|(name, value)| Some(format!("{}={}", name.display(), value?.display())))
        .join(" ");
    let mut common = dumpview_cli::Common::default();
    common.ranks.launcher = Some(format!("env {settings} mpirun"));
    common.ranks.start_timeout = Some("1000".into());
    common.ranks.core = Some(core.binary);
    let control = Control::default();
    let checkpoint = OpenFile::open(&with_nan, None).unwrap();
    let deep = CheckOptions { depth: Depth::Deep, ..CheckOptions::default() };
    let request = Request::new(&checkpoint, &deep);
    let (report, measures) = handover::deep_check(&common, 3, request, &control).unwrap();
    let expected = support::deep_check(&checkpoint);
    assert!(!measures.stats.is_empty() && !measures.zero_runs.is_empty());
    assert_eq!(
        measures,
        support::check_for(Purpose::Measures, &checkpoint, &Threads::new(Some(1))).measures
    );
    assert_eq!((report.verdict(), &report.path), (Verdict::Damaged, &with_nan));
    assert_eq!((report.findings, report.identity), (expected.findings, expected.identity));
    assert!(matches!(control.progress(), (done, total) if done == total && total > 100_000));

    std::fs::remove_file(&with_nan).unwrap();
    let missing = handover::deep_check(&common, 2, request, &control);
    assert!(matches!(missing, Err(Failure::Refused(cause)) if cause.contains("cannot open")));
}
