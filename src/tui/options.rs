//! What the command line decides.

use std::path::Path;
use std::sync::Arc;

use dumpview_engine::scan::{Control, Threads};
use dumpview_engine::{CheckOptions, Depth, Measures, Report};
use dumpview_formats::{Code, Format};

use crate::theme::Theme;

/// Does on the MPI core what [`dumpview_engine::measure`] does, for a file and its predecessor.
pub type OnRanks =
    Arc<dyn Fn(&Path, Option<&Path>, &Control) -> Result<(Report, Measures), String> + Send + Sync>;

/// How the inspector is to read files and show them.
#[derive(Clone)]
pub struct Options {
    /// The format to read files as, whatever they look like.
    pub format: Option<&'static dyn Format>,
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
            ignore: Vec::new(),
            threads: None,
            on_ranks: None,
            theme,
            mouse: true,
        }
    }

    pub(crate) fn checking(&self, depth: Depth) -> CheckOptions {
        CheckOptions { depth, ignore: self.ignore.clone() }
    }

    pub(crate) fn threads_under(&self, control: &Arc<Control>) -> Threads {
        Threads { control: control.clone(), ..Threads::new(self.threads) }
    }
}
