//! The first 16 bytes, and finding the footer whether or not they point to it.

use super::footer::{self, Footer, OPENING};
use crate::{ByteOrder, ByteRange, Number, Source};

pub const HEADER: ByteRange = ByteRange { start: 0, end: 16 };
pub const ORDER_BYTE: ByteRange = ByteRange { start: 0, end: 1 };
pub const UNUSED_BYTES: ByteRange = ByteRange { start: 1, end: 8 };
pub const OFFSET_BYTES: ByteRange = ByteRange { start: 8, end: 16 };
/// How far from the end of the file a footer is looked for.
const SEARCHED_TAIL: u64 = 1 << 20;
const MOST_CANDIDATES: usize = 8;

/// The first 16 bytes.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub bytes: [u8; 16],
    /// The order that byte 0 states, unless only the other one leads to the footer.
    pub order: ByteOrder,
}

impl Header {
    pub fn read(source: &Source) -> Option<Self> {
        let bytes = source.array(0).ok()?;
        let mut readings = [ByteOrder::Little, ByteOrder::Big].map(|order| Header { bytes, order });
        if bytes[0] == 1 {
            readings.reverse();
        }
        readings.into_iter().find(|header| header.leads_to_footer(source)).or(Some(readings[0]))
    }

    pub fn footer_offset(&self) -> u64 {
        let offset = Number::unsigned(8).in_order(self.order).value(&self.bytes[8..]);
        offset.as_u64().unwrap_or_default()
    }

    pub fn leads_to_footer(&self, source: &Source) -> bool {
        self.footer_offset() >= HEADER.end && opens_at(source, self.footer_offset())
    }

    /// What it should be in a file whose footer is at this offset.
    pub fn pointing_to(&self, footer: u64) -> [u8; 16] {
        let mut bytes = [0; 16];
        bytes[0] = self.order_byte();
        bytes[8..].copy_from_slice(&match self.order {
            ByteOrder::Big => footer.to_be_bytes(),
            _ => footer.to_le_bytes(),
        });
        bytes
    }

    /// What byte 0 should be.
    pub fn order_byte(&self) -> u8 {
        (self.order == ByteOrder::Big).into()
    }

    pub fn order_name(&self) -> &'static str {
        if self.order == ByteOrder::Big { "big-endian" } else { "little-endian" }
    }
}

/// Whether `<VLSV>` stands at this offset.
pub fn opens_at(source: &Source, offset: u64) -> bool {
    source.array::<6>(offset).is_ok_and(|bytes| bytes == OPENING.as_bytes())
}

/// The footer: where the header points, else at the start or near the end of the file, else
/// whatever elements are left where the header points.
pub fn find_footer(source: &Source, header: &Header) -> Option<Footer> {
    let stated = header.footer_offset();
    if header.leads_to_footer(source) {
        return footer_at(source, stated);
    } else if opens_at(source, 0) {
        return footer_at(source, 0);
    }
    search_tail(source).or_else(|| {
        let is_near_end = (HEADER.end..source.size()).contains(&stated)
            && source.size() - stated <= SEARCHED_TAIL;
        footer_at(source, is_near_end.then_some(stated)?).filter(|rest| !rest.elements.is_empty())
    })
}

fn footer_at(source: &Source, offset: u64) -> Option<Footer> {
    let parse = |len| {
        let bytes = source.read_vec(ByteRange::at(offset, len).clipped_to(source.size())).ok()?;
        Some(Footer::parse(&bytes, offset))
    };
    let short = parse(SEARCHED_TAIL)?;
    let goes_on = short.range.len() == SEARCHED_TAIL;
    if goes_on { parse(footer::LONGEST) } else { Some(short) }
}

/// The last `<VLSV>` near the end that is followed by elements whose arrays begin before it.
fn search_tail(source: &Source) -> Option<Footer> {
    let start = source.size().saturating_sub(SEARCHED_TAIL).max(HEADER.end);
    let tail = source.read_vec(ByteRange::new(start, source.size())).ok()?;
    let openings = tail.windows(OPENING.len()).enumerate().rev();
    let openings = openings.filter(|(_, window)| *window == OPENING.as_bytes());
    let candidates = openings.map(|(at, _)| Footer::parse(&tail[at..], start + at as u64));
    candidates.take(MOST_CANDIDATES).find(|footer| {
        let before = footer.elements.iter().filter(|e| e.offset <= footer.range.start).count();
        2 * before > footer.elements.len() || footer.is_whole() && footer.range.start == HEADER.end
    })
}
