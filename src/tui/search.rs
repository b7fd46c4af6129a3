//! Fuzzy search among the names of arrays and structures.

use std::cmp::Reverse;

use dumpview_engine::work::Control;
use dumpview_formats::{ArrayId, Layout};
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

/// Everything that can be found, arrays first.
pub fn index(layout: &Layout) -> Vec<Entry> {
    let arrays = layout.arrays.iter().enumerate().map(|(id, array)| Entry {
        name: array.path.clone(),
        note: array.signature(),
        target: Target::Array(id),
    });
    let mut entries = arrays.collect_vec();
    outline::walk(layout, INDEXED_NODES, |path, node| {
        if node.data.is_none() {
            let name = path.iter().map(|step| step.name.trim_end_matches('/')).join("/");
            let note = crate::panes::summary_of(node);
            entries.push(Entry { name, note, target: Target::Node(path.to_vec()) });
        }
        true
    });
    entries
}

/// The best matches, best first. Among equals an array comes first, then the shorter name.
pub fn matches(document: &Document, typed: &str, control: &Control) -> Option<Vec<Entry>> {
    let entries = document.search_index();
    if typed.trim().is_empty() {
        return Some(entries.iter().take(MOST_MATCHES).cloned().collect());
    }
    let pattern = Pattern::new(typed, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let mut ranked = Vec::new();
    for (number, entry) in entries.iter().enumerate() {
        control.proceed().ok()?;
        if let Some(score) = pattern.score(Utf32Str::new(&entry.name, &mut buffer), &mut matcher) {
            let exact =
                entry.name.rsplit('/').next().is_some_and(|last| last.trim() == typed.trim());
            let is_node = matches!(entry.target, Target::Node(_));
            let score = if exact { u32::MAX } else { score };
            ranked.push((Reverse(score), is_node, entry.name.len(), number));
        }
    }
    let best = ranked.into_iter().k_smallest(MOST_MATCHES);
    Some(best.map(|(.., number)| entries[number].clone()).collect())
}
