//! Turning elements of any datatype into values.

use std::cell::Cell;

use super::disk::cursor::{Cursor, Pointer, before_nul, lossy};
use super::disk::message::dataspace::Dataspace;
use super::disk::message::datatype::{Class, Datatype, Reference};
use super::disk::selection::Selection;
use super::fault::Read;
use super::heap_refs::{self, Referent};
use super::probe::Probe;
use crate::checksum::lookup3;
use crate::{Value, text, volume};

/// How many numbers, or 32-byte pieces of text, one value is unfolded to. A hash stands for the
/// rest, so that values which differ there still differ.
const MAX_ITEMS: u64 = 1 << 20;

type Namer<'a> = &'a dyn Fn(u64) -> Option<String>;

/// The decoding of one value.
pub struct Decoding<'a> {
    probe: &'a Probe<'a>,
    /// Gives the path of the object whose header is at a position.
    namer: Option<Namer<'a>>,
    room: Cell<u64>,
}

impl<'a> Decoding<'a> {
    pub fn new(probe: &'a Probe<'a>) -> Self {
        Decoding { probe, namer: None, room: MAX_ITEMS.into() }
    }

    /// Shows references as the paths that they lead to.
    pub fn naming(self, namer: Namer<'a>) -> Self {
        Decoding { namer: Some(namer), ..self }
    }

    /// All elements of a dataspace, as nested lists.
    pub fn array(&self, datatype: &Datatype, dataspace: &Dataspace, data: &[u8]) -> Value {
        if dataspace.is_null { Value::Null } else { self.nested(datatype, &dataspace.shape, data) }
    }

    fn nested(&self, datatype: &Datatype, shape: &[u64], data: &[u8]) -> Value {
        let Some((_, inner)) = shape.split_first() else { return self.element(datatype, data) };
        let stride = volume(inner).saturating_mul(datatype.size).max(1) as usize;
        let mut items = Vec::new();
        for (position, item) in data.chunks_exact(stride).enumerate() {
            if self.room.get() == 0 {
                items.push(abridged(&data[position * stride..]));
                break;
            }
            items.push(self.nested(datatype, inner, item));
        }
        Value::List(items)
    }

    fn take_room(&self, bytes: usize) {
        self.room.update(|room| room.saturating_sub(1 + bytes as u64 / 32));
    }

    pub fn element(&self, datatype: &Datatype, bytes: &[u8]) -> Value {
        self.take_room(0);
        match &datatype.class {
            Class::Number(number) | Class::Bitfield(number) | Class::Time(number) => {
                number.value(bytes)
            }
            Class::String { space_padded } => {
                self.take_room(bytes.len());
                let text = lossy(before_nul(bytes));
                if *space_padded { text.trim_end_matches(' ').into() } else { text.into() }
            }
            Class::Wide { .. } | Class::Opaque => {
                self.take_room(bytes.len());
                Value::Bytes(bytes.into())
            }
            Class::Compound(members) => Value::record(
                members.iter().map(|m| (&*m.name, self.part(&m.datatype, bytes, m.offset))),
            ),
            Class::Enum { base, members } => match members.iter().find(|(_, value)| value == bytes)
            {
                Some((name, _)) => name.as_str().into(),
                None => self.element(base, bytes),
            },
            Class::Array { dims, base } => self.nested(base, dims, bytes),
            Class::Complex(base) => Value::record([
                ("r", self.part(base, bytes, 0)),
                ("i", self.part(base, bytes, base.size)),
            ]),
            Class::Text => self.follow(bytes, |element| self.text(element)),
            Class::Sequence(base) => self.follow(bytes, |element| self.sequence(base, element)),
            Class::Reference(kind) => self.follow(bytes, |element| self.reference(*kind, element)),
        }
    }

    fn part(&self, datatype: &Datatype, whole: &[u8], offset: u64) -> Value {
        let bytes = whole.get(offset as usize..(offset + datatype.size) as usize);
        bytes
            .filter(|_| self.room.get() > 0)
            .map_or(Value::Null, |bytes| self.element(datatype, bytes))
    }

    fn follow(&self, bytes: &[u8], read: impl FnOnce(&mut Cursor) -> Read<Value>) -> Value {
        let element = heap_refs::elements(self.probe, bytes, 0);
        read(&mut element.cursor()).unwrap_or(Value::Unreadable)
    }

    fn text(&self, element: &mut Cursor) -> Read<Value> {
        let Some(range) = heap_refs::sequence(element, 1)? else { return Ok("".into()) };
        self.take_room(range.len() as usize);
        Ok(lossy(before_nul(&heap_refs::fetch(self.probe, range)?.data)).into())
    }

    fn sequence(&self, base: &Datatype, element: &mut Cursor) -> Read<Value> {
        let Some(range) = heap_refs::sequence(element, base.size)? else {
            return Ok(Value::List(Vec::new()));
        };
        Ok(self.nested(
            base,
            &[range.len() / base.size],
            &heap_refs::fetch(self.probe, range)?.data,
        ))
    }

    fn reference(&self, kind: Reference, element: &mut Cursor) -> Read<Value> {
        let words = match heap_refs::reference(kind, element)? {
            Referent::Null => return Ok(Value::Null),
            Referent::Object(at) => self.name(at),
            Referent::Region(range) => {
                let object = heap_refs::fetch(self.probe, range)?;
                let mut cursor = object.cursor();
                format!(
                    "{} {}",
                    self.name(cursor.pointer("address")?),
                    Selection::read(&mut cursor)?.words
                )
            }
            Referent::Encoded { kind, is_external, range } => {
                self.encoded(kind, is_external, &mut heap_refs::fetch(self.probe, range)?.cursor())?
            }
        };
        self.take_room(words.len());
        Ok(words.into())
    }

    fn encoded(&self, kind: u64, is_external: bool, cursor: &mut Cursor) -> Read<String> {
        let string = |cursor: &mut Cursor| {
            let len = cursor.uint("length", 2)?;
            cursor.text("name", len).map(lossy)
        };
        let token_size = cursor.uint("token size", 1)?;
        let mut token = cursor.part("token", token_size)?;
        let object = match is_external {
            true => format!("an object in {}", string(cursor)?),
            false => self.name(token.pointer("address")?),
        };
        Ok(match kind {
            heap_refs::TAGGED_OBJECT => object,
            3 => format!(
                "{object} {}",
                cursor.reserved(8).and_then(|()| Selection::read(cursor))?.words
            ),
            _ => format!("{object}@{}", string(cursor)?),
        })
    }

    fn name(&self, at: Pointer) -> String {
        let path = self.namer.and_then(|namer| namer(at.to));
        path.unwrap_or_else(|| format!("the object at byte {}", text::count(at.to)))
    }
}

fn abridged(rest: &[u8]) -> Value {
    format!("({} more, with hash {:08x})", text::size(rest.len() as u64), lookup3(rest)).into()
}
