//! `dumpview latest`, and the job script that relies on it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::dumpview;
use crate::support::python::python;
use crate::support::series::{Folder, line_of, overwrite};
use crate::support::{Run, Scratch, files_below, read, sample};

fn sedov() -> (Scratch, Vec<PathBuf>) {
    let scratch = Scratch::new();
    let copy = |path: PathBuf| scratch.write(path.file_name().unwrap(), read(&path));
    files_below(&sample("sedov"), ".json").into_iter().for_each(|path| drop(copy(path)));
    let dumps = files_below(&sample("sedov"), ".sham").into_iter().map(copy).collect();
    (scratch, dumps)
}

fn names_in(folder: &std::path::Path) -> Vec<String> {
    files_below(folder, "")
        .iter()
        .map(|path| path.file_name().unwrap().to_string_lossy().into())
        .collect()
}

#[test]
fn a_cut_file_a_hole_and_a_nan_are_passed_over_in_each_format() {
    for folder in Folder::of_each_format(5) {
        assert_eq!(dumpview!("latest", folder.dir()).exits(0).stdout, line_of(&folder.files[4]));
        folder.poison(2);
        folder.lose_pages(3);
        folder.cut(4);
        let run = dumpview!("latest", folder.dir())
            .exits(0)
            .tells("truncated")
            .tells("data.zero_run")
            .tells("data.nan");
        assert!(!run.stderr.contains("--ignore data.zero_run"), "{}", run.stderr);
        assert_eq!(run.stdout, line_of(&folder.files[1]));
        for flags in [&["--quick"][..], &["--allow-suspect"], &["--ignore", "data.zero_run"]] {
            let run =
                Run::of(crate::support::command().arg("latest").args(flags).arg(folder.dir()));
            assert_eq!(run.exits(0).stdout, line_of(&folder.files[3]));
        }
        assert_eq!(
            dumpview!("latest", folder.files[4], folder.files[2])
                .exits(1)
                .tells("none of 2")
                .stdout,
            ""
        );
    }
}

#[test]
fn recover_files_go_by_time_and_bulk_files_are_never_offered() {
    let scratch = Scratch::new();
    scratch.write("bulk.0000009.vlsv", read(&sample("bulk.0000000.vlsv")));
    dumpview!("latest", scratch.dir()).exits(2).tells("output for analysis");
    let newest = scratch.write("recover.0.vlsv", read(&sample("recover.2.vlsv")));
    scratch.write("recover.1.vlsv", read(&sample("recover.1.vlsv")));
    scratch.write("restart.0000000.2026-01-01_00-00-00.vlsv", read(&sample("recover.0.vlsv")));
    scratch.write("bulk.0000010.vlsv", [0; 16]);
    assert_eq!(dumpview!("latest", scratch.dir()).exits(0).stdout, line_of(&newest));

    scratch.write("restart.0000000.2025-01-01_00-00-00.vlsv", []);
    scratch.write("recover.1.vlsv", [0; 16]);
    let run = dumpview!("latest", scratch.dir())
        .exits(0)
        .tells("recover.1.vlsv: damaged")
        .tells("too damaged to date");
    assert_eq!(run.stdout, line_of(&newest));
}

#[test]
fn unrelated_series_are_named_and_lone_files_are_left_out() {
    let (scratch, dumps) = sedov();
    dumpview!("latest", Scratch::new().dir()).exits(2).tells("there is no checkpoint");
    scratch.write("initial.sham", read(&sample("amr_sod.sham")));
    assert_eq!(
        dumpview!("latest", scratch.dir()).exits(0).tells("initial.sham").stdout,
        line_of(&dumps[3])
    );
    scratch.write("disc_0001.sham", read(&sample("sph_disc_sinks.sham")));
    dumpview!("latest", scratch.dir()).exits(2).tells("disc_*.sham (1), sedov_*.sham (4)");
    assert_eq!(dumpview!("latest", dumps[2], dumps[1]).exits(0).stdout, line_of(&dumps[2]));
}

#[test]
fn setting_aside_clears_the_way_for_shamrock_and_replaces_nothing() {
    let (scratch, dumps) = sedov();
    dumpview!("seal", dumps[3]).exits(0);
    scratch.write(&dumps[3], &read(&dumps[3])[..50_000]);
    std::fs::remove_file(dumps[2].with_extension("json")).unwrap();
    scratch.write("sedov_0000004.json", "{}");
    let earlier = scratch.write("set-aside/sedov_0000003.sham", "from an earlier job");
    let before = names_in(scratch.dir());
    let run = dumpview!("latest", scratch.dir())
        .exits(0)
        .tells("series.companion")
        .tells("--set-aside is needed");
    assert_eq!((run.stdout, names_in(scratch.dir())), (line_of(&dumps[1]), before));

    assert_eq!(
        dumpview!("latest", "--set-aside", scratch.dir()).exits(0).stdout,
        line_of(&dumps[1])
    );
    let moved = ["2.sham", "3.json", "3.sham", "3.sham.seal", "4.json"]
        .map(|ending| format!("sedov_000000{ending}"));
    assert_eq!(names_in(&scratch.path("set-aside-2")), moved);
    assert_eq!(read(&earlier), b"from an earlier job");
    assert_eq!(dumpview!("latest", scratch.dir()).exits(0).stderr, "");
}

#[test]
fn nothing_is_set_aside_without_a_good_checkpoint_or_while_it_is_written() {
    let folder = Folder::shamrock(2);
    folder.cut(1);
    let stop = AtomicBool::new(false);
    let run = std::thread::scope(|scope| {
        scope.spawn(|| {
            let size = std::fs::metadata(&folder.files[1]).unwrap().len() as usize;
            for at in (size..).take_while(|_| !stop.load(Ordering::Relaxed)) {
                overwrite(&folder.files[1], at, &[1]);
                std::thread::sleep(std::time::Duration::from_millis(50));
            }
        });
        let run = dumpview!("latest", "--set-aside", folder.dir());
        stop.store(true, Ordering::Relaxed);
        run
    });
    assert_eq!(run.exits(3).tells("still changing").stdout, "");
    folder.cut(0);
    dumpview!("latest", "--set-aside", folder.dir()).exits(1);
    assert_eq!(names_in(folder.dir()).len(), 2);
    assert!(folder.files.iter().all(|file| file.exists()));
}

#[test]
fn a_higher_number_from_an_abandoned_run_is_in_shamrocks_way() {
    let (scratch, dumps) = sedov();
    scratch.write("sedov_0000007.sham", read(&dumps[1]));
    scratch.write("sedov_0000007.json", "{}");
    let answer = dumpview!("latest", "--json", scratch.dir())
        .exits(0)
        .tells("series.time_backwards")
        .object();
    assert_eq!(
        (answer["path"].as_str(), &answer["needs_set_aside"]),
        (dumps[3].to_str(), &true.into())
    );
}

#[test]
fn the_parts_of_a_snapshot_pass_or_fail_together() {
    let scratch = Scratch::new();
    python(
        "h5py",
        &[scratch.dir()],
        "
for snapshot, parts in enumerate([3, 3, 3, 2]):
    for part in range(parts):
        with h5py.File(f'{arguments[0]}/snap_{snapshot:03}.{part}.hdf5', 'w') as file:
            file.create_group('Header').attrs.update(Time=float(snapshot), NumFilesPerSnapshot=3)
            file['PartType0/Masses'] = np.ones(1000)
",
    );
    if !scratch.path("snap_000.0.hdf5").exists() {
        return;
    }
    scratch.write("snap_002.1.hdf5", &read(&scratch.path("snap_002.1.hdf5"))[..5000]);
    let expected = line_of(&scratch.path("snap_001.0.hdf5"));
    assert_eq!(
        dumpview!("latest", scratch.dir())
            .exits(0)
            .tells("lacks part 2 of 3")
            .tells("series.part_failed")
            .stdout,
        expected
    );
    assert_eq!(
        dumpview!("latest", scratch.path("snap_001.0.hdf5"), scratch.path("snap_002.0.hdf5"))
            .exits(0)
            .stdout,
        expected
    );
}

#[test]
fn allow_none_passes_a_folder_without_checkpoints_and_no_other() {
    let scratch = Scratch::new();
    scratch.write("input.toml", "steps = 9");
    dumpview!("latest", scratch.dir()).exits(2);
    let run = dumpview!("latest", "--allow-none", scratch.dir()).exits(0);
    assert_eq!(run.tells("no checkpoint yet").stdout, "");
    dumpview!("latest", "--allow-none", scratch.path("mistyped")).exits(2);

    let folder = Folder::shamrock(1);
    dumpview!("latest", "--allow-none", folder.dir()).exits(0).prints("dump_0000000.sham");
    folder.cut(0);
    dumpview!("latest", "--allow-none", folder.dir()).exits(1);
}

#[test]
fn a_named_file_is_read_as_the_format_given() {
    let scratch = Scratch::new();
    let path = scratch.write("dump.bin", [7; 100]);
    dumpview!("latest", "--format", "hdf5", path).exits(1).tells("hdf5.no_superblock");
}
