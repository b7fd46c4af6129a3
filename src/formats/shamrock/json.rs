//! JSON that knows where in the file each of its values lies.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::codes;
use super::frame::{Header, MAX_HEADER};
use super::unindented::Unindented;
use crate::source::edit::{Edit, edited};
use crate::{ByteRange, Finding, Findings, Kind, Node, NodeList, Source, Value, text};

/// One JSON value within a header. Cloning shares the header's bytes.
#[derive(Clone)]
pub struct Json {
    header: Arc<Unindented>,
    span: Range<usize>,
}

/// The members of an object, by key.
pub type Members = BTreeMap<String, Json>;

impl Json {
    /// The bytes of a range, not yet known to be valid JSON.
    pub fn read(source: &Source, range: ByteRange) -> Option<Json> {
        let header = Unindented::read(source, range)?;
        Some(Json { span: 0..header.bytes.len(), header: Arc::new(header) })
    }

    /// A header's text, unless it is cut or past the limit.
    pub fn of_header(source: &Source, header: Header, findings: &mut Findings) -> Option<Json> {
        if source.holds(header.text) && header.text.len() > MAX_HEADER {
            let (size, limit) = (text::size(header.text.len()), text::size(MAX_HEADER));
            findings.leave_unchecked(format!(
                "the {} takes {size}, past the limit of {limit}",
                header.name
            ));
            return None;
        }
        Json::read(source, header.text)
    }

    /// Its text, without indentation.
    pub fn bytes(&self) -> &[u8] {
        &self.header.bytes[self.span.clone()]
    }

    /// Its text as the file has it.
    pub fn as_stored(&self) -> Vec<u8> {
        self.header.as_stored(self.span.clone())
    }

    /// Where the byte at a position of [`Self::bytes`] is in the file.
    pub fn offset(&self, position: usize) -> u64 {
        self.header.offset(self.span.end.min(self.span.start + position))
    }

    pub fn range(&self) -> ByteRange {
        ByteRange::new(self.offset(0), self.offset(self.span.len()))
    }

    fn part(&self, raw: &RawValue) -> Json {
        let start = raw.get().as_ptr().addr() - self.header.bytes.as_ptr().addr();
        Json { span: start..start + raw.get().len(), ..self.clone() }
    }

    pub fn members(&self) -> serde_json::Result<Members> {
        let members: BTreeMap<String, &RawValue> = serde_json::from_slice(self.bytes())?;
        Ok(members.into_iter().map(|(key, raw)| (key, self.part(raw))).collect())
    }

    /// The elements, if it is an array.
    pub fn items(&self) -> Vec<Json> {
        let items: Vec<&RawValue> = serde_json::from_slice(self.bytes()).unwrap_or_default();
        items.into_iter().map(|raw| self.part(raw)).collect()
    }

    /// The value at a path of keys.
    pub fn get(&self, path: &[&str]) -> Option<Json> {
        path.iter().try_fold(self.clone(), |json, key| json.members().ok()?.remove(*key))
    }

    /// The bytes of the value at a path of keys, or else those of this value.
    pub fn range_of(&self, path: &[&str]) -> ByteRange {
        self.get(path).map_or(self.range(), |json| json.range())
    }

    /// The bytes of some elements of the array under `key`.
    pub fn ranges_in(
        &self,
        key: &str,
        positions: impl IntoIterator<Item = usize>,
    ) -> Vec<ByteRange> {
        let items = self.get(&[key]).map(|array| array.items()).unwrap_or_default();
        let mut ranges: Vec<_> =
            positions.into_iter().filter_map(|at| Some(items.get(at)?.range())).collect();
        ranges.sort_unstable();
        ranges.dedup();
        ranges
    }

    /// The value after the last occurrence of a key, however broken the text around it is.
    pub fn search(&self, key: &str) -> Option<Json> {
        let quoted = format!("\"{key}\":");
        let found = memchr::memmem::rfind(self.bytes(), quoted.as_bytes())?;
        let rest = &self.bytes()[found + quoted.len()..];
        let raw = serde_json::Deserializer::from_slice(rest).into_iter::<&RawValue>().next()?;
        Some(self.part(raw.ok()?))
    }

    /// Its text with some of its values replaced.
    pub fn edited(&self, edits: Vec<Edit>) -> Vec<u8> {
        edited(&self.as_stored(), self.range().start, edits)
    }

    pub fn to<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(self.bytes()).ok()
    }

    /// Decodes it, or reports why `name` is not what the loader requires.
    pub fn require<T: DeserializeOwned>(&self, name: &str, findings: &mut Findings) -> Option<T> {
        serde_json::from_slice(self.bytes())
            .map_err(|error| findings.push(self.refusal(name, &error)))
            .ok()
    }

    /// The finding for an error in parsing this value.
    pub fn refusal(&self, name: &str, error: &serde_json::Error) -> Finding {
        let lines = self.bytes().split_inclusive(|&byte| byte == b'\n');
        let line_start: usize = lines.take(error.line().saturating_sub(1)).map(<[u8]>::len).sum();
        let stop = self.offset(line_start + error.column().saturating_sub(1));
        // JSON never holds a NUL, so these are the damage itself, wherever the parser stopped.
        let nul = |found: Option<usize>| found.map(|at| ByteRange::at(self.offset(at), 1));
        if let Some((first, last)) =
            nul(memchr::memchr(0, self.bytes())).zip(nul(memchr::memrchr(0, self.bytes())))
        {
            let message = format!("the {name} has zeros in place of text, in {}", first.hull(last));
            return Finding::new(&codes::HEADER_JSON, first.hull(last), message);
        }
        let reason = error.to_string();
        let reason = reason.rsplit_once(" at line ").map_or(&*reason, |(reason, _)| reason);
        let message =
            format!("the {name} cannot be loaded: {reason}, at byte {}", text::count(stop));
        Finding::new(&codes::HEADER_JSON, self.range(), message)
    }

    /// The value as the model has it; text that is not JSON stays text.
    pub fn value(&self) -> Value {
        self.to()
            .map_or_else(|| String::from_utf8_lossy(&self.as_stored()).into_owned().into(), convert)
    }

    /// A node for it, which starts at `start` so as to include its key.
    fn node(&self, name: String, kind: Kind, start: u64) -> Node {
        const SHOWN_INLINE: u64 = 400;
        let node = Node::new(name, kind, ByteRange::new(start, self.range().end));
        let json = self.clone();
        match self.bytes().first() {
            Some(b'[') if self.range().len() <= SHOWN_INLINE && !self.bytes().contains(&b'{') => {
                node.value(self.value())
            }
            Some(b'{' | b'[') => node.with_deferred(move || json.children(kind)),
            _ => node.value(self.value()),
        }
    }

    /// The nodes of its members or elements, in file order.
    pub fn children(&self, kind: Kind) -> NodeList {
        let Ok(members) = self.members() else {
            let items = Arc::new(self.items());
            let made = items.clone();
            let make =
                move |at: usize| made[at].node(format!("[{at}]"), kind, made[at].range().start);
            return NodeList::generated(items.len(), make).found_by(move |offset| {
                let at = items.partition_point(|item| item.range().end <= offset);
                items.get(at)?.range().contains(offset).then_some(at)
            });
        };
        let mut members: Vec<_> = members.into_iter().collect();
        members.sort_by_key(|(_, json)| json.span.start);
        let mut previous_end = self.span.start;
        let nodes = members.into_iter().map(|(key, json)| {
            let before = &self.header.bytes[previous_end..json.span.start];
            let key_start = previous_end + memchr::memchr(b'"', before).unwrap_or(0);
            previous_end = json.span.end;
            json.node(key, kind, self.header.offset(key_start))
        });
        nodes.collect::<Vec<_>>().into()
    }
}

fn convert(json: serde_json::Value) -> Value {
    use serde_json::Value as Parsed;
    match json {
        Parsed::Null => Value::Null,
        Parsed::Bool(value) => value.into(),
        Parsed::Number(number) => number.as_i128().map_or(number.as_f64().into(), Value::Int),
        Parsed::String(text) => text.into(),
        Parsed::Array(items) => Value::list(items.into_iter().map(convert)),
        Parsed::Object(members) => {
            Value::Record(members.into_iter().map(|(k, v)| (k, convert(v))).collect())
        }
    }
}

/// One finding over several places in a header; `fallback` if none of them could be located.
pub fn finding_at(
    code: &'static crate::Code,
    spots: Vec<ByteRange>,
    fallback: &Json,
    message: String,
) -> Finding {
    Finding::new(code, spots.first().copied().unwrap_or(fallback.range()), message).at_spots(spots)
}
