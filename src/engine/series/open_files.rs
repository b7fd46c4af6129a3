//! The files that the checks of a series have open, so that each is parsed once for them all.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::{ListedFile, Unopened};
use crate::open::{OpenFile, OpenOptions};
use crate::work::Load;

type Slot = Mutex<Option<Arc<OpenFile>>>;

/// While there is a claim on a file, it stays open once it has been opened.
pub(super) type Claim = Arc<Slot>;

/// An open file, and a claim on it.
pub(super) struct Held {
    file: Arc<OpenFile>,
    pub claim: Claim,
}

impl Deref for Held {
    type Target = OpenFile;

    fn deref(&self) -> &OpenFile {
        &self.file
    }
}

pub(super) struct OpenFiles {
    opening: OpenOptions,
    slots: Mutex<HashMap<PathBuf, Weak<Slot>>>,
    pub load: Load,
}

impl OpenFiles {
    pub fn new(opening: &OpenOptions) -> Arc<Self> {
        Arc::new(OpenFiles {
            opening: opening.clone(),
            slots: Mutex::default(),
            load: Load::default(),
        })
    }

    pub fn claim(&self, listed: &ListedFile) -> Claim {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let known = slots.entry(listed.path.clone()).or_default();
        let claim = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&claim);
        claim
    }

    /// Opens a file, unless it is open and has not changed since.
    pub fn open(&self, listed: &ListedFile) -> Result<Held, Unopened> {
        let claim = self.claim(listed);
        let mut slot = claim.lock().unwrap_or_else(PoisonError::into_inner);
        let file = match slot.take().filter(|kept| kept.layout.source.disturbance().is_none()) {
            Some(kept) => kept,
            None => self.open_anew(listed)?.into(),
        };
        *slot = Some(file.clone());
        drop(slot);
        Ok(Held { file, claim })
    }

    /// A file that does not show its format is read as that of its series, which calls it damaged.
    pub fn open_anew(&self, listed: &ListedFile) -> Result<OpenFile, Unopened> {
        let glance = listed.glance();
        let presumed = listed.presumed.filter(|_| glance.is_plain);
        let format = self.opening.format.or(glance.format).or(presumed);
        open(&listed.path, &OpenOptions { format, ..self.opening.clone() })
    }

    /// Opens a file that is in no series.
    pub fn open_named(&self, path: &Path) -> Result<OpenFile, Unopened> {
        open(path, &self.opening)
    }

    /// Notes how much the check of a file has read.
    pub fn weigh(&self, file: &OpenFile) {
        let read = file.layout.source.bytes_requested().saturating_add(file.source_bytes());
        self.load.weigh(read);
    }
}

fn open(path: &Path, opening: &OpenOptions) -> Result<OpenFile, Unopened> {
    OpenFile::open_with(path, opening)
        .map_err(|error| Unopened { path: path.into(), error: error.to_string() })
}
