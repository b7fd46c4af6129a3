//! Object headers of versions 1 and 2: blocks of messages, chained by continuations.

use smallvec::SmallVec;

use super::cursor::{Bytes, Cursor, Pointer, little_endian, lossy};
use super::message;
use crate::hdf5::fault::{Cause, Fault, Loss, Read};
use crate::hdf5::probe::{Extent, Probe, Structure};
use crate::{ByteRange, Value, text};

static OLD_HEADER: Structure = Structure::header("object header", "");
static OLD_CONTINUATION: Structure = Structure::header("object header continuation", "");
static HEADER: Structure = Structure::header("object header", "OHDR");
static CONTINUATION: Structure = Structure::header("object header continuation", "OCHK");

const TRACKS_ORDER: u64 = 0x04;
const STORES_THRESHOLDS: u64 = 0x10;
const STORES_TIMES: u64 = 0x20;

/// Where a message lies in its header.
#[derive(Clone, Copy)]
pub struct Message {
    pub kind: u16,
    pub flags: u8,
    size: u16,
    block: u32,
    start: u32,
}

pub struct Header<'a> {
    pub probe: &'a Probe<'a>,
    /// All but the NIL and continuation messages.
    pub messages: SmallVec<[Message; 8]>,
    /// What kept part of it from being read.
    faults: Vec<Fault>,
    /// What a cut through one of its blocks costs, if that can be told.
    cost_of_cut: Option<Loss>,
    blocks: SmallVec<[Bytes<'a>; 2]>,
    continuations: Vec<(Pointer, u64)>,
    framing: Framing,
}

#[derive(Clone, Copy)]
enum Framing {
    Old { stated: u64, found: u64 },
    New { tracks_order: bool },
}

impl<'a> Header<'a> {
    /// Reads all blocks that can be read. The caller decides what the loss of others costs.
    pub fn read(probe: &'a Probe<'a>, at: Pointer) -> Read<Self> {
        let read = Self::read_own(probe, at);
        let suffices =
            |header: &Self| header.is_whole() || header.find(message::SYMBOL_TABLE).is_some();
        if read.as_ref().is_ok_and(suffices) {
            return read;
        }
        let Some(table) = cached_symbol_table(probe, at) else { return read };
        let mut header = read.unwrap_or_else(|fault| Header {
            faults: vec![*fault],
            ..Self::empty(probe, Framing::Old { stated: 0, found: 0 })
        });
        let (size, block) = (table.data.len() as u16, header.blocks.len() as u32);
        header.messages.push(Message {
            kind: message::SYMBOL_TABLE,
            flags: 0,
            size,
            block,
            start: 0,
        });
        header.blocks.push(table);
        Ok(header)
    }

    fn empty(probe: &'a Probe<'a>, framing: Framing) -> Self {
        let (messages, blocks, faults, continuations) = Default::default();
        Header { probe, messages, faults, cost_of_cut: None, blocks, continuations, framing }
    }

    fn read_own(probe: &'a Probe<'a>, at: Pointer) -> Read<Self> {
        let start = probe.fetch(HEADER.name, at, 6)?;
        let (block, len, first_message, framing) = match start.data[..] {
            [b'O', b'H', b'D', b'R', _, flags] => read_new_prefix(probe, at, flags.into())?,
            [1, ..] => read_old_prefix(probe, at)?,
            _ => return Err(no_header(&start, at)),
        };
        let mut header = Self::empty(probe, framing);
        probe.is_vouched_for.set(matches!(framing, Framing::New { .. }));
        header.add_block(block, (at, len), first_message);
        let mut next = 0;
        while let Some(&(at, len)) = header.continuations.get(next) {
            next += 1;
            match header.framing {
                Framing::Old { .. } => {
                    probe.enter(&OLD_CONTINUATION, at, present(probe, at, len)).map(|b| (b, 0))
                }
                Framing::New { .. } => {
                    checked_or_cut(probe, &CONTINUATION, at, len).map(|b| (b, 4))
                }
            }
            .map(|(block, first_message)| header.add_block(block, (at, len), first_message))
            .unwrap_or_else(|fault| header.faults.push(*fault));
        }
        header.check_count();
        Ok(header)
    }

    /// Takes what the file has of the block of `len` bytes at an address.
    fn add_block(&mut self, block: Bytes<'a>, (at, len): (Pointer, u64), first_message: u64) {
        let missing = len.saturating_sub(block.range().len());
        let read = self.read_messages(&block, first_message, missing);
        if let Framing::Old { .. } = self.framing {
            let structure = if self.blocks.is_empty() { &OLD_HEADER } else { &OLD_CONTINUATION };
            let used = if read.is_ok() { block.range().len() } else { 0 };
            self.probe.claim(structure, block.range(), used);
        }
        let cut = (missing > 0).then(|| self.probe.past_end(block.what, at, len));
        self.faults.extend(read.err().or(cut).map(|fault| *fault));
        self.blocks.push(block);
    }

    fn read_messages(&mut self, block: &Bytes, first_message: u64, missing: u64) -> Read<()> {
        let mut cursor = block.cursor().from(first_message);
        let (prefix, trailer) = match self.framing {
            Framing::Old { .. } => (8, 0),
            Framing::New { tracks_order } => (if tracks_order { 6 } else { 4 }, 4),
        };
        if trailer > 0 && !self.blocks.is_empty() {
            block.cursor().text("signature", 4)?;
        }
        while cursor.left() + missing >= prefix + trailer {
            if cursor.left() < prefix {
                return Ok(());
            }
            let start = cursor.position();
            let (kind, size, flags) = self.read_message_prefix(&mut cursor)?;
            message::check_flags(kind, flags, &cursor);
            let (block, offset) = (self.blocks.len() as u32, cursor.consumed() as u32);
            let room = cursor.left() + missing - trailer;
            cursor.ensure(u64::from(size) <= room, || {
                format!("has a message of {} that runs past its end", text::counted(size, "byte"))
            })?;
            if cursor.left() < size.into() {
                let is_last = room - u64::from(size) < prefix;
                self.cost_of_cut = cost_of_cutting(kind, flags, cursor).filter(|_| is_last);
                return Ok(());
            }
            let mut body = cursor.part(message::name(kind), size.into())?;
            cursor.label(start, || message::name(kind));
            match kind {
                message::NIL => {}
                message::CONTINUATION => {
                    self.continuations.push((body.pointer("offset")?, body.length("length")?));
                }
                _ => self.messages.push(Message { kind, flags, size, block, start: offset }),
            }
        }
        if missing > 0 {
            self.cost_of_cut = Some(Loss::Nothing);
            return Ok(());
        }
        let gap = cursor.bytes("gap", cursor.left().saturating_sub(trailer))?.len();
        cursor.doubt(gap == 0, || {
            format!("ends in {} that no message takes", text::counted(gap, "byte"))
        });
        Ok(())
    }

    fn read_message_prefix(&mut self, cursor: &mut Cursor) -> Read<(u16, u16, u8)> {
        let is_old = matches!(self.framing, Framing::Old { .. });
        let kind = cursor.uint("type", if is_old { 2 } else { 1 })?;
        let size = cursor.uint("size", 2)?;
        let flags = cursor.uint("flags", 1)?;
        match &mut self.framing {
            Framing::Old { stated, found } => {
                cursor.reserved(3)?;
                *found += 1;
                // Zeros read as empty NIL messages, so a zeroed stretch ends here.
                cursor.ensure(*found <= *stated || kind != 0 || size != 0, || {
                    format!("holds more than the {} stated", text::counted(*stated, "message"))
                })?;
                cursor.ensure(size % 8 == 0, || {
                    format!("has a message of {size} bytes, which is no multiple of 8")
                })?;
            }
            Framing::New { tracks_order: true } => drop(cursor.uint("creation order", 2)?),
            Framing::New { .. } => {}
        }
        Ok((kind as u16, size as u16, flags as u8))
    }

    fn check_count(&mut self) {
        // The count has 16 bits, and wraps in a header with more attributes than that.
        if let Framing::Old { stated, found } = self.framing
            && self.faults.is_empty()
            && stated != found % (1 << 16)
        {
            let complaint =
                format!("states {} but holds {found}", text::counted(stated, "message"));
            self.probe.report(self.fault(Cause::Inconsistent, &complaint), Loss::Nothing);
        }
    }

    /// Whether it keeps the order in which its attributes were created.
    pub fn tracks_order(&self) -> bool {
        matches!(self.framing, Framing::New { tracks_order: true })
    }

    /// The place of a message in that order, or else 0.
    pub fn order_of(&self, message: &Message) -> u64 {
        let prefix = &self.blocks[message.block as usize].data[..message.start as usize];
        let field = prefix.last_chunk().filter(|_| self.tracks_order());
        field.map_or(0, |field| u16::from_le_bytes(*field).into())
    }

    /// Whether it has all messages that say what its object is and holds.
    pub fn is_whole(&self) -> bool {
        self.faults.is_empty() || self.known_loss().is_some()
    }

    fn known_loss(&self) -> Option<&Loss> {
        self.cost_of_cut.as_ref().filter(|_| self.faults.len() == 1)
    }

    /// Reports what kept part of the header from being read, and that it may cost this.
    pub fn report_faults(&self, loss: Loss) {
        let loss = match self.known_loss() {
            None => loss,
            Some(_) if loss == Loss::Members => return,
            Some(known) => known.clone(),
        };
        self.faults.iter().for_each(|fault| self.probe.report(fault.clone().into(), loss.clone()));
    }

    /// Why something that the object needs is not in the header.
    pub fn lacks(&self, what: &str) -> Box<Fault> {
        let absent = || self.fault(Cause::Invalid, &format!("has no {what}"));
        self.faults.first().cloned().map_or_else(absent, Box::new)
    }

    /// A fault of the header as a whole.
    fn fault(&self, cause: Cause, complaint: &str) -> Box<Fault> {
        self.blocks[0].cursor().fault(cause, complaint)
    }

    /// The first message of a kind.
    pub fn find(&self, kind: u16) -> Option<&Message> {
        self.messages.iter().find(|message| message.kind == kind)
    }

    /// The body of a message as it is stored here, which for a shared one is a pointer.
    pub fn body(&self, message: &Message) -> Cursor<'_> {
        let mut block = self.blocks[message.block as usize].cursor().from(message.start.into());
        let body = block.part(message::name(message.kind), message.size.into());
        body.unwrap_or(block)
    }

    /// Parses a message, wherever its body is.
    pub fn parse<T>(
        &self,
        message: &Message,
        parse: impl FnOnce(&mut Cursor) -> Read<T>,
    ) -> Read<T> {
        let is_shared = message.flags & message::SHARED != 0;
        message::shared::resolve(&mut self.body(message), message.kind, is_shared, parse)
    }

    /// Parses the first message of a kind, if there is one.
    pub fn parse_first<T>(
        &self,
        kind: u16,
        parse: impl FnOnce(&mut Cursor) -> Read<T>,
    ) -> Read<Option<T>> {
        self.find(kind).map(|message| self.parse(message, parse)).transpose()
    }

    /// What a fault in a message amounts to: the unknown under a valid checksum is a newer format.
    pub fn cause_of(&self, fault: &Fault) -> Cause {
        match (fault.cause, self.framing) {
            (Cause::Unknown, Framing::New { .. }) => Cause::Unsupported,
            (cause, _) => cause,
        }
    }

    /// Like [`Probe::or_lose`], for a fault in a message.
    pub fn or_lose<T>(&self, loss: Loss, mut read: Read<T>) -> Option<T> {
        if let Err(fault) = &mut read {
            fault.cause = self.cause_of(fault);
        }
        self.probe.or_lose(loss, read)
    }
}

pub fn is_block(extent: &Extent) -> bool {
    let all = [&OLD_HEADER, &OLD_CONTINUATION, &HEADER, &CONTINUATION];
    all.into_iter().any(|block| std::ptr::eq(block, extent.structure))
}

/// How many bytes of a block to read: all, or those before a cut.
fn present(probe: &Probe, at: Pointer, len: u64) -> u64 {
    if probe.is_cut_within(ByteRange::at(at.to, len)) { probe.source.size() - at.to } else { len }
}

/// A cut takes the checksum, but changes nothing before it.
fn checked_or_cut<'a>(
    probe: &'a Probe<'a>,
    structure: &'static Structure,
    at: Pointer,
    len: u64,
) -> Read<Bytes<'a>> {
    let present = present(probe, at, len);
    if present == len || present < 4 {
        return probe.checked(structure, at, len);
    }
    let block = probe.enter(structure, at, present)?;
    probe.claim(structure, block.range(), present);
    Ok(block)
}

/// What is lost with a message of which only this much is left.
fn cost_of_cutting(kind: u16, flags: u8, mut rest: Cursor) -> Option<Loss> {
    match kind {
        message::NIL => Some(Loss::Nothing),
        message::ATTRIBUTE if flags & message::SHARED == 0 => {
            let (version, _, name_size) = (rest.uint("", 1), rest.uint("", 1), rest.uint("", 2));
            rest.reserved(if version.ok()? == 3 { 5 } else { 4 }).ok()?;
            Some(Loss::Attribute(lossy(rest.text("name", name_size.ok()?).ok()?)))
        }
        _ => None,
    }
}

/// The copy of a group's symbol table message in the symbol table entry that holds this pointer.
pub fn scratch_pad<'a>(probe: &'a Probe<'a>, at: Pointer) -> Option<Bytes<'a>> {
    const CACHES_A_TABLE: [u8; 8] = [1, 0, 0, 0, 0, 0, 0, 0];
    let size = probe.geometry.offset_size;
    let cache_type = at.from.saturating_add(size);
    let pad = Pointer { to: cache_type.saturating_add(8), from: at.from };
    let is_cached = probe.source.array(cache_type) == Ok(CACHES_A_TABLE);
    is_cached.then(|| probe.fetch("scratch pad", pad, 2 * size).ok())?
}

/// A late attribute moves that message to the end of the file, which a cut loses first.
fn cached_symbol_table<'a>(probe: &'a Probe<'a>, at: Pointer) -> Option<Bytes<'a>> {
    let (table, size) = (scratch_pad(probe, at)?, probe.geometry.offset_size);
    let tree = probe.geometry.base.saturating_add(little_endian(&table.data[..size as usize]));
    (probe.source.array(tree) == Ok(*b"TREE")).then_some(table)
}

fn no_header(start: &Bytes, at: Pointer) -> Box<Fault> {
    start.probe.claim(&OLD_HEADER, start.range(), 0);
    let (found, from) = (Value::Bytes(start.data[..4].into()), text::count(at.from));
    let message = format!(
        "the object header at byte {} begins with {found} instead of `OHDR` or version 1 (its \
         address is stored at byte {from})",
        text::count(at.to)
    );
    Fault::new(Cause::Signature, ByteRange::at(at.to, 4), message)
}

/// The first block, its length if it is not cut, and where its first message begins.
type Prefix<'a> = (Bytes<'a>, u64, u64, Framing);

fn read_old_prefix<'a>(probe: &'a Probe<'a>, at: Pointer) -> Read<Prefix<'a>> {
    let prefix = probe.fetch(OLD_HEADER.name, at, 16)?;
    let mut cursor = prefix.cursor();
    cursor.version(1..=1)?;
    cursor.reserved(1)?;
    let stated = cursor.uint("number of messages", 2)?;
    cursor.uint("reference count", 4)?;
    let size = cursor.uint("header size", 4)?;
    cursor.bytes("padding", 4)?;
    // Not entered: the walk reads each object once, and remembering all headers twice is slow.
    let block = probe.fetch(OLD_HEADER.name, at, present(probe, at, 16 + size))?;
    probe.spend(block.range().len() - 16, prefix.range())?;
    Ok((block, 16 + size, 16, Framing::Old { stated, found: 0 }))
}

fn read_new_prefix<'a>(probe: &'a Probe<'a>, at: Pointer, flags: u64) -> Read<Prefix<'a>> {
    let (has_times, has_thresholds) = (flags & STORES_TIMES != 0, flags & STORES_THRESHOLDS != 0);
    let size_width = 1 << (flags & 3);
    let len = 6 + 16 * u64::from(has_times) + 4 * u64::from(has_thresholds) + size_width;
    let prefix = probe.fetch(HEADER.name, at, len)?;
    let mut cursor = prefix.cursor();
    cursor.preamble(2)?;
    cursor.flags(0x3f)?;
    if has_times {
        for name in ["access time", "modification time", "change time", "birth time"] {
            cursor.uint(name, 4)?;
        }
    }
    if has_thresholds {
        cursor.uint("maximum compact attributes", 2)?;
        cursor.uint("minimum dense attributes", 2)?;
    }
    let size = cursor.uint("size of chunk 0", size_width)?;
    let whole = size.saturating_add(len + 4);
    Ok((
        checked_or_cut(probe, &HEADER, at, whole)?,
        whole,
        len,
        Framing::New { tracks_order: flags & TRACKS_ORDER != 0 },
    ))
}
