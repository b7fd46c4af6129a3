//! ADIOS2 outputs to damage.

use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::mutants::folder::OPENING;
use crate::support::{Checked, Scratch, corpus, files_below, range_of, read};

pub const SAMPLE_OUTPUTS: [&str; 2] = ["adios2/wave.bp5", "adios2/wave.bp4"];

/// A copy of an output.
pub struct Output {
    pub path: PathBuf,
    pub scratch: Scratch,
}

impl Output {
    /// Files that are gzipped are unpacked.
    pub fn copy_of(original: &Path) -> Self {
        let (scratch, name) = (Scratch::new(), Path::new(original.file_name().unwrap()));
        for file in files_below(original, "") {
            let own = file.file_name().and_then(OsStr::to_str).unwrap().trim_end_matches(".gz");
            scratch.write(name.join(own), read(&file));
        }
        Output { path: scratch.path(name), scratch }
    }

    /// None if the test is skipped.
    pub fn of_corpus(name: &str) -> Option<Self> {
        Some(Self::copy_of(&corpus(&format!("adios2/{name}"))?))
    }

    pub fn size(&self, file: &str) -> usize {
        self.path.join(file).metadata().unwrap().len() as usize
    }

    pub fn change(&self, file: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = read(&self.path.join(file));
        change(&mut bytes);
        std::fs::write(self.path.join(file), bytes).unwrap();
    }

    /// Cuts so many bytes off a file, and returns their range.
    pub fn cut(&self, file: &str, count: usize) -> Range<usize> {
        let size = self.size(file);
        self.change(file, |bytes| bytes.truncate(size - count));
        size - count..size
    }

    pub fn remove(&self, file: &str) {
        std::fs::remove_file(self.path.join(file)).unwrap();
    }

    /// The name of the file that holds a block of an array, and its bytes there.
    pub fn block(&self, array: &str, id: usize) -> (String, Range<usize>) {
        let listed = crate::dumpview!("ls", "--blocks", "--json", self.path, array).object();
        let block = &listed["block_list"][id];
        (file_of(block).into(), range_of(block))
    }
}

/// The last component of the `file` of a finding or a block.
pub fn file_of(object: &Json) -> &str {
    object["file"].as_str().unwrap_or_default().rsplit('/').next().unwrap()
}

impl Checked {
    /// A finding with this code about some of these bytes of a file.
    #[track_caller]
    pub fn finding_in(&self, code: &str, file: &str, bytes: Range<usize>) -> &Json {
        let found = self.findings().iter().find(|it| {
            let is_there = || range_of(it).start < bytes.end && bytes.start < range_of(it).end;
            it["code"] == code && file_of(it) == file && is_there()
        });
        found.unwrap_or_else(|| panic!("no {code} in {bytes:?} of {file}: {:#}", self.0))
    }
}

/// An output as one input of the fuzzer.
pub fn packed(output: &Path) -> Vec<u8> {
    let files = files_below(output, "").into_iter().flat_map(|file| {
        [OPENING, file.file_name().unwrap().as_encoded_bytes(), b"\n", &read(&file)].concat()
    });
    files.collect()
}
