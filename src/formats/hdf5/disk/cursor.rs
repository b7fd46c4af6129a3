//! Reading the fields of one structure, and recording them when someone is looking.

use std::borrow::Cow;

use crate::checksum::lookup3;
use crate::hdf5::fault::{Cause, Fault, Loss, Read};
use crate::hdf5::probe::Probe;
use crate::{ByteRange, Value, text};

/// A defined address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    /// The position in the file that it means.
    pub to: u64,
    /// Where it is stored.
    pub from: u64,
}

impl Pointer {
    pub fn plus(self, bytes: u64) -> Self {
        Pointer { to: self.to.saturating_add(bytes), ..self }
    }
}

/// A field that was read, or with no value a run of fields.
#[derive(Clone)]
pub struct Field {
    pub name: Cow<'static, str>,
    pub range: ByteRange,
    pub value: Option<Value>,
}

/// The bytes of a structure.
pub struct Bytes<'a> {
    pub probe: &'a Probe<'a>,
    pub what: &'static str,
    pub data: Cow<'a, [u8]>,
    /// Where they lie; for bytes that came out of a filter, where the filtered ones do.
    pub origin: u64,
    pub filtered: bool,
}

impl Bytes<'_> {
    #[inline]
    pub fn range(&self) -> ByteRange {
        ByteRange::at(self.origin, self.data.len() as u64)
    }

    #[inline]
    pub fn cursor(&self) -> Cursor<'_> {
        let recording = !self.filtered && self.probe.is_watching(self.range());
        let (probe, what, origin) = (self.probe, self.what, self.origin);
        Cursor { probe, what, bytes: &self.data, origin, at: 0, last: 0, recording }
    }

    /// Checks the checksum in the last four bytes.
    pub fn verify(&self) -> Read<()> {
        let covered = self.data.len().saturating_sub(4);
        self.cursor().from(covered as u64).checksum(lookup3(&self.data[..covered]))
    }
}

/// A position within a structure. No read can leave the structure.
#[derive(Clone)]
pub struct Cursor<'a> {
    pub probe: &'a Probe<'a>,
    what: &'static str,
    bytes: &'a [u8],
    origin: u64,
    at: usize,
    /// Where the field that was read last begins.
    last: usize,
    recording: bool,
}

impl<'a> Cursor<'a> {
    /// The same structure, this many bytes from its start.
    #[inline]
    pub fn from(mut self, at: u64) -> Self {
        self.at = at.min(self.bytes.len() as u64) as usize;
        self.last = self.at;
        self
    }

    /// The bytes of the whole structure.
    #[inline]
    pub fn range(&self) -> ByteRange {
        ByteRange::at(self.origin, self.bytes.len() as u64)
    }

    /// The position in the file of the next field.
    #[inline]
    pub fn position(&self) -> u64 {
        self.origin.saturating_add(self.at as u64)
    }

    /// How many bytes have been read.
    #[inline]
    pub fn consumed(&self) -> u64 {
        self.at as u64
    }

    /// The bytes not yet read.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    #[inline]
    pub fn left(&self) -> u64 {
        self.rest().len() as u64
    }

    fn last_field(&self) -> ByteRange {
        ByteRange::new(self.origin.saturating_add(self.last as u64), self.position())
    }

    /// A fault of this structure, given away by the field that was read last.
    #[cold]
    pub fn fault(&self, cause: Cause, complaint: impl std::fmt::Display) -> Box<Fault> {
        let message = format!("the {} at byte {} {complaint}", self.what, text::count(self.origin));
        Fault::new(cause, self.range(), message).shown_by(self.last_field())
    }

    /// Fails unless the condition holds. The complaint follows "the structure at byte N".
    #[inline]
    pub fn ensure<S: std::fmt::Display>(&self, holds: bool, complaint: impl Fn() -> S) -> Read<()> {
        if holds { Ok(()) } else { Err(self.fault(Cause::Invalid, complaint())) }
    }

    /// Reports what libhdf5 fails on unless the condition holds. Our own reading goes on.
    #[inline]
    pub fn expect<S: std::fmt::Display>(&self, holds: bool, complaint: impl Fn() -> S) {
        if !holds {
            self.probe.report(self.fault(Cause::Invalid, complaint()), Loss::Nothing);
        }
    }

    /// Like [`Self::expect`], for what only some versions of libhdf5 fail on, or only h5py. It is
    /// no fault in a message under a checksum.
    #[inline]
    pub fn doubt<S: std::fmt::Display>(&self, is_usual: bool, complaint: impl Fn() -> S) {
        if !is_usual && !self.probe.is_vouched_for.get() {
            self.probe.report(self.fault(Cause::Doubtful, complaint()), Loss::Nothing);
        }
    }

    #[inline(always)]
    fn take(&mut self, name: &str, len: u64) -> Read<&'a [u8]> {
        let Some(taken) = self.rest().get(..len as usize) else {
            return Err(self.short(name, len));
        };
        (self.last, self.at) = (self.at, self.at + taken.len());
        Ok(taken)
    }

    #[cold]
    fn short(&self, name: &str, len: u64) -> Box<Fault> {
        let (left, len) = (text::counted(self.left(), "byte"), text::count(len));
        self.fault(Cause::Invalid, format!("has {left} left for its {name}, which needs {len}"))
    }

    #[inline]
    fn record(&self, name: &'static str, value: impl FnOnce() -> Value) {
        if self.recording {
            self.record_now(name, value);
        }
    }

    #[cold]
    #[inline(never)]
    fn record_now(&self, name: &'static str, value: impl FnOnce() -> Value) {
        let range = self.last_field();
        self.probe.record(Field { name: name.into(), range, value: Some(value()) });
    }

    /// Names the fields read since the file position `start` as one run.
    #[inline]
    pub fn label<S: Into<Cow<'static, str>>>(&self, start: u64, name: impl FnOnce() -> S) {
        if self.recording {
            let range = ByteRange::new(start, self.position());
            self.probe.record(Field { name: name().into(), range, value: None });
        }
    }

    /// A field that `show` decodes for people.
    #[inline(always)]
    pub fn field(
        &mut self,
        name: &'static str,
        len: u64,
        show: impl FnOnce(&[u8]) -> Value,
    ) -> Read<&'a [u8]> {
        let bytes = self.take(name, len)?;
        self.record(name, || show(bytes));
        Ok(bytes)
    }

    #[inline]
    pub fn bytes(&mut self, name: &'static str, len: u64) -> Read<&'a [u8]> {
        const SHOWN: usize = 64;
        self.field(name, len, |bytes| match bytes.len() {
            ..=SHOWN => Value::Bytes(bytes.into()),
            len => text::counted(len, "byte").into(),
        })
    }

    #[inline]
    pub fn reserved(&mut self, len: u64) -> Read<()> {
        self.bytes("reserved", len).map(drop)
    }

    /// Skips to the next multiple of 8 after a field of this length.
    #[inline]
    pub fn pad(&mut self, len: u64) -> Read<()> {
        self.bytes("padding", len.wrapping_neg() % 8).map(drop)
    }

    /// Text in a field of fixed length, up to its first NUL.
    #[inline]
    pub fn text(&mut self, name: &'static str, len: u64) -> Read<&'a [u8]> {
        self.field(name, len, |bytes| lossy(before_nul(bytes)).into()).map(before_nul)
    }

    /// Text that ends with a NUL.
    pub fn terminated(&mut self, name: &'static str) -> Read<&'a [u8]> {
        self.text(name, before_nul(self.rest()).len() as u64 + 1)
    }

    /// An unsigned integer; one that exceeds 64 bits saturates.
    #[inline(always)]
    pub fn uint(&mut self, name: &'static str, width: u64) -> Read<u64> {
        self.field(name, width, |bytes| little_endian(bytes).into()).map(little_endian)
    }

    /// A byte that selects from a list of meanings.
    pub fn choice(&mut self, name: &'static str, meanings: &[&str]) -> Read<u64> {
        let parsed = |byte: u8| meanings.get(usize::from(byte)).filter(|text| !text.is_empty());
        let show = |bytes: &[u8]| format!("{} ({})", bytes[0], parsed(bytes[0]).unwrap_or(&"?"));
        match self.field(name, 1, |bytes| show(bytes).into())?[0] {
            byte if parsed(byte).is_some() => Ok(byte.into()),
            byte => Err(self.fault(Cause::Unknown, format!("has the unknown {name} {byte}"))),
        }
    }

    /// A version byte.
    #[inline]
    pub fn version(&mut self, known: std::ops::RangeInclusive<u64>) -> Read<u64> {
        match self.uint("version", 1)? {
            version if known.contains(&version) => Ok(version),
            version => {
                Err(self.fault(Cause::Unknown, format!("has the unknown version {version}")))
            }
        }
    }

    /// A signature that has been checked, and the version that follows it.
    pub fn preamble(&mut self, version: u64) -> Read<()> {
        self.text("signature", 4)?;
        self.version(version..=version).map(drop)
    }

    /// A byte of flags, of which only those in `known` may be set.
    #[inline]
    pub fn flags(&mut self, known: u64) -> Read<u64> {
        match self.uint("flags", 1)? {
            flags if flags & !known == 0 => Ok(flags),
            flags => Err(self.fault(Cause::Unknown, format!("has the unknown flags {flags:#04x}"))),
        }
    }

    #[inline]
    pub fn length(&mut self, name: &'static str) -> Read<u64> {
        self.uint(name, self.probe.geometry.length_size)
    }

    /// A number in which all bits set stand for `none`.
    #[inline]
    pub fn optional(&mut self, name: &'static str, width: u64, none: &str) -> Read<Option<u64>> {
        let decode = |bytes: &[u8]| bytes.iter().any(|&b| b != 0xff).then(|| little_endian(bytes));
        self.field(name, width, |bytes| decode(bytes).map_or(none.into(), Value::from)).map(decode)
    }

    /// An address that may be undefined.
    #[inline]
    pub fn address(&mut self, name: &'static str) -> Read<Option<Pointer>> {
        let (from, geometry) = (self.position(), &self.probe.geometry);
        let address = self.optional(name, geometry.offset_size, "undefined")?;
        Ok(address.map(|address| Pointer { to: address.saturating_add(geometry.base), from }))
    }

    /// An address that has to lead somewhere.
    #[inline]
    pub fn pointer(&mut self, name: &'static str) -> Read<Pointer> {
        let pointer = self.address(name)?.filter(|pointer| pointer.to != self.probe.geometry.base);
        pointer.ok_or_else(|| self.fault(Cause::Invalid, format!("has no {name}")))
    }

    /// The address by which a block names the header that it belongs to.
    pub fn owned_by(&mut self, header: u64) -> Read<()> {
        let owner = self.pointer("header address")?.to;
        self.ensure(owner == header, || {
            let (owner, header) = (text::count(owner), text::count(header));
            format!("belongs to a header at byte {owner} instead of {header}")
        })
    }

    /// A stored checksum, which has to equal `computed`.
    pub fn checksum(&mut self, computed: u32) -> Read<()> {
        let show = |bytes: &[u8]| format!("{:#010x}", little_endian(bytes)).into();
        match little_endian(self.field("checksum", 4, show)?) {
            stored if stored == u64::from(computed) => Ok(()),
            // A fuzzer cannot guess checksums, but it can still fail one by zeroing it.
            stored if cfg!(fuzzing) && stored != 0 => Ok(()),
            stored => Err(self.fault(
                Cause::Checksum,
                format!("has the checksum {stored:#010x}, but its bytes give {computed:#010x}"),
            )),
        }
    }

    /// The next `len` bytes as a structure of their own.
    #[inline]
    pub fn part(&mut self, what: &'static str, len: u64) -> Read<Cursor<'a>> {
        let origin = self.position();
        let bytes = self.take(what, len)?;
        Ok(Cursor { what, bytes, origin, at: 0, last: 0, ..*self })
    }

    /// Like [`Self::part`], and shown as a run of fields.
    #[inline]
    pub fn section(&mut self, what: &'static str, len: u64) -> Read<Cursor<'a>> {
        let part = self.part(what, len)?;
        self.label(part.origin, || what);
        Ok(part)
    }
}

/// The number in these bytes; one that exceeds 64 bits saturates.
#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    match bytes.split_first_chunk() {
        Some((_, high)) if high.iter().any(|&byte| byte != 0) => u64::MAX,
        Some((low, _)) => u64::from_le_bytes(*low),
        None => bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}

/// How many bytes HDF5 sets aside for numbers up to `largest`.
pub fn width_for(largest: u64) -> u64 {
    log2(largest) / 8 + 1
}

/// Rounded down; 0 for 0.
pub fn log2(number: u64) -> u64 {
    number.checked_ilog2().unwrap_or(0).into()
}

pub fn before_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
