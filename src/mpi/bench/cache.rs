//! Getting written files out of the nodes' memory, and finding out whether that worked.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use dumpview_cli::Failure;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::world::World;

/// Where a read may have come from, from the best measurement to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cache {
    /// No node held the files in its page cache.
    Dropped,
    /// There may be a cache that cannot be seen.
    Unknown,
    /// Some node still held them.
    Cached,
}

impl Cache {
    pub fn name(self) -> &'static str {
        match self {
            Cache::Dropped => "dropped",
            Cache::Unknown => "unknown",
            Cache::Cached => "cached",
        }
    }
}

/// The hosts of the job. The ranks on one share its cache, so the first acts for all.
pub struct Nodes {
    world: World,
    /// Each rank's host.
    pub hosts: Vec<String>,
    is_first_on_host: bool,
}

impl Nodes {
    /// Collective.
    pub fn find(world: World) -> Self {
        let hosts = world.all_gather(world.host());
        let is_first_on_host = !hosts[..world.rank()].contains(&hosts[world.rank()]);
        Nodes { world, hosts, is_first_on_host }
    }

    pub fn count(&self) -> usize {
        self.hosts.iter().unique().count()
    }

    fn own<'a>(&self, paths: &'a [PathBuf]) -> &'a [PathBuf] {
        if self.is_first_on_host { paths } else { &[] }
    }

    /// Sends what this node holds of closed files to storage, and their names too.
    pub fn sync(&self, paths: &[PathBuf], folder: &Path) -> Result<(), Failure> {
        for path in self.own(paths) {
            let synced = File::options().write(true).open(path).and_then(|file| file.sync_all());
            synced.map_err(|error| self.world.failure(path, format!("cannot sync it: {error}")))?;
        }
        if self.world.is_root() {
            // Not every file system can sync a folder.
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }

    /// Drops synced files from the page cache of every node; collective.
    pub fn evict(&self, paths: &[PathBuf]) -> Cache {
        let states = self.own(paths).iter().map(|path| evict(path).unwrap_or(Cache::Unknown));
        let states = self.world.gather(states.max());
        self.world.broadcast(|| states.into_iter().flatten().max().unwrap_or(Cache::Unknown))
    }
}

fn evict(path: &Path) -> io::Result<Cache> {
    let file = File::open(path)?;
    // Where this is ignored or refused, the pages stay and are counted below.
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed);
    Ok(match resident_share(&file)? {
        0.01.. => Cache::Cached,
        _ if has_own_cache(&file)? => Cache::Unknown,
        _ => Cache::Dropped,
    })
}

/// Whether the file system may keep data outside the page cache.
fn has_own_cache(file: &File) -> io::Result<bool> {
    const GPFS: u32 = 0x4750_4653;
    const ZFS: u32 = 0x2fc1_2fc1;
    const BEEGFS: u32 = 0x1983_0326;
    const FUSE: u32 = 0x6573_5546;
    Ok([GPFS, ZFS, BEEGFS, FUSE].contains(&(rustix::fs::fstatfs(file)?.f_type as u32)))
}

/// The share of a file that is in the page cache, judged by windows spread evenly over it.
fn resident_share(file: &File) -> io::Result<f64> {
    const WINDOW: u64 = 1 << 20;
    const MOST_WINDOWS: u64 = 1024;
    let size = file.metadata()?.len();
    let stride = size.div_ceil(WINDOW * MOST_WINDOWS).max(1) * WINDOW;
    let mut pages = Vec::new();
    for start in (0..size).step_by(stride as usize) {
        pages.extend(page_states(file, start, WINDOW.min(size - start) as usize)?);
    }
    Ok(pages.iter().filter(|&state| state & 1 == 1).count() as f64 / pages.len().max(1) as f64)
}

#[allow(unsafe_code, reason = "no library in use wraps mincore")]
fn page_states(file: &File, start: u64, len: usize) -> io::Result<Vec<u8>> {
    let window = memmap2::MmapOptions::new().offset(start).len(len).map_raw_read_only(file)?;
    // SAFETY: it only returns a number.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let mut states = vec![0_u8; len.div_ceil(page_size)];
    // SAFETY: the mapping is `len` bytes long and is not read, and `states` has a byte per page.
    match unsafe { libc::mincore(window.as_mut_ptr().cast(), len, states.as_mut_ptr().cast()) } {
        0 => Ok(states),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn written_pages_are_resident_and_a_hole_is_not() {
        let mut file = tempfile::tempfile().unwrap();
        file.set_len(64 << 20).unwrap();
        assert_eq!(resident_share(&file).unwrap(), 0.0);
        file.write_all(&vec![1; 16 << 20]).unwrap();
        assert_eq!(resident_share(&file).unwrap(), 0.25);
    }
}
