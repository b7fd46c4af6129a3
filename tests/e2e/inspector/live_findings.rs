//! What a deep check tells before its end, whatever order its tiles are done in.

use std::cell::RefCell;
use std::path::Path;

use dumpview_engine::scan::{Merger, Runner, Scan, Totals};
use dumpview_engine::work::{Control, Threads, WorkError};
use dumpview_engine::{OpenFile, Purpose};
use dumpview_formats::{Finding, Severity};
use itertools::Itertools;

use crate::dumpview;
use crate::support::hdf5;
use crate::support::series::{Folder, first_block, overwrite};
use crate::support::vlsv::{BLOCK_IDS, CELL_ID, PROTONS, Specimen};
use crate::support::{Scratch, check_for, deep_check, files_below, open_in_memory, read, sample};

/// Scans from the end of the file to its start, and last of all the first tile from a byte on.
struct Backwards {
    held_back: u64,
    /// What was told before each tile.
    told: RefCell<Vec<Vec<Finding>>>,
}

impl Runner for Backwards {
    fn run(&self, scan: &Scan, checkpoint: &OpenFile) -> Result<Totals, WorkError> {
        let (control, layout, tiles) = (Control::default(), &checkpoint.layout, scan.tiles());
        let (mut merger, mut worker) =
            (Merger::new(scan, layout, &control), scan.worker(&layout.source));
        let last = tiles.iter().position(|tile| tile.range.end > self.held_back);
        for tile in (0..tiles.len()).rev().sorted_by_key(|&tile| Some(tile) == last) {
            self.told.borrow_mut().push(merger.interim().unwrap());
            merger.add(tile, worker.scan_tile(&tiles[tile]));
        }
        Ok(merger.into_totals())
    }
}

/// Also asserts that being watched changes nothing about the report.
fn told(path: &Path, held_back: usize) -> Vec<Vec<Finding>> {
    let checkpoint = OpenFile::open(path, None).unwrap();
    let runner = Backwards { held_back: held_back as u64, told: RefCell::default() };
    let (watched, plain) =
        (check_for(Purpose::Measures, &checkpoint, &runner).report, deep_check(&checkpoint));
    assert_eq!((watched.findings, watched.unchecked), (plain.findings, plain.unchecked));
    runner.told.into_inner()
}

/// Asserts that the file's one alarm is told in its final words while a tile is still due.
#[track_caller]
fn is_told_early(path: &Path, held_back: usize, code: &str) {
    let gist = |findings: &[Finding]| {
        let alarms = findings.iter().filter(|finding| finding.severity > Severity::Note);
        alarms.map(|alarm| (alarm.code.id, alarm.range, alarm.message.clone())).collect_vec()
    };
    let early = gist(told(path, held_back).last().unwrap());
    assert_eq!(early, gist(&deep_check(&OpenFile::open(path, None).unwrap()).findings));
    assert_eq!(early.iter().map(|(code, ..)| *code).collect_vec(), [code]);
}

#[test]
fn a_run_of_zeros_is_told_once_both_its_ends_have_been_read() {
    for folder in Folder::of_each_format(1) {
        let (path, hole) = (&folder.files[0], folder.lose_pages(0));
        is_told_early(path, hole.end + (32 << 10), "data.zero_run");
        assert_eq!(told(path, hole.start.midpoint(hole.end)).concat(), []);
    }
}

#[test]
fn a_breach_of_a_rule_of_each_format_is_told() {
    let (folder, scratch) = (Folder::shamrock(1), Scratch::new());
    let dump = &folder.files[0];
    overwrite(dump, first_block(dump, "hpart").start, &(-1f64).to_le_bytes());
    is_told_early(dump, 0, "shamrock.smoothing_length");

    let mut restart = Specimen::restart();
    restart.set(BLOCK_IDS, 100, 512);
    let values = restart.range(PROTONS);
    let path = scratch.write("restart.vlsv", restart.bytes);
    is_told_early(&path, values.start.midpoint(values.end), "vlsv.block_ids");

    let mut series = hdf5::Specimen::sample("unpadded_5.h5");
    let position = series.data("/data/5/particles/electrons/position/x").start + 8 * 20;
    series.set(position..position + 8, 2.5f64.to_bits());
    is_told_early(&series.write(), 0, "openpmd.outside_patch");
}

#[test]
fn a_change_since_the_seal_is_told() {
    let folder = Folder::shamrock(1);
    let dump = &folder.files[0];
    dumpview!("seal", dump).exits(0);
    let at = folder.dense_bytes(0).start + 800;
    overwrite(dump, at, &[!read(dump)[at]]);
    for held_back in [0, at + 100_000] {
        is_told_early(dump, held_back, "seal.mismatch");
    }
}

#[test]
fn a_healthy_file_raises_no_alarm_on_the_way() {
    for path in [".sham", ".vlsv", "_5.h5"].map(|end| files_below(&sample(""), end)).concat() {
        let told = told(&path, 0).concat();
        assert!(told.iter().all(|finding| finding.severity == Severity::Note), "{told:?}");
    }
}

#[test]
fn what_the_first_phase_finds_is_told_before_the_first_tile() {
    let mut restart = Specimen::restart();
    let (at, threads) = (restart.set(CELL_ID, 5, 17), Threads::new(Some(1)));
    let values = restart.range(PROTONS);
    restart.bytes[values.start..][..8].fill(0xff);
    assert_eq!(threads.control.interim(), None);
    check_for(Purpose::Measures, &open_in_memory("restart.vlsv", restart.bytes).unwrap(), &threads);
    // The question was answered at once, and not asked again.
    let early = threads.control.interim().unwrap();
    let early = early.iter().map(|finding| (finding.code.id, finding.range.unwrap().indices()));
    assert_eq!(early.collect_vec(), [("vlsv.cell_ids", at)]);
}
