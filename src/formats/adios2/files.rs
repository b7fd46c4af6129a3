//! The files of an output, and their numbers in its [`Source`].

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use super::cursor::{Fault, Read};
use crate::{ByteRange, FolderRules, MAX_FILES, Source, text};

/// `md.idx`, which lists the steps.
pub const INDEX: u32 = 0;
/// `md.0`, with the metadata of each step.
pub const METADATA: u32 = 1;
/// `mmd.0`, which describes the records in a BP5 `md.0`.
pub const DESCRIPTIONS: u32 = 2;
/// The mark of a rescue with losses.
pub const MARK: u32 = 3;
/// `data.0`; the other subfiles follow.
pub const FIRST_SUBFILE: u32 = 4;

const METADATA_NAMES: [&str; FIRST_SUBFILE as usize] =
    ["md.idx", "md.0", "mmd.0", crate::rescue::MARK];
pub const EXTENSIONS: &[&str] = &["bp", "bp4", "bp5"];

pub static RULES: FolderRules = FolderRules { claims, number_of, name_of };

/// A writer that is killed as it opens the output leaves only some of the files, or none.
fn claims(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).symlink_metadata().is_ok();
    let is_named = is_named(folder);
    let is_empty = || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    has("md.idx")
        || has("md.0") && (is_named || has("data.0"))
        || is_named && (has("data.0") || has("mmd.0") || is_empty())
}

/// Whether a path has one of the usual extensions.
pub fn is_named(path: &Path) -> bool {
    path.extension().is_some_and(|it| EXTENSIONS.iter().any(|own| it.eq_ignore_ascii_case(own)))
}

/// Whether a path is that of a file of an output.
pub fn is_member(path: &Path) -> bool {
    let is_own = path.file_name().and_then(|name| number_of(name.to_str()?)).is_some();
    is_own && path.parent().is_some_and(claims)
}

fn number_of(name: &str) -> Option<u32> {
    let number = match name.strip_prefix("data.") {
        Some(digits) => FIRST_SUBFILE.checked_add(digits.parse().ok()?)?,
        None => METADATA_NAMES.iter().position(|known| *known == name)? as u32,
    };
    (number < MAX_FILES && name_of(number) == name).then_some(number)
}

pub fn name_of(number: u32) -> String {
    match METADATA_NAMES.get(number as usize) {
        Some(&name) => name.into(),
        None => format!("data.{}", number - FIRST_SUBFILE),
    }
}

/// The number of the file `data.N`, which the bytes at `named_at` name.
pub fn subfile(n: u64, named_at: ByteRange) -> Read<u32> {
    let most = MAX_FILES - FIRST_SUBFILE;
    if n < most.into() {
        return Ok(FIRST_SUBFILE + n as u32);
    }
    Err(Fault::limit(named_at, format!("it has more than {}", text::counted(most, "subfile"))))
}

/// One of the three files of metadata. An absent one reads as empty.
#[derive(Clone)]
pub struct MetadataFile(Option<Arc<Source>>);

impl MetadataFile {
    pub fn open(folder: &Source, number: u32) -> Self {
        MetadataFile(folder.file(number))
    }

    pub fn is_present(&self) -> bool {
        self.0.is_some()
    }

    pub fn size(&self) -> u64 {
        self.0.as_ref().map_or(0, |file| file.size())
    }

    /// What it has of a range. A read that fails gives nothing, and the source remembers it.
    pub fn bytes(&self, range: ByteRange) -> Cow<'_, [u8]> {
        let bytes = self.0.as_ref().and_then(|file| file.bytes(range.clipped_to(file.size())).ok());
        bytes.unwrap_or_default()
    }

    pub fn all(&self) -> Cow<'_, [u8]> {
        self.bytes(ByteRange::new(0, self.size()))
    }

    /// Lets go of the pages that have been read.
    pub fn put_away(&self) {
        self.0.iter().for_each(|file| file.put_metadata_away());
    }
}
