//! What `concat` refuses, and that a failure leaves everything as it was.

use std::process::Stdio;
use std::time::Duration;

use crate::support::concat::Folder;
use crate::support::hdf5::Specimen;
use crate::support::{Run, files_below, read, sample};

/// Asserts that the command fails with this one message, and changes no file.
#[track_caller]
fn assert_fails(folder: &Folder, ranks: usize, words: &str, code: i32, message: &str) {
    let before = folder.contents();
    let run = folder.concat(ranks, words).exits(code).tells(message);
    assert_eq!((run.stderr.lines().count(), &*run.stdout), (1, ""), "{run:?}");
    assert!(folder.contents() == before, "`{words}` changed the folder");
}

#[test]
fn a_mismatch_is_refused_by_file_and_dataset() {
    let Some(folder) = Folder::of("events", 1) else { return };
    folder.h5py("flawed .");
    let cases = [
        ("missing", "it lacks /hits/x, which 0.h5 has"),
        ("extra", "it has /hits/more, which 0.h5 lacks"),
        ("kind", "/hits/x is a soft link to /spill/x, but a dataset in 0.h5"),
        ("type", "/hits/x has type u8, but f32 in 0.h5"),
        ("order", "/hits/x has type f32"),
        ("width", "/hits/x has rows of width 1, but rows of width 2 in 0.h5"),
        ("rows", "/hits/x has 21 rows, but /hits/evt has 22"),
        ("absent", "/hits/evt has 2 in row 5, which is not in /spill/evt"),
        ("twice", "/spill/evt has 4 twice, in rows 1 and 9"),
        ("keyed", "it has /hits/evt.seq already"),
    ];
    for ((flaw, message), ranks) in cases.into_iter().zip([1, 2, 3].into_iter().cycle()) {
        let words = format!("0.h5 {flaw}.h5 -k evt");
        assert_fails(&folder, ranks, &words, 2, &format!("{flaw}.h5: {message}"));
    }
    assert_fails(&folder, 1, "0.h5 -k run", 2, "0.h5: it has no dataset /spill/run");
}

#[test]
fn values_that_an_input_does_not_hold_itself_are_refused() {
    let Some(folder) = Folder::of("events", 1) else { return };
    folder.h5py("flawed .");
    for (name, message) in [
        ("external.h5", "the values of /raw lie in other files"),
        ("virtual.h5", "the values of /mapped are mapped from other datasets"),
        ("regions.h5", "/regions holds references to regions"),
        ("vast.h5", "were never written, which is the limit"),
    ] {
        assert_fails(&folder, 1, name, 2, message);
    }
}

#[test]
fn bad_usage_is_named() {
    let Some(folder) = Folder::of("events", 2) else { return };
    folder.scratch.write("dump.sham", read(&sample("sph_4ranks.sham")));
    folder.scratch.write("one.txt", "0.h5\n");
    folder.scratch.write("empty.txt", "# none\n");
    for (words, message) in [
        ("", "name the inputs"),
        ("-i empty.txt", "empty.txt: it names no input"),
        ("-i 0.h5", "0.h5: it is not UTF-8 text"),
        ("0.h5 gone.h5", "gone.h5: cannot open it"),
        ("0.h5 dump.sham", "not HDF5"),
        ("0.h5 -o 1.h5", "1.h5: it exists already"),
        ("0.h5 1.h5 -o 1.h5 --force", "1.h5: it is also an input"),
        ("0.h5 1.h5 -o 1.h5 -a", "1.h5: it is also an input"),
        ("-i one.txt -o one.txt --force", "one.txt: it is also an input"),
        ("0.h5 -a", "-a needs an earlier output"),
        ("0.h5 -a -o 1.h5 -k evt", "so -k cannot continue it"),
    ] {
        assert_fails(&folder, 1, words, 2, message);
    }
    folder.concat(1, "0.h5 -t 3").exits(2).tells("--strategy");
}

#[test]
fn copies_of_dumpview_under_a_launcher_write_nothing() {
    let Some(folder) = Folder::of("events", 1) else { return };
    let mut mpirun = folder.core.program("mpirun");
    mpirun.args(["-n", "2", crate::support::BINARY]);
    Run::of(&mut folder.with(mpirun, "0.h5")).exits(2).tells("dumpview-mpi concat 0.h5");
    assert_eq!(folder.contents().len(), 1);
}

#[test]
fn damage_ends_all_ranks_and_leaves_the_old_output_whole() {
    let Some(folder) = Folder::of("columns", 4) else { return };
    folder.concat(1, "0.h5").exits(0);
    let mut input = Specimen::of(&folder.scratch.path("1.h5"));
    folder.scratch.write("cut.h5", &input.bytes[..input.bytes.len() / 2]);
    assert_fails(&folder, 2, "3.h5 cut.h5 -a", 1, "cut.h5: error[hdf5.truncated]");

    let arrays = &input.healthy.layout.arrays;
    let chunk = arrays.iter().find(|array| array.path == "/hits/x").unwrap().block_bytes(0);
    input.bytes[chunk.indices()][9000] ^= 1;
    folder.scratch.write("bad.h5", &input.bytes);
    let message = "bad.h5: chunk [0:262144, 0:1] of /hits/x: deflate cannot decode it";
    // It would pass through, be compressed anew by the last rank, and by the first.
    for (ranks, words) in
        [(1, "bad.h5 -a"), (3, "3.h5 1.h5 bad.h5 -a"), (3, "bad.h5 1.h5 0.h5 -z 5 --force")]
    {
        assert_fails(&folder, ranks, words, 1, message);
    }
}

#[test]
fn a_damaged_heap_is_refused_before_libhdf5_reads_it() {
    let Some(folder) = Folder::of("types", 2) else { return };
    let mut input = Specimen::of(&folder.scratch.path("1.h5"));
    let element = input.data("/many/text").start;
    input.set(element + 12..element + 16, 60_000);
    folder.scratch.write("1.h5", &input.bytes);
    assert_fails(&folder, 2, "0.h5 1.h5", 1, "1.h5: error[hdf5.");
}

#[test]
fn a_failed_write_is_one_message() {
    let Some(folder) = Folder::of("columns", 2) else { return };
    for ranks in ["1", "3"] {
        // Open MPI's own shared files have to fit, so the output is made large.
        let limited = "trap '' XFSZ; ulimit -f 20000; exec \"$@\"";
        let mut mpirun = folder.core.program("mpirun");
        mpirun.args(["-n", ranks, "bash", "-c", limited, "-"]).arg(&folder.core.binary);
        let run = Run::of(&mut folder.with(mpirun, &("0.h5 1.h5 ".repeat(4) + "-z 0")));
        let run = run.exits(2).tells("out.h5: cannot write it: File too large");
        assert_eq!(run.stderr.matches("dumpview:").count(), 1, "{run:?}");
        assert_eq!(folder.contents().len(), 2);
    }
}

#[test]
fn a_job_that_is_killed_leaves_the_old_output_whole() {
    let Some(folder) = Folder::of("columns", 2) else { return };
    folder.concat(1, "0.h5 -z 9").exits(0);
    let before = folder.contents();
    for signal in ["-TERM", "-KILL"] {
        let words = "1.h5 ".repeat(2000) + "-a";
        let mut core = folder.with(folder.core.program(&folder.core.binary), &words);
        let mut job = core.stderr(Stdio::null()).spawn().unwrap();
        let partial = || files_below(folder.scratch.dir(), ".partial");
        while !partial().iter().any(|path| path.metadata().is_ok_and(|file| file.len() > 1 << 20)) {
            assert!(job.try_wait().unwrap().is_none(), "the job ended by itself");
            std::thread::sleep(Duration::from_millis(10));
        }
        Run::of(std::process::Command::new("kill").args([signal, &job.id().to_string()])).exits(0);
        assert!(!job.wait().unwrap().success());
        if signal == "-KILL" {
            partial().into_iter().for_each(|path| std::fs::remove_file(path).unwrap());
        }
        assert!(folder.contents() == before);
    }
}
