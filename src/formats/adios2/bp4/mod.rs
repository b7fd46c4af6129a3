//! BP4: `md.idx` places each step's indexes in `md.0`, and those place the blocks in the subfiles.

mod blocks;
pub mod entries;
pub mod index;
pub mod subfile;

use super::codes;
use super::cursor::{Cursor, Fault, Read, demand};
use super::datatype::Datatype;
use super::files::{INDEX, METADATA};
use super::header::{self, Header};
use super::reading::{Reading, Scope, report};
use super::step::{Attribute, Step};
use crate::{ByteRange, Finding, Value, text};
use blocks::RowBlocks;
use entries::Entry;
use index::{Index, Row};

/// What locates the steps.
pub struct Structure {
    pub index: Index,
    /// The size that `md.0` should have.
    pub metadata_size: u64,
    /// Whether a writer gave its shapes with the first axis fastest.
    pub is_fortran: bool,
}

/// Reads the steps that `md.idx` lists, given its bytes.
pub fn read(index_file: &[u8], reading: &mut Reading) -> (Structure, Vec<Step>) {
    let index = Index::read(index_file);
    for fault in &index.faults {
        report(reading.findings, &codes::INDEX, INDEX, "md.idx", fault.clone());
    }
    let numbers = number_steps(&index, reading);
    let listed: Vec<_> =
        numbers.iter().copied().zip(index.rows.iter().map(Row::metadata)).collect();
    let start =
        if listed.is_empty() { reading.metadata.size().min(header::SIZE) } else { header::SIZE };
    let metadata_size = reading.check_succession(start, &listed);
    if reading.metadata.size() >= header::SIZE
        && let Err(fault) = Header::read(&reading.metadata.bytes(header::RANGE))
    {
        report(reading.findings, &codes::METADATA, METADATA, "md.0", fault);
    }

    let mut steps: Vec<Step> = Vec::new();
    let mut is_fortran = false;
    // Rows that shared their bytes could unfold to the square of the size of `md.0`.
    let mut unread = reading.metadata.size();
    for (row, &number) in index.rows.iter().zip(&numbers) {
        let mut step =
            steps.pop_if(|last| last.number == number).unwrap_or_else(|| Step::new(number));
        steps.last_mut().into_iter().for_each(Step::close);
        step.index.push(row.range.in_file(INDEX));
        step.metadata.push(row.metadata().in_file(METADATA));
        let present = row.metadata().clipped_to(reading.metadata.size());
        step.is_damaged |= present != row.metadata() || present.len() > unread;
        if let Some(left) = unread.checked_sub(present.len()) {
            unread = left;
            let has_variables = reading.scope == Scope::All || Some(&number) == numbers.last();
            is_fortran |= add_row(row, has_variables, &mut step, reading);
        }
        steps.push(step);
    }
    steps.iter_mut().for_each(finish);
    (Structure { index, metadata_size, is_fortran }, steps)
}

/// The step of each row, counted from 0. Rows with the same number are parts of one step.
fn number_steps(index: &Index, reading: &mut Reading) -> Vec<u64> {
    let mut numbers: Vec<u64> = Vec::new();
    let mut odd = Vec::new();
    let mut previous = 0;
    for row in &index.rows {
        let next = numbers.last().map_or(0, |last| last + 1);
        numbers.push(match row.step {
            step if step == previous && next > 0 => next - 1,
            step if step <= u32::MAX.into() => next.max(step.saturating_sub(1)),
            _ => next,
        });
        if Some(row.step) != previous.checked_add(1) {
            odd.push((row, previous));
        }
        previous = row.step;
    }
    // A row that cannot be read leaves a gap in the numbers, and has a finding of its own.
    let is_explained = |row: &Row| {
        let before = index.faults.binary_search_by_key(&row.range.start, |fault| fault.range.end);
        before.is_ok()
    };
    odd.retain(|(row, _)| !is_explained(row));
    if let Some(&(row, previous)) = odd.first() {
        let message = match row.step {
            step if step == previous && step > 0 => format!(
                "step {} has several rows in md.idx, of which the library reads only the last",
                step - 1
            ),
            step => format!(
                "md.idx has the number {} where {} should follow",
                text::count(step),
                text::count(previous.saturating_add(1))
            ),
        };
        let spots = odd.iter().map(|(row, _)| ByteRange::at(row.range.start, 8).in_file(INDEX));
        let first = ByteRange::at(row.range.start, 8).in_file(INDEX);
        reading.findings.push(Finding::new(&codes::STEP_NUMBERS, first, message).at_spots(spots));
    }
    numbers
}

/// Adds what a row lists to its step, and tells whether that is in Fortran's order.
fn add_row(row: &Row, has_variables: bool, step: &mut Step, reading: &mut Reading) -> bool {
    let bytes = reading.metadata.bytes(row.metadata());
    let bytes = Cursor::new(&bytes, row.groups.start);
    let mut faults = Vec::new();
    let mut note = |part: ByteRange, outcome: Read<()>| {
        // That a part is cut has a finding of its own.
        faults.extend(outcome.err().filter(|_| bytes.range().covers(part)));
    };

    let mut groups = Vec::new();
    note(row.groups, entries::groups(bytes.within(row.groups)).map(|all| groups = all));
    let stray = groups.iter().find(|group| u64::from(group.step) != row.step);
    let stray = stray.map(|group| Fault::new(group.range, "a group names another step"));
    note(row.groups, stray.map_or(Ok(()), Err));
    let is_fortran = groups.first().is_some_and(|group| group.is_fortran);
    step.writers =
        groups.iter().map(|group| u64::from(group.rank) + 1).fold(step.writers, u64::max);

    if has_variables {
        let mut blocks = RowBlocks::default();
        let add = |entry| blocks.add(entry, row.step);
        let outcome =
            entries::visit(bytes.within(row.variables), row.variables.len(), "variables", add);
        let known_groups = if outcome.is_ok() { &groups[..] } else { &[] };
        step.segments.extend(blocks.find_ranks(known_groups));
        blocks.add_to(step, is_fortran, reading);
        note(row.variables, outcome);
    }
    let add = |entry| add_attribute(&entry, &mut step.attributes);
    note(
        row.attributes,
        entries::visit(bytes.within(row.attributes), row.attributes.len(), "attributes", add),
    );

    for fault in faults {
        step.is_damaged = true;
        reading.blame_step(step.number, fault);
    }
    is_fortran
}

fn add_attribute(entry: &Entry, attributes: &mut Vec<Attribute>) -> Read<()> {
    let sets = entry.sets(true)?;
    let stored = sets.last().and_then(|set| set.value);
    let mut stored = stored.ok_or_else(|| Fault::new(entry.range, "the attribute has no value"))?;
    demand(sets.iter().all(|set| set.payload.is_some()), entry.range, || {
        "the attribute lacks its offsets".into()
    })?;
    let value = match &entry.datatype {
        Datatype::Text if entry.is_text_list() => {
            Value::list(std::iter::from_fn(|| Some(stored.name("").ok()?.text())))
        }
        Datatype::Text => stored.text().into(),
        datatype => match datatype.values(stored.bytes) {
            mut values if values.len() == 1 => values.swap_remove(0),
            values => Value::List(values),
        },
    };
    let (name, datatype) = (entry.name.text(), entry.datatype.clone());
    attributes.push(Attribute { name, datatype, value, range: entry.range.in_file(METADATA) });
    Ok(())
}

/// Brings the blocks of a step of several rows into the order of their ranks.
fn finish(step: &mut Step) {
    step.close();
    for variable in step.variables.iter_mut().filter(|_| step.index.len() > 1) {
        let mut blocks: Vec<_> = variable.boxes.drain(..).zip(variable.notes.drain(..)).collect();
        blocks.sort_by_key(|(stored, _)| stored.writer);
        (variable.boxes, variable.notes) = blocks.into_iter().unzip();
    }
}
