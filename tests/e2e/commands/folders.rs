//! `dumpview check` of many files, and what it notices along a series.

use crate::dumpview;
use crate::support::python::python;
use crate::support::series::Folder;
use crate::support::{Checked, Run, Scratch, command, files_below, read, sample};
use crate::writers::shamrock::SphDump;

fn alarms_by_file(folder: &std::path::Path) -> Vec<(String, Vec<String>)> {
    let reports = dumpview!("check", "--json", folder).objects().into_iter().map(Checked);
    let of = |checked: Checked| {
        let name = checked.0["path"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
        (name, checked.alarms().into_iter().map(String::from).collect::<Vec<_>>())
    };
    reports.map(of).filter(|(_, alarms)| !alarms.is_empty()).collect()
}

fn only(name: &str, code: &str) -> (String, Vec<String>) {
    (name.into(), vec![code.into()])
}

#[test]
fn a_line_per_file_then_details_and_a_summary() {
    let scratch = Scratch::new();
    for number in 0..3 {
        let name = format!("sedov_000000{number}.sham");
        let bytes = read(&sample("sedov").join(&name));
        scratch
            .write(format!("run/{name}"), &bytes[..if number == 2 { 90_000 } else { bytes.len() }]);
    }
    scratch.write("run/sedov_0000003.sham", []);
    scratch.write("run/slurm-1.out", "a log");
    scratch.write("run/more/recover.0.vlsv", [0; 8192]);
    let before = files_below(scratch.dir(), "");
    let in_scratch =
        |words: &[&str]| Run::of(command().current_dir(scratch.dir()).args(words)).exits(1).stdout;
    insta::assert_snapshot!(in_scratch(&["run"]));
    assert!(
        in_scratch(&["check", "-r", "--deep", "run"])
            .contains("5 checkpoints: 2 ok, 3 damaged; 1 other file skipped")
    );
    assert_eq!(files_below(scratch.dir(), ""), before);
    dumpview!("check", scratch.dir()).exits(2).tells("-r looks in its subfolders");
}

#[test]
fn a_file_that_cannot_be_opened_is_never_skipped() {
    let folder = Folder::shamrock(1);
    std::os::unix::fs::symlink("nowhere", folder.scratch.path("dump_0000001.sham")).unwrap();
    dumpview!("check", folder.dir()).exits(2).prints("1 ok, 1 not opened").tells("link to nowhere");
    dumpview!("latest", folder.dir()).exits(3).tells("dump_0000001.sham: cannot open");
}

#[test]
fn time_size_and_fields_along_a_shamrock_series() {
    let folder = Folder::shamrock(3);
    let dump = SphDump { depth: 0, particles_per_patch: 4000, ..SphDump::of_size(0) };
    SphDump { time: 0.5, ..dump }.write(&folder.scratch.path("dump_0000003.sham"));
    SphDump { time: 9.0, particles_per_patch: 100, ..dump }
        .write(&folder.scratch.path("dump_0000004.sham"));
    assert_eq!(
        alarms_by_file(folder.dir()),
        [
            only("dump_0000003.sham", "series.time_backwards"),
            only("dump_0000004.sham", "series.size_drop")
        ]
    );

    let scratch = Scratch::new();
    scratch.write("d_0001.sham", read(&sample("sedov/sedov_0000001.sham")));
    scratch.write("d_0002.sham", read(&sample("sph_dust.sham")));
    assert_eq!(alarms_by_file(scratch.dir()), [only("d_0002.sham", "series.layout_changed")]);
}

#[test]
fn arrays_and_chunks_that_the_predecessor_had() {
    let scratch = Scratch::new();
    python("h5py", &[scratch.dir()], "
for step, (names, rows, kind) in enumerate([('ab', 4, 'f8'), ('ab', 3, 'f8'), ('a', 3, 'f8'), ('a', 3, 'f4'), ('ac', 3, 'f4')]):
    with h5py.File(f'{arguments[0]}/out_{step}00.h5', 'w') as file:
        for name in names:
            file.create_dataset(f'data/{step}00/{name}', (4, 10), kind, chunks=(1, 10))[:rows] = 1
        file['particles_along_the_last_axis'] = np.ones((3, 50 + step))
");
    if scratch.path("out_000.h5").exists() {
        let expected = [
            ("out_100.h5", "missing_chunks"),
            ("out_200.h5", "missing_arrays"),
            ("out_300.h5", "layout_changed"),
        ];
        assert_eq!(
            alarms_by_file(scratch.dir()),
            expected.map(|(name, code)| only(name, &format!("series.{code}")))
        );
    }
}
