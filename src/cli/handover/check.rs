//! A deep check on the core, for a caller that wants the report rather than its text.

use dumpview_engine::work::Control;
use dumpview_engine::{Measures, Report, Request};

use super::command_like;
use super::job::{Job, Patience};
use super::protocol::Message;
use crate::output::Screen;
use crate::{Common, Failure};

/// The core's hidden command that answers with a [`Message::Report`].
pub const REPORT_COMMAND: &str = "report";

/// Carries out a request for a deep check and its measures on so many ranks. `--ignore`, `--format`,
/// `--search` and `--launcher` are taken from `common`, and the folders to follow from the file. It
/// prints nothing, shows its progress and its findings so far in `control`, and stops if that is
/// cancelled.
pub fn deep_check(
    common: &Common,
    ranks: usize,
    request: Request,
    control: &Control,
) -> Result<(Report, Measures), Failure> {
    let path = request.file.path();
    let previous =
        request.previous.or_else(|| request.previous_on_demand?()).map(|previous| previous.path());
    let mut arguments = command_like(common, REPORT_COMMAND, request.file.followed_folders());
    arguments.extend(request.is_part.then(|| "--part".into()));
    arguments.push("--".into());
    arguments.extend([path].into_iter().chain(previous).map(Into::into));
    let mut answer = Err(Failure::at(path, "the MPI core ended without a report"));
    Job::new(&common.ranks, Some(ranks), Screen::default(), &arguments)?.run(
        control,
        // There is no way to tell of a wait, so it must end.
        Patience::Limited,
        |_| (),
        |message| {
            if let Message::Report(report) = message {
                answer = report.map(|report| *report);
            }
        },
    )?;
    answer
}
