//! The files of a rescued BP4 output. Its `md.0` leads from step to step without the index.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Plan;
use crate::adios2::bp4::entries::{self, Entry};
use crate::adios2::bp4::index::Row;
use crate::adios2::bp4::subfile;
use crate::adios2::cursor::Cursor;
use crate::adios2::files::{INDEX, METADATA, MetadataFile};
use crate::adios2::header;
use crate::adios2::output::{Output, Structure};
use crate::{ByteRange, Splice, text};

/// The most steps in which nothing was put that are filled in.
const MOST_SKIPPED: u64 = 1 << 16;

/// The rows of one step, and its position among the listed ones.
#[derive(Default)]
struct Rows {
    rows: Vec<Row>,
    listed: Option<usize>,
}

pub(super) fn rewrite(plan: &mut Plan) {
    let output = plan.output;
    let file = MetadataFile::open(&output.source, METADATA);
    match output.header {
        Some(header) => plan.keep_header(header),
        None => plan.splice.file(INDEX).add(index_header(&file.bytes(header::RANGE))),
    }
    plan.keep(METADATA, header::RANGE);
    let mut steps = all_rows(output, &file);
    let rows = || steps.values().flat_map(|step| &step.rows);
    let end = rows().map(|row| row.metadata().end).max().unwrap_or(header::SIZE);
    let used = rows().map(|row| row.metadata().len()).fold(header::SIZE, u64::saturating_add);
    plan.note_gaps(end.saturating_sub(used));
    let begun = steps.last_key_value().map(|(number, _)| number + 1);

    // Each flush adds a row, so a killed writer may have listed just a part of its last step.
    let may_be_killed = output.header.is_none_or(|header| header.is_active);
    let is_partial =
        steps.values().rev().next_tuple().is_some_and(|(last, before): (&Rows, &Rows)| {
            may_be_killed && last.rows.len() < before.rows.len()
        });
    let partial = is_partial.then(|| steps.pop_last()).flatten().map(|(number, _)| number);
    let is_sound = |step: &Rows| step.listed.is_none_or(|position| plan.sound[position]);
    let kept = steps.iter().rfind(|(_, step)| is_sound(step)).map_or(0, |(number, _)| number + 1);
    let mut writer =
        Writer { plan, file: &file, next: 0, read_up_to: header::SIZE, may_skip: MOST_SKIPPED };
    steps.iter().for_each(|(&number, step)| writer.add_step(number, step, number < kept));

    let found = steps.iter().filter(|(_, step)| step.rows.iter().any(|row| row.range.is_empty()));
    if let found @ [_, ..] = &found.map(|(number, _)| *number).collect_vec()[..] {
        let numbers = text::numbered("step", found.iter().copied());
        plan.account.restored.push(format!("the row of {numbers} in md.idx, from md.0"));
    }
    let has_more_data = cut_subfiles(plan, kept, begun.unwrap_or(0));
    let unfinished = partial.or(begun.filter(|_| has_more_data || file.size() > end));
    if may_be_killed && begun == Some(1) && unfinished.is_none() {
        let words =
            "BP4 lists a step at its first flush, and nothing says whether step 0 was finished";
        plan.account.doubts.push(words.into());
    }
    unfinished.into_iter().for_each(|number| plan.leave_unfinished(number));
}

/// The header of `md.idx`, which differs from that of `md.0` in its title alone.
fn index_header(of_metadata: &[u8]) -> Vec<u8> {
    let title = String::from_utf8_lossy(&of_metadata[..32]).replace("Metadata", "Index Table");
    let mut bytes = title.into_bytes();
    bytes.resize(32, 0);
    bytes.extend(&of_metadata[32..]);
    bytes[header::Engine::Bp4.active_flag().indices()].fill(0);
    bytes
}

/// By the step's number from 0: the listed rows, and those that the gaps between them have room for.
fn all_rows(output: &Output, file: &MetadataFile) -> BTreeMap<u64, Rows> {
    let listed = if let Structure::Bp4(it) = &output.structure { &it.index.rows[..] } else { &[] };
    let positions =
        output.steps.iter().enumerate().flat_map(|(at, step)| step.index.iter().map(move |_| at));
    let (mut steps, mut end) = (BTreeMap::<u64, Rows>::new(), header::SIZE);
    for next in listed.iter().zip(positions).map(Some).chain([None]) {
        let room = next.map_or(file.size(), |(row, _)| row.groups.start);
        let limit = next.map_or(u64::MAX, |(_, position)| output.steps[position].number);
        while let Some(row) = row_at(file, ByteRange::new(end, room))
            && let Some(number) = row.step.checked_sub(1).filter(|&number| number < limit)
            && steps.last_key_value().is_none_or(|(&last, _)| last <= number)
        {
            end = row.metadata().end;
            steps.entry(number).or_default().rows.push(row);
        }
        if let Some((row, position)) = next {
            end = row.metadata().end.max(end);
            let step = steps.entry(limit).or_default();
            step.rows.push(*row);
            step.listed = Some(position);
        }
    }
    steps
}

/// The row of the three indexes that some bytes of `md.0` begin with.
fn row_at(file: &MetadataFile, room: ByteRange) -> Option<Row> {
    let mut end = room.start;
    let [groups, variables, attributes] = [8, 4, 4].map(|count_size: u64| {
        let len = file.bytes(ByteRange::at(end.checked_add(count_size)?, 8));
        let len = u64::from_le_bytes(*len.first_chunk()?).checked_add(count_size + 8)?;
        let range =
            Some(ByteRange::at(end, len)).filter(|it| room.covers(*it) && it.end <= file.size())?;
        end = range.end;
        Some(range)
    });
    let (groups, variables, attributes) = (groups?, variables?, attributes?);
    let step =
        entries::groups(Cursor::new(&file.bytes(groups), groups.start)).ok()?.first()?.step.into();
    Some(Row { range: ByteRange::default(), step, groups, variables, attributes, written_at: 0 })
}

struct Writer<'p, 'a> {
    plan: &'p mut Plan<'a>,
    file: &'p MetadataFile,
    /// The number of the step that is due.
    next: u64,
    /// Where the step before it ends in the damaged `md.0`.
    read_up_to: u64,
    may_skip: u64,
}

impl Writer<'_, '_> {
    fn add_step(&mut self, number: u64, Rows { rows, listed }: &Rows, is_kept: bool) {
        let lost = listed.filter(|&position| !self.plan.sound[position]);
        lost.into_iter().for_each(|position| self.plan.lose(position, is_kept));
        if !is_kept {
            return;
        }
        if let Some(left) =
            self.may_skip.checked_sub(number - self.next).filter(|_| number > self.next)
        {
            self.may_skip = left;
            let numbers = text::numbered("step", self.next..number);
            // A step in which nothing was put leaves no bytes in md.0.
            match self.read_up_to == rows[0].groups.start {
                true => self
                    .plan
                    .account
                    .restored
                    .push(format!("a row for {numbers}, in which nothing was put")),
                false => self.plan.lose_unlisted(format!("{numbers}, which md.idx does not list")),
            }
            (self.next..number).for_each(|skipped| self.add_empty(skipped, &[]));
        }
        (self.next, self.read_up_to) = (number + 1, rows[rows.len() - 1].metadata().end);
        match (lost.map(|position| &self.plan.output.steps[position]), &rows[..]) {
            (Some(step), _) => {
                return self.add_empty(number, if step.is_damaged { &[] } else { rows });
            }
            (None, [row]) => self.add_as_it_is(row),
            (None, _) if self.add_merged(number, rows, *listed).is_some() => {}
            (None, _) => rows.iter().for_each(|row| self.add_as_it_is(row)),
        }
        self.plan.whole.push(number);
    }

    fn metadata(&mut self) -> &mut Splice {
        self.plan.splice.file(METADATA)
    }

    /// Lists three indexes of these sizes, which come next in `md.0`.
    fn add_row(&mut self, step: u64, [groups, variables, attributes]: [u64; 3], written_at: u64) {
        let start = self.metadata().size();
        let offsets =
            [0, groups, groups + variables, groups + variables + attributes].map(|at| start + at);
        self.plan.add_words(INDEX, [step, 0].into_iter().chain(offsets).chain([written_at, 0]));
    }

    fn add_as_it_is(&mut self, row: &Row) {
        match self.metadata().size() == row.groups.start && !row.range.is_empty() {
            true => self.plan.keep(INDEX, row.range),
            false => self.add_row(
                row.step,
                [row.groups, row.variables, row.attributes].map(ByteRange::len),
                row.written_at,
            ),
        }
        self.plan.keep(METADATA, row.metadata());
    }

    /// Adds a step of three indexes, each given by the number and the bytes of its entries.
    fn add_indexes(&mut self, number: u64, indexes: [(usize, Vec<u8>); 3], written_at: u64) {
        let mut widths = [8, 4, 4].into_iter();
        let indexes = indexes.map(|(count, entries)| {
            let count = &(count as u64).to_le_bytes()[..widths.next().unwrap_or(0)];
            [count, &(entries.len() as u64).to_le_bytes(), &entries].concat()
        });
        self.add_row(number + 1, indexes.each_ref().map(|index| index.len() as u64), written_at);
        self.metadata().add(indexes.concat());
    }

    /// The number and the bytes of the attributes that some rows set.
    fn attributes(&self, rows: &[Row]) -> (usize, Vec<u8>) {
        let (mut count, mut entries) = (0, Vec::new());
        for index in rows.iter().map(|row| self.file.bytes(row.attributes)) {
            count += index.first_chunk().map_or(0, |&it| u32::from_le_bytes(it) as usize);
            entries.extend(index.get(12..).unwrap_or_default());
        }
        (count, entries)
    }

    /// Adds a step with no variables, and the attributes of these rows.
    fn add_empty(&mut self, number: u64, rows: &[Row]) {
        let is_fortran = matches!(&self.plan.output.structure, Structure::Bp4(it) if it.is_fortran);
        let named = |text: &[u8]| [&(text.len() as u16).to_le_bytes(), text].concat();
        let (order, step) = (if is_fortran { b"y" } else { b"n" }, number as u32 + 1);
        let title = named(step.to_string().as_bytes());
        let group = [
            &named(b""),
            &order[..],
            &[0; 4],
            &title,
            &step.to_le_bytes(),
            &header::SIZE.to_le_bytes(),
        ];
        self.add_indexes(
            number,
            [(1, named(&group.concat())), (0, Vec::new()), self.attributes(rows)],
            0,
        );
    }

    /// Makes one row of those of a flushed step, of which the library would read only the last.
    fn add_merged(&mut self, number: u64, rows: &[Row], listed: Option<usize>) -> Option<()> {
        let stored = rows.iter().map(|row| self.file.bytes(row.metadata())).collect_vec();
        let (mut groups, mut variables) = (Vec::new(), BTreeMap::<_, Vec<Entry>>::new());
        for (row, bytes) in rows.iter().zip(&stored) {
            let bytes = Cursor::new(bytes, row.groups.start);
            let own = entries::groups(bytes.within(row.groups)).ok()?.into_iter();
            groups.extend(
                own.map(|it| bytes.within(ByteRange::new(it.range.start - 2, it.range.end)).bytes),
            );
            let add = |entry| {
                let Entry { name, code, .. } = entry;
                variables.entry((name.bytes, code)).or_default().push(entry);
                Ok(())
            };
            entries::visit(bytes.within(row.variables), row.variables.len(), "variables", add)
                .ok()?;
        }
        // Only their order in the subfiles tells which blocks are which group's.
        let segments = listed.map(|position| &self.plan.output.steps[position].segments);
        if let Some(segments) = segments.filter(|segments| segments.len() == groups.len()) {
            let placed =
                groups.into_iter().zip(segments).sorted_by_key(|(_, segment)| segment.bytes);
            groups = placed.map(|(group, _)| group).collect();
        }
        let entries: Vec<_> =
            variables.values().map(|parts| Entry::joined(parts)).collect::<Option<_>>()?;
        let indexes = [
            (groups.len(), groups.concat()),
            (entries.len(), entries.concat()),
            self.attributes(rows),
        ];
        self.add_indexes(number, indexes, rows.last()?.written_at);
        let words = "one row for each flushed step, so that the library reads all of it".to_owned();
        if !self.plan.account.restored.contains(&words) {
            self.plan.account.restored.push(words);
        }
        Some(())
    }
}

/// Keeps each subfile up to the first group after the `kept` steps, and tells whether any has a
/// group of a step from `begun` on.
fn cut_subfiles(plan: &mut Plan, kept: u64, begun: u64) -> bool {
    let (output, mut has_more) = (plan.output, false);
    let steps = output.steps.iter().filter(|step| step.number < kept);
    let ends = steps
        .flat_map(|step| &step.segments)
        .map(|it| (it.file, it.bytes.end))
        .into_grouping_map()
        .max();
    let used = output.subfile_ends();
    for (file, size) in plan.subfiles() {
        let all = ByteRange::new(0, size).in_file(file);
        // Some libraries leave the subfiles of an earlier output in the folder.
        let is_used = used.is_empty() || used.contains_key(&file);
        let stretches = if is_used { subfile::stretches(&output.source, all) } else { Vec::new() };
        let groups =
            stretches.iter().filter_map(|it| Some((it.range, it.group?.step, it.is_whole)));
        let own = groups.clone().filter(|&(_, step, is_whole)| is_whole && step <= kept);
        let end =
            own.map(|(range, ..)| range.end).chain(ends.get(&file).copied()).max().unwrap_or(0);
        let mut later = groups.filter(|(range, ..)| range.start >= end).peekable();
        let cut = later.peek().map_or(all.end, |(range, ..)| range.start);
        has_more |= later.any(|(_, step, _)| step > begun || step == 0);
        plan.keep(file, ByteRange::new(0, cut - all.start));
    }
    has_more
}
