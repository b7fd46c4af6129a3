//! A deep check on the core, for a caller that wants the report rather than its text.

use std::ffi::OsString;

use dumpview_engine::work::Control;
use dumpview_engine::{Measures, Report, Request};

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
    let part = request.is_part.then(|| "--part".into());
    let ignored = common.ignore.iter().map(|code| format!("--ignore={}", code.id));
    let format = common.format.map(|format| format!("--format={}", format.id()));
    let search = common.search.map(|effort| format!("--search={}", effort.name()));
    let words =
        [REPORT_COMMAND.into()].into_iter().chain(ignored).chain(format).chain(search).chain(part);
    let folders = request.file.followed_folders().iter();
    let follow =
        folders.map(|folder| OsString::from_iter(["--follow=".as_ref(), folder.as_os_str()]));
    let paths = [path].into_iter().chain(previous).map(Into::into);
    let arguments: Vec<OsString> =
        words.map(Into::into).chain(follow).chain(["--".into()]).chain(paths).collect();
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
