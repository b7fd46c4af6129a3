//! How a command ends.

use std::fmt::Display;
use std::path::Path;

use dumpview_engine::Verdict;
use dumpview_engine::work::WorkError;
use serde::{Deserialize, Serialize};

/// The exit status. Of several, the greatest is the command's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Status {
    /// Exit 0.
    Good,
    /// Exit 3: no error, but something could not be checked.
    Inconclusive,
    /// Exit 2: bad usage, or no answer at all.
    Failed,
    /// Exit 1: damaged, different, or incomplete.
    Bad,
}

impl Status {
    /// The status of a verdict; under `strict`, a warning fails too.
    pub fn of(verdict: Verdict, strict: bool) -> Self {
        match verdict {
            Verdict::Suspect if strict => Status::Bad,
            Verdict::Ok | Verdict::Suspect => Status::Good,
            Verdict::Inconclusive => Status::Inconclusive,
            Verdict::Damaged => Status::Bad,
        }
    }

    /// The exit code.
    pub fn code(self) -> u8 {
        match self {
            Status::Good => 0,
            Status::Bad => 1,
            Status::Failed => 2,
            Status::Inconclusive => 3,
        }
    }
}

/// Why a command gave no answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Failure {
    /// The cause, for the user; exit 2.
    Refused(String),
    /// The cause, and the lines that another program printed about it; exit 2.
    Quoting(String, Vec<String>),
    /// The damage to an input that the command needs whole; exit 1.
    Damaged(String),
    /// Why what was read of an input cannot be trusted; exit 3.
    Unsteady(String),
    /// A signal asked it to stop.
    Interrupted,
}

impl Failure {
    /// A failure that concerns one file.
    pub fn at(path: &Path, cause: impl Display) -> Self {
        Failure::Refused(format!("{}: {cause}", path.display()))
    }
}

impl From<WorkError> for Failure {
    fn from(error: WorkError) -> Self {
        match error {
            WorkError::Cancelled => Failure::Interrupted,
            WorkError::Failed(cause) => Failure::Refused(cause),
        }
    }
}

/// What every command returns.
pub type Outcome = Result<Status, Failure>;
