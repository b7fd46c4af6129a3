//! Numbers, sizes and lists as people read them, and making text from a file safe to show.

use std::borrow::Cow;

use itertools::Itertools;

/// A whole number with thousands separators: `1,204,113`.
pub fn count(number: impl TryInto<u128>) -> String {
    let digits = number.try_into().unwrap_or(0).to_string();
    let groups = digits.as_bytes().rchunks(3).rev();
    groups.map(String::from_utf8_lossy).join(",")
}

/// A number with its noun: `1 patch`, `1,024 patches`.
pub fn counted(number: impl TryInto<u128>, noun: &str) -> String {
    match number.try_into().unwrap_or(0) {
        1 => format!("1 {noun}"),
        number => format!("{} {}", count(number), plural(noun)),
    }
}

/// The plural of a regular English noun.
pub fn plural(noun: &str) -> String {
    match noun.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if noun.ends_with("ch") || noun.ends_with(['s', 'x']) => format!("{noun}es"),
        _ => format!("{noun}s"),
    }
}

/// A size in binary units: `812 B`, `1.2 GiB`.
pub fn size(bytes: u64) -> String {
    const UNITS: [&str; 6] = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match bytes.checked_ilog(1024) {
        None | Some(0) => format!("{bytes} B"),
        Some(power) => {
            let scaled = bytes as f64 / (1u64 << (10 * power)) as f64;
            format!("{scaled:.1} {}", UNITS[power as usize - 1])
        }
    }
}

/// So many things of one size, whose number does not run into the size: `2 pieces of 512 KiB`.
pub fn counted_of(number: impl TryInto<u128>, noun: &str, bytes: u64) -> String {
    format!("{} of {}", counted(number, noun), size(bytes).replace(".0 ", " "))
}

/// The shortest text that reads back as the same number.
pub fn float<F>(value: F) -> String
where
    F: Into<f64> + Copy + std::fmt::Display + std::fmt::LowerExp,
{
    match value.into().abs() {
        magnitude if magnitude == 0.0 || (1e-4..1e9).contains(&magnitude) => format!("{value}"),
        _ => format!("{value:e}"),
    }
}

/// A number rounded to six significant digits, for tables and summaries.
pub fn short_float(value: f64) -> String {
    rounded(value, 6)
}

/// A number rounded to so many significant digits, which are at least one.
pub fn rounded(value: f64, digits: usize) -> String {
    float(format!("{value:.*e}", digits - 1).parse::<f64>().unwrap_or(value))
}

/// The product of some units, each to its power: `m s^-2`.
pub fn unit_of_powers<'a>(powers: impl IntoIterator<Item = (&'a str, f64)>) -> String {
    let factors = powers.into_iter().filter(|&(_, power)| power != 0.0);
    factors
        .map(|(unit, power)| if power == 1.0 { unit.into() } else { format!("{unit}^{power}") })
        .join(" ")
}

/// A multiple of a unit: `1e-6 m`. It is empty for a pure number.
pub fn scaled_unit(factor: f64, unit: &str) -> String {
    let factor = match short_float(factor).parse::<f64>() {
        _ if factor == 1.0 => String::new(),
        // Zeros in place of the digits that were rounded off would pass for exact.
        Ok(rounded) if rounded >= 1e6 => format!("{rounded:e}"),
        _ => short_float(factor),
    };
    format!("{factor} {unit}").trim().into()
}

/// A shape: `512 x 3`, or `scalar`.
pub fn shape(dims: &[u64]) -> String {
    if dims.is_empty() { "scalar".into() } else { dims.iter().join(" x ") }
}

/// Ids with their noun, runs joined and a long list cut: `patches 3, 57-63`.
pub fn numbered(noun: &str, ids: impl IntoIterator<Item = u64>) -> String {
    const SHOWN_RUNS: usize = 12;
    let ids = ids.into_iter().sorted_unstable().dedup().collect_vec();
    let runs = ids.chunk_by(|a, b| a + 1 == *b).collect_vec();
    let mut list = runs
        .iter()
        .take(SHOWN_RUNS)
        .map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run.iter().join(""),
        })
        .join(", ");
    let hidden: usize = runs.iter().skip(SHOWN_RUNS).map(|run| run.len()).sum();
    if hidden > 0 {
        list += &format!(" and {} more", count(hidden));
    }
    format!("{} {list}", if ids.len() == 1 { noun.into() } else { plural(noun) })
}

/// The first `shown` items, then how many more there are.
pub fn some_of<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, shown: usize) -> String {
    let mut items = items.into_iter();
    let list = items.by_ref().take(shown).join(", ");
    match items.count() {
        0 => list,
        hidden => format!("{list} and {} more", count(hidden)),
    }
}

/// Reads a byte position as people type it, or as dumpview prints it: `4096`, `4,096`, `0x1000`,
/// `4KiB`. Units are binary.
pub fn parse_offset(typed: &str) -> Result<u64, String> {
    let plain = typed.replace([',', '_', ' '], "").to_ascii_lowercase();
    let (digits, unit) =
        plain.split_at(plain.find(|c: char| !c.is_ascii_digit()).unwrap_or(plain.len()));
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|prefix| unit == *prefix || unit == format!("{prefix}ib"));
    let number = match plain.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => digits
            .parse::<u64>()
            .ok()
            .zip(power)
            .and_then(|(n, power)| n.checked_mul(1 << (10 * power))),
    };
    number.ok_or_else(|| "expected a number of bytes, such as 4096, 0x1000 or 4KiB".into())
}

/// Whether a terminal would act on this character, or reorder the text around it.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with every unprintable character spelled out, such as `\u{1b}` and `\n`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_people_write_them() {
        assert_eq!(count(9_878_424_576u64), "9,878,424,576");
        assert_eq!([counted(1, "patch"), counted(2, "entry")], ["1 patch", "2 entries"]);
        assert_eq!([size(812), size(1_288_490_189)], ["812 B", "1.2 GiB"]);
        assert_eq!([float(0.1f32), float(f64::MAX)], ["0.1", "1.7976931348623157e308"]);
        assert_eq!([short_float(2.0 / 3.0), short_float(f64::NAN)], ["0.666667", "NaN"]);
        assert_eq!(numbered("patch", [58, 3, 57, 59]), "patches 3, 57-59");
        assert!(numbered("rank", (0..40).step_by(2)).ends_with("22 and 8 more"));
    }

    #[test]
    fn offsets_are_read_as_printed_or_typed() {
        assert_eq!(
            ["4096", "4,096", "0x1000", "4 KiB", "4k"].map(parse_offset),
            [const { Ok(4096) }; 5]
        );
        assert!(
            ["", "-1", "4.5", "4kb", "99999999999T"]
                .iter()
                .all(|typed| parse_offset(typed).is_err())
        );
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("é\x1b[2J\n\u{9b}\u{202e}"), "é\\u{1b}[2J\\n\\u{9b}\\u{202e}");
    }
}
