//! Putting a rescued file together, with a footer as libvlsv spells it.

use itertools::Itertools;

use crate::rescue::{MARK, Refusal};
use crate::source::edit::{Edit, edited};
use crate::vlsv::container::Entry;
use crate::vlsv::container::footer::{CLOSING, Element, OPENING};
use crate::vlsv::container::header::{HEADER, Header};
use crate::{ByteRange, Source, Splice, Value};

/// An array of the new file.
pub struct Listed {
    /// Where it lies in the damaged file.
    pub bytes: ByteRange,
    element: Element,
    text: Vec<u8>,
    edits: Vec<Edit>,
}

impl Listed {
    /// An array with so many rows and these bytes, described by an element in the source.
    pub fn new(
        source: &Source,
        entry: &Entry,
        rows: u64,
        bytes: ByteRange,
    ) -> Result<Self, Refusal> {
        let element = entry.element.clone();
        let text =
            source.read_vec(element.range).map_err(|error| Refusal::Hopeless(error.to_string()))?;
        let edits = (rows != entry.rows).then(|| setting(&element, "arraysize", &rows.to_string()));
        Ok(Listed { bytes, text, edits: edits.into_iter().collect(), element })
    }

    /// The same by a sibling's element, which in 2013 had a copy of a parameter's value.
    pub fn borrowed(
        sibling: &Source,
        entry: &Entry,
        rows: u64,
        bytes: ByteRange,
        own: &Source,
    ) -> Result<Self, Refusal> {
        let mut listed = Self::new(sibling, entry, rows, bytes)?;
        let number = entry.number.filter(|number| u64::from(number.size) == bytes.len());
        if let Some(number) = number.filter(|_| entry.element.attribute("value").is_some())
            && let Ok(stored) = own.bytes(bytes)
        {
            listed.edits.push(setting(&entry.element, "value", &as_in_cpp(&number.value(&stored))));
        }
        Ok(listed)
    }

    fn line(&self, offset: u64, mark: Option<&str>) -> Vec<u8> {
        let mut edits = self.edits.clone();
        edits.push((self.element.offset_range, offset.to_string().into_bytes()));
        // libvlsv escapes nothing, and has room for 1,023 bytes.
        let plain = |text: &str| text.replace(|c: char| !c.is_ascii() || "\"<>&".contains(c), "'");
        edits.extend(mark.map(|text| setting(&self.element, MARK, &plain(text))));
        [b"   ", &edited(&self.text, self.element.range.start, edits)[..], b"\n"].concat()
    }
}

/// Replaces an attribute, or adds it where libvlsv's sorting would.
fn setting(element: &Element, key: &str, value: &str) -> Edit {
    let text = format!("{key}=\"{value}\"");
    if let Some(old) = element.attribute(key) {
        return (old.range, text.into_bytes());
    }
    let before = element.attributes.iter().rfind(|attribute| *attribute.key < *key);
    let tag_end = element.range.start + 1 + element.tag.len() as u64;
    (ByteRange::at(before.map_or(tag_end, |it| it.range.end), 0), format!(" {text}").into_bytes())
}

/// A number as a C++ stream prints it: a float to six significant digits.
fn as_in_cpp(value: &Value) -> String {
    let float = match value {
        Value::Int(integer) => return integer.to_string(),
        _ => value.as_f64().unwrap_or(f64::NAN),
    };
    let rounded = format!("{float:.5e}");
    let number = |text: &str| text.parse().unwrap_or(float);
    match rounded
        .split_once('e')
        .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
    {
        Some((digits, power @ (..-4 | 6..))) => format!("{}e{power:+03}", number(digits)),
        _ => number(&rounded).to_string(),
    }
}

/// The parts of the new file.
pub struct Assembly {
    pub header: Header,
    /// In the order of the footer.
    pub listed: Vec<Listed>,
    /// Where the data ends, if all of it is kept. Otherwise the listed arrays close ranks.
    pub data_end: Option<u64>,
    /// The damaged file's footer, if it serves as it is.
    pub own_footer: Option<ByteRange>,
}

impl Assembly {
    /// The mark is an attribute of the first element: readers ask only for those that they know.
    pub fn splice(&self, mark: Option<&str>) -> Splice {
        let mut offsets = self.listed.iter().map(|array| array.bytes.start).collect_vec();
        let (mut kept, mut end) = (Vec::new(), HEADER.end);
        if let Some(data_end) = self.data_end {
            kept.push(ByteRange::new(end, data_end));
            end = data_end;
        } else {
            for at in (0..offsets.len()).sorted_by_key(|&at| self.listed[at].bytes) {
                kept.push(self.listed[at].bytes);
                (offsets[at], end) = (end, end + self.listed[at].bytes.len());
            }
        }
        let mut splice = Splice::default();
        match self.header.pointing_to(end) {
            same if same == self.header.bytes => splice.keep(HEADER),
            new => splice.add(new),
        }
        kept.into_iter().for_each(|range| splice.keep(range));
        if let (Some(footer), None) = (self.own_footer, mark) {
            splice.keep(footer);
            return splice;
        }
        splice.add(format!("{OPENING}\n"));
        for (nth, (array, offset)) in self.listed.iter().zip(offsets).enumerate() {
            splice.add(array.line(offset, mark.filter(|_| nth == 0)));
        }
        splice.add(format!("{CLOSING}\n"));
        splice
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_read_as_printf_g_gives_them() {
        let floats = [0.0, 0.260_279_3, 1.3e7, -150_000.0, 999_999.9, 0.000_012_345_678, 0.0001];
        let expected = ["0", "0.260279", "1.3e+07", "-150000", "1e+06", "1.23457e-05", "0.0001"];
        assert_eq!(floats.map(|float: f64| as_in_cpp(&float.into())), expected);
    }
}
