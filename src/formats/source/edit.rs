//! Changing parts of a header's text, and nothing else in it.

use crate::ByteRange;

/// The bytes of the file to replace, and what with.
pub type Edit = (ByteRange, Vec<u8>);

/// The text that lies at `origin` in the file, after edits that do not overlap.
pub fn edited(old: &[u8], origin: u64, mut edits: Vec<Edit>) -> Vec<u8> {
    edits.sort_unstable();
    let (mut new, mut copied) = (Vec::new(), 0);
    for (range, replacement) in edits {
        let replaced = range.indices_from(origin);
        new.extend_from_slice(&old[copied..replaced.start]);
        new.extend(replacement);
        copied = replaced.end;
    }
    new.extend_from_slice(&old[copied..]);
    new
}
