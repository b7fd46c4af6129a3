//! VLSV: the deep check against `cat`, with and without the rules that cross arrays.

use std::path::Path;

use crate::support::{Bench, GIB};
use crate::writers::vlsv::{Run, Written};

pub fn run(bench: &Bench) {
    let [previous, path] = ["previous.vlsv", "large.vlsv"].map(|name| bench.path(name));
    let measure = |what: &str, limit: f64, run: Run, write: fn(&Run, &Path) -> Written| {
        write(&Run { step: run.step - 1, ..run }, &previous);
        write(&run, &path);
        bench.deep_check(&format!("1 GiB {what}"), [&previous, &path], limit);
    };
    let run = Run { cells: [128; 3], ranks: 64, ..Run::default() };
    measure("of variables on 2,097,152 cells", 1.0, run, |run, path| run.write_bulk(path, 20));
    measure("restart, 1,500 blocks a cell", 1.5, Run::with_restart_of(GIB), Run::write_restart);
    let run = Run { cells: [64, 64, 36], ranks: 64, blocks_per_cell: 16, ..Run::default() };
    measure("restart, 28 blocks a cell", 1.5, run, Run::write_restart);
}
