//! What Vlasiator's file names say.

use crate::{Convention, Role};

/// Restart and recover files hold the same, so they are one series.
const RESTARTS: &str = "re{start,cover}.*.vlsv";

pub fn convention(name: &str) -> Option<Convention> {
    let fields: Vec<&str> = name.strip_suffix(".vlsv")?.split('.').collect();
    let is_number =
        |field: &str| !field.is_empty() && field.bytes().all(|byte| byte.is_ascii_digit());
    let restart = |series: String, cycles| Convention {
        series: Some(series),
        role: Role::Restart,
        cycles,
        ..Convention::default()
    };
    match fields[..] {
        ["recover", slot] if is_number(slot) => Some(restart(RESTARTS.into(), true)),
        ["restart", time, ..] if is_number(time) => Some(restart(RESTARTS.into(), false)),
        [prefix, time, date] if is_number(time) && date.contains('_') => {
            Some(restart(format!("{prefix}.*.*.vlsv"), false))
        }
        [.., counter] if counter.len() >= 7 && is_number(counter) => {
            Some(Convention { role: Role::Output, ..Convention::default() })
        }
        _ => None,
    }
}
