//! Shamrock: the deep check against `cat`, and how opening grows with the file.

use crate::dumpview;
use crate::support::{Bench, GIB, Target};
use crate::writers::shamrock::SphDump;

pub fn run(bench: &Bench) {
    let made = |name: &str, dump: SphDump| {
        dump.write(&bench.path(name));
        bench.path(name)
    };
    // Headers of another length give it other values.
    let previous = made("previous.sham", SphDump { time: 0.125, ..SphDump::of_size(GIB) });
    let path = made("large.sham", SphDump::of_size(GIB));
    bench.deep_check("1 GiB", [&previous, &path], 1.0);
    std::fs::remove_file(previous).unwrap();
    made("large.sham", SphDump::of_size(10 * GIB));
    bench.memory("check --deep, 10 GiB", &dumpview!("check", "--deep", "--strict", path), 128.0);
    std::fs::remove_file(path).unwrap();

    let small = made("small.sham", SphDump::of_size(200_000));
    let huge = made("huge.sham", SphDump { sparse: true, ..SphDump::of_size(1_000_000_000_000) });
    bench.compare(
        "ls, 1 TB",
        dumpview!("ls", huge),
        "200 kB",
        dumpview!("ls", small),
        Target::Within(2.0),
    );

    let [few, many] = [4, 5].map(|depth| {
        let dump = SphDump { depth, particles_per_patch: 20, ranks: 512, ..SphDump::of_size(0) };
        dumpview!("check", "--strict", made(&format!("depth{depth}.sham"), dump))
    });
    bench.compare("check, 32,768 patches", many, "4,096 patches", few, Target::Within(12.0));
}
