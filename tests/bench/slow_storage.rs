//! A network file system: 2 ms are added to each read, open and stat.

use std::path::Path;
use std::process::Command;

use crate::storage::{INPUTS, SlowStorage};
use crate::support::{BINARY, Bench, GIB, MIB, Target, has_module, median, report, seconds};
use crate::writers::shamrock::SphDump;
use crate::writers::vlsv::Run;
use crate::{command, dumpview};

const DELAY_MS: u32 = 2;

struct Group<'a> {
    bench: &'a Bench,
    storage: SlowStorage,
}

pub fn run(bench: &Bench) {
    let group = Group { bench, storage: SlowStorage::new() };
    group.patches();
    group.folders();
    group.scans();
    if has_module("h5py") {
        group.hdf5();
    }
}

/// A dump whose patches lie too far apart to share a read.
fn scattered(depth: u32, time: f64) -> SphDump {
    SphDump {
        depth,
        particles_per_patch: 500,
        ranks: 512,
        time,
        sparse: true,
        ..SphDump::of_size(0)
    }
}

impl Group<'_> {
    fn slow(&self, command: Command) -> Command {
        self.storage.on_network(command, DELAY_MS)
    }

    /// Under `ulimit -v`, dumpview reads a local file without a map, one read after another.
    fn against_one_by_one(&self, title: &str, path: &Path) {
        let script = r#"ulimit -v 8000000 && exec "$0" check -j 2 "$1""#;
        let mut one_by_one = self.slow(command!("sh", "-c", script, BINARY, path));
        let one_by_one = seconds(one_by_one.env("SLOW_NETWORK", "0"));
        let peer = format!("{} reads one after another", self.storage.calls().reads);
        let mut ours = self.slow(dumpview!("check", path));
        self.bench.compare_with(
            title,
            || seconds(&mut ours),
            &peer,
            || one_by_one,
            Target::Faster(15.0),
        );
    }

    /// The delay is the same on any machine, so these targets can be times.
    fn within_seconds(&self, title: &str, command: Command, limit: f64) {
        let mut command = self.slow(command);
        let time = median((0..3).map(|_| seconds(&mut command)).collect());
        let calls = self.storage.calls();
        let figures = format!(
            "{time:.2} s for {} reads of {} MiB and {} other calls, up to {} at once and {} in a row \
             (target: at most {limit} s)",
            calls.reads,
            calls.bytes / MIB,
            calls.others,
            calls.most_in_flight,
            calls.in_a_row
        );
        report(title, &figures, time <= limit);
    }

    fn folder(&self, name: &str) -> std::path::PathBuf {
        std::fs::create_dir(self.bench.path(name)).unwrap();
        self.bench.path(name)
    }

    fn patches(&self) {
        let folder = self.folder("patches");
        let path_of = |number: u32| folder.join(format!("dump_{number:07}.sham"));
        (0..4).for_each(|number| scattered(4, number.into()).write(&path_of(number)));
        self.against_one_by_one("check, 4,096 patches", &path_of(0));
        self.within_seconds(
            "latest --quick, four dumps of 4,096 patches",
            dumpview!("latest", "--quick", folder),
            1.0,
        );
        scattered(5, 0.0).write(&path_of(0));
        self.within_seconds("check, 32,768 patches", dumpview!("check", path_of(0)), 4.0);
        std::fs::remove_dir_all(folder).unwrap();
    }

    fn folders(&self) {
        let folder = self.folder("run");
        for number in 1..=1000 {
            SphDump { time: number.into(), sparse: number < 999, ..SphDump::of_size(16 * MIB) }
                .write(&folder.join(format!("dump_{number:07}.sham")));
        }
        self.within_seconds("latest, 1,000 dumps", dumpview!("latest", folder), 3.0);
        self.within_seconds("check, 1,000 dumps", dumpview!("check", folder), 6.0);
        std::fs::remove_dir_all(folder).unwrap();
    }

    fn scans(&self) {
        let path = self.bench.path("large.sham");
        let deep = |path: &Path| dumpview!("check", "--deep", "--strict", path);
        let against_undelayed = |title: &str, path: &Path| {
            let undelayed = self.storage.on_network(deep(path), 0);
            for (name, peer) in [("without the delay", undelayed), ("on a local disk", deep(path))]
            {
                self.bench.compare(title, self.slow(deep(path)), name, peer, Target::Within(2.0));
            }
        };
        SphDump::of_size(GIB).write(&path);
        against_undelayed("check --deep, 1 GiB", &path);
        self.bench.memory("check --deep, 1 GiB", &self.slow(deep(&path)), 128.0);
        std::fs::remove_file(path).unwrap();

        let path = self.bench.path("large.vlsv");
        Run::with_restart_of(GIB).write_restart(&path);
        against_undelayed("check --deep, VLSV restart of 1 GiB", &path);
        Run { cells: [100_000, 2, 1], ranks: 100_000, blocks_per_cell: 2, ..Run::default() }
            .write_restart(&path);
        against_undelayed("check --deep, VLSV restart of 100,000 ranks", &path);
        std::fs::remove_file(path).unwrap();
    }

    fn hdf5(&self) {
        let make = |kind: &str, count: u32, path: &Path| {
            seconds(&mut command!("python3", INPUTS, kind, count.to_string(), path))
        };
        let path = self.bench.path("scattered.h5");
        make("datasets", 20_000, &path);
        self.against_one_by_one("check, 20,000 datasets", &path);
        make("grids", 20_000, &path);
        self.within_seconds(
            "check, 20,000 chunked datasets in 5,000 groups",
            dumpview!("check", path),
            3.0,
        );
        make("attributes", 1_000_000, &path);
        self.within_seconds("check, a million attributes", dumpview!("check", path), 6.0);
        let folder = self.folder("parts");
        make("parts", 1000, &folder);
        self.within_seconds("latest, 20 checkpoints of 50 files", dumpview!("latest", folder), 3.0);
        let folder = self.folder("master");
        make("master", 1000, &folder);
        let master = folder.join("mapped.h5");
        self.within_seconds("check, a master of 1,000 sources", dumpview!("check", master), 6.0);
        self.within_seconds("check, three masters of those", dumpview!("check", folder), 15.0);
    }
}
