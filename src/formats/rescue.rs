//! What a format can make of a damaged file, and the mark that a result with losses carries.

use crate::hdf5::rescue::Blueprint;
use crate::{
    Basis, ByteRange, Finding, Findings, IndexBox, Layout, Remedy, Severity, Splice, codes, text,
};

/// The name of the mark, wherever a format keeps it.
pub const MARK: &str = "dumpview_rescue";

/// The finding for a mark with this text, which lies in these bytes if it has been written.
pub fn marked(range: impl Into<Option<ByteRange>>, text: &str) -> Finding {
    let message = format!("this is what was rescued of a damaged file: {text}");
    Finding { range: range.into(), ..Finding::nowhere(&codes::LOSSY, message) }
}

/// Stops the findings of a file of which nothing can be saved from advising a rescue.
pub(crate) fn rule_out(findings: &mut Findings) {
    const GO_BACK: &str = "if this is a copy, copy it again; otherwise `dumpview latest {dir}` \
        finds the newest good checkpoint";
    for finding in findings.list_mut() {
        if let Remedy::Rescue(_) = finding.remedy {
            finding.remedy = Remedy::Advice(GO_BACK.into());
        }
    }
}

/// What a rescue goes by, beside the damaged file's layout.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    /// The findings of its check.
    pub findings: &'a [Finding],
    /// A sound file of the same format, which the user says is of the same run and kind.
    pub sibling: Option<&'a Layout>,
    /// The spans that its seal rejects, where no other finding says which bytes are wrong.
    pub changed: &'a [ByteRange],
}

impl<'a> Evidence<'a> {
    /// That of a check alone.
    pub fn of(findings: &'a [Finding]) -> Self {
        Evidence { findings, sibling: None, changed: &[] }
    }

    /// The findings above a note.
    pub fn faults(self) -> impl Iterator<Item = &'a Finding> {
        self.findings.iter().filter(|finding| finding.severity > Severity::Note)
    }

    /// The bytes that are shown to be wrong or lost.
    pub fn damaged_places(self) -> Vec<ByteRange> {
        let faults =
            self.faults().filter(|fault| fault.tells_of_loss() && fault.code.basis != Basis::Seal);
        // The last of a full list spans all further places, and what is sound between them.
        faults
            .flat_map(|fault| fault.places().iter().take(Finding::MAX_SPOTS - 1))
            .chain(self.changed)
            .copied()
            .collect()
    }
}

/// What became of a file's content. Each entry is a phrase without a full stop.
#[derive(Clone, Debug, Default)]
pub struct Account {
    /// What the result has exactly as the writer meant it. The first entry sums up the data.
    pub restored: Vec<String>,
    /// What had to be worked out from other evidence.
    pub inferred: Vec<String>,
    /// What the result lacks.
    pub lost: Vec<Loss>,
    /// Why the result may lack more, or hold wrong values.
    pub doubts: Vec<String>,
    /// The paths of the arrays that those doubts single out.
    pub doubted: Vec<String>,
}

impl Account {
    /// Whether nothing was lost, nor may have been.
    pub fn is_lossless(&self) -> bool {
        self.lost.is_empty() && self.doubts.is_empty()
    }

    /// The text of the result's mark, if it gets one: the first loss or doubt, and how many follow.
    pub fn mark(&self) -> Option<String> {
        const LONGEST: usize = 300;
        let losses = self.lost.iter().map(|loss| format!("lost {}", loss.what));
        let mut entries = losses.chain(self.doubts.iter().cloned());
        let first: String = text::printable(&entries.next()?).chars().take(LONGEST).collect();
        Some(match entries.count() {
            0 => first,
            more => format!("{first}; and {} more", text::count(more)),
        })
    }

    /// Adds the account of rescuing the result in its turn.
    pub fn amend(&mut self, later: Account) {
        self.restored.splice(..self.restored.len().min(1), later.restored);
        self.inferred.extend(later.inferred);
        self.lost.extend(later.lost);
        self.doubts.extend(later.doubts);
        self.doubted.extend(later.doubted);
    }
}

/// Something that a rescue could not save.
#[derive(Clone, Debug, Default)]
pub struct Loss {
    /// What it is, in the user's terms.
    pub what: String,
    /// The paths of the arrays that it was part of.
    pub arrays: Vec<String>,
    /// The start and extent of each lost box, by the damaged file's indices. None means all of
    /// those arrays, or that the place is not known.
    pub boxes: Vec<IndexBox>,
}

/// Puts a result together, with a mark of this text or without one.
pub type Splicer = Box<dyn Fn(Option<&str>) -> Splice>;

/// A format's plan for a damaged file.
pub enum Rescue<'a> {
    /// The result is made of ranges of the damaged file and new metadata.
    Splice(Account, Splicer),
    /// What is intact is copied into a fresh file through libhdf5, which only the MPI core links.
    /// The blueprint reads values, so it is drawn by the process that needs it.
    Rebuild(Box<dyn FnOnce() -> Blueprint<'a> + 'a>),
}

/// Why there is no rescue.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    /// Nothing can be saved, for this reason.
    #[error("{0}")]
    Hopeless(String),
    /// The sibling does not fit, or is of no use for this format.
    #[error("{0}")]
    Sibling(String),
    /// Nothing can be taken from another copy.
    #[error("{0}")]
    Copy(String),
}
