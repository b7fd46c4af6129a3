//! The three indexes that a step has in `md.0`: of its groups, its variables and its attributes.

use crate::adios2::cursor::{Cursor, Fault, Read, demand};
use crate::adios2::datatype::Datatype;
use crate::adios2::step::MAX_AXES;
use crate::{ByteRange, Dims, text};

const TEXT_LIST: u8 = 12;

/// What one rank wrote in one go.
#[derive(Clone, Copy)]
pub struct Group {
    pub rank: u32,
    /// Counted from 1.
    pub step: u32,
    pub is_fortran: bool,
    pub range: ByteRange,
}

/// Reads the index of groups, which has to fill `bytes`.
pub fn groups(mut bytes: Cursor) -> Read<Vec<Group>> {
    let start = bytes.at;
    let count = bytes.u64("the index of groups")?;
    let len = bytes.u64("the index of groups")?;
    demand(len == bytes.len(), bytes.since(start), || misfit("groups", len, bytes.len()))?;
    let mut groups = Vec::new();
    for _ in 0..count {
        let mut entry = bytes.name("the entry of a group")?;
        let range = entry.range();
        entry.name("the name of a group")?;
        let is_fortran = entry.u8("the order of a group")? == b'y';
        let rank = entry.u32("the rank of a group")?;
        entry.name("the step of a group")?;
        let step = entry.u32("the step of a group")?;
        entry.u64("the offset of a group")?;
        entry.finish("the entry of a group")?;
        groups.push(Group { rank, step, is_fortran, range });
    }
    bytes.finish("the index of groups").and(Ok(groups))
}

fn misfit(what: &str, stated: u64, room: u64) -> String {
    let (stated, room) = (text::counted(stated, "byte"), text::count(room));
    format!("the index of {what} says that it has {stated}, but md.idx says {room}")
}

/// A variable or an attribute, whose sets have yet to be read.
pub struct Entry<'a> {
    pub range: ByteRange,
    pub name: Cursor<'a>,
    pub code: u8,
    pub datatype: Datatype,
    /// Its bytes from its id up to its type.
    head: &'a [u8],
    count: u64,
    sets: Cursor<'a>,
}

/// Visits the entries of an index of `what` that should have `len` bytes, up to the first fault.
pub fn visit<'a>(
    mut bytes: Cursor<'a>,
    len: u64,
    what: &str,
    mut visit: impl FnMut(Entry<'a>) -> Read<()>,
) -> Read<()> {
    let start = bytes.at;
    let count = bytes.u32("an index")?;
    let stated = bytes.u64("an index")?;
    let room = len.saturating_sub(12);
    demand(stated == room, bytes.since(start), || misfit(what, stated, room))?;
    for _ in 0..count {
        let start = bytes.at;
        let len = bytes.u32("the length of an entry")?;
        let mut body = bytes.take(len.into(), "an entry")?;
        let range = bytes.since(start);
        let entry = Entry::read(&mut body, range).map_err(|fault| Fault { range, ..fault })?;
        let name = entry.name;
        visit(entry).map_err(|fault| Fault {
            what: format!("{:.200}: {}", name.text(), fault.what),
            ..fault
        })?;
    }
    bytes.finish(&format!("the index of {what}"))
}

/// One block of a variable, or the value of an attribute.
#[derive(Default)]
pub struct Set<'a> {
    pub range: ByteRange,
    pub step: Option<u32>,
    pub subfile: Option<u32>,
    /// A count, a shape and a start for each axis.
    pub axes: Option<Cursor<'a>>,
    /// A single value, without the length of a text; or all values of an attribute.
    pub value: Option<Cursor<'a>>,
    /// Where its minimum and its maximum are; 0 without them.
    pub extremes: [u64; 2],
    /// The offsets of its header and its payload in the subfile.
    pub header: Option<u64>,
    pub payload: Option<u64>,
    /// The name of its operator, and its stored size.
    pub operator: Option<(Cursor<'a>, u64)>,
}

impl Set<'_> {
    /// The counts (0), the shape (1) or the starts (2), as they are stored.
    pub fn dims(&self, which: usize) -> Dims {
        self.axes.iter().flat_map(|axes| axes.words().skip(which).step_by(3)).collect()
    }
}

impl<'a> Entry<'a> {
    fn read(body: &mut Cursor<'a>, range: ByteRange) -> Read<Self> {
        let all = *body;
        body.u32("the id of an entry")?;
        body.name("the group of an entry")?;
        let name = body.name("the name of an entry")?;
        body.u16("an entry")?;
        let code = body.u8("the type of an entry")?;
        let datatype =
            if code == TEXT_LIST { Some(Datatype::Text) } else { Datatype::of_bp4(code) };
        let datatype =
            datatype.ok_or_else(|| Fault::new(range, format!("no type has the code {code}")))?;
        let head = all.within(body.since(all.at)).bytes;
        let count = body.u64("the number of blocks")?;
        demand(!name.bytes.contains(&0), range, || "a name has zeros in it".into())?;
        Ok(Entry { range, name, code, datatype, head, count, sets: *body })
    }

    /// The bytes of one entry with the sets of all these, which are of one variable.
    pub fn joined(parts: &[Entry]) -> Option<Vec<u8>> {
        let count = parts.iter().try_fold(0u64, |sum, part| sum.checked_add(part.count))?;
        let mut body = [parts.first()?.head, &count.to_le_bytes()].concat();
        parts.iter().for_each(|part| body.extend(part.sets.bytes));
        Some([&u32::try_from(body.len()).ok()?.to_le_bytes(), &body[..]].concat())
    }

    pub fn is_text_list(&self) -> bool {
        self.code == TEXT_LIST
    }

    /// Reads its sets. Only an attribute has more than one element as its value.
    pub fn sets(&self, is_attribute: bool) -> Read<Vec<Set<'a>>> {
        let mut rest = self.sets;
        let sets =
            (0..self.count).map(|_| self.set(&mut rest, is_attribute)).collect::<Read<_>>()?;
        rest.finish("its entry").and(Ok(sets))
    }

    fn set(&self, rest: &mut Cursor<'a>, is_attribute: bool) -> Read<Set<'a>> {
        let start = rest.at;
        let count = rest.u8("a block")?;
        let len = rest.u32("a block")?;
        let mut items = rest.take(len.into(), "a block")?;
        let mut set = Set { range: rest.since(start), ..Set::default() };
        for _ in 0..count {
            let range = set.range;
            self.add_item(&mut items, &mut set, is_attribute)
                .map_err(|fault| Fault { range, ..fault })?;
        }
        items.finish("a block").and(Ok(set))
    }

    fn add_item(&self, items: &mut Cursor<'a>, set: &mut Set<'a>, is_attribute: bool) -> Read<()> {
        let size = self.datatype.size();
        match items.u8("an item")? {
            8 => set.step = Some(items.u32("the step")?),
            7 => set.subfile = Some(items.u32("the subfile")?),
            4 => set.axes = Some(axes(items)?),
            0 => {
                let count = if is_attribute { set.dims(0).first().copied() } else { None };
                set.value = Some(self.value(items, count.unwrap_or(1))?);
            }
            12 => {
                let parts = u64::from(items.u16("the extremes")?);
                let least = items.take(2 * size, "the extremes")?.at;
                set.extremes = [least, least + size];
                if parts > 1 {
                    let axes = set.axes.map_or(0, |axes| axes.len() / 24);
                    items.take(9 + 2 * axes + 2 * size * parts, "the extremes of its parts")?;
                }
            }
            tag @ (1 | 2) => {
                set.extremes[usize::from(tag) - 1] = items.take(size, "an extreme")?.at
            }
            3 => set.header = Some(items.u64("the offset")?),
            6 => set.payload = Some(items.u64("the offset")?),
            11 => {
                let len = items.u8("the operator")?;
                let name = items.take(len.into(), "the operator")?;
                items.u8("the operator")?;
                axes(items)?;
                let mut sizes = items.name("the operator")?;
                sizes.u64("the raw size")?;
                set.operator = Some((name, sizes.u64("the stored size")?));
            }
            tag => return Err(Fault::new(set.range, format!("no item has the tag {tag}"))),
        }
        Ok(())
    }

    fn value(&self, items: &mut Cursor<'a>, count: u64) -> Read<Cursor<'a>> {
        if self.is_text_list() {
            let all = *items;
            (0..count).try_for_each(|_| items.name("a string").map(drop))?;
            return Ok(all.within(items.since(all.at)));
        }
        match self.datatype {
            Datatype::Text => items.name("a string"),
            _ => items.take(count.saturating_mul(self.datatype.size()), "the value"),
        }
    }
}

fn axes<'a>(items: &mut Cursor<'a>) -> Read<Cursor<'a>> {
    let count = u64::from(items.u8("the number of axes")?);
    let axes = items.name("the axes")?;
    demand(axes.len() == 24 * count, axes.range(), || "the axes do not fit their number".into())?;
    if count > MAX_AXES {
        return Err(Fault::limit(axes.range(), format!("it has more than {MAX_AXES} axes")));
    }
    Ok(axes)
}
