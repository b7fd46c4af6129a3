//! Telling whether a file has been written to.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A few ticks of the coarse clock that stamps files.
const CLOCK_TICKS: Duration = Duration::from_millis(30);
/// BeeGFS keeps times in whole seconds, and other parallel file systems may.
const SECOND: Duration = Duration::from_secs(1);
/// How far a file server's clock is taken to be from ours at most. NTP keeps it far closer.
const CLOCK_SKEW: Duration = Duration::from_millis(500);

/// What changes when a file is written to or replaced.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub(super) inode: u64,
    /// Its bytes.
    pub size: u64,
    /// When it was last written.
    pub modified: Option<SystemTime>,
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        let modified = metadata.modified().ok();
        Stamp { inode: metadata.ino(), size: metadata.len(), modified }
    }
}

impl Stamp {
    /// Waits until any write would change it. One within the same tick of the file system's clock
    /// as the last leaves the time as it was, so nothing may be read before that tick has passed.
    pub(super) fn let_pass(&self) {
        if let Some(modified) = self.modified {
            std::thread::sleep(rest_of_tick(modified, SystemTime::now()));
        }
    }
}

fn rest_of_tick(modified: SystemTime, now: SystemTime) -> Duration {
    let is_whole = modified.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
    let (tick, skew) = match is_whole {
        true => (SECOND + CLOCK_TICKS, CLOCK_SKEW),
        false => (CLOCK_TICKS, Duration::ZERO),
    };
    match now.duration_since(modified) {
        Ok(age) => (tick + skew).saturating_sub(age).min(tick),
        Err(early) if early.duration() <= CLOCK_SKEW => tick,
        // A time far ahead was set, not stamped, so any write will change it.
        Err(_) => Duration::ZERO,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fresh_file_is_waited_for() {
        let at = |milliseconds| UNIX_EPOCH + Duration::from_millis(milliseconds);
        let wait = |modified, now| rest_of_tick(at(modified), at(now)).as_millis();
        assert_eq!([wait(5_001, 5_011), wait(5_001, 5_100)], [20, 0]);
        assert_eq!([wait(5_000, 5_100), wait(5_000, 6_200), wait(5_000, 7_000)], [1_030, 330, 0]);
        assert_eq!([wait(5_000, 4_900), wait(5_000, 1_000)], [1_030, 0]);
    }
}
