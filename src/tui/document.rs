//! An open file, and what is known of its state.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use dumpview_engine::picture::Damage;
use dumpview_engine::scan::Detail;
use dumpview_engine::shell::name_of;
use dumpview_engine::work::{Control, Threads};
use dumpview_engine::{ArrayStats, Measures, OpenError, OpenFile, Report, stats};
use dumpview_formats::values::{Places, Stats};
use dumpview_formats::{Array, ArrayId, ByteRange, Finding, Layout, Node, Severity};

use crate::options::Options;
use crate::search::Entry;
use crate::worker::lock;

/// What never changes while a file is open. Workers share it.
pub struct Document {
    pub file: OpenFile,
    /// The quick check, or what the list of the folder knew.
    pub report: Report,
    /// The nodes that a search can find, once one has gone through them all.
    pub searched_nodes: OnceLock<Vec<Entry>>,
    /// The arrays that have been read for their extremes.
    measured: Mutex<HashMap<ArrayId, Extremes>>,
    threads: Option<usize>,
}

/// The statistics of an array, with the places of its extremes.
#[derive(Clone, Copy)]
pub struct Extremes {
    pub stats: Stats,
    pub places: Places,
    pub missing: u128,
}

impl Extremes {
    pub fn of(&ArrayStats { stats, places, missing, .. }: &ArrayStats) -> Self {
        Extremes { stats, places, missing }
    }
}

impl Document {
    /// Reads the metadata. The byte map and the root are made here too, so that the interface
    /// thread can use them without reading.
    pub fn open(path: &Path, options: &Options, known: Option<Report>) -> Result<Self, OpenError> {
        let file = OpenFile::open_with(path, &options.opening())?;
        file.layout.byte_map();
        file.layout.root();
        let quick = file.quick_report(&options.ignore);
        let report =
            known.filter(|known| known.size == quick.size && known.identity == quick.identity);
        Ok(Document {
            file,
            report: report.unwrap_or(quick),
            searched_nodes: OnceLock::new(),
            measured: Mutex::default(),
            threads: options.threads,
        })
    }

    pub fn layout(&self) -> &Layout {
        &self.file.layout
    }

    /// Reads a whole array, unless that has been done.
    pub fn extremes(&self, id: ArrayId, control: &Arc<Control>) -> Result<Extremes, String> {
        if let Some(&known) = lock(&self.measured).get(&id) {
            return Ok(known);
        }
        let threads = Threads { control: control.clone(), ..Threads::new(self.threads) };
        let (found, _) = stats(&self.file, &[id], Detail::Arrays, &threads)
            .map_err(|error| error.to_string())?;
        let found = found.iter().next().ok_or("this array does not hold plain numbers")?;
        Ok(*lock(&self.measured).entry(id).or_insert(Extremes::of(&found)))
    }

    /// The file's name without its folder.
    pub fn name(&self) -> String {
        name_of(self.file.path())
    }
}

/// The outcome of a check, arranged for the panes.
pub struct Assessment {
    pub report: Report,
    pub damage: Damage,
    /// The statistics of arrays and their blocks, after a deep check.
    pub stats: HashMap<ArrayId, ArrayStats>,
    /// The longest runs of zeros of each array, after a deep check.
    pub zero_runs: Vec<ByteRange>,
    hit_arrays: HashMap<String, Severity>,
}

impl Assessment {
    pub fn new(report: Report, Measures { stats, zero_runs }: Measures, layout: &Layout) -> Self {
        let stats = stats.into_iter().map(|stats| (stats.array, stats)).collect();
        // The worst comes last, and so stays.
        let worrying = report.findings.iter().rev().filter(|f| f.severity > Severity::Note);
        let hit = worrying.flat_map(|f| f.arrays.iter().map(|path| (path.clone(), f.severity)));
        let (hit_arrays, damage) =
            (hit.collect(), Damage::new(&report.findings, layout.source.extents()));
        Assessment { report, damage, stats, zero_runs, hit_arrays }
    }

    pub fn is_deep(&self) -> bool {
        self.report.depth == dumpview_engine::Depth::Deep
    }

    /// The findings that touch a range, the worst first, each with its first place there.
    pub fn findings_in(&self, range: ByteRange) -> impl Iterator<Item = (&Finding, ByteRange)> {
        self.report.findings.iter().filter_map(move |finding| {
            let mut places = Damage::places_of(finding);
            Some((finding, places.find(|place| place.overlaps(range))?))
        })
    }

    /// The worst warning or error that names an array.
    pub fn severity_of_array(&self, array: &Array) -> Option<Severity> {
        self.hit_arrays.get(&array.path).copied()
    }

    /// The worst warning or error within a node or the array that it stands for.
    pub fn severity_of(&self, layout: &Layout, node: &Node) -> Option<Severity> {
        let whole = node.data.filter(|data| data.block.is_none());
        let of_array = whole.and_then(|data| self.severity_of_array(&layout.arrays[data.array]));
        let of_bytes = node.range.and_then(|range| self.damage.of_bytes(range).severity());
        of_array.max(of_bytes)
    }
}
