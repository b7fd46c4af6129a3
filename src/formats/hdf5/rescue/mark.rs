//! The mark of a lossy result: an attribute of the root, or a trailer if libhdf5 had no part in it.

use crate::hdf5::catalog::Catalog;
use crate::hdf5::disk::cursor::lossy;
use crate::rescue::{self, MARK};
use crate::{ByteRange, Finding, Value};

/// The length of the text, and the mark's name.
const ENDING: usize = 2 + MARK.len();

/// The last bytes of a file that has a mark of this text.
pub fn trailer(text: &str) -> Vec<u8> {
    let len = u16::try_from(text.len()).unwrap_or(u16::MAX);
    [&text.as_bytes()[..len.into()], &len.to_le_bytes(), MARK.as_bytes()].concat()
}

/// The finding for either kind of mark.
pub fn find(catalog: &Catalog) -> Option<Finding> {
    in_trailer(catalog).or_else(|| in_root(catalog))
}

fn in_trailer(catalog: &Catalog) -> Option<Finding> {
    let (source, end) = (&catalog.file.source, catalog.file.superblock.expected_size?);
    let text_end = end.checked_sub(ENDING as u64)?;
    let ending: [u8; ENDING] = source.array(text_end).ok()?;
    let len = u16::from_le_bytes(ending.strip_suffix(MARK.as_bytes())?.try_into().ok()?);
    let start = text_end.checked_sub(len.into())?;
    let text = source.bytes(ByteRange::new(start, text_end)).ok()?;
    Some(rescue::marked(ByteRange::new(start, end), &lossy(&text)))
}

fn in_root(catalog: &Catalog) -> Option<Finding> {
    let (root, is_mark) = (catalog.objects.first()?.header, |name: &[u8]| name == MARK.as_bytes());
    let mark = catalog.file.attributes_where(root, &|_| None, &is_mark).into_iter().next()?;
    Some(match &mark.value {
        Value::Text(text) => rescue::marked(mark.range, text),
        other => rescue::marked(mark.range, &other.to_string()),
    })
}
