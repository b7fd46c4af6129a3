//! Tests that cannot run on this machine.

use std::io::Write;

/// Says that the running test, one of this group, is skipped and why. Under `CI=true` it fails.
///
/// The test harness will count it as passed, so it is also noted in the file that `tests/run` names.
pub fn skip(group: &str, reason: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{reason}");
    let test = std::thread::current().name().expect("it is a test's own thread").to_owned();
    // Not `eprintln!`, whose output the test harness hides.
    std::io::stderr().write_all(format!("skipped {test}: {reason}\n").as_bytes()).unwrap();

    if let Some(path) = std::env::var_os("DUMPVIEW_SKIPPED_TESTS") {
        let mut list = std::fs::File::options().append(true).open(path).unwrap();
        // A single write, so that the lines of parallel tests do not mix.
        list.write_all(format!("{test}\t{group}\t{reason}\n").as_bytes()).unwrap();
    }
}
