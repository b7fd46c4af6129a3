//! The files of a folder as one input: each follows a line `==> NAME`.

use dumpview_formats::{FolderRules, Source};

pub const OPENING: &[u8] = b"\n==> ";

pub(super) fn unpack(bytes: &[u8], rules: &'static FolderRules) -> Source {
    let starts: Vec<usize> =
        (0..bytes.len()).filter(|&at| bytes[at..].starts_with(OPENING)).collect();
    let ends = starts.iter().skip(1).copied().chain([bytes.len()]);
    let files = starts.iter().zip(ends).filter_map(|(start, end)| {
        let named = bytes.get(start + OPENING.len()..end)?;
        let (name, content) = named.split_at(named.iter().position(|&byte| byte == b'\n')?);
        let name = str::from_utf8(name).ok()?;
        Some(((rules.number_of)(name)?, Source::in_memory(name, content[1..].into())))
    });
    Source::folder_of("/nonexistent/mutant", rules, files.collect())
}
