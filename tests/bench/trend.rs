//! `trend` over a run of each format, against `cat` of its checkpoints.

use std::path::Path;

use crate::support::{Bench, MIB, Target, has_module, seconds};
use crate::writers::shamrock::{Random, SphDump};
use crate::writers::vlsv::Run;
use crate::{command, dumpview};

const CHECKPOINTS: u32 = 100;

pub fn run(bench: &Bench) {
    measure(bench, "Shamrock dumps", "sham", |number, path| {
        // Headers of another length give it other values than its neighbours have.
        let time = f64::from(number) + 0.125 * f64::from(number % 2);
        SphDump { time, ..SphDump::of_size(100 * MIB) }.write(path);
    });
    measure(bench, "VLSV bulk files", "vlsv", write_bulk);
    if has_module("h5py") {
        measure(bench, "HDF5 files", "h5", |_, path| {
            seconds(&mut command!("python3", crate::hdf5::PEER, "step", path));
        });
    }
}

/// It has the moments that the totals are made of.
fn write_bulk(step: u32, path: &Path) {
    let run = Run { cells: [64, 64, 50], ranks: 64, step, ..Run::default() };
    let (mut file, mut random) = (run.begin(path), Random(step.into()));
    let moments = [("vg_rhom".into(), 1), ("vg_v".into(), 3), ("vg_pressure".into(), 1)];
    for (name, width) in (0..19).map(|nth| (format!("vg_{nth}"), 3)).chain(moments) {
        let values = (0..run.cell_count() * width).map(|_| 1.0 + random.fraction());
        file.array("VARIABLE", &[("mesh", "SpatialGrid"), ("name", &name)], width, values);
    }
    file.close();
}

fn measure(bench: &Bench, what: &str, extension: &str, write: impl Fn(u32, &Path)) {
    let folder = bench.path("run");
    std::fs::create_dir(&folder).unwrap();
    let mut cat = std::process::Command::new("cat");
    for number in 0..CHECKPOINTS {
        let path = folder.join(format!("step.{number:07}.{extension}"));
        write(number, &path);
        cat.arg(path);
    }
    let (title, trend) =
        (format!("trend, 100 {what} of 100 MiB"), || dumpview!("trend", "--json", folder));
    let points = String::from_utf8(trend().output().unwrap().stdout).unwrap();
    assert_eq!(points.matches(r#""verdict":"ok""#).count(), CHECKPOINTS as usize);
    bench.compare(&title, trend(), "cat", cat, Target::Within(1.5));
    bench.memory(&title, &trend(), 128.0);
    std::fs::remove_dir_all(folder).unwrap();
}
