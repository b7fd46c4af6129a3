//! `diff` against `h5diff`, matching rows, and `extract` against `cp`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use crate::support::{Bench, GIB, Target, is_installed, seconds};
use crate::writers::shamrock::{Random, SphDump};
use crate::writers::vlsv::Writer;
use crate::{command, dumpview};

const ROWS: u64 = 1 << 14;

pub fn run(bench: &Bench) {
    if ["h5import", "h5repack", "h5diff"].into_iter().all(is_installed) {
        hdf5(bench);
    }
    let [a, b] = copies(bench, "sham", |path| SphDump::of_size(GIB).write(path));
    let (title, diff) = ("diff, 1 GiB Shamrock dumps", || dumpview!("diff", a, b));
    bench.compare(title, diff(), "cmp", command!("cmp", a, b), Target::Within(1.0));
    bench.memory(title, &diff(), 128.0);
    [a, b].iter().for_each(|path| std::fs::remove_file(path).unwrap());

    let [few, many] = [1 << 20, 1 << 22].map(|cells| {
        let [a, b] = [1, 2_654_435_761].map(|stride| shuffled_cells(bench, cells, stride));
        move || dumpview!("diff", a, b)
    });
    let title = "diff, 4 Mi shuffled cells";
    bench.compare(title, many(), "1 Mi", few(), Target::Within(6.0));
    bench.memory("the same with --memory 64MiB", many().args(["--memory", "64MiB"]), 96.0);
}

fn hdf5(bench: &Bench) {
    let [a, b] = copies(bench, "h5", |path| {
        let (raw, mut random) = (bench.path("raw"), Random(1));
        let mut out = BufWriter::new(File::create(&raw).unwrap());
        (0..GIB / 8)
            .for_each(|_| out.write_all(&(random.fraction() * 1e4).round().to_ne_bytes()).unwrap());
        drop(out);
        let dims = format!("{ROWS},{}", GIB / 8 / ROWS);
        seconds(&mut command!(
            "h5import", raw, "-d", dims, "-p", "d", "-t", "FP", "-s", "64", "-o", path
        ));
        std::fs::remove_file(raw).unwrap();
    });
    let against_h5diff = |title: &str, a: &PathBuf, b: &PathBuf| {
        let peer = command!("h5diff", a, b);
        bench.compare(title, dumpview!("diff", a, b), "h5diff", peer, Target::Faster(3.0));
        bench.memory(title, &dumpview!("diff", a, b), 128.0);
    };
    against_h5diff("diff, 1 GiB contiguous", &a, &b);
    let npy = bench.path("d.npy");
    bench.memory("extract, 1 GiB", &dumpview!("extract", a, "d", "-o", npy), 128.0);
    std::fs::remove_file(npy).unwrap();

    let packed = bench.path("packed.h5");
    seconds(&mut command!(
        "h5repack",
        "-l",
        "CHUNK=256x512",
        "-f",
        "SHUF",
        "-f",
        "GZIP=1",
        a,
        packed
    ));
    std::fs::copy(&packed, &b).unwrap();
    against_h5diff("diff, 1 GiB deflated", &packed, &b);
    against_h5diff("diff, 1 GiB contiguous against deflated", &a, &b);
    [a, b, packed].iter().for_each(|path| std::fs::remove_file(path).unwrap());
}

fn copies(bench: &Bench, extension: &str, write: impl Fn(&PathBuf)) -> [PathBuf; 2] {
    let [a, b] = ["a", "b"].map(|name| bench.path(name).with_extension(extension));
    write(&a);
    std::fs::copy(&a, &b).unwrap();
    [a, b]
}

/// A power of two of cells, in the order that an odd stride visits them.
fn shuffled_cells(bench: &Bench, cells: u64, stride: u64) -> PathBuf {
    let path = bench.path(format!("{cells}-{stride}.vlsv"));
    let mut file = Writer::create(&path, false);
    let ids = || (0..cells).map(|row| 1 + row * stride % cells);
    let named = |name| [("mesh", "SpatialGrid"), ("name", name)];
    file.parameter("fileIndex", 0u32);
    file.array("VARIABLE", &named("CellID"), 1, ids());
    file.array("VARIABLE", &named("vg_v"), 3, ids().flat_map(|id| [id as f64; 3]));
    file.close();
    path
}
