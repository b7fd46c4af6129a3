//! The VLSV container: a header, arrays back to back, and a footer that lists them. Nothing here
//! knows what any code keeps in the arrays.

mod entry;
pub mod footer;
mod framing;
pub mod header;
mod placement;

use std::collections::HashMap;

use itertools::Itertools;

pub use entry::{Entry, SHAPE_KEYS, path_of};
use footer::Footer;
use header::{HEADER, Header};

use super::breach_log::BreachLog;
use super::codes::{DUPLICATE, FOOTER_ELEMENT, GAP};
use super::numbers::Numbers;
use crate::{ArrayId, ByteRange, Finding, RangeSet, Severity, Source, Value, rescue, text};

/// How much is read to see whether arrays of one name hold the same.
const COMPARED_BYTES: u64 = 4 << 20;

/// The structure of a file.
#[derive(Default)]
pub struct Container {
    pub header: Option<Header>,
    pub footer: Option<Footer>,
    /// The arrays, in the footer's order.
    pub entries: Vec<Entry>,
    /// The bytes that the arrays should fill.
    pub data: ByteRange,
    /// Whether the footer lists every array that was written.
    pub is_whole: bool,
    by_path: HashMap<String, ArrayId>,
    /// Each array whose name an earlier one has, after that one.
    duplicates: Vec<(ArrayId, ArrayId)>,
    faults: Vec<Finding>,
}

impl Container {
    /// Reads the header and the footer, and nothing else.
    pub fn read(source: &Source) -> Self {
        let Some(header) = Header::read(source) else { return Container::default() };
        let footer = header::find_footer(source, &header);
        let data = match &footer {
            Some(footer) if footer.range.start > 0 => {
                ByteRange::new(HEADER.end, footer.range.start)
            }
            _ => ByteRange::new(HEADER.end, source.size()),
        };
        let mut container = Container { header: Some(header), data, ..Container::default() };
        if let Some(footer) = &footer {
            container.list(footer, &header);
        }
        Container { footer, ..container }
    }

    fn list(&mut self, footer: &Footer, header: &Header) {
        let mut uses: HashMap<ArrayId, u64> = HashMap::new();
        for element in &footer.elements {
            let mut entry = match Entry::new(element, header.order) {
                Ok(entry) => entry,
                Err(key) => {
                    let path = path_of(element);
                    let message = format!("the element of {path} has no valid `{key}`");
                    let finding = Finding::new(&FOOTER_ELEMENT, element.range, message);
                    self.faults.push(finding.hitting([path]).losing("this array"));
                    continue;
                }
            };
            if let Some(&first) = self.by_path.get(&entry.path) {
                self.duplicates.push((first, self.entries.len()));
                let count = uses.entry(first).or_insert(1);
                while self.by_path.contains_key(&entry.path) {
                    *count += 1;
                    entry.path = format!("{}#{count}", self.entries[first].path);
                }
            }
            entry.lost |= footer.range.start == 0 && entry.range().overlaps(footer.range);
            self.by_path.insert(entry.path.clone(), self.entries.len());
            self.entries.push(entry);
        }
        let mark = footer.elements.iter().find_map(|element| element.attribute(rescue::MARK));
        self.faults.extend(mark.map(|mark| rescue::marked(mark.range, &mark.value)));
        self.is_whole =
            footer.is_whole() && self.entries.len() == footer.elements.len() && mark.is_none();
        self.faults.extend(placement::settle(&mut self.entries, self.data, self.is_whole));
    }

    pub fn entry(&self, path: &str) -> Option<&Entry> {
        self.by_path.get(path).map(|&id| &self.entries[id])
    }

    pub fn has(&self, path: &str) -> bool {
        self.by_path.contains_key(path)
    }

    /// The array with this path, if its numbers can be read.
    pub fn numbers(&self, path: &str) -> Option<Numbers> {
        self.numbers_of(*self.by_path.get(path)?)
    }

    pub fn numbers_of(&self, id: ArrayId) -> Option<Numbers> {
        let &Entry { offset, rows, width, number, lost, .. } = &self.entries[id];
        let offset = offset.min(self.data.end);
        (!lost).then_some(Numbers { id, offset, rows, width, number: number? })
    }

    /// The variables of a mesh that can be read.
    pub fn variables<'a>(&'a self, mesh: &'a str) -> impl Iterator<Item = Numbers> + 'a {
        let ids = self.entries.iter().positions(move |e| e.tag() == "VARIABLE" && e.mesh() == mesh);
        ids.filter_map(|id| self.numbers_of(id))
    }

    /// A parameter, under today's tag or that of 2013.
    pub fn parameter(&self, name: &str) -> Option<Numbers> {
        ["PARAMETER", "PARAMETERS"].iter().find_map(|tag| self.numbers(&format!("/{tag}/{name}")))
    }

    pub fn parameter_value(&self, source: &Source, name: &str) -> Option<Value> {
        self.parameter(name)?.value(source, 0)
    }

    /// The content of a text array, up to its first MiB.
    pub fn text(&self, source: &Source, entry: &Entry) -> Option<String> {
        let range = ByteRange::at(entry.offset, entry.range().len().min(1 << 20));
        let bytes = source.bytes(Some(range).filter(|_| entry.is_text() && !entry.lost)?).ok()?;
        Some(String::from_utf8_lossy(&bytes).into())
    }

    /// The stretches of the data that no array claims.
    pub fn gaps(&self) -> Vec<ByteRange> {
        let present = self.entries.iter().filter(|entry| !entry.lost);
        RangeSet::from_iter(present.map(Entry::range)).gaps_in(self.data)
    }

    pub fn expected_size(&self, source: &Source) -> u64 {
        framing::expected_size(source, self.header.as_ref(), self.footer.as_ref())
    }

    /// Reports all that is wrong with the container, gaps apart.
    pub fn check(&self, report: &mut BreachLog) {
        framing::check(self.header.as_ref(), self.footer.as_ref(), report);
        let faults = self.faults.iter().cloned().chain(self.entries.iter().flat_map(Entry::faults));
        faults.for_each(|fault| report.push_plain(fault));
        let mut budget = COMPARED_BYTES;
        for &(first, later) in &self.duplicates {
            let (first, later) = (&self.entries[first], &self.entries[later]);
            let is_cheap = later.range().len() <= budget && first.range().len() <= budget;
            let bytes = |entry: &Entry| report.source.bytes(entry.range()).ok();
            let is_same = is_cheap && bytes(first).is_some_and(|first| Some(first) == bytes(later));
            budget = budget.saturating_sub(first.range().len().max(later.range().len()));
            let (severity, content) = match is_same {
                true => (Severity::Note, " and content"),
                false => (Severity::Warning, ""),
            };
            let fault = format!("has the name{content} of an earlier array");
            report.push_plain(
                later.finding(&DUPLICATE, later.element.range, &fault).severity(severity),
            );
        }
    }

    /// Reports the gaps, unless a fault that is already reported accounts for them.
    pub fn check_gaps(&self, explained: &[ByteRange], report: &mut BreachLog) {
        if !self.is_whole || self.entries.iter().any(|entry| entry.lost) {
            return;
        }
        let filled = self.entries.iter().filter(|entry| !entry.range().is_empty());
        let by_end: HashMap<u64, &Entry> = filled.map(|entry| (entry.range().end, entry)).collect();
        let blamed = report.blamed();
        for gap in self.gaps().into_iter().filter(|gap| !explained.contains(gap)) {
            let before = by_end.get(&gap.start).map_or("the header", |entry| &entry.path);
            if !blamed.contains(before) {
                let size = text::size(gap.len());
                let message = format!("no array claims the {size} at {gap}, after {before}");
                report.push_plain(Finding::new(&GAP, gap, message));
            }
        }
    }
}
