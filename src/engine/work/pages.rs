//! Lists of words that grow side by side in a fixed memory, and beyond it in a temporary file.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use memmap2::MmapMut;

const PAGE_WORDS: usize = 2048;
const PAGE_BYTES: usize = 8 * PAGE_WORDS;
/// The system takes far less time over one long write than over many pages.
const WRITTEN_AT_ONCE: usize = 32 * PAGE_BYTES;

pub struct Pages {
    /// Only the pages that are in use take memory.
    memory: MmapMut,
    /// How many pages are in use. Those that the memory cannot hold lie in the file, in order.
    used: usize,
    /// It has no name, and so goes with the process.
    file: Option<File>,
    /// The bytes in the file, and those that are to follow them.
    written: u64,
    unwritten: Vec<u8>,
    lists: Vec<List>,
}

struct List {
    /// The numbers of its full pages.
    full: Vec<usize>,
    /// The page that it is filling, which is in memory, and how many words that has.
    last: usize,
    filled: usize,
}

impl Pages {
    /// Each list has one page in memory at all times.
    pub const PAGE_BYTES: u64 = PAGE_BYTES as u64;

    /// The bytes that a temporary file could take now.
    pub fn free_on_disk() -> u64 {
        let system = tempfile::tempfile().ok().and_then(|file| rustix::fs::fstatvfs(file).ok());
        system.map_or(0, |system| system.f_bavail.saturating_mul(system.f_frsize))
    }

    /// Words for an error of some lists, whose memory the user can raise with a setting.
    pub fn no_room(error: &io::Error, setting: &str) -> String {
        format!(
            "they need more room than there is in memory and in {}: {error}; \
             set TMPDIR or {setting}",
            std::env::temp_dir().display()
        )
    }

    /// Empty lists that will have about `wanted` bytes, and keep up to `limit` of them in memory.
    pub fn new(lists: usize, wanted: u64, limit: u64) -> io::Result<Self> {
        let spare = wanted.min(limit) as usize / PAGE_BYTES;
        let map = |spare: usize| MmapMut::map_anon((lists + spare + 1) * PAGE_BYTES);
        // Under a limit on address space, the file takes more.
        let memory = map(spare).or_else(|_| map(spare / 16))?;
        // Faults on small pages would cost as much as all the rest of a search.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        let empty = (0..lists).map(|last| List { full: Vec::new(), last, filled: 0 });
        Ok(Pages {
            memory,
            used: lists,
            file: None,
            written: 0,
            unwritten: Vec::new(),
            lists: empty.collect(),
        })
    }

    /// How many lists there are.
    pub fn lists(&self) -> usize {
        self.lists.len()
    }

    /// How many words a list has.
    pub fn len(&self, list: usize) -> usize {
        self.lists[list].full.len() * PAGE_WORDS + self.lists[list].filled
    }

    /// Adds a few words to a list.
    #[inline(always)]
    pub fn push(&mut self, list: usize, words: &[u64]) -> io::Result<()> {
        let List { last, filled, .. } = &mut self.lists[list];
        if *filled + words.len() >= PAGE_WORDS {
            return self.append(list, words, |word| word);
        }
        let all: &mut [u64] = bytemuck::cast_slice_mut(&mut self.memory);
        // Plain stores wait for memory side by side, as those of `memcpy` do not.
        match (words, &mut all[*last * PAGE_WORDS + *filled..]) {
            (&[a, b], [x, y, ..]) => (*x, *y) = (a, b),
            (&[a, b, c], [x, y, z, ..]) => (*x, *y, *z) = (a, b, c),
            (_, room) => room[..words.len()].copy_from_slice(words),
        }
        *filled += words.len();
        Ok(())
    }

    /// Adds words to a list, each as `stored` makes it.
    pub fn append(
        &mut self,
        list: usize,
        mut words: &[u64],
        stored: impl Fn(u64) -> u64,
    ) -> io::Result<()> {
        while !words.is_empty() {
            let List { last, filled, .. } = &mut self.lists[list];
            let all: &mut [u64] = bytemuck::cast_slice_mut(&mut self.memory);
            let room = &mut all[*last * PAGE_WORDS..][*filled..PAGE_WORDS];
            let taken = room.len().min(words.len());
            room.iter_mut().zip(words).for_each(|(slot, &word)| *slot = stored(word));
            words = &words[taken..];
            *filled += taken;
            if *filled == PAGE_WORDS {
                self.turn_page(list)?;
            }
        }
        Ok(())
    }

    fn turn_page(&mut self, list: usize) -> io::Result<()> {
        let fresh = self.used;
        let is_for_file = self.offset_in_file(fresh).is_some();
        let List { full, last, filled } = &mut self.lists[list];
        if is_for_file {
            if self.unwritten.len() == WRITTEN_AT_ONCE {
                let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
                self.file.insert(file).write_all_at(&self.unwritten, self.written)?;
                self.written += WRITTEN_AT_ONCE as u64;
                self.unwritten.clear();
            }
            self.unwritten.extend_from_slice(&self.memory[*last * PAGE_BYTES..][..PAGE_BYTES]);
            full.push(fresh);
        } else {
            full.push(std::mem::replace(last, fresh));
        }
        *filled = 0;
        self.used += 1;
        Ok(())
    }

    fn offset_in_file(&self, page: usize) -> Option<u64> {
        (page * PAGE_BYTES).checked_sub(self.memory.len()).map(|offset| offset as u64)
    }

    /// Visits the words of a list in order, a page at a time.
    pub fn visit(&self, list: usize, mut visit: impl FnMut(&[u64])) -> io::Result<()> {
        let List { full, last, filled } = &self.lists[list];
        let all: &[u64] = bytemuck::cast_slice(&self.memory);
        let mut fetched = [0u64; PAGE_WORDS];
        for (page, len) in full.iter().map(|&page| (page, PAGE_WORDS)).chain([(*last, *filled)]) {
            let Some(offset) = self.offset_in_file(page) else {
                visit(&all[page * PAGE_WORDS..][..len]);
                continue;
            };
            let bytes = bytemuck::cast_slice_mut(&mut fetched);
            match self.file.as_ref().filter(|_| offset < self.written) {
                Some(file) => file.read_exact_at(bytes, offset)?,
                None => bytes.copy_from_slice(
                    &self.unwritten[(offset - self.written) as usize..][..PAGE_BYTES],
                ),
            }
            visit(&fetched);
        }
        Ok(())
    }
}
