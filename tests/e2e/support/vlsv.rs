//! A healthy VLSV file to do damage to.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::dumpview;
use crate::support::{Checked, Scratch, range_of, read, sample};
use crate::writers::vlsv::Run;

pub const CELL_ID: &str = "/VARIABLE/SpatialGrid/CellID";
pub const PROTONS: &str = "/BLOCKVARIABLE/SpatialGrid/proton";
pub const BLOCK_IDS: &str = "/BLOCKIDS/SpatialGrid/proton";
pub const BLOCK_COUNTS: &str = "/BLOCKSPERCELL/SpatialGrid/proton";

#[derive(Clone)]
pub struct Specimen {
    pub bytes: Vec<u8>,
    /// The bytes of each array while the file was healthy, and the size of its values.
    arrays: HashMap<String, (Range<usize>, usize)>,
}

impl Specimen {
    pub fn of(path: &Path) -> Self {
        let listed = dumpview!("ls", "--json", path).exits(0).objects();
        let arrays = listed.iter().map(|array| {
            let [offset, bytes] =
                ["offset", "stored_bytes"].map(|key| array[key].as_u64().unwrap() as usize);
            let bits: usize = array["dtype"].as_str().unwrap()[1..].parse().unwrap();
            (array["path"].as_str().unwrap().into(), (offset..offset + bytes, bits / 8))
        });
        Specimen { bytes: read(path), arrays: arrays.collect() }
    }

    /// Vlasiator's restart of 16 cells on 2 ranks, most of them in a vacuum.
    pub fn restart() -> Self {
        Self::of(&sample("recover.2.vlsv"))
    }

    /// Vlasiator's bulk file of a refined grid on 4 ranks, with ghosts.
    pub fn bulk() -> Self {
        Self::of(&sample("bulk.0000000.vlsv"))
    }

    pub fn restart_of(run: Run) -> Self {
        let scratch = Scratch::new();
        run.write_restart(&scratch.path("restart.vlsv"));
        Self::of(&scratch.path("restart.vlsv"))
    }

    pub fn range(&self, path: &str) -> Range<usize> {
        self.arrays[path].0.clone()
    }

    pub fn footer(&self) -> Range<usize> {
        u64::from_le_bytes(self.bytes[8..16].try_into().unwrap()) as usize..self.bytes.len()
    }

    /// The bytes of an array's value, counted row-major.
    pub fn value(&self, path: &str, position: usize) -> Range<usize> {
        let (range, size) = &self.arrays[path];
        assert!((position + 1) * size <= range.len(), "{path} has no value {position}");
        range.start + position * size..range.start + (position + 1) * size
    }

    pub fn integer(&self, path: &str, position: usize) -> u64 {
        let bytes = self.bytes[self.value(path, position)].iter().rev();
        bytes.fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    pub fn set(&mut self, path: &str, position: usize, integer: u64) -> Range<usize> {
        let at = self.value(path, position);
        self.bytes[at.clone()].copy_from_slice(&integer.to_le_bytes()[..at.len()]);
        at
    }

    pub fn set_float(&mut self, path: &str, position: usize, float: f64) -> Range<usize> {
        let is_single = self.value(path, position).len() == 4;
        self.set(
            path,
            position,
            if is_single { (float as f32).to_bits().into() } else { float.to_bits() },
        )
    }

    pub fn zero(&mut self, range: Range<usize>) -> Range<usize> {
        self.bytes[range.clone()].fill(0);
        range
    }

    /// The footer's line for an array, with its line end.
    pub fn line(&self, path: &str) -> Range<usize> {
        let tag = path.split('/').nth(1).unwrap();
        let ending = format!(">{}</{tag}>\n", self.range(path).start);
        let text = std::str::from_utf8(&self.bytes[self.footer()]).unwrap();
        let end = text.find(&ending).unwrap() + ending.len();
        let start = text[..end - 1].rfind('\n').unwrap() + 1;
        self.footer().start + start..self.footer().start + end
    }

    /// Replaces text in the line of an array, and returns the bytes of the new text.
    pub fn edit(&mut self, path: &str, old: &str, new: &str) -> Range<usize> {
        let line = self.line(path);
        let at = line.start + std::str::from_utf8(&self.bytes[line]).unwrap().find(old).expect(old);
        self.bytes.splice(at..at + old.len(), new.bytes());
        at..at + new.len()
    }

    pub fn save(&self, scratch: &Scratch) -> PathBuf {
        scratch.write("specimen.vlsv", &self.bytes)
    }

    pub fn quick(&self) -> Checked {
        Checked::quick(&self.save(&Scratch::new()))
    }

    pub fn deep(&self) -> Checked {
        Checked::deep(&self.save(&Scratch::new()))
    }

    /// The only finding of the deep check, which has this code and covers the damage.
    #[track_caller]
    pub fn sole(&self, verdict: &str, code: &str, damage: Range<usize>) -> Json {
        let checked = self.deep();
        assert_eq!(checked.is(verdict).alarms(), [code], "{:#}", checked.0);
        checked.finding_over(code, damage).clone()
    }

    /// The same, for damage that the quick check must find too.
    #[track_caller]
    pub fn sole_at_once(&self, verdict: &str, code: &str, damage: Range<usize>) -> Json {
        assert_eq!(self.quick().is(verdict).alarms(), [code]);
        self.sole(verdict, code, damage)
    }

    /// Asserts that a finding's range is the zeroed bytes and the zeros that adjoin them.
    #[track_caller]
    pub fn assert_tight(&self, finding: &Json) {
        let range = range_of(finding);
        assert!(self.bytes[range.clone()].iter().all(|&byte| byte == 0), "{finding:#}");
        assert_ne!(self.bytes.get(range.end), Some(&0), "{finding:#}");
    }
}

/// Asserts that a text member of a finding holds all of these.
#[track_caller]
pub fn assert_says(finding: &Json, key: &str, parts: &[&str]) {
    for part in parts {
        assert!(finding[key].as_str().unwrap().contains(part), "no {part:?} in {finding:#}");
    }
}
