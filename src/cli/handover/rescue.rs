//! A rescue on the core, for the inspector.

use dumpview_engine::work::Control;
use dumpview_tui::RescueOrder;

use super::job::{Job, Patience};
use super::protocol::Message;
use super::{command_like, flagged};
use crate::output::Screen;
use crate::{Common, Failure};

/// Runs `rescue` on the ranks that `--np` asks for, or else as one process, and gives the lines of
/// its account. It prints nothing, shows its progress in `control`, and stops if that is cancelled.
pub fn rescue(
    common: &Common,
    order: &RescueOrder,
    control: &Control,
) -> Result<Vec<String>, Failure> {
    let mut arguments = command_like(common, "rescue", &common.follow);
    arguments.extend(order.output.is_none().then(|| "--dry-run".into()));
    let paths =
        [("--output=", &order.output), ("--previous=", &order.previous), ("--like=", &order.like)];
    arguments.extend(paths.iter().filter_map(|(flag, path)| Some(flagged(flag, path.as_ref()?))));
    arguments.extend(["--".into(), order.file.clone().into()]);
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
