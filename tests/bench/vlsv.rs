//! VLSV: the deep check against `cat`, with and without the rules that cross arrays.

use crate::support::{Bench, GIB, Target};
use crate::writers::vlsv::Run;
use crate::{command, dumpview};

pub fn run(bench: &Bench) {
    let path = bench.path("large.vlsv");
    let measure = |what: &str, limit: f64| {
        let title = format!("check --deep, 1 GiB {what}");
        let deep = || dumpview!("check", "--deep", "--strict", path);
        bench.compare(&title, deep(), "cat", command!("cat", path), Target::Within(limit));
        bench.memory(&title, &deep(), 128.0);
    };
    Run { cells: [128; 3], ranks: 64, ..Run::default() }.write_bulk(&path, 20);
    measure("of variables on 2,097,152 cells", 1.5);
    Run::with_restart_of(GIB).write_restart(&path);
    measure("restart, 1,500 blocks a cell", 2.0);
    Run { cells: [64, 64, 36], ranks: 64, blocks_per_cell: 16, ..Run::default() }
        .write_restart(&path);
    measure("restart, 28 blocks a cell", 2.0);
}
