use dumpview_formats::text;
use unicode_width::UnicodeWidthStr;

use super::{Line, style};

/// Which side of its column a cell keeps to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    /// For words.
    Left,
    /// For numbers.
    Right,
}

/// Rows of cells in aligned columns.
pub struct Table {
    aligns: Vec<Align>,
    rows: Vec<Vec<Line>>,
    /// The rows after those, as lines of cells with a NUL after each. Both are spelled out in a cell.
    plain_rows: String,
}

impl Table {
    /// One very long cell pushes the rest of its row aside, instead of widening every row.
    const WIDEST_COLUMN: usize = 60;

    /// A table with these titled columns. If all titles are empty, it has no heading.
    pub fn new(columns: &[(&str, Align)]) -> Self {
        let heading = columns.iter().map(|(title, _)| Line::of(style::STRONG, title)).collect();
        let titled = columns.iter().any(|(title, _)| !title.is_empty());
        Table {
            aligns: columns.iter().map(|&(_, align)| align).collect(),
            rows: Vec::from_iter(titled.then_some(heading)),
            plain_rows: String::new(),
        }
    }

    /// Adds a row, which may leave out its last cells.
    pub fn row<Cell: Into<Line>>(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    /// Adds a row without styles, which comes after all others and takes a tenth of their memory.
    pub fn plain_row(&mut self, cells: impl IntoIterator<Item = String>) {
        for cell in cells {
            self.plain_rows.extend([&text::printable(&cell), "\0"]);
        }
        self.plain_rows.push('\n');
    }

    /// The table's lines, each after `indent`.
    pub fn lines(self, indent: &str) -> impl Iterator<Item = Line> {
        let Table { aligns, rows, plain_rows } = self;
        let mut columns: Vec<_> = aligns.into_iter().map(|align| (0, align)).collect();
        let styled = rows.iter().flat_map(|row| row.iter().map(Line::width).enumerate());
        let plain = plain_rows.lines().flat_map(|row| cells(row).map(str::width).enumerate());
        for (column, needed) in styled.chain(plain) {
            if let Some((width, _)) = columns.get_mut(column) {
                *width = needed.clamp(*width, Self::WIDEST_COLUMN);
            }
        }
        let mut rows = rows.into_iter();
        let mut shown = 0;
        std::iter::from_fn(move || {
            if let Some(row) = rows.next() {
                let cells = row.into_iter().zip(&columns);
                return Some(cells.fold(Line::from(indent), |line, (cell, &column)| {
                    let [before, after] = padding(cell.width(), column);
                    line.plain(before).then(cell).plain(after)
                }));
            }
            let row = plain_rows[shown..].lines().next()?;
            shown += row.len() + 1;
            let mut line = indent.to_owned();
            for (cell, &column) in cells(row).zip(&columns) {
                let [before, after] = padding(cell.width(), column);
                line.extend([before, cell, after]);
            }
            Some(line.into())
        })
    }
}

fn cells(plain_row: &str) -> impl Iterator<Item = &str> {
    plain_row.split_terminator('\0')
}

/// The spaces before and after a cell of some width, with those that part it from the next.
fn padding(used: usize, (width, align): (usize, Align)) -> [&'static str; 2] {
    const SPACES: &str = match str::from_utf8(&[b' '; Table::WIDEST_COLUMN + 2]) {
        Ok(spaces) => spaces,
        Err(_) => unreachable!(),
    };
    let spare = width.saturating_sub(used);
    match align {
        Align::Left => ["", &SPACES[..spare + 2]],
        Align::Right => [&SPACES[..spare], "  "],
    }
}
