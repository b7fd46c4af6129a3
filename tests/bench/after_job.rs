//! After the job: sealing against the usual checksums, and `latest` in a long series.

use dumpview_engine::OpenFile;

use crate::support::{Bench, GIB, MIB, Target, is_installed, report};
use crate::writers::shamrock::SphDump;
use crate::{command, dumpview};

pub fn run(bench: &Bench) {
    let path = bench.path("large.sham");
    SphDump::of_size(GIB).write(&path);
    let seal = || dumpview!("seal", "--force", path);
    bench.compare(
        "seal, 1 GiB",
        seal(),
        "sha256sum",
        command!("sha256sum", path),
        Target::Faster(10.0),
    );
    if is_installed("b3sum") {
        bench.compare(
            "seal, 1 GiB",
            seal(),
            "b3sum",
            command!("b3sum", "--num-threads", "2", path),
            Target::Within(1.3),
        );
    }
    bench.memory("seal, 1 GiB", &seal(), 128.0);
    latest_among_many(bench);
}

/// The kernel counts the bytes that a process's finished children read by system call. Under a cap
/// on its address space dumpview maps nothing, so that is all that it reads.
fn latest_among_many(bench: &Bench) {
    const DUMPS: u64 = 1000;
    let folder = bench.path("run");
    std::fs::create_dir(&folder).unwrap();
    let path_of = |number: u64| folder.join(format!("dump_{number:07}.sham"));
    for number in 1..=DUMPS {
        SphDump { time: number as f64, sparse: number < DUMPS, ..SphDump::of_size(16 * MIB) }
            .write(&path_of(number));
    }
    let script =
        r#"ulimit -v 4000000 && "$0" latest -j 2 "$1" >/dev/null && grep rchar /proc/$$/io"#;
    let bytes_read = || -> u64 {
        let output = command!("sh", "-c", script, crate::support::BINARY, folder).output().unwrap();
        let line = String::from_utf8(output.stdout).unwrap();
        line.trim_start_matches("rchar:").trim().parse().unwrap()
    };
    let among_all = bytes_read();
    // The newest is checked, and held against the one before it.
    (1..DUMPS - 1).for_each(|number| std::fs::remove_file(path_of(number)).unwrap());
    let each = (among_all - bytes_read()) / (DUMPS - 2);
    let newest = OpenFile::open(&path_of(DUMPS), None).unwrap().layout;
    let headers = newest.arrays[0].block_bytes(0).start;
    let figures = format!(
        "{each} bytes read of each older dump of 16 MiB, whose headers take {headers} (target: at most twice that)"
    );
    report("latest, 1,000 dumps", &figures, each <= 2 * headers);
}
