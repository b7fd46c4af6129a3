//! The three length-prefixed headers at the start of a dump.

use std::io::BufReader;

use serde::de::IgnoredAny;

use super::codes;
use crate::{ByteRange, Finding, Findings, Likeness, Source, text};

/// The longest header that is read: enough for half a million patches.
pub const MAX_HEADER: u64 = 1 << 30;
pub const LENGTH_SIZE: u64 = 8;
pub const NAMES: [&str; 3] = ["user metadata", "patch metadata", "offset table"];

const USER_KEYS: [&str; 2] = ["\"solver_config\"", "\"sinks\""];
const PATCH_KEYS: [&str; 3] = ["\"crit_patch_merge\"", "\"patchdata_layout\"", "\"patchlist\""];

/// Where one header's text lies; its length is stored just before.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub name: &'static str,
    pub text: ByteRange,
}

impl Header {
    pub fn length_bytes(self) -> ByteRange {
        ByteRange::at(self.text.start - LENGTH_SIZE, LENGTH_SIZE)
    }

    pub fn whole(self) -> ByteRange {
        self.length_bytes().hull(self.text)
    }
}

/// The headers as their lengths declare them, for as far as the lengths can be read.
pub fn declared(source: &Source) -> Vec<Header> {
    let mut next = 0;
    let read = |name| {
        let header = header_at(source, name, next)?;
        next = header.text.end;
        Some(header)
    };
    NAMES.into_iter().map_while(read).collect()
}

fn header_at(source: &Source, name: &'static str, offset: u64) -> Option<Header> {
    let mut length = [0; LENGTH_SIZE as usize];
    source.read_into(offset, &mut length).ok()?;
    let length = u64::from_le_bytes(length);
    Some(Header { name, text: ByteRange::at(offset + LENGTH_SIZE, length) })
}

pub fn likeness(source: &Source) -> Likeness {
    let headers = declared(source);
    let opens_with = |position: usize, keys: &[&str]| {
        let Some(header) = headers.get(position) else { return false };
        let start =
            source.read_vec(ByteRange::at(header.text.start, 4096).clipped_to(source.size()));
        let start = String::from_utf8_lossy(&start.unwrap_or_default()).into_owned();
        start.trim_start().starts_with('{') && keys.iter().any(|key| start.contains(key))
    };
    if opens_with(1, &PATCH_KEYS) {
        Likeness::Certain
    } else if opens_with(0, &USER_KEYS) || opens_with(2, &["\"bytecounts\"", "\"pids\""]) {
        Likeness::Traces
    } else {
        Likeness::None
    }
}

/// Finds the headers. Where the lengths do not chain, the JSON itself says where each one ends.
/// The last header returned may reach past the end of the file.
pub fn locate(source: &Source, findings: &mut Findings) -> Vec<Header> {
    let headers = declared(source);
    if let [_, patches, table] = headers[..]
        && is_braced(source, patches)
        && is_braced(source, table)
    {
        return headers;
    }
    let mut headers: Vec<Header> = Vec::new();
    for name in NAMES {
        let offset = headers.last().map_or(0, |header| header.text.end);
        let Some(mut header) = header_at(source, name, offset) else {
            findings.push(cut(source, name, offset + LENGTH_SIZE));
            break;
        };
        let measured = measure_object(source, header.text.start);
        if let Measured::Ends(length) = measured
            && length != header.text.len()
        {
            findings.push(wrong_length(
                header,
                &format!("its JSON is {} long", text::counted(length, "byte")),
            ));
            header.text = ByteRange::at(header.text.start, length);
        } else if !source.holds(header.text) {
            if measured == Measured::Unfinished || header.text.len() <= MAX_HEADER {
                findings.push(cut(source, name, header.text.end));
                headers.push(header);
            } else {
                findings.push(wrong_length(
                    header,
                    &format!("the whole file has {}", text::count(source.size())),
                ));
            }
            break;
        } else if header.text.is_empty() && !headers.is_empty() {
            findings.push(zeroed(source, header));
            break;
        }
        headers.push(header);
    }
    headers
}

fn is_braced(source: &Source, header: Header) -> bool {
    let near = |offset| {
        source.read_vec(ByteRange::at(offset, header.text.len().min(64))).unwrap_or_default()
    };
    let last_bytes = header.text.end.saturating_sub(64).max(header.text.start);
    near(header.text.start).trim_ascii().starts_with(b"{")
        && near(last_bytes).trim_ascii().ends_with(b"}")
}

#[derive(PartialEq)]
enum Measured {
    Ends(u64),
    Unfinished,
    NotJson,
}

fn measure_object(source: &Source, start: u64) -> Measured {
    if source.array(start) != Ok(*b"{") {
        return Measured::NotJson;
    }
    let stream = BufReader::new(source.stream(ByteRange::at(start, MAX_HEADER)));
    let mut values = serde_json::Deserializer::from_reader(stream).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => Measured::Ends(values.byte_offset() as u64),
        Some(Err(error)) if error.is_eof() => Measured::Unfinished,
        _ => Measured::NotJson,
    }
}

fn cut(source: &Source, name: &str, needed: u64) -> Finding {
    let message = match source.size() {
        0 => "the file is empty".into(),
        size => format!("the file ends at byte {}, inside its {name}", text::count(size)),
    };
    Finding::new(&codes::TRUNCATED, ByteRange::new(source.size(), needed), message)
        .losing("all patches")
}

fn wrong_length(header: Header, truth: &str) -> Finding {
    let claimed = text::counted(header.text.len(), "byte");
    let message = format!("the {} is said to be {claimed} long, but {truth}", header.name);
    Finding::new(&codes::HEADER_LENGTH, header.length_bytes(), message)
}

fn zeroed(source: &Source, header: Header) -> Finding {
    let zeros = source.zeros_around(header.length_bytes().start);
    let message = format!("there are zeros where the {} should be, in {zeros}", header.name);
    let lost = if header.name == NAMES[2] { "for Shamrock, all patches" } else { "all patches" };
    Finding::new(&codes::HEADER_LENGTH, zeros, message).losing(lost)
}
