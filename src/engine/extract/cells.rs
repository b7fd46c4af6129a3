//! Elements as the cells of a CSV file.

use std::io::{self, Write};

use dumpview_formats::values::{Slab, Values};
use dumpview_formats::{ArrayId, Composite, ElementType, Layout, Number, Value, text};
use itertools::Itertools;

use super::Extracted;

/// What stands for an element that is not a number and could not be read; text may be empty.
pub(super) const MISSING_TEXT: &str = "<missing>";

/// Writes elements, a cell or a few for each.
pub(super) struct CsvWriter<'a, W: Write> {
    writer: csv::Writer<W>,
    layout: &'a Layout,
}

impl<'a, W: Write> CsvWriter<'a, W> {
    pub fn new(out: W, layout: &'a Layout) -> Self {
        let writer =
            csv::WriterBuilder::new().flexible(true).buffer_capacity(64 << 10).from_writer(out);
        CsvWriter { writer, layout }
    }

    /// Writes the element at a position of a slab, whose numbers are `values`. One that points to
    /// something unreadable turns out to be missing only now.
    pub fn element(
        &mut self,
        array: ArrayId,
        slab: &Slab,
        values: Values,
        position: usize,
        extracted: &mut Extracted,
    ) -> io::Result<()> {
        match (&slab.element, slab.is_missing(position)) {
            (ElementType::Number(_), true) => self.cell(""),
            (ElementType::Number(number), false) => self.cell(&digits(*number, values, position)),
            (ElementType::Composite(composite), is_missing) => {
                let bytes = slab.elements().nth(position).unwrap_or_default();
                let value = self.layout.decode(array, bytes);
                let is_unreadable = !is_missing && value.has_unreadable();
                extracted.unreadable += u64::from(is_unreadable);
                let digits = |float| member_digits(composite, bytes, float);
                // A missing element is not spelled out: its size is a mere claim.
                for_each_cell(&value, &mut |part| match is_missing || is_unreadable {
                    true => self.cell(MISSING_TEXT),
                    false => self.cell(&cell_text(part, &digits)),
                })
            }
        }
    }

    pub fn cell(&mut self, cell: &str) -> io::Result<()> {
        self.writer.write_field(cell).map_err(cause)
    }

    pub fn end_line(&mut self) -> io::Result<()> {
        self.writer.write_record(None::<&[u8]>).map_err(cause)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// The error of the output itself, so that a closed pipe is known as one.
fn cause(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

/// The shortest digits that read back as the same number of this type.
fn digits(number: Number, values: Values, position: usize) -> String {
    match values.value(position) {
        Value::Float(float) => float_digits(float, number.size <= 4),
        integer => integer.to_string(),
    }
}

fn float_digits(float: f64, is_single: bool) -> String {
    if is_single && f64::from(float as f32) == float {
        text::float(float as f32)
    } else {
        text::float(float)
    }
}

/// A decoded float no longer has its type: it is a single if only singles of the element equal it.
fn member_digits(composite: &Composite, bytes: &[u8], float: f64) -> String {
    const SEARCHED: usize = 64;
    let all_single = composite.floats.iter().map(|run| run.number.size <= 4).all_equal_value();
    let is_single = all_single.unwrap_or_else(|_| {
        let wide = composite.floats.iter().filter(|run| run.number.size > 4);
        let mut wide = wide.flat_map(|run| {
            let stored = bytes.get(run.offset as usize..).unwrap_or_default();
            let numbers = stored.chunks(run.number.size.into()).take(run.count as usize);
            numbers.map(|stored| run.number.value(stored))
        });
        !composite.floats.is_empty()
            && wide.by_ref().take(SEARCHED).all(|value| value != Value::Float(float))
            && wide.next().is_none()
    });
    // Floats in a sequence of variable length are not among the members.
    float_digits(float, is_single && composite.numpy.is_some())
}

/// A cell for each member of a record; a list, whose length may vary, is one cell.
fn for_each_cell(value: &Value, visit: &mut dyn FnMut(&Value) -> io::Result<()>) -> io::Result<()> {
    match value {
        Value::Record(members) => {
            members.iter().try_for_each(|(_, member)| for_each_cell(member, visit))
        }
        _ => visit(value),
    }
}

fn cell_text(value: &Value, digits: &dyn Fn(f64) -> String) -> String {
    match value {
        Value::Int(_) | Value::Float(_) | Value::Bool(_) => spelled(value, digits),
        _ => inert(&spelled(value, digits)),
    }
}

fn spelled(value: &Value, digits: &dyn Fn(f64) -> String) -> String {
    match value {
        Value::Float(float) => digits(*float),
        Value::List(items) => {
            format!("[{}]", items.iter().map(|item| spelled(item, digits)).format(", "))
        }
        _ => value.to_string(),
    }
}

/// Text that neither a terminal nor a spreadsheet acts on.
pub fn inert(cell: &str) -> String {
    const STARTS_FORMULA: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    // Where the list separator is a semicolon, a spreadsheet begins a new cell after each.
    let printable = text::printable(cell);
    let parts = printable.split(';').map(|part| {
        let is_formula =
            part.trim_start_matches([' ', '"']).trim_start().starts_with(STARTS_FORMULA);
        format!("{}{part}", if is_formula { "'" } else { "" })
    });
    parts.format(";").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let cells = ["=1+1", " @x", "a;-2", "\t=1", "\x1b[2J", "a-b"].map(inert);
        assert_eq!(cells, ["'=1+1", "' @x", "a;'-2", "\\t=1", "\\u{1b}[2J", "a-b"]);
    }
}
