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
        }
    }

    /// Adds a row, which may leave out its last cells.
    pub fn row<Cell: Into<Line>>(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    /// The table's lines, each after `indent`.
    pub fn lines(self, indent: &str) -> impl Iterator<Item = Line> {
        self.lines_with(indent, std::iter::empty)
    }

    /// The same with more rows than are worth holding, which are made twice instead.
    pub fn lines_with<Rows: Iterator<Item = Vec<Line>>>(
        self,
        indent: &str,
        more: impl Fn() -> Rows,
    ) -> impl Iterator<Item = Line> {
        let mut columns: Vec<_> = self.aligns.iter().map(|&align| (0, align)).collect();
        let mut widen = |row: &[Line]| {
            for ((width, _), cell) in columns.iter_mut().zip(row) {
                *width = cell.width().clamp(*width, Self::WIDEST_COLUMN);
            }
        };
        self.rows.iter().for_each(|row| widen(row));
        more().for_each(|row| widen(&row));
        self.rows.into_iter().chain(more()).map(move |row| {
            row.into_iter().zip(&columns).fold(
                Line::from(indent),
                |line, (cell, &(width, align))| {
                    let padding = " ".repeat(width.saturating_sub(cell.width()));
                    match align {
                        Align::Left => line.then(cell).plain(padding + "  "),
                        Align::Right => line.plain(padding).then(cell).plain("  "),
                    }
                },
            )
        })
    }
}
