//! The storage of an array whose sources the engine has looked up.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Array, ArrayId, Disturbance, Layout, Selection, Source};

/// The number of a file among those that a checkpoint's main file leads to.
pub type FileId = usize;

/// The files that a file leads to, which the engine opens on demand.
pub trait OtherFiles: Send + Sync {
    /// The bytes of one, unless it cannot be opened or has changed.
    fn source(&self, file: FileId) -> Option<Arc<Source>>;

    /// Its own metadata, on the same terms.
    fn layout(&self, file: FileId) -> Option<Arc<Layout>>;

    /// All that exist, also those that may not be followed.
    fn paths(&self) -> Vec<PathBuf>;

    /// What has happened to any of them since it was first looked at.
    fn disturbance(&self) -> Option<Disturbance>;
}

/// Where the elements of an array are, in other arrays or in plain files. What neither covers is
/// the fill value. Only the process that opened the files can read it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mapped {
    /// Where they are, to follow "its values": `lie in other files (a.raw)`.
    pub words: String,
    /// Why none can be read, in the same form.
    pub obstacle: Option<String>,
    /// Whether no source is absent or cut.
    pub is_complete: bool,
    /// What other arrays give. Where shares overlap, the last one counts.
    #[serde(skip)]
    pub shares: Vec<MappedShare>,
    /// What plain files give, in order.
    #[serde(skip)]
    pub stretches: Vec<RawStretch>,
    /// The array whose file gives these elements their meaning, if that is not their own.
    pub decoded_as: Option<(FileId, ArrayId)>,
    /// The means to read the files.
    #[serde(skip)]
    pub files: Option<Arc<dyn OtherFiles>>,
}

impl Mapped {
    /// The layout and the array that [`Self::decoded_as`] names, if the file can still be read.
    pub fn decoder(&self) -> Option<(Arc<Layout>, ArrayId)> {
        let (file, array) = self.decoded_as?;
        Some((self.files.as_ref()?.layout(file)?, array))
    }
}

impl fmt::Debug for Mapped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mapped").field(&self.words).finish()
    }
}

/// Elements that one source gives.
#[derive(Clone)]
pub struct MappedShare {
    /// Which they are.
    pub to: Selection,
    /// The source, and as many of its elements; none if they are lost.
    pub from: Option<(Lender, Selection)>,
}

/// An array of some file.
#[derive(Clone)]
pub struct Lender {
    /// The file.
    pub file: FileId,
    /// Its number there.
    pub id: ArrayId,
    /// The array.
    pub array: Arc<Array>,
}

/// Bytes of an array that lie in a plain file.
#[derive(Clone)]
pub struct RawStretch {
    /// Which of the array's bytes they are.
    pub bytes: Range<u64>,
    /// The file, unless they are lost.
    pub file: Option<FileId>,
    /// Where they begin in it.
    pub offset: u64,
}
