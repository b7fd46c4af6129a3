//! The bytes of an inventory. `docs/seals.md` specifies them; version 1 must stay readable for ever.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use dumpview_formats::Source;

use super::{Content, Entry, Inventory, Kind, path_for};
use crate::seal::{SealError, open_if_present};
use crate::whole_file::{WholeFile, WriteError};

const MAGIC: &[u8; 8] = b"DUMPLIST";
const VERSION: u32 = 1;
const KINDS: [Kind; 3] = [Kind::Other, Kind::Checkpoint, Kind::Damaged];

impl Inventory {
    /// That of a folder, if it has one.
    pub(super) fn of(folder: &Path) -> Option<Result<Self, SealError>> {
        Some(open_if_present(&path_for(folder))?.and_then(|source| Self::read(&source)))
    }

    /// Reads an inventory and verifies its own checksum.
    pub fn read(source: &Source) -> Result<Self, SealError> {
        if source.array(0) != Ok(*MAGIC) {
            return Err(SealError::NotASeal);
        }
        match source.array(8).map(u32::from_le_bytes) {
            Ok(version) if version > VERSION => return Err(SealError::Newer(version)),
            _ => {}
        }
        let bytes = source
            .read_vec(source.range())
            .map_err(|error| SealError::Unreadable(error.to_string()))?;
        let listed = bytes.split_last_chunk().filter(|(listed, sum)| blake3::hash(listed) == **sum);
        let mut rest = listed.and_then(|(listed, _)| listed.get(12..)).ok_or(SealError::Damaged)?;
        let entries = std::iter::from_fn(|| (!rest.is_empty()).then(|| decode(&mut rest)));
        entries.collect::<Option<_>>().map(Inventory).ok_or(SealError::Damaged)
    }

    /// Writes it into an output, and commits that.
    pub(super) fn write(&self, output: WholeFile) -> Result<(), WriteError> {
        let mut bytes = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        for (name, Entry { kind, content, modified }) in &self.0 {
            let name = name.as_os_str().as_bytes();
            bytes.extend(content.size.to_le_bytes());
            bytes.extend(content.digest);
            bytes.extend(modified.0.to_le_bytes());
            bytes.extend(
                [modified.1, *kind as u32, name.len() as u32].map(u32::to_le_bytes).concat(),
            );
            bytes.extend(name);
        }
        bytes.extend(blake3::hash(&bytes).as_bytes());
        output.file().write_all(&bytes)?;
        output.commit()
    }
}

fn decode(rest: &mut &[u8]) -> Option<(PathBuf, Entry)> {
    fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
        rest.split_off(..N)?.try_into().ok()
    }
    let content = Content { size: u64::from_le_bytes(take(rest)?), digest: take(rest)? };
    let modified = (i64::from_le_bytes(take(rest)?), u32::from_le_bytes(take(rest)?));
    let kind = *KINDS.get(u32::from_le_bytes(take(rest)?) as usize)?;
    let length = u32::from_le_bytes(take(rest)?) as usize;
    let name = Path::new(OsStr::from_bytes(rest.split_off(..length)?));
    // A name must not lead out of the folder.
    let is_below = length > 0 && name.components().all(|it| matches!(it, Component::Normal(_)));
    is_below.then(|| (name.into(), Entry { kind, content, modified }))
}
