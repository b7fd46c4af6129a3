//! The JSON file that Shamrock can write beside each dump, and then needs for a restart.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use crate::codes::COMPANION;
use crate::{Finding, Severity, Source};

pub fn of(dump: &Path) -> PathBuf {
    dump.with_extension("json")
}

/// Holds a dump's companion against those of the dumps before and after it, the nearest first.
pub fn check(dump: &Path, earlier: &[&Path], later: &[&Path]) -> Option<Finding> {
    let companion = of(dump);
    let name = companion.file_name()?.display();
    if companion.is_file() {
        let source = Source::open(&companion).ok()?;
        let text = BufReader::new(source.stream(source.range()));
        let error =
            serde_json::from_reader::<_, IgnoredAny>(text).err().filter(|error| !error.is_io())?;
        let message = format!("its companion {name} is not valid JSON: {error}");
        return Some(Finding::nowhere(&COMPANION, message));
    }
    let has_one = |other: &&&Path| of(other).exists();
    let before = earlier.iter().find(has_one);
    let other = before.or_else(|| later.iter().find(has_one))?.file_name()?.display();
    let finding = Finding::nowhere(
        &COMPANION,
        format!("its companion {name} is missing, though {other} has one"),
    );
    // If only later dumps have them, companions may have been switched on since.
    Some(if before.is_some() { finding } else { finding.severity(Severity::Warning) })
}
