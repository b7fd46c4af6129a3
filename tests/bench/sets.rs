//! `latest` among checkpoints of many parts: what it opens, and in how much memory.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::{BINARY, Bench, is_installed, report, seconds};
use crate::{command, dumpview};

const STEPS: usize = 100;
const PARTS: usize = 1000;

/// The parts of one step are links to one file, which spares the disk and changes nothing else.
const WRITER: &str = "
import os, sys, h5py, numpy as np
folder, steps, parts = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
os.mkdir(folder)
for step in range(steps):
    names = [f'{folder}/state-{step:05}-{part:04}.h5' for part in range(parts)]
    with h5py.File(names[0], 'w') as file:
        file.attrs['time'] = 0.5 * step
        file['rho'] = 1 + np.random.default_rng(step).random(4096)
    for name in names[1:]:
        os.link(names[0], name)
";

pub fn run(bench: &Bench) {
    let folder = bench.path("run");
    let mut writer =
        command!("python3", "-c", WRITER, folder, STEPS.to_string(), PARTS.to_string());
    if !writer.status().is_ok_and(|status| status.success()) {
        return println!("  skipped: h5py, which makes the files, is not installed");
    }
    let title = "latest, 100 checkpoints of 1,000 parts";
    let limited =
        || command!("sh", "-c", r#"ulimit -n 256 && exec "$0" latest -j 2 "$1""#, BINARY, folder);
    let answer = String::from_utf8(limited().output().unwrap().stdout).unwrap();
    let figures = format!("{:.0} ms with at most 256 open files", 1e3 * seconds(&mut limited()));
    report(title, &figures, answer.ends_with("state-00099-0000.h5\n"));
    bench.memory(title, &dumpview!("latest", folder), 128.0);
    if !is_installed("strace") {
        return;
    }

    let log = bench.path("opened");
    seconds(&mut command!(
        "strace",
        "-f",
        "-e",
        "trace=open,openat",
        "-o",
        log,
        BINARY,
        "latest",
        folder
    ));
    let log = std::fs::read_to_string(log).unwrap();
    let mut opened: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for name in
        log.lines().filter_map(|line| Some(line.split_once("/state-")?.1.split_once(".h5")?.0))
    {
        let (step, part) = name.split_once('-').unwrap();
        opened.entry(step).or_default().insert(part);
    }
    let newest = opened.pop_last().map_or(0, |(_, parts)| parts.len());
    let most = opened.values().map(BTreeSet::len).max().unwrap_or(0);
    let figures = format!(
        "opens {newest} parts of the newest, and at most {most} of each older one (target: 2)"
    );
    report(title, &figures, newest == PARTS && most <= 2);
}
