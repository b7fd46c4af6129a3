//! `dumpview bench`: its matrix, its figures, and the files that it writes.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::{Value as Json, json};

use crate::dumpview;
use crate::support::Scratch;
use crate::support::bench::{bench, is_empty};
use crate::support::mpi::{Core, RANK_COUNTS};
use crate::support::python::python;

fn files_of(result: &Json) -> Vec<PathBuf> {
    result["files"].as_array().unwrap().iter().map(|path| path.as_str().unwrap().into()).collect()
}

fn numbers(list: &Json) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

/// Every kept file is `ok`, and together they hold as many values as the result says.
fn assert_valid(result: &Json) {
    let (mut file_bytes, mut values) = (0, 0.0);
    for path in files_of(result) {
        let report = dumpview!("check", "--deep", "--strict", "--json", path).exits(0).object();
        assert_eq!(report["verdict"], "ok");
        file_bytes += report["size"].as_u64().unwrap();
        for array in dumpview!("ls", "--json", path).exits(0).objects() {
            if array["path"].as_str().unwrap().ends_with("values") {
                assert_eq!(array["dtype"], result["dtype"]);
                values += numbers(&array["shape"]).iter().product::<f64>();
            }
        }
    }
    let per_iteration: f64 = numbers(&result["extent"]).iter().product();
    assert_eq!(values, per_iteration * result["iterations"].as_f64().unwrap(), "{result}");
    assert_eq!(result["file_bytes"], file_bytes);
}

#[test]
fn every_back_end_writes_valid_files_on_any_number_of_ranks() {
    let Some(core) = Core::find() else { return };
    // Uneven blocks in several batches, a last axis, one axis, and fewer layers than ranks.
    let shapes = ["23x7x5", "6x5x31 --axis 2", "1001", "3x333"];
    for (ranks, shape) in RANK_COUNTS.into_iter().zip(shapes) {
        let scratch = Scratch::new();
        let flags = format!(
            "--extent {shape} --transfer 600 --dtype f32,u64 --compression none,deflate:1 \
             --iterations 2 --repeats 1 --keep --json"
        );
        let results = bench(&core, ranks, scratch.dir(), &flags).exits(0).objects();
        assert_eq!(results.len(), 8);
        results.iter().for_each(assert_valid);
    }
}

#[test]
fn openpmd_validator_finds_no_error_and_h5py_reads_the_values() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let flags = "--backend openpmd --compression none,deflate --dtype u64 --iterations 3 \
                 --repeats 1 --transfer 4KiB --keep --json --extent";
    let files: Vec<_> = ["5000", "40x50 --axis 1", "10x20x30"]
        .iter()
        .flat_map(|shape| {
            bench(&core, 3, scratch.dir(), &format!("{flags} {shape}")).exits(0).objects()
        })
        .flat_map(|result| files_of(&result))
        .collect();
    assert_eq!(files.len(), 6);
    python(
        "h5py, openpmd_validator.check_h5",
        &files.iter().map(PathBuf::as_path).collect::<Vec<_>>(),
        r#"
for plain, packed in zip(arguments[::2], arguments[1::2]):
    for path in plain, packed:
        errors, warnings = openpmd_validator.check_h5.check_file(path)
        assert errors == 0, path
    meshes = [[h5py.File(path)[f"data/{i}/meshes/values"] for i in range(3)] for path in (plain, packed)]
    for one, other in zip(*meshes):
        assert (one.compression, other.compression, other.compression_opts) == (None, "gzip", 6)
        same(one[...], other[...])
        assert 0 < one[...].min() and one[...].max() <= 200_000_000
    assert (meshes[0][0][...] != meshes[0][1][...]).any()
"#,
    );
}

#[test]
fn the_matrix_scales_strongly_or_weakly_and_spare_ranks_stay_idle() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let flags = "--ranks 1,4,4 --iterations 1,3 --extent 10x8 --repeats 1 --keep --json";
    let results = bench(&core, 5, scratch.dir(), flags).exits(0).objects();
    let key = |of: &Json| json!([of["backend"], of["ranks"], of["iterations"]]).to_string();
    assert_eq!((results.len(), results.iter().map(key).collect::<HashSet<_>>().len()), (12, 12));
    results.iter().for_each(assert_valid);

    let shares = |result: &Json| -> Json {
        let ranks = result["per_rank"].as_array().unwrap();
        ranks.iter().map(|rank| rank["data_bytes"].as_u64().unwrap() / (8 * 8)).collect()
    };
    assert_eq!(shares(&results[0]), json!([10, 0, 0, 0, 0]));
    assert_eq!(shares(&results[2]), json!([3, 2, 3, 2, 0]));
    assert_eq!(shares(&results[3]), json!([9, 6, 9, 6, 0]));

    let flags = "--backend vlsv --extent 8x10 --axis 1 --weak --ranks 2 --repeats 1 --json";
    let weak = bench(&core, 3, scratch.dir(), flags).exits(0).object();
    assert_eq!((&weak["extent"], shares(&weak)), (&json!([8, 20]), json!([10, 10, 0])));
}

#[test]
fn the_figures_follow_from_the_repeats() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let flags =
        "--backend openpmd --compression deflate:1 --dtype u64 --size 1MiB --repeats 5 --json";
    let result = bench(&core, 2, scratch.dir(), flags).exits(0).object();
    let figure = |key: &str| result[key].as_f64().unwrap();
    assert_eq!((&result["extent"], figure("data_bytes")), (&json!([32, 64, 64]), 1048576.0));
    for phase in ["write", "read"] {
        let mut samples = numbers(&result[format!("{phase}_samples")]);
        samples.sort_by(f64::total_cmp);
        let [min, median, max] =
            ["_min", "", "_max"].map(|of| figure(&format!("{phase}_seconds{of}")));
        assert_eq!([min, median, max], [samples[0], samples[2], samples[4]]);
        assert_eq!(figure(&format!("{phase}_bytes_per_second")), 1048576.0 / median);
    }
    assert!(0.0 < figure("sync_seconds") && figure("sync_seconds") < figure("write_seconds"));
    // 28 of each value's 64 bits are random.
    assert!((0.43..0.7).contains(&(figure("file_bytes") / figure("data_bytes"))), "{result}");
    assert!(files_of(&result).is_empty() && is_empty(scratch.dir()));
}

#[test]
fn it_prints_a_table_or_csv() {
    let Some(core) = Core::find() else { return };
    let scratch = Scratch::new();
    let run = |ranks, flags| {
        bench(&core, ranks, scratch.dir(), &format!("--size 64KiB {flags}")).exits(0)
    };
    run(0, "--per-rank")
        .prints("1 rank on 1 node, median of 3 repeats")
        .prints("shamrock, f64, 1 rank, 64.0 KiB")
        .prints("a checkpoint of 100 GiB takes")
        .prints("--np N");

    let csv = run(0, "--csv").stdout;
    let rows: Vec<Vec<&str>> = csv.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!((rows.len(), rows[0][5], rows[0][9]), (4, "extent", "write_bytes_per_second"));
    assert_eq!(rows[2][..7], ["vlsv", "none", "f64", "1", "1", "2x64x64", "65536"]);
    assert!(rows[1..].iter().all(|row| row[9].parse::<f64>().unwrap() > 0.0));

    let by_rank =
        run(2, "--csv --per-rank").prints(",rank,host,data_bytes,write_seconds,read_seconds\n");
    assert_eq!(by_rank.stdout.lines().count(), 1 + 3 * 2);
}

#[test]
#[cfg(target_os = "linux")]
fn reads_from_memory_are_labelled() {
    let Some(core) = Core::find() else { return };
    let in_memory = tempfile::tempdir_in("/dev/shm").unwrap();
    let flags = "--backend shamrock --size 64KiB --repeats 1";
    bench(&core, 0, in_memory.path(), flags).exits(0).prints("cached: the files stayed in memory");
}
