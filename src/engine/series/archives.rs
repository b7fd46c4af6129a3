//! The files that the survey of a folder leaves unopened, since reading one may recall it from tape.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dumpview_formats::{FORMATS, Role, format_by_extension};
use itertools::Itertools;

use super::Standing;
use super::family::Found;
use super::name::Name;
use crate::shell::name_of;
use crate::work::Threads;

/// Archives, images of systems, pictures, films and documents. Some codes call HDF5 `.out` or `.dat`.
const OTHER_EXTENSIONS: &[&str] = &[
    "tar", "tgz", "tbz2", "txz", "gz", "bz2", "xz", "zst", "lz4", "zip", "7z", "rar", "cpio",
    "iso", "sif", "sqsh", "png", "jpg", "jpeg", "gif", "svg", "mp4", "mkv", "avi", "mov", "pdf",
    "log", "txt",
];
/// What stays on disk of a file on tape is nothing, or a stub far smaller than its size over this.
const STUB_FRACTION: u64 = 64;
/// Smaller files may lie in their inodes, and so have no blocks either.
const SMALLEST_ON_TAPE: u64 = 64 << 10;
/// The blocks of a younger file may not have been counted yet, and no site moves it so soon.
const YOUNGEST_ON_TAPE: Duration = Duration::from_secs(3600);

/// Whether its extension says that a file is no checkpoint.
pub(super) fn is_other_kind(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    OTHER_EXTENSIONS.iter().any(|other| extension.eq_ignore_ascii_case(other))
}

/// The files that seem to be on tape, as do all that are named like them, and whose names do not
/// point to a checkpoint.
pub(super) fn strangers_on_tape<'a>(
    found: impl Iterator<Item = &'a Found>,
    threads: &Threads,
) -> HashSet<PathBuf> {
    let strangers = found.filter(|file| !is_named_as_checkpoint(file));
    let alike = strangers.into_group_map_by(|file| Name::of(&file.below).texts).into_values();
    let on_tape = threads
        .map(alike, |files| files.iter().all(|file| seems_on_tape(&file.path)).then_some(files));
    on_tape.into_iter().flatten().flatten().map(|file| file.path.clone()).collect()
}

fn is_named_as_checkpoint(file: &Found) -> bool {
    format_by_extension(&file.path).is_some()
        || FORMATS.iter().any(|format| format.convention(&name_of(&file.path)).is_some())
        || Standing::of(Role::default(), &file.below) == Standing::NamedForRestart
}

fn seems_on_tape(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    let age = metadata.modified().ok().and_then(|modified| modified.elapsed().ok());
    metadata.len() >= SMALLEST_ON_TAPE
        && metadata.blocks().saturating_mul(512) < metadata.len() / STUB_FRACTION
        && age.is_some_and(|age| age > YOUNGEST_ON_TAPE)
}
