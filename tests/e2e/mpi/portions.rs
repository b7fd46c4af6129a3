//! What each rank is sent of a scan.

use std::path::Path;
use std::sync::Mutex;

use dumpview_engine::scan::{Merger, Runner, Scan, Tally, Totals};
use dumpview_engine::work::{Control, Threads, WorkError};
use dumpview_engine::{OpenFile, Purpose};
use itertools::Itertools;

use crate::support::python::written_by_h5py;
use crate::support::{Scratch, check_for};
use crate::writers::shamrock::SphDump;

/// Deals the tiles to so many ranks in turn, and scans each one's portion in this process.
struct InPortions {
    ranks: usize,
    /// The most bytes that any rank was sent: as its portion, and with the outline.
    most_sent: Mutex<[usize; 2]>,
}

impl Runner for InPortions {
    fn run(&self, scan: &Scan, file: &OpenFile) -> Result<Totals, WorkError> {
        let dealt = |rank| (rank..scan.tiles().len()).step_by(self.ranks).collect();
        let lists = (0..self.ranks).map(dealt).collect_vec();
        let control = Control::default();
        let mut merger = Merger::new(scan, &file.layout, &control);
        for portion in scan.portions(&lists) {
            let outline = scan.outline().unwrap();
            let own = postcard::to_stdvec(&portion).unwrap().len();
            let all = own + postcard::to_stdvec(&outline).unwrap().len();
            let mut most = self.most_sent.lock().unwrap();
            *most = [most[0].max(own), most[1].max(all)];

            let (tiles, part) = portion.revive(outline, file.format).unwrap();
            let mut worker = part.worker(&file.layout.source);
            for (position, tile) in tiles {
                let encoded = worker.scan_tile(&tile).encode(&part).unwrap();
                merger.add(position, Tally::decode(&encoded, scan).unwrap());
            }
        }
        Ok(merger.into_totals())
    }
}

/// What one of 8 ranks is sent, over what a lone one is. Both must find what threads find.
fn fractions_sent(path: &Path) -> [f64; 2] {
    let file = OpenFile::open(path, None).unwrap();
    let expected = check_for(Purpose::Measures, &file, &Threads::new(Some(1)));
    let [alone, shared] = [1, 8].map(|ranks| {
        let runner = InPortions { ranks, most_sent: Mutex::default() };
        let found = check_for(Purpose::Measures, &file, &runner);
        assert_eq!(found.report.findings, expected.report.findings);
        assert_eq!(found.measures, expected.measures);
        runner.most_sent.into_inner().unwrap()
    });
    [0, 1].map(|which| shared[which] as f64 / alone[which] as f64)
}

#[test]
fn a_rank_is_sent_only_its_own_chunks_and_datasets() {
    let script = r#"
values = np.arange(1.0, 320_001.0)
values[[77, 200_000]] = np.nan
with h5py.File("chunks.h5", "w") as file:
    file.create_dataset("a", data=values, chunks=(32,))
with h5py.File("datasets.h5", "w") as file:
    for number, part in enumerate(np.split(values, 1000)):
        file[f"a{number}"] = part
"#;
    let Some(scratch) = written_by_h5py(script) else { return };
    for name in ["chunks.h5", "datasets.h5"] {
        let [_, all] = fractions_sent(&scratch.path(name));
        assert!(all < 0.2, "{name}: {all}");
    }
}

#[test]
fn a_rank_is_sent_only_its_own_patches() {
    let scratch = Scratch::new();
    let path = scratch.path("dump.sham");
    SphDump { depth: 3, particles_per_patch: 40, ..SphDump::of_size(0) }.write(&path);
    let [portion, _] = fractions_sent(&path);
    assert!(portion < 0.2, "{portion}");
}
