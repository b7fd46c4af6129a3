//! BP5: `md.idx` places each rank's stream, `md.0` its blocks, and `mmd.0` says how to read `md.0`.

mod attributes;
pub mod descriptions;
pub mod frame;
pub mod index;
pub mod record;
mod slots;
mod stream;
pub mod variables;

use std::rc::Rc;

use foldhash::HashMap;

use super::codes;
use super::cursor::{Cursor, Fault, Read};
use super::files::{DESCRIPTIONS, INDEX, METADATA, MetadataFile};
use super::reading::{Reading, Scope, report};
use super::step::Step;
use crate::{ByteRange, ElementType, Finding, text};
use descriptions::{Description, Descriptions, Id};
use frame::Frame;
use index::{Index, StepRecord};
use record::Record;
use slots::Slot;
use stream::Stream;
use variables::RankRecord;

/// What locates and describes the steps.
pub struct Structure {
    pub index: Index,
    pub descriptions: Descriptions,
    /// The size that `md.0` should have.
    pub metadata_size: u64,
}

/// Reads the steps that `md.idx` lists, given its bytes.
pub fn read(index_file: &[u8], reading: &mut Reading) -> (Structure, Vec<Step>) {
    let index = Index::read(index_file);
    if let Some(fault) = index.fault.clone() {
        let part = format!("md.idx, after {}", text::counted(index.steps.len(), "step"));
        report(reading.findings, &codes::INDEX, INDEX, &part, fault);
    }
    let listed: Vec<_> = (0..).zip(index.steps.iter().map(|record| record.metadata)).collect();
    let metadata_size = reading.check_succession(0, &listed);
    let file = MetadataFile::open(reading.folder, DESCRIPTIONS);
    let bytes = file.all();
    let descriptions = Descriptions::read(&bytes);
    let mut reader = StepReader {
        index: &index,
        descriptions: &descriptions,
        descriptions_file: Cursor::new(&bytes, 0),
        known: HashMap::default(),
        structs: HashMap::default(),
        faults: descriptions.faults.clone(),
        undescribed: Vec::new(),
        unread: reading.metadata.size(),
    };
    let steps =
        (0..).zip(&index.steps).map(|(number, at)| reader.step(number, at, reading)).collect();
    reader.report_descriptions(&file, reading);
    (Structure { index, descriptions, metadata_size }, steps)
}

/// A description that has been read, with the variables that it lists.
struct Known {
    description: Description,
    slots: Vec<Slot>,
}

struct StepReader<'a> {
    index: &'a Index,
    descriptions: &'a Descriptions,
    descriptions_file: Cursor<'a>,
    known: HashMap<Id, Option<Rc<Known>>>,
    structs: HashMap<Id, Option<ElementType>>,
    /// What is wrong with `mmd.0`.
    faults: Vec<Fault>,
    /// The step and the id of each record for which `mmd.0` has no sound description.
    undescribed: Vec<(u64, ByteRange)>,
    /// Steps that shared their bytes could unfold to the square of the size of `md.0`.
    unread: u64,
}

impl StepReader<'_> {
    fn step(&mut self, number: u64, listed: &StepRecord, reading: &mut Reading) -> Step {
        let mut step = Step::new(number);
        step.writers = self.index.maps[listed.map].files.len() as u64;
        step.index.push(listed.range.in_file(INDEX));
        step.metadata.push(listed.metadata.in_file(METADATA));
        let present = listed.metadata.clipped_to(reading.metadata.size());
        step.is_damaged = present != listed.metadata || present.len() > self.unread;
        let Some(unread) = self.unread.checked_sub(present.len()) else { return step };
        self.unread = unread;
        let bytes = reading.metadata.bytes(present);
        let bytes = Cursor::new(&bytes, listed.metadata.start);
        match Frame::read(bytes, listed.metadata.len(), step.writers as usize) {
            Ok(frame) => self.add_records(&frame, bytes, listed, &mut step, reading),
            Err(_) if step.is_damaged => {}
            Err(fault) => {
                step.is_damaged = true;
                reading.blame_step(number, fault);
            }
        }
        step.close();
        step
    }

    fn add_records(
        &mut self,
        frame: &Frame,
        bytes: Cursor,
        listed: &StepRecord,
        step: &mut Step,
        reading: &mut Reading,
    ) {
        let present = |range: ByteRange| {
            Some(bytes.within(range)).filter(|own| !own.is_empty() && own.range() == range)
        };
        let ranks = match reading.scope {
            Scope::All => frame.variables.len(),
            Scope::Identity => usize::from(step.number + 1 == self.index.steps.len() as u64),
        };
        for (rank, &range) in frame.variables.iter().enumerate().take(ranks) {
            let Some(record) = present(range) else { continue };
            if let Err(fault) = self.add_variables(record, rank, listed, step, reading) {
                step.is_damaged = true;
                let what = format!("the record of rank {rank}: {}", fault.what);
                reading.blame_step(step.number, Fault { what, ..fault });
            }
        }
        let mut previous: &[u8] = &[];
        for record in frame.attributes.iter().filter_map(|&range| present(range)) {
            if std::mem::replace(&mut previous, record.bytes) != record.bytes
                && let Err(fault) = self.add_attributes(record, step, reading)
            {
                step.is_damaged = true;
                let what = format!("a record of attributes: {}", fault.what);
                reading.blame_step(step.number, Fault { what, ..fault });
            }
        }
    }

    fn add_variables(
        &mut self,
        bytes: Cursor,
        rank: usize,
        listed: &StepRecord,
        step: &mut Step,
        reading: &mut Reading,
    ) -> Read<()> {
        let Some(known) = self.description_of(bytes, step)? else { return Ok(()) };
        let Known { description, slots } = &*known;
        if description.main().name != "MetaData" {
            return Err(Fault::new(bytes.range(), "it is a record of another kind"));
        }
        let record = Record::read(bytes, description)?;
        let size = variables::stream_size(&record.main(description)?)?;
        let file = self.index.maps[listed.map].files[rank];
        let Some(stream) = Stream::new(listed, rank, file, size) else {
            let message = format!(
                "step {}: by md.idx rank {rank} flushed more than the {} that it wrote by md.0",
                step.number,
                text::counted(size, "byte")
            );
            reading.findings.push(Finding::new(
                &codes::MISPLACED,
                listed.range.in_file(INDEX),
                message,
            ));
            step.is_damaged = true;
            return Ok(());
        };
        step.segments.extend(stream.segments());
        RankRecord { record: &record, description, slots, stream: &stream }.add_to(step, reading)
    }

    fn add_attributes(
        &mut self,
        bytes: Cursor,
        step: &mut Step,
        reading: &mut Reading,
    ) -> Read<()> {
        let Some(known) = self.description_of(bytes, step)? else { return Ok(()) };
        let record = Record::read(bytes, &known.description)?;
        for attribute in attributes::read(&record, &known.description)? {
            reading.spend_on(&attribute.name, bytes.range())?;
            step.attributes.push(attribute);
        }
        Ok(())
    }

    /// What a record's id stands for. If there is nothing, the step is noted as damaged.
    fn description_of(&mut self, mut record: Cursor, step: &mut Step) -> Read<Option<Rc<Known>>> {
        let start = record.at;
        let id: Id = record.array("the id of a record")?;
        if self.descriptions.find(&id).is_none() {
            if id[0] != 2 {
                return Err(Fault::new(record.since(start), "it does not begin with an id"));
            }
            self.undescribed.push((step.number, record.since(start)));
        } else if !self.known.contains_key(&id) {
            let known = self.learn(id).map_err(|fault| self.faults.push(fault)).ok();
            self.known.insert(id, known.map(Rc::new));
        }
        let known = self.known.get(&id).cloned().flatten();
        step.is_damaged |= known.is_none();
        Ok(known)
    }

    fn learn(&mut self, id: Id) -> Read<Known> {
        let bytes_of = |id| Some(self.descriptions_file.within(self.descriptions.find(&id)?));
        let bytes = bytes_of(id).unwrap_or(Cursor::new(&[], 0));
        let description = Description::read(bytes)?;
        if description.main().name != "MetaData" {
            return Ok(Known { description, slots: Vec::new() });
        }
        let mut find = |id| {
            let element = || slots::element_of(&Description::read(bytes_of(id)?).ok()?);
            self.structs.entry(id).or_insert_with(element).clone()
        };
        // The checksum has matched, so this is what the writer meant.
        let slots = slots::of(&description, &mut find).map_err(|field| {
            Fault::limit(bytes.range(), format!("the variable {field:.200} is of an unknown kind"))
        })?;
        Ok(Known { description, slots })
    }

    fn report_descriptions(self, file: &MetadataFile, reading: &mut Reading) {
        let steps = text::numbered("step", self.undescribed.iter().map(|&(step, _)| step));
        let lost = (!self.undescribed.is_empty()).then(|| format!("names and types in {steps}"));
        let ids = self.undescribed.iter().map(|(_, id)| id.in_file(METADATA));
        let is_explained = self.faults.iter().any(|fault| !fault.is_limit);
        for fault in self.faults {
            if fault.is_limit {
                report(reading.findings, &codes::DESCRIPTIONS, DESCRIPTIONS, "mmd.0", fault);
                continue;
            }
            let message = format!("mmd.0: {}", fault.what);
            let finding =
                Finding::new(&codes::DESCRIPTIONS, fault.range.in_file(DESCRIPTIONS), message);
            reading.findings.push(Finding { lost: lost.clone(), ..finding });
        }
        let Some(first) = ids.clone().next().filter(|_| !is_explained) else { return };
        let start = ByteRange::at(0, 1).in_file(DESCRIPTIONS);
        let finding = match file.size() {
            0 if file.is_present() => Finding::new(&codes::DESCRIPTIONS, start, "mmd.0 is empty"),
            0 => Finding::new(&codes::DESCRIPTIONS, start, "mmd.0 is missing"),
            _ => {
                let records = text::counted(self.undescribed.len(), "record");
                let message = format!("mmd.0 has no description for {records} in md.0");
                Finding::new(&codes::DESCRIPTIONS, first, message).at_spots(ids)
            }
        };
        reading.findings.push(Finding { lost, ..finding });
    }
}
