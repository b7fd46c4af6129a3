//! The footer's elements, each tied to its bytes.
//!
//! The footer only looks like XML: libvlsv escapes nothing. So each element is parsed by itself,
//! and one that cannot be read costs no other.

use std::borrow::Cow;

use quick_xml::events::Event;

use crate::ByteRange;

pub const OPENING: &str = "<VLSV>";
pub const CLOSING: &str = "</VLSV>";
/// The most that is read as a footer. Real ones stay below 100 kB.
pub const LONGEST: u64 = 16 << 20;
const LONGEST_ELEMENT: usize = 64 << 10;
const MOST_ATTRIBUTES: usize = 256;
/// After so many failures in a row or apart, the rest is given up: each costs a long search.
const MOST_FAILURES: usize = 1000;

/// An attribute as it is written, with no entity expanded.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub key: String,
    pub value: String,
    /// From its key to its closing quote.
    pub range: ByteRange,
    /// Whether an XML parser accepts the value.
    pub is_xml: bool,
}

impl Attribute {
    /// The value for display: analysator's writer does escape.
    pub fn expanded(&self) -> Cow<'_, str> {
        quick_xml::escape::unescape(&self.value).unwrap_or(Cow::Borrowed(&self.value))
    }
}

/// One element: the description of an array.
#[derive(Clone, Debug)]
pub struct Element {
    pub tag: String,
    pub attributes: Vec<Attribute>,
    /// Its content: where it says that the array begins.
    pub offset: u64,
    pub offset_range: ByteRange,
    pub range: ByteRange,
}

impl Element {
    pub fn attribute(&self, key: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.key == key)
    }

    /// The value of an attribute; empty if it is absent.
    pub fn text(&self, key: &str) -> &str {
        self.attribute(key).map_or("", |attribute| &attribute.value)
    }

    pub fn integer(&self, key: &str) -> Option<u64> {
        self.text(key).trim().parse().ok()
    }
}

/// What could be read of a footer.
#[derive(Clone, Debug, Default)]
pub struct Footer {
    /// Up to `</VLSV>` and the white space after it, or as far as was read if that is missing.
    pub range: ByteRange,
    pub elements: Vec<Element>,
    /// The stretches that are not elements.
    pub unreadable: Vec<ByteRange>,
    /// Whether `</VLSV>` was reached.
    pub closed: bool,
}

impl Footer {
    /// Parses the bytes from file position `origin` on, whether or not `<VLSV>` stands there.
    pub fn parse(bytes: &[u8], origin: u64) -> Self {
        let text = same_length_text(bytes);
        let parser = Parser { bytes, text: &text, origin };
        let mut footer = Footer::default();
        let mut at = if text.starts_with(OPENING) { OPENING.len() } else { 0 };
        let (mut failures, mut after_failure) = (0, false);
        loop {
            at = parser.skip_space(at);
            if at == text.len() {
                break;
            } else if text[at..].starts_with(CLOSING) {
                (footer.closed, at) = (true, parser.skip_space(at + CLOSING.len()));
                break;
            } else if let Some(element) = parser.element(at) {
                (at, after_failure) = ((element.range.end - origin) as usize, false);
                footer.elements.push(element);
                continue;
            }
            failures += 1;
            let next = if failures < MOST_FAILURES { parser.next_start(at) } else { text.len() };
            let stretch = parser.range(at, at + text[at..next].trim_ascii_end().len());
            match footer.unreadable.last_mut() {
                Some(last) if after_failure => *last = last.hull(stretch),
                _ => footer.unreadable.push(stretch),
            }
            (at, after_failure) = (next, true);
        }
        footer.range = parser.range(0, at);
        footer
    }

    /// Whether every element that was written is there.
    pub fn is_whole(&self) -> bool {
        self.closed && self.unreadable.is_empty()
    }

    /// Whether libvlsv wrote it, which sorts what analysator leaves unsorted.
    pub fn is_from_libvlsv(&self) -> bool {
        let sorted = |element: &Element| element.attributes.is_sorted_by_key(|a| &a.key);
        self.elements.is_sorted_by_key(|element| &element.tag) && self.elements.iter().all(sorted)
    }
}

/// The bytes as text in which every position is kept.
fn same_length_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| '\0'));
    }
    text
}

struct Parser<'a> {
    bytes: &'a [u8],
    text: &'a str,
    origin: u64,
}

impl Parser<'_> {
    fn range(&self, start: usize, end: usize) -> ByteRange {
        ByteRange::new(self.origin + start as u64, self.origin + end as u64)
    }

    fn skip_space(&self, at: usize) -> usize {
        self.text.len() - self.text[at..].trim_ascii_start().len()
    }

    /// The next `<` that begins a line or follows a tag, and does not close an element.
    fn next_start(&self, after: usize) -> usize {
        let mut starts = self.text[after..].match_indices('<').map(|(at, _)| after + at);
        let begins = |&at: &usize| {
            let (before, rest) = (self.text[after..at].trim_end_matches(' '), &self.text[at..]);
            before.ends_with(['\n', '>', '\0'])
                && (!rest.starts_with("</") || rest.starts_with(CLOSING))
        };
        starts.find(begins).unwrap_or(self.text.len())
    }

    fn element(&self, at: usize) -> Option<Element> {
        let window = &self.text[at..self.text.floor_char_boundary(at + LONGEST_ELEMENT)];
        if !window.starts_with('<') {
            return None;
        }
        let mut reader = quick_xml::Reader::from_str(window);
        let Ok(Event::Start(start)) = reader.read_event() else { return None };
        let content_start = at + reader.buffer_position() as usize;
        let Ok(Event::Text(_)) = reader.read_event() else { return None };
        let content_end = at + reader.buffer_position() as usize;
        let Ok(Event::End(_)) = reader.read_event() else { return None };
        let attributes = start.attributes().enumerate().map(|(count, attribute)| {
            self.attribute(&attribute.ok().filter(|_| count < MOST_ATTRIBUTES)?)
        });
        Some(Element {
            tag: Some(start.name().0).filter(|tag| is_name(tag))?.into(),
            attributes: attributes.collect::<Option<_>>()?,
            offset: self.text.get(content_start..content_end)?.trim_ascii().parse().ok()?,
            offset_range: self.range(content_start, content_end),
            range: self.range(at, at + reader.buffer_position() as usize),
        })
    }

    fn attribute(&self, parsed: &quick_xml::events::attributes::Attribute) -> Option<Attribute> {
        // quick-xml lends slices of the text, so their addresses tell where they lie.
        let position = |part: &str| part.as_ptr().addr().checked_sub(self.text.as_ptr().addr());
        let (key, value) = (parsed.key.0, &*parsed.value);
        let (start, value_start) = (position(key)?, position(value)?);
        let stored = self.bytes.get(value_start..value_start + value.len())?;
        let forbidden = |c: char| c == '<' || c < ' ' && !matches!(c, '\t' | '\n' | '\r');
        (is_name(key) && !stored.contains(&0)).then(|| Attribute {
            key: key.into(),
            value: String::from_utf8_lossy(stored).into(),
            range: self.range(start, value_start + value.len() + 1),
            is_xml: !value.contains(forbidden) && quick_xml::escape::unescape(value).is_ok(),
        })
    }
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_control() || "<>\"'&".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_element_costs_only_itself_and_the_rest_keep_their_bytes() {
        let bytes = b"<VLSV>\n <A n=\"\xb5<\">16</A>\n <B n=\"5\" disk\">20</B>\n <C n=\"&lt;\">24</C>\n</VLSV>\n";
        let footer = Footer::parse(bytes, 100);
        let at = |range: ByteRange| &bytes[range.indices_from(100)];
        let [a, c] = &footer.elements[..] else { panic!("{footer:?}") };
        assert_eq!(at(a.attributes[0].range), b"n=\"\xb5<\"");
        assert_eq!((a.attributes[0].is_xml, c.attributes[0].is_xml), (false, true));
        assert_eq!((c.offset, at(c.offset_range)), (24, &b"24"[..]));
        assert_eq!((c.text("n"), &*c.attributes[0].expanded()), ("&lt;", "<"));
        assert_eq!(at(footer.unreadable[0]), b"<B n=\"5\" disk\">20</B>");
        assert!(footer.closed && at(footer.range) == bytes);
    }
}
