//! The readers, and which of them share a host with the writer of a chunk.

use std::collections::BTreeMap;

use super::{AssignError, Chunk, MAX_READERS};

/// Those who will read.
#[derive(Clone, Debug)]
pub struct Readers {
    count: usize,
    reader_hosts: Vec<String>,
    writer_hosts: Vec<String>,
}

/// The readers on one host and the chunks that were written there.
#[derive(Default)]
pub(super) struct Host {
    pub readers: Vec<usize>,
    pub chunks: Vec<usize>,
}

pub(super) struct ByHost {
    /// The hosts that have readers.
    pub hosts: Vec<Host>,
    /// The other chunks. For each array: those of no known host, then by host name.
    pub leftovers: Vec<usize>,
}

impl Readers {
    /// So many readers, on unknown hosts.
    pub fn new(count: usize) -> Result<Self, AssignError> {
        let readers = Readers { count, reader_hosts: Vec::new(), writer_hosts: Vec::new() };
        (1..=MAX_READERS).contains(&count).then_some(readers).ok_or(AssignError::ReaderCount)
    }

    /// One reader for each name in `reader_hosts`. Both lists go by rank; writers past the end of
    /// theirs are on no known host.
    pub fn on_hosts(
        reader_hosts: Vec<String>,
        writer_hosts: Vec<String>,
    ) -> Result<Self, AssignError> {
        let count = Self::new(reader_hosts.len())?.count;
        Ok(Readers { count, reader_hosts, writer_hosts })
    }

    /// How many there are; at least 1.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The host of a reader, if known.
    pub fn host(&self, reader: usize) -> Option<&str> {
        self.reader_hosts.get(reader).map(String::as_str)
    }

    pub(super) fn sort_by_host(&self, chunks: &[Chunk]) -> Result<ByHost, AssignError> {
        let mut hosts = BTreeMap::<&str, Host>::new();
        for reader in 0..self.count {
            let name = self.host(reader).ok_or(AssignError::NoHosts)?;
            hosts.entry(name).or_default().readers.push(reader);
        }
        let written_on =
            |chunk: usize| Some(self.writer_hosts.get(chunks[chunk].source? as usize)?.as_str());
        let mut leftovers = Vec::new();
        for chunk in 0..chunks.len() {
            match written_on(chunk).and_then(|name| hosts.get_mut(name)) {
                Some(host) => host.chunks.push(chunk),
                None => leftovers.push(chunk),
            }
        }
        leftovers.sort_by_cached_key(|&chunk| (chunks[chunk].array, written_on(chunk)));
        Ok(ByHost { hosts: hosts.into_values().collect(), leftovers })
    }
}
