//! Which signals end long work, and which must not.

use std::sync::Arc;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

/// The signals on which work stops and cleans up. A handler for a hangup would undo `nohup`.
pub fn ending() -> Vec<i32> {
    let hangup = Some(SIGHUP).filter(|&signal| is_ignored(signal) != Some(true));
    [SIGINT, SIGTERM].into_iter().chain(hangup).collect()
}

fn is_ignored(signal: i32) -> Option<bool> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    Some(u64::from_str_radix(mask.trim(), 16).ok()? >> (signal - 1) & 1 == 1)
}

/// Makes a write past `ulimit -f` fail as on a full disk, instead of killing the process.
pub(crate) fn survive_file_size_limit() {
    // This fails only for signals that cannot be caught.
    let _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
}
