//! A rank's record of a step: the values and the blocks that it wrote.

use super::descriptions::Description;
use super::record::{Image, Record};
use super::slots::{ARRAY_FIELDS, ArrayFields, Slot};
use super::stream::Stream;
use crate::adios2::codes;
use crate::adios2::cursor::{Cursor, Fault, Read, demand};
use crate::adios2::datatype::Datatype;
use crate::adios2::files::METADATA;
use crate::adios2::reading::Reading;
use crate::adios2::step::{BlockNotes, Declaration, MAX_AXES, Step, VariableKind};
use crate::{ByteRange, Dims, Finding, IndexBox, StoredBox, text, volume};

/// The location of a block of which only the extremes were stored.
const NOT_STORED: u64 = u64::MAX;

/// The length of the rank's stream.
pub fn stream_size(main: &Image) -> Read<u64> {
    Ok(main.count(main.field("DataBlockSize")?))
}

pub struct RankRecord<'a> {
    pub record: &'a Record<'a>,
    pub description: &'a Description,
    pub slots: &'a [Slot],
    pub stream: &'a Stream,
}

/// The lists that describe the blocks of an array, whose lengths have been checked.
struct BlockLists<'a> {
    axes: usize,
    shape: Option<Cursor<'a>>,
    counts: Cursor<'a>,
    starts: Option<Cursor<'a>>,
    locations: Cursor<'a>,
    sizes: Option<Cursor<'a>>,
    extremes: Option<Cursor<'a>>,
}

impl<'a> RankRecord<'a> {
    pub fn add_to(&self, step: &mut Step, reading: &mut Reading) -> Read<()> {
        let main = self.record.main(self.description)?;
        let bits = main.required(main.field("BitField")?)?;
        let mut has_arrays = false;
        for (word, first) in bits.words().zip((0..).step_by(64)) {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            for bit in rests.take_while(|&rest| rest != 0).map(u64::trailing_zeros) {
                let slot = self.slots.get(first + bit as usize).ok_or_else(|| {
                    Fault::new(bits.range(), "more variables are marked as written than there are")
                })?;
                reading.spend_on(&slot.name, main.range())?;
                has_arrays |= slot.array.is_some();
                let added = match &slot.array {
                    Some(fields) => self.add_array(main, slot, fields, step, reading),
                    None => self.add_value(main, slot, step),
                };
                let named = |fault: Fault| format!("{:.200}: {}", slot.name, fault.what);
                added.map_err(|fault| Fault { what: named(fault.clone()), ..fault })?;
            }
        }
        demand(has_arrays || self.stream.segments().next().is_none(), main.range(), || {
            "it has written data, but no array is marked as written".into()
        })
    }

    fn add_value(&self, main: Image, slot: &Slot, step: &mut Step) -> Read<()> {
        let field = main.slot(&main.layout.fields[slot.field]);
        let value = if slot.datatype == Datatype::Text { self.record.text(field)? } else { field };
        if let Some(variable) = step.declare(declaration(slot, Dims::new(), field.range())) {
            let stored = StoredBox {
                region: IndexBox::whole(&[]),
                bytes: value.range().in_file(METADATA),
                writer: Some(self.stream.rank),
                filtered: false,
                lost: false,
            };
            variable.add(stored, BlockNotes::default());
        }
        Ok(())
    }

    fn add_array(
        &self,
        main: Image<'a>,
        slot: &Slot,
        fields: &ArrayFields,
        step: &mut Step,
        reading: &mut Reading,
    ) -> Read<()> {
        let own = main.slot(&main.layout.fields[slot.field]);
        let holder = match fields.holder {
            0 => main,
            other => self.record.image(&self.description.structs[other], own)?,
        };
        let lists = BlockLists::read(holder, slot, fields)?;
        let is_fortran = reading.header.is_fortran;
        let dims_of = |list: Option<Cursor>, block: usize| {
            let mut dims = match list {
                Some(list) => {
                    Cursor::new(&list.bytes[8 * lists.axes * block..][..8 * lists.axes], 0)
                        .words()
                        .collect()
                }
                None => Dims::from_elem(0, lists.axes),
            };
            if is_fortran {
                dims.reverse();
            }
            dims
        };
        let shape_at = lists.shape.unwrap_or(own).range();
        let number = step.number;
        let Some(variable) = step.declare(declaration(slot, dims_of(lists.shape, 0), shape_at))
        else {
            return Ok(());
        };
        if lists.sizes.is_some() && variable.filter.is_none() {
            variable.filter = Some(reading.operator());
        }
        let size = slot.datatype.size();
        let mut sizes = lists.sizes.map(|sizes| sizes.words());
        variable.boxes.reserve(lists.locations.words().len());
        for (block, location) in lists.locations.words().enumerate() {
            let extent = dims_of(Some(lists.counts), block);
            let raw_size = volume(&extent).saturating_mul(size);
            let stored_size = sizes.as_mut().and_then(Iterator::next).unwrap_or(raw_size);
            if location == NOT_STORED {
                continue;
            }
            let len = if raw_size == 0 { 0 } else { stored_size.max(1) };
            let bytes = self.stream.place(location, len);
            if bytes.is_none() {
                let message = format!(
                    "step {number}: a block of {:.200} has {} at location {}, outside what rank {} wrote",
                    slot.name,
                    text::counted(len, "byte"),
                    text::count(location),
                    self.stream.rank
                );
                let range = ByteRange::at(lists.locations.at + 8 * block as u64, 8);
                reading.findings.push(Finding::new(
                    &codes::MISPLACED,
                    range.in_file(METADATA),
                    message,
                ));
            }
            let stored = StoredBox {
                region: IndexBox { start: dims_of(lists.starts, block), extent },
                bytes: bytes.unwrap_or(lists.locations.range().in_file(METADATA)),
                writer: Some(self.stream.rank),
                filtered: sizes.is_some() && len > 0,
                lost: bytes.is_none(),
            };
            let least = lists.extremes.map(|list| list.at + 2 * size * block as u64);
            let extremes = least.map_or([0; 2], |least| [least, least + size]);
            variable.add(stored, BlockNotes { extremes, ..BlockNotes::default() });
        }
        Ok(())
    }
}

fn declaration(slot: &Slot, shape: Dims, range: ByteRange) -> Declaration {
    let (name, datatype) = (slot.name.clone(), slot.datatype.clone());
    Declaration { name, kind: slot.kind, datatype, shape, range: range.in_file(METADATA) }
}

impl<'a> BlockLists<'a> {
    fn read(holder: Image<'a>, slot: &Slot, fields: &ArrayFields) -> Read<Self> {
        let all = &holder.layout.fields;
        let own = &all[fields.first..fields.first + ARRAY_FIELDS];
        let [axes, blocks, product] = [0, 1, 2].map(|at| holder.count(&own[at]));
        let range = holder.slot(&own[0]).range().hull(holder.slot(&own[ARRAY_FIELDS - 1]).range());
        demand(axes > 0 && blocks > 0 && axes.checked_mul(blocks) == Some(product), range, || {
            format!("Dims, BlockCount and DBCount are {axes}, {blocks} and {product}")
        })?;
        if axes > MAX_AXES {
            return Err(Fault::limit(range, format!("it has more than {MAX_AXES} axes")));
        }
        let sized = |list: Cursor<'a>, count: u64, size: u64| {
            demand(count.checked_mul(size) == Some(list.len()), range, || {
                "a list does not have an entry for each block and axis".into()
            })
            .and(Ok(list))
        };
        let words = |field, count| sized(holder.required(field)?, count, 8);
        let is_global = slot.kind == VariableKind::GlobalArray;
        let extremes = fields.extremes.map(|at| holder.elements(&all[at])).transpose()?.flatten();
        Ok(BlockLists {
            axes: axes as usize,
            shape: (slot.kind != VariableKind::LocalArray)
                .then(|| words(&own[3], axes))
                .transpose()?,
            counts: words(&own[4], product)?,
            starts: is_global.then(|| words(&own[5], product)).transpose()?,
            locations: words(&own[6], blocks)?,
            sizes: fields.sizes.map(|at| words(&all[at], blocks)).transpose()?,
            extremes: extremes
                .map(|list| sized(list, blocks, 2 * slot.datatype.size()))
                .transpose()?,
        })
    }
}
