//! What the command line decides.

use std::path::PathBuf;
use std::sync::Arc;

use dumpview_engine::work::{Control, Threads, WorkError};
use dumpview_engine::{CheckOptions, Depth, Measures, OpenOptions, Report, Request, check};
use dumpview_formats::{Code, Disturbance, Format};

use crate::theme::Theme;

/// Carries out a request for a deep check and its measures on the MPI core.
pub type OnRanks =
    Arc<dyn Fn(Request, &Control) -> Result<(Report, Measures), String> + Send + Sync>;

/// How the inspector is to read files and show them.
#[derive(Clone)]
pub struct Options {
    /// The format to read files as, whatever they look like.
    pub format: Option<&'static dyn Format>,
    /// Further folders into which the files that a checkpoint names are followed.
    pub follow: Vec<PathBuf>,
    /// Codes whose warnings count as notes.
    pub ignore: Vec<&'static Code>,
    /// The threads of a deep check, if not the default.
    pub threads: Option<usize>,
    /// What does deep checks instead of threads.
    pub on_ranks: Option<OnRanks>,
    /// What the terminal can show.
    pub theme: Theme,
    /// Whether to listen to the mouse.
    pub mouse: bool,
}

impl Options {
    /// The defaults, on a terminal of this kind.
    pub fn new(theme: Theme) -> Self {
        Options {
            format: None,
            follow: Vec::new(),
            ignore: Vec::new(),
            threads: None,
            on_ranks: None,
            theme,
            mouse: true,
        }
    }

    pub(crate) fn opening(&self) -> OpenOptions {
        OpenOptions { format: self.format, follow: self.follow.clone() }
    }

    pub(crate) fn checking(&self, depth: Depth) -> CheckOptions {
        CheckOptions { depth, ignore: self.ignore.clone(), run_folder: None }
    }

    /// Carries out a request: a deep one on the ranks if there are any, and else on threads.
    pub(crate) fn check(
        &self,
        request: Request,
        control: &Arc<Control>,
    ) -> Result<(Report, Measures), WorkError> {
        let on_ranks = self.on_ranks.as_ref().filter(|_| request.options.depth == Depth::Deep);
        let Some(on_ranks) = on_ranks else {
            let checked = check(request, &self.threads_under(control))?;
            return Ok((checked.report, checked.measures));
        };
        // The core would describe another file than the one that is shown.
        if request.file.layout.source.disturbance() == Some(Disturbance::Changed) {
            return Err(WorkError::Failed("the file has changed; r reads it again".into()));
        }
        on_ranks(request, control).map_err(WorkError::Failed)
    }

    pub(crate) fn threads_under(&self, control: &Arc<Control>) -> Threads {
        Threads { control: control.clone(), ..Threads::new(self.threads) }
    }
}
