//! A rescue on the core, for the inspector.

use std::ffi::OsString;
use std::path::PathBuf;

use dumpview_engine::work::Control;
use dumpview_tui::RescueOrder;

use super::job::{Job, Patience};
use super::protocol::Message;
use crate::output::Screen;
use crate::{Common, Failure};

/// Runs `rescue` on the ranks that `--np` asks for, or else as one process, and gives the lines of
/// its account. It prints nothing, shows its progress in `control`, and stops if that is cancelled.
pub fn rescue(
    common: &Common,
    order: &RescueOrder,
    control: &Control,
) -> Result<Vec<String>, Failure> {
    let ignored = common.ignore.iter().map(|code| format!("--ignore={}", code.id));
    let format = common.format.map(|format| format!("--format={}", format.id()));
    let search = common.search.map(|effort| format!("--search={}", effort.name()));
    let dry_run = order.output.is_none().then(|| "--dry-run".into());
    let words =
        ["rescue".into()].into_iter().chain(ignored).chain(format).chain(search).chain(dry_run);
    let paths =
        [("--output=", &order.output), ("--previous=", &order.previous), ("--like=", &order.like)];
    let paths = paths.into_iter().filter_map(|(flag, path)| Some((flag, path.as_ref()?)));
    let paths = paths.chain(common.follow.iter().map(|folder| ("--follow=", folder)));
    let flagged =
        |(flag, path): (&str, &PathBuf)| OsString::from_iter([flag.as_ref(), path.as_os_str()]);
    let file = ["--".into(), order.file.clone().into()];
    let arguments = Vec::from_iter(words.map(Into::into).chain(paths.map(flagged)).chain(file));
    let (mut account, mut complaint) = (Vec::new(), Vec::new());
    let job = Job::new(&common.ranks, common.ranks.asked_ranks(), Screen::default(), &arguments)?;
    job.run(
        control,
        Patience::Limited,
        |_| (),
        |message| match message {
            Message::Stdout(bytes) => account.extend(bytes),
            Message::Stderr(bytes) => complaint.extend(bytes),
            _ => {}
        },
    )?;
    match account.is_empty() {
        true => {
            Err(Failure::Refused(String::from_utf8_lossy(&complaint).trim().replace('\n', " ")))
        }
        false => Ok(String::from_utf8_lossy(&account).lines().map(Into::into).collect()),
    }
}
