//! A small cache that makes the many tiny reads of metadata cheap on a file that is not mapped.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};

use crate::ByteRange;

const PAGE: u64 = 16 << 10;
const SLOTS: u64 = 509;

/// Each page has one slot that it may occupy, so a lookup is also the eviction.
#[derive(Default)]
pub(super) struct PageCache {
    slots: Mutex<Vec<Option<Page>>>,
}

#[derive(Clone)]
struct Page {
    number: u64,
    bytes: Vec<u8>,
}

impl PageCache {
    /// Reads a range that lies within the file's `size`.
    pub(super) fn read(&self, file: &File, size: u64, range: ByteRange) -> io::Result<Vec<u8>> {
        if range.len() > PAGE {
            return read_directly(file, range);
        }
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        slots.resize(SLOTS as usize, None);
        let mut bytes = Vec::with_capacity(range.len() as usize);
        for number in range.start / PAGE..range.end.div_ceil(PAGE) {
            let extent = ByteRange::at(number * PAGE, PAGE).clipped_to(size);
            let slot = &mut slots[(number % SLOTS) as usize];
            let page = match slot {
                Some(page) if page.number == number => page,
                _ => slot.insert(Page { number, bytes: read_directly(file, extent)? }),
            };
            if let Some(wanted) = extent.intersection(range) {
                bytes.extend_from_slice(&page.bytes[wanted.indices_from(extent.start)]);
            }
        }
        Ok(bytes)
    }
}

fn read_directly(file: &File, range: ByteRange) -> io::Result<Vec<u8>> {
    let mut bytes = super::zeroed(range)?;
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_across_pages_and_after_eviction_give_the_file_bytes() {
        let content: Vec<u8> = (0..PAGE * (SLOTS + 1) + 5).map(|i| (i % 251) as u8).collect();
        let size = content.len() as u64;
        let file = tempfile::tempfile().unwrap();
        file.write_all_at(&content, 0).unwrap();
        let cache = PageCache::default();
        for (start, len) in [(PAGE - 3, 9), (PAGE * SLOTS, 4), (0, 4), (size - 7, 7), (9, 3 * PAGE)]
        {
            let range = ByteRange::at(start, len);
            assert_eq!(cache.read(&file, size, range).unwrap(), &content[range.indices()]);
        }
    }
}
