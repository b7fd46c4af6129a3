//! Shamrock's native dump: three length-prefixed headers, then one payload per patch.

mod arrangement;
mod arrays;
mod clock;
pub mod codes;
mod companion;
mod dump;
mod fields;
mod frame;
mod json;
mod losses;
mod nodes;
mod offset_table;
mod parsed;
mod patch_list;
mod patch_tree;
mod payload;
mod repack;
mod rescue;
mod rules;
mod sim_box;
mod sinks;
mod solver;
mod space;
mod spelling;
mod summary;
mod unindented;
mod units;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::values::{AnyRules, revive};
use crate::{
    Code, Finding, Findings, Format, Identity, Layout, Likeness, Role, SeriesRules, Source,
};
use dump::Dump;
pub use repack::{Repacking, StoredPatch};

/// The Shamrock format.
pub struct Shamrock;

impl Format for Shamrock {
    fn id(&self) -> &'static str {
        "shamrock"
    }

    fn title(&self) -> &'static str {
        "Shamrock"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["sham"]
    }

    fn codes(&self) -> &'static [&'static Code] {
        codes::ALL
    }

    fn likeness(&self, source: &Source) -> Likeness {
        frame::likeness(source)
    }

    fn identify(&self, source: &Arc<Source>) -> Identity {
        Identity { time: clock::time_only(source), step: None, role: Role::Restart, part: None }
    }

    fn series_rules(&self) -> SeriesRules {
        SeriesRules {
            restarts_from_highest_number: true,
            has_fixed_arrays: true,
            ..SeriesRules::default()
        }
    }

    fn companion(&self, path: &Path) -> Option<PathBuf> {
        Some(companion::of(path))
    }

    fn check_companion(&self, path: &Path, earlier: &[&Path], later: &[&Path]) -> Option<Finding> {
        companion::check(path, earlier, later)
    }

    fn parse(&self, source: &Arc<Source>) -> Layout {
        let mut findings = Findings::default();
        let dump = Arc::new(Dump::read(source, &mut findings));
        let (summary, arrays) = (summary::of(&dump), dump.arrays.clone());
        Layout::new(source, summary, arrays, findings, dump.expected_size(), dump)
    }

    fn revive_rules(&self, encoded: &[u8]) -> postcard::Result<Box<dyn AnyRules>> {
        revive::<rules::ValueRules>(encoded)
    }
}
