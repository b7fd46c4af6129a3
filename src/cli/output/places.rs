//! Bytes of a checkpoint, for people and in JSON. In one that is a folder, they name their file.

use std::path::Path;

use dumpview_engine::Report;
use dumpview_formats::{ByteRange, FolderRules, Source};
use serde::Serialize;

/// Tells what the addresses of one checkpoint stand for.
#[derive(Clone, Copy, Default)]
pub struct Places<'a>(Option<(&'a Path, &'static FolderRules)>);

/// A byte range in JSON.
#[derive(Serialize)]
pub struct RangeJson {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub offset: u64,
    pub length: u64,
}

impl<'a> Places<'a> {
    pub fn of(source: &'a Source) -> Self {
        Places(source.folder_rules().map(|rules| (source.path(), rules)))
    }

    pub fn of_report(report: &'a Report) -> Self {
        Places(report.format.folder_rules().map(|rules| (&*report.path, rules)))
    }

    /// The name of the file that a range begins in, unless there is only one, and the offsets there.
    pub fn split(self, range: ByteRange) -> (Option<String>, ByteRange) {
        self.0
            .map(|(_, rules)| rules.place(range))
            .map_or((None, range), |(name, local)| (Some(name), local))
    }

    /// The range around those of some places that lie in the same file as the first.
    pub fn around(self, places: &[ByteRange]) -> Option<ByteRange> {
        let file = |place: &ByteRange| self.0.map(|_| place.out_of_file().0);
        let first = file(places.iter().min()?);
        places.iter().filter(|place| file(place) == first).copied().reduce(ByteRange::hull)
    }

    /// `4096`, or in a folder `data.1:4096`.
    pub fn offset(self, address: u64) -> String {
        let (name, local) = self.split(ByteRange::at(address, 0));
        name.map(|name| name + ":").unwrap_or_default() + &local.start.to_string()
    }

    pub fn json(self, range: ByteRange) -> RangeJson {
        let (name, local) = self.split(range);
        let path = self.0.zip(name).map(|((folder, _), name)| folder.join(name));
        let file = path.map(|path| path.to_string_lossy().into());
        RangeJson { file, offset: local.start, length: local.len() }
    }
}
