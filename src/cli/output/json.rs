use std::io::{self, Write};

use dumpview_formats::text;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// JSON itself only escapes the first 32 characters; a terminal acts on more than those.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        for run in fragment.split_inclusive(text::is_unprintable) {
            match run.char_indices().next_back().filter(|&(_, last)| text::is_unprintable(last)) {
                Some((at, last)) => write!(out, "{}\\u{:04x}", &run[..at], u32::from(last))?,
                None => out.write_all(run.as_bytes())?,
            }
        }
        Ok(())
    }
}

pub(super) fn write_line(out: &mut dyn Write, object: &impl Serialize) -> io::Result<()> {
    object.serialize(&mut Serializer::with_formatter(&mut *out, TerminalSafe))?;
    out.write_all(b"\n")
}
