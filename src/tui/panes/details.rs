//! All that is known of the node under the tree's cursor, and its table if it has one.

use dumpview_formats::{ArrayId, ByteRange, IndexBox, Layout, Node, Severity, Table, Value, text};
use itertools::Itertools;
use ratatui::text::{Line, Span};

use super::{Pane, Room, words};
use crate::areas::PaneId;
use crate::canvas::{Canvas, Grid, labelled, scrolled, wrapped};
use crate::command::{Command, Move, Outcome};
use crate::document::Document;
use crate::shared::Shared;
use crate::theme::{self, DIM, PLAIN};
use crate::worker::Slot;

/// Rows of a table are fetched from a multiple of this on.
const PAGE: usize = 32;
const MOST_FACTS: usize = 200;
const LONGEST_TEXT: usize = 64 << 10;

type Page = Vec<(Vec<String>, Option<ByteRange>)>;

#[derive(Default)]
pub struct Details {
    seen_node: u64,
    /// The first line of text in view or, if there is a table, its first row in view.
    top: usize,
    cursor: usize,
    column: usize,
    facts: Slot<(u64, u64, usize), Vec<Line<'static>>>,
    page: Slot<(u64, usize, usize), Page>,
}

fn table(shared: &Shared) -> Option<&Table> {
    shared.node.0.table.as_ref().filter(|table| table.rows > 0)
}

impl Details {
    /// How many rows the text gets; a table gets half at least.
    fn text_rows(&self, shared: &Shared, height: usize) -> usize {
        let lines = self.facts.latest().map_or(0, Vec::len);
        table(shared).map_or(height, |table| {
            lines.min(height.saturating_sub(table.rows + 1).max(height / 2))
        })
    }

    fn table_rows(&self, shared: &Shared, height: usize) -> usize {
        height.saturating_sub(self.text_rows(shared, height) + 1)
    }

    fn row(&self, position: usize) -> Option<&(Vec<String>, Option<ByteRange>)> {
        let ((node, first, _), page) = self.page.answered()?;
        page.get(position.checked_sub(*first).filter(|_| *node == self.seen_node)?)
    }
}

impl Pane for Details {
    fn title(&self, shared: &Shared) -> String {
        let name = &shared.node.0.name;
        match table(shared) {
            Some(table) => format!(
                "{name}: row {} of {}",
                text::count(self.cursor + 1),
                text::count(table.rows)
            ),
            None => name.clone(),
        }
    }

    fn refresh(&mut self, shared: &mut Shared, room: Room) {
        let (node, serial) = shared.node.clone();
        if std::mem::replace(&mut self.seen_node, serial) != serial {
            (self.top, self.cursor, self.column) = (0, 0, 0);
        }
        let (document, assessment, theme) =
            (shared.document.clone(), shared.assessment.clone(), shared.theme);
        let question = (serial, shared.revision, room.width.saturating_sub(1));
        self.facts.want(&shared.workers, question, move |(.., width), _| {
            let mut lines = Vec::new();
            let findings = node.range.iter().flat_map(|&range| assessment.findings_in(range));
            for (finding, _) in findings.filter(|(f, _)| f.severity > Severity::Note).take(2) {
                let mut own = labelled("", &finding.message, 2, width);
                let mark = Span::styled(
                    theme::mark(finding.severity).to_string(),
                    theme.badge(Some(finding.severity)),
                );
                own[0].spans.splice(..1, [mark, " ".into()]);
                lines.extend(own);
            }
            lines.extend(describe(&document, &node, width));
            Some(lines)
        });
        let Some(table) = table(shared).cloned() else { return };
        self.top =
            scrolled(self.top, self.cursor, table.rows, self.table_rows(shared, room.height));
        let question = (serial, self.top / PAGE * PAGE, room.height + PAGE);
        self.page.want(&shared.workers, question, move |(_, first, count), _| {
            let rows =
                (first..first.saturating_add(count)).map_while(|position| table.row(position));
            Some(
                rows.map(|(values, bytes)| (values.iter().map(words::brief).collect(), bytes))
                    .collect(),
            )
        });
    }

    fn command(&mut self, command: Command, shared: &mut Shared, room: Room) -> Outcome {
        if shared.node_is_behind() || self.facts.fresh().is_none() {
            return Outcome::Wait;
        }
        let Some((rows, columns)) = table(shared).map(|table| (table.rows, table.columns.len()))
        else {
            if let Command::Move(way) = command {
                let positions =
                    self.facts.latest().map_or(0, Vec::len).saturating_sub(room.height) + 1;
                self.top = way.in_list(self.top, positions, room.height);
            }
            return Outcome::Done;
        };
        match command {
            Command::Move(Move::Left) => self.column = 0,
            Command::Move(Move::Right) => self.column = columns.saturating_sub(1),
            Command::Move(way) => {
                self.cursor = way.in_list(self.cursor, rows, self.table_rows(shared, room.height))
            }
            Command::Click(spot) => {
                let row = spot.row.checked_sub(self.text_rows(shared, room.height) + 1);
                self.cursor = row.map_or(self.cursor, |row| (self.top + row).min(rows - 1));
            }
            Command::Enter if self.page.fresh().is_none() => return Outcome::Wait,
            Command::Enter => {
                if let Some(&(_, Some(bytes))) = self.row(self.cursor) {
                    shared.select(|selection, layout| selection.select_bytes(layout, bytes));
                    shared.settings.focus = PaneId::Tree;
                }
            }
            _ => {}
        }
        Outcome::Done
    }

    fn draw(&self, shared: &Shared, canvas: &mut Canvas) {
        let (lines, height) = (self.facts.latest().map_or(&[][..], Vec::as_slice), canvas.height());
        let Some(table) = table(shared) else {
            canvas.from(1, 0).lines(0, lines.iter().skip(self.top));
            if lines.len() > self.top + height {
                canvas.text_before(canvas.width(), height.saturating_sub(1), " ↓", DIM);
            }
            return;
        };
        let text_rows = self.text_rows(shared, height);
        canvas.from(1, 0).lines(0, lines.iter().take(text_rows));
        let positions = self.top..self.top.saturating_add(self.table_rows(shared, height));
        let (rows, places): (Vec<_>, Vec<_>) =
            positions.map_while(|at| self.row(at).cloned()).unzip();
        Grid { titles: &table.columns, rows: &rows, column: self.column }
            .draw(&mut canvas.from(2, text_rows));
        for (row, bytes) in (text_rows + 1..).zip(places) {
            canvas.mark(
                0,
                row,
                bytes.and_then(|bytes| shared.assessment.damage.of_bytes(bytes).severity()),
            );
        }
        if canvas.focused {
            canvas.from(1, text_rows + 1).highlight(self.cursor - self.top);
        }
    }
}

fn describe(document: &Document, node: &Node, width: usize) -> Vec<Line<'static>> {
    let (layout, mut facts) = (document.layout(), Vec::new());
    let is_root = (&node.name, node.range) == (&layout.root().name, layout.root().range);
    if is_root {
        let summary = &layout.summary;
        facts
            .push(("format".into(), format!("{}, {}", document.file.format.title(), summary.kind)));
        facts.extend(summary.identity.time.map(|time| ("time".into(), text::float(time))));
        facts.extend(summary.identity.step.map(|step| ("step".into(), text::count(step))));
        facts.extend(summary.facts.iter().map(|fact| (fact.label(), fact.text.clone())));
    }
    match node.data {
        Some(data) => facts.extend(about_array(layout, data.array, data.block)),
        None => facts.extend(node.note.clone().map(|note| ("is".into(), note))),
    }
    if let Some(range) = node.range.filter(|_| !is_root) {
        let place = words::sized(range, layout);
        let at = usize::from(node.data.is_some()) * 2;
        facts.insert(at.min(facts.len()), (theme::kind_name(node.kind).into(), place));
    }
    let indents = facts.iter().map(|(label, _): &(String, _)| label.chars().count() + 2);
    let indent = indents.filter(|&indent| indent <= width / 3).max().unwrap_or(0);
    let mut lines =
        facts.iter().flat_map(|(label, words)| labelled(label, words, indent, width)).collect_vec();
    if let Some(value) = &node.value {
        let words: String = value.to_string().chars().take(LONGEST_TEXT).collect();
        lines.push(Line::default());
        lines.extend(
            words.split('\n').flat_map(|line| wrapped(line, width, PLAIN.patch(theme::BOLD))),
        );
    } else if node.table.is_none() && node.data.is_none() && !is_root {
        lines.push(Line::default());
        lines.extend(node.children().iter().take(MOST_FACTS).map(|child| {
            let name = Span::styled(format!("{}  ", child.name), theme::of_kind(child.kind));
            Line::from_iter([name, words::summary_of(&child).into()])
        }));
    }
    lines
}

fn about_array(layout: &Layout, id: ArrayId, position: Option<usize>) -> Vec<(String, String)> {
    let array = &layout.arrays[id];
    let block = position.map(|position| array.block(position));
    let mut facts = vec![("array".into(), array.path.clone()), ("type".into(), array.signature())];
    match &block {
        Some(block) if block.region.extent == array.shape => {}
        Some(block) if array.chunks().is_none() => {
            facts.push(("part".into(), format!("{}, {}", array.block_name(block), block.region)));
        }
        Some(block) => facts.push(("part".into(), array.block_name(block))),
        None if array.single_extent().is_some() && array.partition().is_none() => {}
        None => facts.push(("stored".into(), words::storage(array))),
    }
    let start = block.map_or(array.shape.iter().map(|_| 0).collect(), |block| block.region.start);
    facts.extend(first_values(layout, id, &start).map(|values| ("values".into(), values)));
    let attributes = layout.parsed.attributes(id).into_iter().take(MOST_FACTS);
    let known = facts.iter().map(|(label, _): &(String, _)| label.clone()).collect_vec();
    facts.extend(
        attributes
            .filter(|(name, _)| !known.contains(name))
            .map(|(name, value)| (name, words::brief(&value))),
    );
    facts
}

fn first_values(layout: &Layout, id: ArrayId, start: &[u64]) -> Option<String> {
    const SHOWN: u64 = 3;
    let array = &layout.arrays[id];
    if !IndexBox::whole(&array.shape).contains(start) {
        return None;
    }
    let mut line = IndexBox::at(start.into());
    if let Some(last) = line.extent.last_mut() {
        *last = SHOWN;
    }
    let values = super::values::read_line(layout, &layout.reader(), id, &line.within(&array.shape));
    let shown = values
        .iter()
        .map(|value| value.as_ref().map_or("missing".into(), |v: &Value| words::brief(v)));
    let more = if array.elements() > values.len() as u128 { ", …" } else { "" };
    Some(format!("{}{more}", shown.format(", ")))
}
