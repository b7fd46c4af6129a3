//! HDF5, read by its own structures rather than through libhdf5, which refuses damaged files.
//!
//! `walk` reads every object once and leaves a `Catalog` of where things are; `check` turns what
//! went wrong into findings; `search` looks for what a damaged file no longer leads to; all else
//! reads single objects again on demand.

mod catalog;
mod check;
pub mod codes;
mod dataset;
mod disk;
mod element;
mod fault;
mod fields;
mod file;
mod heap_refs;
mod iterations;
mod lookup;
mod object;
mod parsed;
mod probe;
mod references;
pub mod rescue;
mod rules;
mod schemas;
mod scout;
mod search;
mod sources;
mod summary;
mod tree;
mod twins;
mod value;
mod walk;

use std::sync::{Arc, LazyLock};

pub use disk::superblock::Superblock;

use crate::values::{AnyRules, revive};
use crate::{
    Basis, Code, Convention, Effort, Findings, Followed, Format, Identity, Layout, Likeness,
    SeriesRules, Severity, Source, openpmd,
};
use file::File;
use parsed::Walked;
use probe::Log;

const NO_SUPERBLOCK: &str = "no usable superblock";

/// The HDF5 format, with the codes and standards that build on it.
pub struct Hdf5;

impl Hdf5 {
    /// The openPMD series that a file holds, if it is HDF5 and says so.
    pub fn openpmd(layout: &Layout) -> Option<&openpmd::Series> {
        let parsed: &dyn std::any::Any = &*layout.parsed;
        let known: &dyn std::any::Any =
            parsed.downcast_ref::<Walked>()?.tree.on_demand.as_deref()?;
        known.downcast_ref()
    }

    /// The superblock of a file, if it has one that can be read.
    pub fn superblock(source: &Arc<Source>) -> Option<Superblock> {
        Superblock::find(source).and(File::open(source, None).0).map(|file| file.superblock)
    }
}

impl Format for Hdf5 {
    fn id(&self) -> &'static str {
        "hdf5"
    }

    fn title(&self) -> &'static str {
        "HDF5"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["h5", "hdf5", "he5", "h5part"]
    }

    fn codes(&self) -> &'static [&'static Code] {
        static ALL: LazyLock<Vec<&Code>> = LazyLock::new(|| {
            [codes::ALL, openpmd::codes::ALL].concat().into_iter().chain(schemas::codes()).collect()
        });
        &ALL
    }

    fn likeness(&self, source: &Source) -> Likeness {
        match Superblock::find(source) {
            Some(_) => Likeness::Certain,
            None if Superblock::guess(source).is_some() => Likeness::Traces,
            None => Likeness::None,
        }
    }

    fn identify(&self, source: &Arc<Source>) -> Identity {
        File::open(source, None).0.map(|file| schemas::identify(&file)).unwrap_or_default()
    }

    fn series_rules(&self) -> SeriesRules {
        SeriesRules { may_have_parts: true, offers_output: true, ..SeriesRules::default() }
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        schemas::convention(file_name)
    }

    fn parse(&self, source: &Arc<Source>) -> Layout {
        self.parse_with(source, &Followed::default(), Effort::Brief)
    }

    fn parse_with(&self, source: &Arc<Source>, followed: &Followed, effort: Effort) -> Layout {
        let (file, opening) = File::open(source, None);
        let mut findings = Findings::default();
        let is_opened = file.is_some();
        if !is_opened {
            check::unopened(source, &opening.damage, &mut findings);
            if findings.list().is_empty() {
                return Layout::blank(source, "HDF5 file", NO_SUPERBLOCK, findings);
            }
        }
        let (file, opening) =
            file.map_or_else(|| (File::assumed(source), Log::default()), |it| (it, opening));
        let expected_size = file.superblock.expected_size.unwrap_or(source.size());
        let (mut catalog, damage) = search::walk_and_search(file, opening, effort);
        catalog.adopt_sources(followed);
        if is_opened {
            check::check(&mut catalog, damage, &mut findings);
        }
        check::add_search(&catalog, &mut findings);
        let known = schemas::read(&catalog, &mut findings);
        if let Some(mark) = rescue::mark::find(&catalog) {
            // Records that do not add up are what the mark tells of.
            let all = findings.list_mut().iter_mut();
            for finding in all.filter(|finding| finding.code.basis == Basis::Schema) {
                finding.severity = finding.severity.min(Severity::Warning);
            }
            findings.push(mark);
        }
        known.apply_to(Arc::make_mut(&mut catalog.arrays));
        let mut summary = known.summary;
        if !is_opened {
            summary.kind = NO_SUPERBLOCK.into();
        }
        if is_opened || catalog.has_objects() {
            summary::add_structure(&catalog, &mut summary);
        }
        catalog.adopt_linked(followed);
        let arrays = catalog.arrays.clone();
        let tree = tree::Tree::new(catalog.into(), known.on_demand);
        let parsed = Walked { tree, rules: known.rules };
        Layout::new(source, summary, arrays, findings, expected_size, parsed)
    }

    fn revive_rules(&self, encoded: &[u8]) -> postcard::Result<Box<dyn AnyRules>> {
        revive::<rules::ValueRules>(encoded)
    }
}
