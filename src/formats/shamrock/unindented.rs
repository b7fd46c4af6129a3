//! A header's text in memory, without the indentation that makes up two thirds of it.

use std::ops::Range;

use crate::{ByteRange, Source, batches};

const READ_AT_ONCE: u64 = 8 << 20;
/// Further lines keep their indentation, so that a text of nothing but line ends takes no more room.
const MOST_LINES: usize = 1 << 26;
/// The distance between the positions whose offsets are kept.
const STRIDE: usize = 512;

pub struct Unindented {
    pub bytes: Vec<u8>,
    /// How many spaces were dropped after each line end.
    indents: Vec<u8>,
    /// The place of every [`STRIDE`]th byte.
    places: Vec<Place>,
}

#[derive(Clone, Copy)]
struct Place {
    line: usize,
    offset: u64,
}

impl Unindented {
    pub fn read(source: &Source, range: ByteRange) -> Option<Self> {
        // Only the part of it that is written to takes memory.
        let mut bytes = source.holds(range).then(|| source.buffer_for(range).ok())??;
        let mut indents = Vec::new();
        let mut len = 0;
        for batch in batches(range.start..range.end, READ_AT_ONCE) {
            let fresh = &mut bytes[len..][..(batch.end - batch.start) as usize];
            source.read_into(batch.start, fresh).ok()?;
            len += drop_indents(fresh, &mut indents);
        }
        bytes.truncate(len);
        bytes.shrink_to_fit();
        let mut text = Unindented { bytes, indents, places: Vec::new() };
        let mut place = Place { line: 0, offset: range.start };
        for start in (0..=len).step_by(STRIDE) {
            text.places.push(place);
            place = text.after(place, start..len.min(start + STRIDE));
        }
        Some(text)
    }

    /// Where the byte at a position is in the file, or where the text ends.
    pub fn offset(&self, position: usize) -> u64 {
        self.place(position).offset
    }

    /// These bytes as the file has them.
    pub fn as_stored(&self, span: Range<usize>) -> Vec<u8> {
        let mut indents = self.indents.iter().skip(self.place(span.start).line);
        let mut stored = Vec::new();
        for line in self.bytes[span].split_inclusive(|&byte| byte == b'\n') {
            stored.extend_from_slice(line);
            let indent = indents.next().filter(|_| line.ends_with(b"\n"));
            stored.resize(stored.len() + indent.map_or(0, |&spaces| spaces.into()), b' ');
        }
        stored
    }

    fn place(&self, position: usize) -> Place {
        self.after(self.places[position / STRIDE], position - position % STRIDE..position)
    }

    /// The place that follows some bytes, given that of the first.
    fn after(&self, first: Place, span: Range<usize>) -> Place {
        let len = span.len() as u64;
        let lines = memchr::memchr_iter(b'\n', &self.bytes[span]).count();
        let indents = self.indents.iter().skip(first.line).take(lines);
        let dropped: u64 = indents.map(|&spaces| u64::from(spaces)).sum();
        Place { line: first.line + lines, offset: first.offset + len + dropped }
    }
}

/// Moves what is not indentation to the start, and returns its length.
fn drop_indents(text: &mut [u8], indents: &mut Vec<u8>) -> usize {
    let mut read = 0;
    let mut kept = 0;
    while indents.len() < MOST_LINES
        && let Some(end) = memchr::memchr(b'\n', &text[read..])
    {
        let next = read + end + 1;
        text.copy_within(read..next, kept);
        kept += next - read;
        let spaces = text[next..].iter().take(u8::MAX.into()).take_while(|&&byte| byte == b' ');
        let spaces = spaces.count();
        indents.push(spaces as u8);
        read = next + spaces;
    }
    text.copy_within(read.., kept);
    kept + text.len() - read
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_keeps_its_offset_and_the_text_comes_back() {
        let lines = (0..700).map(|line| format!("{}{line} x\n", " ".repeat(line * 7 % 300)));
        let file = format!("head  {}\n\n    ", lines.collect::<String>()).into_bytes();
        let source = Source::in_memory("a", file.clone());
        let text = Unindented::read(&source, ByteRange::new(4, source.size())).unwrap();
        let len = text.bytes.len();
        assert!(len < file.len() / 8);
        for (position, &byte) in text.bytes.iter().enumerate() {
            assert_eq!(file[text.offset(position) as usize], byte);
        }
        assert_eq!(text.as_stored(0..len), file[4..]);
        let middle = text.offset(1000) as usize..text.offset(3001) as usize;
        assert_eq!(text.as_stored(1000..3001), file[middle]);
    }
}
