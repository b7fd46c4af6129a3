//! Fuzzy search among the names of arrays and structures.

use std::cmp::Reverse;

use dumpview_engine::work::Control;
use dumpview_formats::ArrayId;
use itertools::Itertools;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::document::Document;
use crate::outline::{self, Step};

/// Every array can be found, and this many other nodes.
const INDEXED_NODES: usize = 100_000;
const MOST_MATCHES: usize = 200;

#[derive(Clone)]
pub enum Target {
    Array(ArrayId),
    Node(Vec<Step>),
}

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub note: String,
    pub target: Target,
}

impl Entry {
    /// Whether the last part of its name is just what was typed.
    fn is_exactly(name: &str, typed: &str) -> bool {
        name.rsplit('/').next().is_some_and(|last| last.trim() == typed.trim())
    }

    /// Whether no node that is yet to be indexed can come before it.
    pub fn is_unbeatable(&self, typed: &str) -> bool {
        matches!(self.target, Target::Array(_)) && Self::is_exactly(&self.name, typed)
    }
}

/// Goes through the nodes once, so that they can be found too.
pub fn index_nodes(document: &Document, control: &Control) -> Option<()> {
    let mut entries = Vec::new();
    outline::walk(document.layout(), INDEXED_NODES, control, |path, node| {
        if node.data.is_none() {
            let name = path.iter().map(|step| step.name.trim_end_matches('/')).join("/");
            let note = crate::panes::summary_of(node);
            entries.push(Entry { name, note, target: Target::Node(path.to_vec()) });
        }
        true
    });
    control.proceed().ok()?;
    document.searched_nodes.get_or_init(|| entries);
    Some(())
}

/// The best matches among the arrays and any indexed nodes, best first. Among equals an array comes
/// first, then the shorter name.
pub fn matches(document: &Document, typed: &str, control: &Control) -> Option<Vec<Entry>> {
    let arrays = &document.layout().arrays;
    let nodes = document.searched_nodes.get().map_or(&[][..], Vec::as_slice);
    let entry = |number: usize| match arrays.get(number) {
        Some(array) => Entry {
            name: array.path.clone(),
            note: array.signature(),
            target: Target::Array(number),
        },
        None => nodes[number - arrays.len()].clone(),
    };
    if typed.trim().is_empty() {
        return Some((0..arrays.len() + nodes.len()).take(MOST_MATCHES).map(entry).collect());
    }
    let pattern = Pattern::new(typed, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let names = arrays.iter().map(|array| &array.path).chain(nodes.iter().map(|node| &node.name));
    let mut ranked = Vec::new();
    for (number, name) in names.enumerate() {
        control.proceed().ok()?;
        if let Some(score) = pattern.score(Utf32Str::new(name, &mut buffer), &mut matcher) {
            let score = if Entry::is_exactly(name, typed) { u32::MAX } else { score };
            ranked.push((Reverse(score), number >= arrays.len(), name.len(), number));
        }
    }
    Some(ranked.into_iter().k_smallest(MOST_MATCHES).map(|(.., number)| entry(number)).collect())
}
