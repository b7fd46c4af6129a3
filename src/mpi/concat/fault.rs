//! The ways in which an input ends the job.

use std::fmt::Display;
use std::path::Path;

pub use dumpview_cli::Failure;
use dumpview_engine::shell;

use crate::h5;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

pub fn damaged(path: &Path, cause: impl Display) -> Failure {
    let (shown, word) = (path.display(), shell::path_word(path));
    Failure::Damaged(format!("{shown}: {cause}; `dumpview check --deep {word}` says more"))
}

pub fn unreadable(path: &Path, error: &hdf5::Error) -> Failure {
    Failure::at(path, format_args!("libhdf5 cannot read it: {}", h5::cause(error)))
}
