//! VLSV, the container in which Vlasiator writes its bulk and restart files.
//!
//! `container` knows the header and the footer, `vlasiator` what the arrays mean, and `deep` the
//! rules that need their values.

mod arrangement;
mod breach_log;
mod codes;
mod container;
mod deep;
mod file;
mod naming;
mod numbers;
mod rescue;
mod space;
mod summary;
mod tree;
mod velocities;
mod vlasiator;

use std::sync::Arc;

use container::Container;
use container::footer::CLOSING;
use container::header::{self, Header};
use file::File;
use vlasiator::FileKind;
use vlasiator::start::Start;

use crate::values::{AnyRules, revive};
use crate::{ByteRange, Code, Convention, Findings, Format, Identity, Layout, Likeness, Source};

/// The VLSV format.
pub struct Vlsv;

impl Format for Vlsv {
    fn id(&self) -> &'static str {
        "vlsv"
    }

    fn title(&self) -> &'static str {
        "VLSV"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["vlsv"]
    }

    fn codes(&self) -> &'static [&'static Code] {
        codes::ALL
    }

    fn likeness(&self, source: &Source) -> Likeness {
        let Some(header) = Header::read(source) else { return Likeness::None };
        let ending = source.bytes(ByteRange::new(source.size() - 16, source.size()));
        if header.leads_to_footer(source) {
            Likeness::Certain
        } else if header::opens_at(source, 0)
            || Start::cells(source, &header).is_some() && header.bytes[1..8] == [0; 7]
            || ending.is_ok_and(|bytes| bytes.trim_ascii_end().ends_with(CLOSING.as_bytes()))
        {
            Likeness::Traces
        } else {
            Likeness::None
        }
    }

    fn identify(&self, source: &Arc<Source>) -> Identity {
        let container = Container::read(source);
        let start = file::start_of(&container, source);
        summary::identity(&container, source, FileKind::of(&container), start.as_ref())
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        naming::convention(file_name)
    }

    fn parse(&self, source: &Arc<Source>) -> Layout {
        let mut findings = Findings::default();
        let file = Arc::new(File::read(source, &mut findings));
        let (summary, expected_size) =
            (summary::summarise(&file), file.container.expected_size(source));
        Layout::new(source, summary, file.arrays.clone(), findings, expected_size, file)
    }

    fn revive_rules(&self, encoded: &[u8]) -> postcard::Result<Box<dyn AnyRules>> {
        revive::<deep::BulkRules>(encoded)
    }
}
