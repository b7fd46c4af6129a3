//! The messages that object headers consist of.

pub mod attribute;
pub mod dataspace;
pub mod datatype;
pub mod external;
pub mod fill;
pub mod filters;
pub mod layout;
pub mod link;
pub mod shared;

use super::cursor::Cursor;
use crate::hdf5::fault::{Cause, Read};

pub const NIL: u16 = 0x00;
pub const DATASPACE: u16 = 0x01;
pub const LINK_INFO: u16 = 0x02;
pub const DATATYPE: u16 = 0x03;
pub const OLD_FILL: u16 = 0x04;
pub const FILL: u16 = 0x05;
pub const LINK: u16 = 0x06;
pub const EXTERNAL_FILES: u16 = 0x07;
pub const LAYOUT: u16 = 0x08;
pub const GROUP_INFO: u16 = 0x0a;
pub const FILTERS: u16 = 0x0b;
pub const ATTRIBUTE: u16 = 0x0c;
pub const COMMENT: u16 = 0x0d;
pub const OLD_TIME: u16 = 0x0e;
pub const SHARED_TABLE: u16 = 0x0f;
pub const CONTINUATION: u16 = 0x10;
pub const SYMBOL_TABLE: u16 = 0x11;
pub const TIME: u16 = 0x12;
pub const BTREE_K: u16 = 0x13;
pub const DRIVER_INFO: u16 = 0x14;
pub const ATTRIBUTE_INFO: u16 = 0x15;
pub const REFERENCE_COUNT: u16 = 0x16;
pub const FILE_SPACE: u16 = 0x17;
pub const CACHE_IMAGE: u16 = 0x18;

/// The flag of a message whose body only says where the real one is.
pub const SHARED: u8 = 0x02;
/// The flag of a message whose object was changed by a library that did not understand it.
pub const WAS_UNKNOWN: u8 = 0x20;
/// The flag of a message that a reader must understand.
const ESSENTIAL: u8 = 0x80;
const UNKNOWN: &str = "unknown message";

pub fn name(kind: u16) -> &'static str {
    match kind {
        NIL => "NIL message",
        DATASPACE => "dataspace message",
        LINK_INFO => "link info message",
        DATATYPE => "datatype message",
        OLD_FILL | FILL => "fill value message",
        LINK => "link message",
        EXTERNAL_FILES => "external data files message",
        LAYOUT => "data layout message",
        GROUP_INFO => "group info message",
        FILTERS => "filter pipeline message",
        ATTRIBUTE => "attribute message",
        COMMENT => "comment message",
        OLD_TIME | TIME => "modification time message",
        SHARED_TABLE => "shared message table message",
        CONTINUATION => "continuation message",
        SYMBOL_TABLE => "symbol table message",
        BTREE_K => "B-tree K values message",
        DRIVER_INFO => "driver info message",
        ATTRIBUTE_INFO => "attribute info message",
        REFERENCE_COUNT => "reference count message",
        FILE_SPACE => "file space info message",
        CACHE_IMAGE => "metadata cache image message",
        _ => UNKNOWN,
    }
}

/// Checks the flags in the prefix of a message, which `header` has just read.
#[inline]
pub fn check_flags(kind: u16, flags: u8, header: &Cursor) {
    const CONSTANT: u8 = 0x01;
    const UNSHARED: u8 = 0x04;
    const NEEDED_TO_WRITE: u8 = 0x08;
    const MARK_IF_UNKNOWN: u8 = 0x10;
    const SHAREABLE: u8 = 0x40;
    if flags & !(CONSTANT | UNSHARED) == 0 {
        return;
    }
    let has = |flag| flags & flag != 0;
    let clash = has(SHARED) && has(UNSHARED)
        || has(WAS_UNKNOWN) && (has(NEEDED_TO_WRITE) || !has(MARK_IF_UNKNOWN));
    header.expect(!clash, || {
        format!("has the contradictory flags {flags:#04x} on its {}", name(kind))
    });
    let can_be_shared =
        matches!(kind, DATASPACE | DATATYPE | OLD_FILL | FILL | FILTERS | ATTRIBUTE);
    header.doubt(!has(SHARED | SHAREABLE) || can_be_shared || name(kind) == UNKNOWN, || {
        format!("marks its {} for sharing", name(kind))
    });
}

/// Whether nothing else depends on this kind of message.
pub fn is_minor(kind: u16) -> bool {
    matches!(kind, COMMENT | OLD_TIME | TIME | REFERENCE_COUNT | GROUP_INFO)
        || name(kind) == UNKNOWN
}

/// Reads a message that [`is_minor`].
pub fn read_minor(kind: u16, flags: u8, body: &mut Cursor) -> Read<()> {
    match kind {
        COMMENT => drop(body.text("comment", body.left())?),
        OLD_TIME => {
            let digits = body.text("time", 14)?.iter().filter(|byte| byte.is_ascii_digit()).count();
            body.doubt(digits == 14, || "holds no date");
        }
        TIME => {
            body.version(1..=1)?;
            body.reserved(3)?;
            body.uint("seconds after the epoch", 4)?;
        }
        REFERENCE_COUNT => {
            body.version(0..=0)?;
            body.uint("reference count", 4)?;
            body.doubt(false, || "lies in a header of version 1, which has its own count");
        }
        GROUP_INFO => {
            body.version(0..=0)?;
            let flags = body.flags(3)?;
            if flags & 1 != 0 {
                body.uint("maximum compact links", 2)?;
                body.uint("minimum dense links", 2)?;
            }
            if flags & 2 != 0 {
                body.uint("estimated number of entries", 2)?;
                body.uint("estimated link name length", 2)?;
            }
        }
        _ if flags & ESSENTIAL != 0 => {
            let complaint = format!("has type {kind} and is marked as essential");
            return Err(body.fault(Cause::Unsupported, complaint));
        }
        _ => {}
    }
    Ok(())
}
