//! Changes that leave a file's framing intact, so that they reach the code behind it.

use std::ops::Range;

/// Numbers at which arithmetic and allocations go wrong.
const EXTREMES: [u64; 14] = [
    0,
    1,
    2,
    3,
    255,
    65_536,
    (1 << 31) - 1,
    u32::MAX as u64,
    1 << 32,
    1 << 40,
    1 << 61,
    (1 << 63) - 1,
    1 << 63,
    u64::MAX,
];
const ODD_NUMBERS: [&str; 6] = ["-1", "1e308", "-1e308", "5e-324", "null", "18446744073709551616"];

/// Random choices that follow from a seed.
pub struct Dice(pub u64);

impl Dice {
    /// A number below `bound`, or 0 if there is none.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound.max(1)
    }

    fn extreme(&mut self) -> u64 {
        EXTREMES[self.below(EXTREMES.len())]
    }
}

/// Makes one change to a file of this format. `scramble` is any change to a few bytes.
pub fn mutate(
    format: &str,
    bytes: &mut Vec<u8>,
    dice: &mut Dice,
    scramble: impl FnOnce(&mut Vec<u8>),
) {
    let texts = texts(format, bytes);
    if texts.is_empty() || dice.below(4) == 0 {
        return change_in_place(bytes, dice, scramble);
    }
    let range = texts[dice.below(texts.len())].clone();
    let mut text = bytes[range.clone()].to_vec();
    match dice.below(3) {
        0 => scramble(&mut text),
        _ => replace_number(&mut text, dice),
    }
    if format == "shamrock" {
        bytes[range.start - 8..range.start].copy_from_slice(&(text.len() as u64).to_le_bytes());
    }
    bytes.splice(range, text);
}

fn word_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// The JSON headers or the XML footer, whose lengths may change.
fn texts(format: &str, bytes: &[u8]) -> Vec<Range<usize>> {
    let mut next = 0usize;
    let header = |_| {
        let start = next + 8;
        next = start.checked_add(word_at(bytes, next)?).filter(|&end| end <= bytes.len())?;
        Some(start..next)
    };
    match format {
        "shamrock" => (0..3).map_while(header).collect(),
        "vlsv" => {
            let footer = word_at(bytes, 8).map(|start| start..bytes.len());
            footer.into_iter().filter(|footer| !footer.is_empty()).collect()
        }
        _ => Vec::new(),
    }
}

fn replace_number(text: &mut Vec<u8>, dice: &mut Dice) {
    let begins = |&at: &usize| text[at].is_ascii_digit() && b":,[\"> ".contains(&text[at - 1]);
    let starts: Vec<usize> = (1..text.len()).filter(begins).collect();
    let Some(&start) = starts.get(dice.below(starts.len())) else { return };
    let len = text[start..].iter().take_while(|byte| b"0123456789.e+-".contains(byte)).count();
    let number = match dice.below(4) {
        0 => ODD_NUMBERS[dice.below(ODD_NUMBERS.len())].into(),
        1 => dice.below(70).to_string(),
        _ => dice.extreme().to_string(),
    };
    text.splice(start..start + len, number.bytes());
}

/// Keeps the length, since every later address would otherwise be wrong.
fn change_in_place(bytes: &mut [u8], dice: &mut Dice, scramble: impl FnOnce(&mut Vec<u8>)) {
    let (len, at) = (bytes.len(), dice.below(bytes.len()));
    // Counts and addresses are small numbers, which sets them apart from bulk data and padding.
    let next_small = |from: usize| {
        let is_small = |&at: &usize| word_at(bytes, at).is_some_and(|n| n % 256 > 0 && n <= len);
        (from..len).find(is_small).unwrap_or(from)
    };
    let (at, new) = match dice.below(5) {
        0 => (next_small(at), dice.extreme().to_le_bytes().into()),
        1 => (at, dice.extreme().to_le_bytes()[..1 << dice.below(4)].into()),
        // One address in the place of another makes cycles and shared structures.
        2 => (
            next_small(at),
            bytes[next_small(dice.below(len))..len].iter().take(8).copied().collect(),
        ),
        _ => {
            let mut window = bytes[at..len.min(at + 32)].to_vec();
            scramble(&mut window);
            (at, window)
        }
    };
    bytes[at..].iter_mut().zip(new).for_each(|(old, new)| *old = new);
}
