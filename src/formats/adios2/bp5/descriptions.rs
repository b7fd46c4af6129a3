//! `mmd.0`: the descriptions of the C structs whose images are the records in `md.0`.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::adios2::cursor::{Cursor, Fault, Read, demand};
use crate::checksum::lookup3_pair;
use crate::{ByteRange, text, volume};

/// What a record names its description by: its length and its checksum.
pub type Id = [u8; 12];

const POINTER_SIZE: u64 = 8;

/// The entries of the file. Ranges are counted within it.
#[derive(Default)]
pub struct Descriptions {
    pub entries: Vec<Entry>,
    pub faults: Vec<Fault>,
    sound: HashMap<Id, usize>,
}

pub struct Entry {
    pub range: ByteRange,
    pub id: Id,
    /// The description itself, if it matches the id.
    pub description: Option<ByteRange>,
}

impl Descriptions {
    /// Finds the entries and verifies their checksums.
    pub fn read(file: &[u8]) -> Self {
        let mut all = Descriptions::default();
        let mut rest = Cursor::new(file, 0);
        while !rest.is_empty() {
            let unread = rest.range();
            if let Err(fault) = all.add_entry(&mut rest) {
                all.faults.push(Fault { range: unread, ..fault });
                break;
            }
        }
        all
    }

    fn add_entry(&mut self, rest: &mut Cursor) -> Read<()> {
        let start = rest.at;
        let id_len = rest.u64("an entry")?;
        demand(id_len == 12, rest.since(start), || {
            format!("the id of an entry has {}, not 12", text::counted(id_len, "byte"))
        })?;
        let len = rest.u64("an entry")?;
        let id: Id = rest.array("the id of an entry")?;
        let description = verified(id, rest.take(len, "a description")?);
        let range = rest.since(start);
        match description {
            Some(_) => _ = self.sound.insert(id, self.entries.len()),
            None => self.faults.push(Fault::new(range, "a description fails its checksum")),
        }
        self.entries.push(Entry { range, id, description });
        Ok(())
    }

    /// The bytes of the sound description with this id.
    pub fn find(&self, id: &Id) -> Option<ByteRange> {
        self.entries[*self.sound.get(id)?].description
    }
}

/// The description without its padding, if it has the length and the checksum in its id.
fn verified(id: Id, mut padded: Cursor) -> Option<ByteRange> {
    let [a, b, .., _, _] = *padded.bytes.first_chunk::<8>()?;
    let len = u64::from(u32::from_be_bytes([padded.bytes[6], padded.bytes[7], a, b]));
    let description = padded.take(len, "").ok().filter(|_| padded.len() < 8)?;
    let [_, high, middle, low] = (len as u32 / 4).to_be_bytes();
    let sums = lookup3_pair(description.bytes).map(u32::to_be_bytes);
    let fits = id[0] == 2 && (id[1] == high || id[1] == 0) && id[2..4] == [middle, low];
    // The fuzzer could never get past a checksum.
    (fits && (id[4..] == *sums.as_flattened() || cfg!(fuzzing))).then(|| description.range())
}

pub struct Description {
    /// The width of the length that begins a record: none, 4 or 8 bytes.
    pub length_size: u64,
    /// The main one first.
    pub structs: Vec<Struct>,
}

pub struct Struct {
    pub name: String,
    pub size: u64,
    /// By increasing offset; each lies within the struct.
    pub fields: Vec<Field>,
}

pub struct Field {
    pub name: String,
    /// The type without its brackets: `integer`, `string`, or the name of a struct.
    pub base: String,
    /// The bytes of one element.
    pub size: u64,
    pub offset: u64,
    /// The product of the brackets that hold a number.
    pub count: u64,
    /// The fields that the other brackets name.
    pub counted_by: SmallVec<[usize; 1]>,
    /// Whether the struct holds only a pointer to the elements.
    pub is_pointer: bool,
}

impl Field {
    /// The bytes that it takes in its struct.
    pub fn width(&self) -> u64 {
        if self.is_pointer { POINTER_SIZE } else { self.size.saturating_mul(self.count) }
    }
}

impl Description {
    pub fn read(mut bytes: Cursor) -> Read<Self> {
        let range = bytes.range();
        let [_, _, order, version, further, ..] = bytes.array::<8>("a description")?;
        if order != 0 || !matches!(version, 1 | 2) {
            return Err(Fault::limit(range, "a description has an unknown version or byte order"));
        }
        let structs = (0..=further).map(|_| Struct::read(&mut bytes)).collect::<Read<Vec<_>>>()?;
        bytes.finish("a description")?;
        let mut fields = structs.iter().flat_map(|one| &one.fields);
        let has_pointers = fields.any(|field| field.is_pointer || field.base == "string");
        let length_size = if has_pointers { 4 * u64::from(version) } else { 0 };
        Ok(Description { length_size, structs })
    }

    pub fn main(&self) -> &Struct {
        &self.structs[0]
    }

    /// The position of the struct that is the type of a field.
    pub fn struct_of(&self, field: &Field) -> Option<usize> {
        self.structs.iter().skip(1).position(|one| one.name == field.base).map(|at| at + 1)
    }
}

impl Struct {
    fn read(rest: &mut Cursor) -> Read<Self> {
        let head: [u8; 28] = { *rest }.array("a struct")?;
        let len = u32::from_be_bytes([head[24], head[25], head[0], head[1]]);
        let all = rest.take(len.into(), "a struct")?;
        let mut words = Cursor::new(&head[4..], all.at + 4);
        let name_at = words.u32("")?;
        let field_count = words.u32("")?;
        let size = words.u32("")?.into();
        if u64::from(head[16]) != POINTER_SIZE {
            return Err(Fault::limit(
                all.range(),
                "it is from a machine whose pointers are not 64 bits",
            ));
        }
        let from = |offset: u32| all.within(ByteRange::at(all.at + u64::from(offset), all.len()));
        // Texts that shared their bytes could unfold to the square of the description's size.
        let mut unread = all.bytes.len();
        let mut text_at = |offset: u32| {
            let bytes = from(offset).bytes;
            let len = memchr::memchr(0, &bytes[..bytes.len().min(unread)]);
            let len =
                len.ok_or_else(|| Fault::new(all.range(), "a name in a struct has no end"))?;
            unread -= len;
            Ok(String::from_utf8_lossy(&bytes[..len]).into_owned())
        };
        let name = text_at(name_at)?;
        let mut table = from(head[17].into()).take(16 * u64::from(field_count), "a field table")?;
        let mut raw = Vec::new();
        while !table.is_empty() {
            let name = text_at(table.u32("")?)?;
            let spelled = text_at(table.u32("")?)?;
            raw.push((name, spelled, table.u32("")?, table.u32("")?));
        }
        let positions: HashMap<&str, usize> = raw.iter().map(|it| it.0.as_str()).zip(0..).collect();
        let mut end = 0;
        let field_of = |(name, spelled, width, offset): &(String, String, u32, u32)| {
            let field = typed_field(name, spelled, &positions, (*width).into(), (*offset).into());
            let field = field.filter(|field| field.offset >= end && field.width() > 0);
            let field = field.filter(|field| field.offset.saturating_add(field.width()) <= size);
            let words =
                || format!("the field {name:.80} of type {spelled:.80} does not fit its struct");
            let field = field.ok_or_else(|| Fault::new(all.range(), words()))?;
            end = field.offset + field.width();
            Ok(field)
        };
        Ok(Struct { fields: raw.iter().map(field_of).collect::<Read<_>>()?, name, size })
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

/// A field of a type such as `integer`, `char[16][BlockCount]` or `*(integer[3])`.
fn typed_field(
    name: &str,
    spelled: &str,
    positions: &HashMap<&str, usize>,
    size: u64,
    offset: u64,
) -> Option<Field> {
    const MOST_BRACKETS: usize = 8;
    let pointee = spelled.strip_prefix("*(").and_then(|rest| rest.strip_suffix(')'));
    let plain = pointee.unwrap_or(spelled);
    let (base, brackets) = match plain.split_once('[') {
        Some((base, rest)) => (base, Some(rest.strip_suffix(']')?)),
        None => (plain, None),
    };
    let (mut numbers, mut counted_by) = (Vec::new(), SmallVec::new());
    for bracket in brackets.iter().flat_map(|all| all.splitn(MOST_BRACKETS, "][")) {
        match bracket.parse() {
            Ok(number) => numbers.push(number),
            Err(_) => counted_by.push(*positions.get(bracket)?),
        }
    }
    let is_pointer = pointee.is_some() || !counted_by.is_empty();
    let (name, base) = (name.into(), base.trim().into());
    Some(Field { name, base, size, offset, count: volume(&numbers), counted_by, is_pointer })
}
