//! The only way to the screen: it clips, and it makes every text printable.

use dumpview_formats::{Severity, text};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::theme::{self, BOLD, DIM, PLAIN, REVERSED, Theme};

/// A part of the screen, with its own coordinates.
pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    area: Rect,
    pub theme: Theme,
    /// Whether keys go to the pane that is being drawn.
    pub focused: bool,
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, theme: Theme) -> Self {
        Canvas { area: buffer.area, buffer, theme, focused: false }
    }

    /// A part of this canvas, given in its coordinates.
    pub fn part(&mut self, part: Rect) -> Canvas<'_> {
        let (x, y) = (self.area.x.saturating_add(part.x), self.area.y.saturating_add(part.y));
        let area = Rect::new(x, y, part.width, part.height).intersection(self.area);
        Canvas { buffer: self.buffer, area, theme: self.theme, focused: self.focused }
    }

    /// What lies right of and below a place.
    pub fn from(&mut self, column: usize, row: usize) -> Canvas<'_> {
        self.part(rect(column, row, self.width(), self.height()))
    }

    pub fn width(&self) -> usize {
        self.area.width.into()
    }

    pub fn height(&self) -> usize {
        self.area.height.into()
    }

    pub fn clear(&mut self) {
        self.area.positions().for_each(|position| self.buffer[position].reset());
    }

    pub fn put(&mut self, column: usize, row: usize, symbol: char, style: Style) {
        if column < self.width() && row < self.height() {
            let cell = &mut self.buffer[(self.area.x + column as u16, self.area.y + row as u16)];
            cell.reset();
            cell.set_char(symbol).set_style(style);
        }
    }

    /// Writes text, ending in an ellipsis if it is cut, and returns the column after it.
    pub fn text(&mut self, column: usize, row: usize, words: &str, style: Style) -> usize {
        if column >= self.width() || row >= self.height() {
            return column;
        }
        let (words, room) = (text::printable(words), self.width() - column);
        let (x, y) = (self.area.x + column as u16, self.area.y + row as u16);
        let (cut, style) = (words.width() > room, Style::reset().patch(style));
        let (end, _) = self.buffer.set_stringn(x, y, &words, room - usize::from(cut), style);
        let end = usize::from(end - self.area.x);
        if cut {
            self.put(end, row, '…', style);
        }
        if cut { self.width() } else { end }
    }

    /// Writes text that ends before a column.
    pub fn text_before(&mut self, end: usize, row: usize, words: &str, style: Style) {
        self.text(end.saturating_sub(width_of(words)), row, words, style);
    }

    pub fn line(&mut self, column: usize, row: usize, line: &Line) -> usize {
        line.iter().fold(column, |at, span| self.text(at, row, &span.content, span.style))
    }

    pub fn lines<'l>(&mut self, row: usize, lines: impl IntoIterator<Item = &'l Line<'l>>) {
        for (row, line) in (row..self.height()).zip(lines) {
            self.line(0, row, line);
        }
    }

    pub fn restyle(&mut self, column: usize, row: usize, width: usize, style: Style) {
        let area = self.part(rect(column, row, width, 1)).area;
        self.buffer.set_style(area, style);
    }

    /// Shows that a row is the chosen one.
    pub fn highlight(&mut self, row: usize) {
        let (area, focused) = (self.part(rect(0, row, self.width(), 1)).area, self.focused);
        for position in area.positions() {
            let cell = &mut self.buffer[position];
            // A badge keeps its colours.
            if cell.bg == ratatui::style::Color::Reset && focused {
                cell.modifier = REVERSED.add_modifier;
                cell.fg = ratatui::style::Color::Reset;
            } else if !focused {
                cell.set_style(BOLD.patch(theme::UNDERLINED));
            }
        }
    }

    /// Draws the symbol of a severity.
    pub fn mark(&mut self, column: usize, row: usize, severity: Option<Severity>) {
        if let Some(severity) = severity {
            self.put(column, row, theme::mark(severity), self.theme.badge(Some(severity)));
        }
    }

    /// Draws an entry of a legend on the first row, and returns the column of the next.
    pub fn legend(&mut self, column: usize, (symbol, style): (char, Style), name: &str) -> usize {
        self.put(column, 0, symbol, style);
        self.text(column + 2, 0, name, DIM) + 2
    }

    /// Fills a row with a line that carries a title.
    pub fn rule(&mut self, row: usize, title: &str, style: Style) {
        (0..self.width()).for_each(|column| self.put(column, row, '─', DIM));
        if !title.is_empty() {
            self.text(1, row, &format!(" {title} "), style);
        }
    }

    /// Says why there is nothing to show.
    pub fn notice(&mut self, words: &str) {
        let lines = wrapped(words, self.width().saturating_sub(2), DIM);
        self.from(1, 0).lines(1, &lines);
    }
}

pub fn rect(column: usize, row: usize, width: usize, height: usize) -> Rect {
    let [x, y, width, height] = [column, row, width, height].map(|n| n.min(30_000) as u16);
    Rect::new(x, y, width, height)
}

/// The columns that text takes once it is printable.
pub fn width_of(words: &str) -> usize {
    text::printable(words).width()
}

/// Text cut at its start to fit: the end of a path says the most.
pub fn tail(words: &str, width: usize) -> String {
    let words = text::printable(words);
    if words.width() <= width {
        return words.into();
    }
    let starts = words.char_indices().rev().map(|(at, _)| at);
    let start = starts.take_while(|&at| words[at..].width() < width).last();
    format!("…{}", &words[start.unwrap_or(words.len())..])
}

/// Text as lines of at most this width.
pub fn wrapped(words: &str, width: usize, style: Style) -> Vec<Line<'static>> {
    let options = textwrap::Options::new(width.max(1));
    let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
    let words = text::printable(words);
    let lines = textwrap::wrap(&words, options).into_iter();
    lines.map(|line| Span::styled(line.into_owned(), style).into()).collect()
}

/// A label, and beside it text that may take several lines.
pub fn labelled(label: &str, words: &str, indent: usize, width: usize) -> Vec<Line<'static>> {
    let label = format!("{label:0$} ", indent.saturating_sub(1));
    let room = width.saturating_sub(width_of(&label)).max(8);
    let mut lines: Vec<_> = words.split('\n').flat_map(|part| wrapped(part, room, PLAIN)).collect();
    for (number, line) in lines.iter_mut().enumerate() {
        let lead = if number == 0 { label.clone() } else { " ".repeat(width_of(&label)) };
        line.spans.insert(0, Span::styled(lead, DIM));
    }
    lines
}

/// The first visible row of a list, moved no more than it takes to show the cursor.
pub fn scrolled(top: usize, cursor: usize, len: usize, height: usize) -> usize {
    let top = top.min(len.saturating_sub(height)).min(cursor);
    top.max(cursor.saturating_sub(height.saturating_sub(1)))
}

/// Columns of text under titles.
pub struct Grid<'t> {
    pub titles: &'t [String],
    pub rows: &'t [Vec<String>],
    /// The column that must be in view.
    pub column: usize,
}

impl Grid<'_> {
    /// Where each visible column begins and how wide it is, with its number.
    pub fn columns(&self, width: usize) -> Vec<(usize, usize, usize)> {
        let widest = |column: usize| {
            let cells = self.rows.iter().filter_map(|row| row.get(column));
            cells.chain([&self.titles[column]]).map(|cell| width_of(cell)).max().unwrap_or(0)
        };
        let widths: Vec<_> = (0..self.titles.len()).map(|c| widest(c).min(width)).collect();
        let reach = |first: usize| -> usize {
            widths.iter().take(self.column + 1).skip(first).map(|width| width + 2).sum()
        };
        let first = (0..self.column).find(|&first| reach(first) <= width + 2);
        let mut next = 0;
        let placed = (first.unwrap_or(self.column)..widths.len()).map(|column| {
            next += widths[column] + 2;
            (column, next - widths[column] - 2, widths[column])
        });
        placed.take_while(|&(_, start, _)| start < width).collect()
    }

    /// Draws the titles and then the rows. Numbers are set to the right.
    pub fn draw(&self, canvas: &mut Canvas) {
        for (column, start, width) in self.columns(canvas.width()) {
            let cells = || self.rows.iter().map(|row| row.get(column).map_or("", String::as_str));
            let numeric =
                cells().any(|cell| cell.starts_with(|c: char| c.is_ascii_digit() || c == '-'));
            let titled = std::iter::once(self.titles[column].as_str()).chain(cells());
            for (row, cell) in titled.enumerate() {
                let inset = if numeric { width.saturating_sub(width_of(cell)) } else { 0 };
                canvas.text(start + inset, row, cell, if row == 0 { DIM } else { PLAIN });
            }
        }
    }
}
