//! ADIOS2's BP4 and BP5: a folder with an index of steps, their metadata, and subfiles of data.
//!
//! `bp4` and `bp5` read the metadata into the same `Step`s, and `output` makes arrays of those.
//! `names` gives the flat names the hierarchy that openPMD builds on.

mod arrays;
mod bp4;
mod bp5;
mod check;
mod codes;
mod cursor;
mod datatype;
mod files;
mod header;
mod iterations;
mod names;
mod output;
mod parsed;
mod reading;
mod rescue;
mod step;
mod summary;
mod tree;

use std::sync::Arc;

use crate::openpmd::{self, Hierarchy};
use crate::values::{AnyRules, revive};
use crate::{
    ByteRange, Code, Findings, FolderRules, Format, Identity, Layout, Likeness, Severity, Source,
};
use output::Output;
use parsed::Parsed;
use reading::Scope;

/// The BP4 and BP5 formats.
pub struct Adios2;

impl Format for Adios2 {
    fn id(&self) -> &'static str {
        "adios2"
    }

    fn title(&self) -> &'static str {
        "ADIOS2"
    }

    fn extensions(&self) -> &'static [&'static str] {
        files::EXTENSIONS
    }

    fn codes(&self) -> &'static [&'static Code] {
        codes::ALL
    }

    fn likeness(&self, source: &Source) -> Likeness {
        if source.is_folder() { Likeness::Certain } else { Likeness::None }
    }

    fn refusal(&self, source: &Source) -> Option<&'static str> {
        /// BP3 ends with the library's version and the offsets of its indexes.
        const FOOTER: u64 = 56;
        let footer =
            ByteRange::at(source.size().saturating_sub(FOOTER), header::MAGIC.len() as u64);
        let is_bp3 = || source.read_vec(footer).is_ok_and(|bytes| bytes == header::MAGIC);
        match () {
            _ if files::is_member(source.path()) => {
                Some("one file of an ADIOS2 output; name the folder that holds it")
            }
            _ if files::is_named(source.path()) || is_bp3() => Some(
                "a single file, as BP3 and ADIOS 1 write; dumpview reads only the folders of BP4 and \
                 BP5, which `adios2_reorganize` can make of it",
            ),
            _ => None,
        }
    }

    fn folder_rules(&self) -> Option<&'static FolderRules> {
        Some(&files::RULES)
    }

    fn identify(&self, source: &Arc<Source>) -> Identity {
        iterations::identity(&Output::read(source, Scope::Identity, &mut Findings::default()))
    }

    fn parse(&self, source: &Arc<Source>) -> Layout {
        let mut findings = Findings::default();
        if !source.is_folder() {
            findings.leave_unchecked("all of it: an ADIOS2 output is a folder, and this is a file");
            return Layout::blank(source, self.title(), "no folder", findings);
        }
        let output = Arc::new(Output::read(source, Scope::All, &mut findings));
        let files = check::subfiles::check(&output, &mut findings);
        check::variables::check(&output, &mut findings);
        rescue::rule_out_if_hopeless(&output, &mut findings);

        let is_whole = findings.worst() < Some(Severity::Error);
        let views = iterations::openpmd_views(&output);
        let trees = Vec::from_iter(views.iter().map(|view| view as &dyn Hierarchy));
        let series = openpmd::read(&trees, is_whole, &mut findings).map(Arc::new);
        findings.extend(rescue::mark(source));
        source.put_metadata_away();

        let summary = summary::of(&output, series.as_deref());
        let expected_size = files.iter().map(|file| file.len()).fold(0, u64::saturating_add);
        let (arrays, parsed) = (output.arrays.clone(), Parsed::new(output.clone(), series));
        let mut layout = Layout::new(source, summary, arrays, findings, expected_size, parsed);
        layout.files = files;
        layout
    }

    fn revive_rules(&self, encoded: &[u8]) -> postcard::Result<Box<dyn AnyRules>> {
        revive::<check::ValueRules>(encoded)
    }
}
