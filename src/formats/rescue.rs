//! What a format can make of a damaged file, and the mark that a result with losses carries.

use crate::{ByteRange, Finding, Findings, IndexBox, Layout, Severity, Splice, text};

crate::codes! {
    LOSSY: Warning "rescue.lossy",
        "`dumpview rescue` made this file from a damaged one, and data was lost or may have been. \
         `latest` never offers it, whatever its flags.",
        "use it for analysis; `dumpview latest {dir}` finds a checkpoint to restart from";
}

/// The name of the mark, wherever a format keeps it.
pub const MARK: &str = "dumpview_rescue";

/// The finding for a mark with this text.
pub fn marked(range: ByteRange, text: &str) -> Finding {
    Finding::new(&LOSSY, range, format!("this is what was rescued of a damaged file: {text}"))
}

/// Stops the findings of a file of which nothing can be saved from advising a rescue.
pub(crate) fn rule_out(findings: &mut Findings) {
    for finding in findings.list_mut().iter_mut().filter(|it| it.hint.contains("dumpview rescue")) {
        finding.hint = "if this is a copy, copy it again; otherwise `dumpview latest {dir}` finds the newest good checkpoint".into();
    }
}

/// What a rescue goes by, beside the damaged file's layout.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    /// The findings of its check.
    pub findings: &'a [Finding],
    /// A sound file of the same format, which the user says is of the same run and kind.
    pub sibling: Option<&'a Layout>,
}

impl<'a> Evidence<'a> {
    /// The findings above a note.
    pub fn faults(self) -> impl Iterator<Item = &'a Finding> {
        self.findings.iter().filter(|finding| finding.severity > Severity::Note)
    }

    /// The bytes that the findings show to be wrong or lost. A broken seal shows only that some byte
    /// in a long span is.
    pub fn damaged_places(self) -> Vec<ByteRange> {
        let faults = self
            .faults()
            .filter(|fault| tells_of_loss(fault) && !fault.code.id.starts_with("seal."));
        // The last of a full list spans all further places, and what is sound between them.
        faults
            .flat_map(|fault| fault.places().iter().take(Finding::MAX_SPOTS - 1))
            .copied()
            .collect()
    }
}

/// Whether a finding is an error, or a warning that data is probably lost.
pub fn tells_of_loss(finding: &Finding) -> bool {
    finding.severity == Severity::Error
        || finding.severity == Severity::Warning && finding.lost.is_some()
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

/// How the result is made.
pub enum Method {
    /// From ranges of the damaged file and new metadata.
    Splice(Splicer),
    /// By copying what is intact into a fresh file through the format's own library, which only the
    /// MPI core links.
    Rebuild,
}

/// A format's plan for a damaged file.
pub struct Rescue {
    /// What will become of its content.
    pub account: Account,
    /// How the result is made.
    pub method: Method,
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
}
