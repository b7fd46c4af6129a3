//! The layout of a file of which nothing could be read.

use std::sync::Arc;

use crate::rescue::{Evidence, Refusal, Rescue};
use crate::values::{AnyRules, NoRules};
use crate::{ArrayId, ByteRange, Findings, FormatFile, Kind, Layout, Node, Source, Summary, Value};

impl Layout {
    /// A layout without arrays. `lack` says why in a few words, such as `no usable superblock`.
    pub fn blank(
        source: &Arc<Source>,
        title: &str,
        lack: &'static str,
        findings: Findings,
    ) -> Self {
        let summary = Summary { kind: lack.into(), ..Summary::default() };
        let blank = Blank { title: title.into(), lack };
        Layout::new(source, summary, Arc::default(), findings, source.size(), blank)
    }
}

struct Blank {
    title: String,
    lack: &'static str,
}

impl FormatFile for Blank {
    fn root(&self) -> Node {
        Node::group(self.title.clone()).note(self.lack)
    }

    fn visit_structures(&self, _: &mut dyn FnMut(ByteRange, Kind)) {}

    fn visit_metadata(&self, _: &mut dyn FnMut(&str, Value)) {}

    fn attributes(&self, _: ArrayId) -> Vec<(String, Value)> {
        Vec::new()
    }

    fn prepare_rules(&self, _: &Layout, _: &mut Findings) -> Box<dyn AnyRules> {
        Box::new(NoRules)
    }

    fn rescue<'a>(&'a self, _: &Layout, _: Evidence<'a>) -> Result<Rescue<'a>, Refusal> {
        Err(Refusal::Hopeless(format!(
            "it has {}, and so nothing that leads to its data",
            self.lack
        )))
    }
}
