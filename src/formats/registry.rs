//! The formats that dumpview knows, and telling them apart.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::values::AnyRules;
use crate::{Code, Convention, Finding, FolderRules, Identity, Layout, SeriesRules, Source};

/// Every supported format.
pub static FORMATS: &[&dyn Format] = &[
    // One line per format.
    &crate::shamrock::Shamrock,
    &crate::vlsv::Vlsv,
    &crate::hdf5::Hdf5,
    &crate::adios2::Adios2,
];

/// How much the content of a file looks like a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// Nothing in the content points to the format.
    None,
    /// The content has traces of the format, as a damaged file would.
    Traces,
    /// The content is of this format.
    Certain,
}

/// How far a damaged file is searched for what its metadata no longer leads to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    /// Not at all.
    None,
    /// As far as opening a file may cost.
    #[default]
    Brief,
    /// In every byte that nothing claims.
    Full,
}

impl Effort {
    /// Each, from the least to the most.
    pub const ALL: [Effort; 3] = [Effort::None, Effort::Brief, Effort::Full];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Effort::None => "none",
            Effort::Brief => "brief",
            Effort::Full => "all",
        }
    }
}

/// A checkpoint format: the only code that knows what the bytes mean.
pub trait Format: Sync {
    /// The name used by `--format`, in JSON output and as the prefix of finding codes.
    fn id(&self) -> &'static str;

    /// The name shown to people.
    fn title(&self) -> &'static str;

    /// File name extensions, in lower case and without the dot.
    fn extensions(&self) -> &'static [&'static str];

    /// Every finding that this format can report.
    fn codes(&self) -> &'static [&'static Code];

    /// Judges the content by a few small reads.
    fn likeness(&self, source: &Source) -> Likeness;

    /// What a file is, if it is of a kin of the format that is not read. It follows "it is".
    fn refusal(&self, _source: &Source) -> Option<&'static str> {
        None
    }

    /// How its folders are known, if its checkpoints are folders. Its sources are then such folders.
    fn folder_rules(&self) -> Option<&'static FolderRules> {
        None
    }

    /// Places the file in its series, reading no more than that takes.
    fn identify(&self, source: &Arc<Source>) -> Identity;

    /// How its codes keep their checkpoints.
    fn series_rules(&self) -> SeriesRules {
        SeriesRules::default()
    }

    /// What a file name says, if it follows a convention of the format's codes.
    fn convention(&self, _file_name: &str) -> Option<Convention> {
        None
    }

    /// The file of another kind that may go with the one at a path.
    fn companion(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    /// What is wrong with that companion, given the files before and after it, the nearest first.
    fn check_companion(
        &self,
        _path: &Path,
        _earlier: &[&Path],
        _later: &[&Path],
    ) -> Option<Finding> {
        None
    }

    /// Reads the metadata and runs the quick check. Damage is reported in the findings.
    fn parse(&self, source: &Arc<Source>) -> Layout;

    /// The same with a search of this effort, and with what the engine has learnt by following the
    /// references of an earlier reading.
    fn parse_with(&self, source: &Arc<Source>, _: &crate::Followed, _: Effort) -> Layout {
        self.parse(source)
    }

    /// Rebuilds, in another process, the rules that [`AnyRules::encode`] wrote.
    fn revive_rules(&self, encoded: &[u8]) -> postcard::Result<Box<dyn AnyRules>>;
}

// A format travels between processes by its id.
impl Serialize for dyn Format {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.id().serialize(to)
    }
}

impl<'a> Deserialize<'a> for &'static dyn Format {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        format_named(&String::deserialize(from)?).ok_or_else(|| D::Error::custom("unknown format"))
    }
}

/// The format with this [`Format::id`].
pub fn format_named(id: &str) -> Option<&'static dyn Format> {
    FORMATS.iter().copied().find(|format| format.id() == id)
}

/// The format that the extension of a path stands for.
pub fn format_by_extension(path: &Path) -> Option<&'static dyn Format> {
    let extension = path.extension()?.to_ascii_lowercase();
    FORMATS
        .iter()
        .copied()
        .find(|format| format.extensions().iter().any(|known| extension == *known))
}

/// The format that claims a folder as one checkpoint.
pub fn format_of_folder(path: &Path) -> Option<&'static dyn Format> {
    let claims = |format: &&dyn Format| format.folder_rules().is_some_and(|it| (it.claims)(path));
    FORMATS.iter().copied().find(claims)
}

/// The format of a file, by its content; its extension decides only when the content cannot.
pub fn recognise(source: &Source) -> Option<&'static dyn Format> {
    if let Some(rules) = source.folder_rules() {
        let is_own = |own: &FolderRules| std::ptr::eq(own, rules);
        return FORMATS.iter().copied().find(|format| format.folder_rules().is_some_and(is_own));
    }
    let by_extension = format_by_extension(source.path()).map(Format::id);
    let named = |format: &dyn Format| by_extension == Some(format.id());
    let mut best = (Likeness::None, None);
    // The named format goes first: it wins a tie, and usually spares the others their probes.
    for &format in FORMATS.iter().sorted_by_key(|format| !named(**format)) {
        match format.likeness(source) {
            Likeness::Certain => return Some(format),
            likeness if likeness > best.0 || best.1.is_none() && named(format) => {
                best = (likeness, Some(format))
            }
            _ => {}
        }
    }
    best.1
}
