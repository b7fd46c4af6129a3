//! What the command line decides.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use dumpview_engine::work::{Control, Threads, WorkError};
use dumpview_engine::{CheckOptions, Depth, Measures, OpenOptions, Report, Request, check};
use dumpview_formats::{Code, Disturbance, Effort, Format};

use crate::rescue::RescueOrder;
use crate::theme::Theme;

/// Carries out a request for a deep check and its measures on the MPI core.
pub type OnRanks =
    Arc<dyn Fn(Request, &Control) -> Result<(Report, Measures), String> + Send + Sync>;

/// Carries out a rescue on the MPI core, and gives the lines of its account.
pub type RescueOnCore =
    Arc<dyn Fn(&RescueOrder, &Control) -> Result<Vec<String>, String> + Send + Sync>;

/// How the inspector is to read files and show them.
#[derive(Clone)]
pub struct Options {
    /// The format to read files as, whatever they look like.
    pub format: Option<&'static dyn Format>,
    /// Further folders into which the files that a checkpoint names are followed.
    pub follow: Vec<PathBuf>,
    /// How far to search a damaged file.
    pub search: Effort,
    /// Codes whose warnings count as notes.
    pub ignore: Vec<&'static Code>,
    /// The threads of a deep check, if not the default.
    pub threads: Option<usize>,
    /// What does deep checks instead of threads.
    pub on_ranks: Option<OnRanks>,
    /// What does the rescues that take libhdf5, and all if there are ranks.
    pub rescue_on_core: Option<RescueOnCore>,
    /// The least time between two looks at a folder for what a job has written.
    pub pause: Duration,
    /// The bytes of the largest run whose trend is worked out without being asked for.
    pub trend_limit: u64,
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
            search: Effort::Brief,
            ignore: Vec::new(),
            threads: None,
            on_ranks: None,
            rescue_on_core: None,
            trend_limit: 32 << 30,
            pause: Duration::from_secs(2),
            theme,
            mouse: true,
        }
    }

    pub(crate) fn opening(&self) -> OpenOptions {
        OpenOptions { format: self.format, follow: self.follow.clone(), search: self.search }
    }

    pub(crate) fn checking(&self, depth: Depth) -> CheckOptions {
        CheckOptions { depth, ignore: self.ignore.clone(), ..CheckOptions::default() }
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
