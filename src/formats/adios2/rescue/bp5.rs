//! The files of a rescued BP5 output.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Plan;
use super::recovery::{self, Places, Records, Unlisted};
use crate::adios2::bp5::frame::Frame;
use crate::adios2::bp5::index::Index;
use crate::adios2::cursor::Cursor;
use crate::adios2::files::{DESCRIPTIONS, FIRST_SUBFILE, INDEX, METADATA};
use crate::adios2::header::{self, Engine, Header};
use crate::adios2::output::Structure;
use crate::adios2::step::Segment;
use crate::rescue::Refusal;
use crate::{ByteRange, Layout, text};

/// The unlisted steps whose data has been found.
struct Recovered {
    steps: Vec<Unlisted>,
    /// The subfile of each rank.
    files: Vec<u32>,
    places: Places,
}

struct Rewriting<'p, 'a> {
    plan: &'p mut Plan<'a>,
    index: &'a Index,
    records: Records,
    /// The position of the writer map that the new index has last.
    map: Option<usize>,
    /// Where the kept data ends in each subfile.
    ends: BTreeMap<u32, u64>,
}

pub(super) fn rewrite(plan: &mut Plan, sibling: Option<&Layout>) -> Result<(), Refusal> {
    static EMPTY: Index = Index { maps: Vec::new(), steps: Vec::new(), fault: None };
    let output = plan.output;
    let index =
        if let Structure::Bp5(structure) = &output.structure { &structure.index } else { &EMPTY };
    match output.header {
        Some(header) => plan.keep_header(header),
        None => new_header(plan, sibling)?,
    }
    let records = Records::of(&output.source);
    let ends = output.subfile_ends().into_keys().map(|file| (file, 0)).collect();
    let mut new = Rewriting { plan, index, records, map: None, ends };
    let recovered = new.recover();
    let last_sound = new.plan.sound.iter().rposition(|&is_sound| is_sound);
    let kept =
        if recovered.is_some() { index.steps.len() } else { last_sound.map_or(0, |last| last + 1) };
    let unfinished = new.plan.account.lost.pop();
    for position in 0..index.steps.len() {
        if new.plan.sound[position] {
            new.keep_step(position);
        } else {
            let is_left_empty = position < kept && new.empty_step(position).is_some();
            new.plan.lose(position, is_left_empty);
        }
    }
    recovered.into_iter().for_each(|recovered| new.add_recovered(recovered));
    new.plan.account.lost.extend(unfinished);
    new.finish();
    Ok(())
}

fn new_header(plan: &mut Plan, sibling: Option<&Layout>) -> Result<(), Refusal> {
    let mut bytes = [0; header::SIZE as usize];
    if let Some(sibling) = sibling {
        bytes = sibling.source.array(header::RANGE.in_file(INDEX).start).unwrap_or(bytes);
        Header::read(&bytes)
            .ok()
            .filter(|header| header.engine == Engine::Bp5)
            .ok_or_else(|| Refusal::Sibling("its md.idx has no header of BP5".into()))?;
        bytes[Engine::Bp5.active_flag().indices()].fill(0);
        let words = format!("the header of md.idx, from {}", sibling.source.path().display());
        plan.account.inferred.push(words);
    } else {
        // The oldest library that writes the present form of BP5, in C's order.
        let start = b"ADIOS-BP v2.9.2 Index Table\0\0\0\0\x00292\0\0\x05\x02\0n";
        bytes[..start.len()].copy_from_slice(start);
        plan.account.doubts.push(
            "only the lost header of md.idx said whether shapes are in Fortran's order, and C's is \
             assumed; `--like SIBLING` takes it from another output of the same code"
                .into(),
        );
    }
    plan.splice.file(INDEX).add(bytes);
    Ok(())
}

impl Rewriting<'_, '_> {
    /// Looks beyond the listed steps, and notes the loss of what cannot be had there.
    fn recover(&mut self) -> Option<Recovered> {
        let (output, listed) = (self.plan.output, self.index.steps.len() as u64);
        let (source, ends) = (&output.source, output.subfile_ends());
        let steps = self.records.steps_from(source, output.metadata_size());
        let Some(writers) = steps.first().map(|step| step.ranks.len()) else {
            let has_more_data = ends.iter().any(|(&file, &end)| source.file_size(file) > Some(end));
            let has_more = source.file_size(METADATA) > Some(output.metadata_size())
                || has_more_data && !output.steps.iter().any(|step| step.is_damaged);
            if has_more && listed > 0 {
                self.plan.leave_unfinished(listed);
            }
            return None;
        };
        let last_map = self.index.maps.last().filter(|map| map.files.len() == writers);
        let files = last_map.map_or_else(
            || recovery::dealt(writers, self.plan.subfiles().len()),
            |it| it.files.clone(),
        );
        let numbers = text::numbered("step", listed..listed + steps.len() as u64);
        let Some(places) = recovery::places(source, &steps, &files, &ends) else {
            self.plan.lose_unlisted(format!(
                "{numbers}, as nothing says where in the subfiles the data lie"
            ));
            return None;
        };
        let goes_on = files.iter().any(|file| source.file_size(*file) > Some(places.ends[file]));
        let account = &mut self.plan.account;
        account.inferred.push(format!(
            "the record of {numbers} in md.idx: the ranks' data fit the subfiles, with only zeros between"
        ));
        // Ranks may be dealt anew for each step, by how much they write.
        let is_dealing_known =
            last_map.is_some() && self.index.maps.len() == 1 || files.iter().all_equal();
        if (goes_on || !is_dealing_known)
            && steps.iter().flat_map(|step| &step.ranks).any(|rank| rank.lacks_extremes)
        {
            account.doubts.push(format!(
                "{numbers}: the place of each rank is a guess, and there are no extremes to check it by"
            ));
        }
        let end = steps.last().map(|step| step.metadata.end);
        if goes_on || source.file_size(METADATA) > end {
            self.plan.leave_unfinished(listed + steps.len() as u64);
        }
        Some(Recovered { steps, files, places })
    }

    fn use_map(&mut self, position: usize) {
        if self.map.replace(position) != Some(position) {
            self.plan.keep(INDEX, self.index.maps[position].range);
        }
    }

    fn keep_step(&mut self, position: usize) {
        let (record, step) = (&self.index.steps[position], &self.plan.output.steps[position]);
        self.use_map(record.map);
        let (offset, offset_at) = (self.plan.splice.file(METADATA).size(), record.range.start + 9);
        self.plan.keep(INDEX, ByteRange::new(record.range.start, offset_at));
        match offset == record.metadata.start {
            true => self.plan.keep(INDEX, ByteRange::at(offset_at, 8)),
            false => self.plan.add_words(INDEX, [offset]),
        }
        self.plan.keep(INDEX, ByteRange::new(offset_at + 8, record.range.end));
        self.plan.keep(METADATA, record.metadata);
        for Segment { file, bytes, .. } in &step.segments {
            let end = self.ends.entry(*file).or_insert(0);
            *end = bytes.out_of_file().1.end.max(*end);
        }
        self.plan.whole.push(step.number);
    }

    /// Adds a step in which no rank wrote a variable. It is made of the metadata of the one at a
    /// position, or else of another's without the attributes.
    fn empty_step(&mut self, position: usize) -> Option<()> {
        let steps = &self.plan.output.steps;
        let model =
            [position].into_iter().chain(0..steps.len()).find(|&it| !steps[it].is_damaged)?;
        let record = &self.index.steps[model];
        let (files, start) = (&self.index.maps[record.map].files, record.metadata.start);
        let stored = self.plan.source().read_vec(record.metadata.in_file(METADATA)).ok()?;
        let frame =
            Frame::read(Cursor::new(&stored, start), record.metadata.len(), files.len()).ok()?;
        let mut bytes = stored.clone();
        for &range in frame.variables.iter().filter(|range| !range.is_empty()) {
            let written = self.records.written(Cursor::new(&stored, start).within(range))?;
            bytes[written.variables.indices_from(start)].fill(0);
            bytes[written.size_at.indices_from(start)].fill(0);
        }
        if model != position {
            bytes.truncate((frame.attributes.first()?.start - start) as usize);
            bytes[8 + 8 * files.len()..][..8 * files.len()].fill(0);
            let len = bytes.len() as u64 - 8;
            bytes[..8].copy_from_slice(&len.to_le_bytes());
        }
        self.use_map(record.map);
        self.add_record(bytes.len() as u64, vec![0; files.len()]);
        self.plan.splice.file(METADATA).add(bytes);
        Some(())
    }

    /// Lists the step of so many bytes that comes next in `md.0`.
    fn add_record(&mut self, len: u64, positions: Vec<u64>) {
        let offset = self.plan.splice.file(METADATA).size();
        self.plan.splice.file(INDEX).add(*b"s");
        let body = 8 * (3 + positions.len() as u64);
        self.plan.add_words(INDEX, [body, offset, len, 0].into_iter().chain(positions));
    }

    fn add_recovered(&mut self, Recovered { steps, files, places }: Recovered) {
        match self.index.maps.iter().rposition(|map| map.files == files) {
            Some(position) => self.use_map(position),
            None => {
                let (writers, count) = (files.len() as u64, files.iter().unique().count() as u64);
                let subfiles = files.iter().map(|file| u64::from(file - FIRST_SUBFILE));
                self.plan.splice.file(INDEX).add(*b"w");
                self.plan.add_words(
                    INDEX,
                    [8 * (3 + writers), writers, count, count].into_iter().chain(subfiles),
                );
            }
        }
        for (number, (step, positions)) in
            (self.index.steps.len() as u64..).zip(steps.iter().zip(places.positions))
        {
            self.add_record(step.metadata.len(), positions);
            self.plan.keep(METADATA, step.metadata);
            self.plan.whole.push(number);
        }
        self.ends.extend(places.ends);
    }

    fn finish(self) {
        let Rewriting { plan, index, records, ends, .. } = self;
        let listed: u64 =
            index.steps.iter().map(|step| step.metadata.len()).fold(0, u64::saturating_add);
        plan.note_gaps(plan.output.metadata_size().saturating_sub(listed));
        for entry in records.descriptions.entries.iter().filter(|entry| entry.description.is_some())
        {
            plan.keep(DESCRIPTIONS, entry.range);
        }
        for (file, size) in plan.subfiles() {
            plan.keep(file, ByteRange::new(0, ends.get(&file).map_or(size, |&end| end.min(size))));
        }
    }
}
