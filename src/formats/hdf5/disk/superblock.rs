//! The superblock: where the file begins, how wide its numbers are, and where it should end.

use super::cursor::{Cursor, Pointer, lossy};
use crate::hdf5::fault::{Cause, Loss, Read};
use crate::hdf5::probe::{Geometry, Probe, Structure};
use crate::{ByteRange, Source};

pub(crate) const SIGNATURE: [u8; 8] = *b"\x89HDF\r\n\x1a\n";
static SUPERBLOCK: Structure = Structure::header("superblock", "");
static DRIVER_BLOCK: Structure = Structure::header("driver information block", "");
static USER_BLOCK: Structure = Structure::padding("user block");
/// More than any superblock takes.
const LONGEST: u64 = 256;
const NEWEST: u64 = 3;

/// The start of an HDF5 file.
#[derive(Clone, Debug)]
pub struct Superblock {
    /// Its bytes. Whatever precedes them is the user block.
    pub range: ByteRange,
    /// 0 to 3.
    pub version: u64,
    /// The status flags, which a writer sets on opening the file and clears on closing it.
    pub flags: u64,
    /// Where the status flags are.
    pub flags_at: ByteRange,
    /// The size that the file had when it was last flushed, unless the superblock is damaged.
    pub expected_size: Option<u64>,
    /// Where the end-of-file address is.
    pub end_of_file_at: ByteRange,
    /// Where the checksum of all its bytes before that is, from version 2 on.
    pub checksum_at: Option<ByteRange>,
    pub(crate) geometry: Geometry,
    pub(crate) root: Pointer,
    pub(crate) extension: Option<Pointer>,
    /// The name of the driver that spread the file over several, if one did.
    pub(crate) driver: Option<String>,
}

impl Superblock {
    /// Set in [`Self::flags`] while a writer has the file open.
    pub const WRITING: u64 = 1;
    /// Set in [`Self::flags`] while that writer allows readers beside it.
    pub const SWMR: u64 = 4;

    /// Where the signature is: at 0, or after a user block of 512 bytes times a power of two.
    pub(crate) fn find(source: &Source) -> Option<u64> {
        let places = std::iter::once(0).chain((9..63).map(|power| 1 << power));
        places.take_while(|&at| at < source.size()).find(|&at| source.array(at) == Ok(SIGNATURE))
    }

    /// Stands in for a lost superblock if a root group lies where libhdf5 usually puts it.
    pub(crate) fn guess(source: &Source) -> Option<Self> {
        let has = |at, signature: &[u8; 4]| source.array(at) == Ok(*signature);
        let (version, len) = match () {
            () if has(48, b"OHDR") => (2, 48),
            () if has(96, b"OHDR") || has(136, b"TREE") => (0, 96),
            () => return None,
        };
        Some(Superblock { range: ByteRange::at(0, len), version, ..Self::blank(0, len) })
    }

    /// Stands in for one of which there is no trace, so that the file can be searched.
    pub(crate) fn assumed(base: u64, root: Pointer) -> Self {
        Superblock { root, ..Self::blank(base, 0) }
    }

    fn blank(base: u64, root: u64) -> Self {
        Superblock {
            range: ByteRange::at(base, 0),
            version: 0,
            flags: 0,
            flags_at: ByteRange::default(),
            expected_size: None,
            end_of_file_at: ByteRange::default(),
            checksum_at: None,
            geometry: Geometry::usual(base),
            root: Pointer { to: root, from: base },
            extension: None,
            driver: None,
        }
    }

    /// Reads the superblock at the probe's base. The probe's other geometry is not used.
    pub(crate) fn read(probe: &Probe) -> Read<Self> {
        let base = probe.geometry.base;
        if base > 0 {
            probe.claim(&USER_BLOCK, ByteRange::at(0, base), base);
        }
        let (start, present) = (Pointer { to: base, from: base }, probe.source.size() - base);
        let bytes = probe.fetch(SUPERBLOCK.name, start, LONGEST.min(present))?;
        let (mut cursor, mut superblock) = (bytes.cursor(), Self::blank(base, 0));
        let read = superblock.read_fields(&mut cursor);
        superblock.range = ByteRange::new(base, cursor.position());
        probe.claim(&SUPERBLOCK, superblock.range, superblock.range.len());
        read.map(|()| superblock).map_err(|mut fault| match fault.cause {
            Cause::Invalid if present < LONGEST && cursor.left() < 16 => {
                probe.past_end(SUPERBLOCK.name, start, present + 1)
            }
            _ => {
                fault.range = fault.evidence;
                fault
            }
        })
    }

    fn read_fields(&mut self, cursor: &mut Cursor) -> Read<()> {
        cursor.bytes("signature", 8)?;
        self.version = cursor.uint("version", 1)?;
        if self.version > NEWEST {
            let cause =
                if self.version == NEWEST + 1 { Cause::Unsupported } else { Cause::Invalid };
            return Err(cursor.fault(cause, format!("has the unknown version {}", self.version)));
        }
        if self.version < 2 {
            version_zero(cursor, "free-space version")?;
            version_zero(cursor, "root symbol table entry version")?;
            cursor.reserved(1)?;
            version_zero(cursor, "shared header message version")?;
        }
        self.geometry.offset_size = field_width(cursor, "size of offsets")?;
        self.geometry.length_size = field_width(cursor, "size of lengths")?;
        if self.version < 2 { self.read_old(cursor) } else { self.read_new(cursor) }
    }

    fn read_old(&mut self, cursor: &mut Cursor) -> Read<()> {
        cursor.reserved(1)?;
        self.geometry.group_leaf_k = half_capacity(cursor, "group leaf node K")?;
        self.geometry.group_internal_k = half_capacity(cursor, "group internal node K")?;
        self.read_flags(cursor, 4)?;
        if self.version == 1 {
            self.geometry.chunk_k = half_capacity(cursor, "indexed storage internal node K")?;
            cursor.reserved(2)?;
        }
        self.read_addresses(cursor)?;
        let driver = self.address(cursor, "driver information block address")?;
        let entry = cursor.position();
        cursor.uint("link name offset", self.geometry.length_size)?;
        self.read_root(cursor, "object header address")?;
        let cache_type = cursor.uint("cache type", 4)?;
        expect(cursor, cache_type <= 2, format_args!("gives the root the cache type {cache_type}"));
        cursor.reserved(4)?;
        cursor.bytes("scratch pad", 16)?;
        cursor.label(entry, || "root group symbol table entry");
        let probe = cursor.probe;
        self.driver = driver.and_then(|at| probe.or_lose(Loss::Nothing, read_driver(probe, at)));
        Ok(())
    }

    fn read_new(&mut self, cursor: &mut Cursor) -> Read<()> {
        self.read_flags(cursor, 1)?;
        self.read_addresses(cursor)?;
        self.read_root(cursor, "root group object header address")?;
        self.checksum_at = Some(ByteRange::at(cursor.position(), 4));
        cursor.part("checksum", 4)?;
        let (probe, base) = (cursor.probe, self.geometry.base);
        let whole =
            probe.fetch(SUPERBLOCK.name, Pointer { to: base, from: base }, cursor.consumed());
        if probe.or_lose(Loss::Nothing, whole?.verify()).is_none() {
            (self.flags, self.expected_size) = (0, None);
        }
        Ok(())
    }

    fn read_flags(&mut self, cursor: &mut Cursor, width: u64) -> Read<()> {
        self.flags_at = ByteRange::at(cursor.position(), width);
        self.flags = cursor.uint("file consistency flags", width)?;
        expect(cursor, self.flags <= 7, format_args!("has the unknown flags {:#04x}", self.flags));
        Ok(())
    }

    fn read_addresses(&mut self, cursor: &mut Cursor) -> Read<()> {
        let width = self.geometry.offset_size;
        let stored_base = cursor.uint("base address", width)?;
        self.extension = self.address(cursor, "superblock extension address")?;
        self.end_of_file_at = ByteRange::at(cursor.position(), width);
        let end = cursor.uint("end of file address", width)?;
        // Only this address includes the stored base, which is stale if bytes were put in front.
        self.expected_size =
            Some(end.saturating_sub(stored_base).saturating_add(self.geometry.base));
        Ok(())
    }

    fn read_root(&mut self, cursor: &mut Cursor, name: &'static str) -> Read<()> {
        let root = self.address(cursor, name)?.filter(|root| root.to != self.geometry.base);
        self.root = root.ok_or_else(|| cursor.fault(Cause::Signature, "names no root group"))?;
        Ok(())
    }

    fn address(&self, cursor: &mut Cursor, name: &'static str) -> Read<Option<Pointer>> {
        let from = cursor.position();
        let address = cursor.optional(name, self.geometry.offset_size, "undefined")?;
        Ok(address.map(|address| Pointer { to: address.saturating_add(self.geometry.base), from }))
    }

    /// Whether its writer allows readers beside it, and so keeps the metadata fit for them.
    pub(crate) fn is_swmr(&self) -> bool {
        self.version == 3 && self.flags & Self::SWMR != 0
    }

    /// Whether the flags say that a writer has the file open, or died with it open.
    pub fn is_flagged(&self) -> bool {
        match self.version {
            // Old libraries left 3 here in files that they closed cleanly.
            ..=2 => self.flags == Self::WRITING,
            _ => self.flags & (Self::WRITING | Self::SWMR) != 0,
        }
    }
}

/// Reports a field for which libhdf5 refuses the file, although the rest can be read without it.
fn expect(cursor: &Cursor, holds: bool, complaint: std::fmt::Arguments) {
    if !holds {
        let mut fault =
            cursor.fault(Cause::Invalid, format!("{complaint}, so libhdf5 refuses the file"));
        fault.range = fault.evidence;
        cursor.probe.report(fault, Loss::Nothing);
    }
}

fn version_zero(cursor: &mut Cursor, name: &'static str) -> Read<()> {
    let version = cursor.uint(name, 1)?;
    expect(cursor, version == 0, format_args!("gives {version} as the {name}, instead of 0"));
    Ok(())
}

fn field_width(cursor: &mut Cursor, name: &'static str) -> Read<u64> {
    let width = cursor.uint(name, 1)?;
    if !matches!(width, 2 | 4 | 8 | 16 | 32) {
        let complaint = format!("gives {width} as the {name}, instead of 2, 4, 8, 16 or 32");
        return Err(cursor.fault(Cause::Invalid, complaint));
    }
    Ok(width)
}

pub(crate) fn half_capacity(cursor: &mut Cursor, name: &'static str) -> Read<u64> {
    let k = cursor.uint(name, 2)?;
    cursor.ensure(k > 0, || format!("gives 0 as the {name}")).map(|()| k)
}

fn read_driver(probe: &Probe, at: Pointer) -> Read<String> {
    let bytes = probe.fetch(DRIVER_BLOCK.name, at, 16)?;
    let mut cursor = bytes.cursor();
    cursor.version(0..=0)?;
    cursor.reserved(3)?;
    let len = 16 + cursor.uint("driver information size", 4)?;
    probe.claim(&DRIVER_BLOCK, ByteRange::at(at.to, len), len);
    Ok(lossy(cursor.text("driver identification", 8)?))
}
