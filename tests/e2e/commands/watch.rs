//! `check --watch` beside a writer.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::Value as Json;

use crate::dumpview;
use crate::support::{Scratch, command, read, sample};

/// Longer than two looks.
const STALL: Duration = Duration::from_millis(1500);

struct Watcher(Child, Receiver<Json>);

impl Watcher {
    fn start(scratch: &Scratch, flags: &[&str]) -> Self {
        let mut watch = command();
        watch.args(["check", "--watch", "--json"]).args(flags).arg(scratch.dir());
        let mut child = watch.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (lines, (sender, receiver)) =
            (BufReader::new(child.stdout.take().unwrap()).lines(), channel());
        std::thread::spawn(move || {
            lines
                .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
                .try_for_each(|it| sender.send(it))
        });
        Watcher(child, receiver)
    }

    #[track_caller]
    fn reports(&self, name: &str, verdict: &str) {
        let report = self.1.recv_timeout(Duration::from_secs(60)).unwrap();
        assert!(
            report["path"].as_str().unwrap().ends_with(name) && report["verdict"] == verdict,
            "{report}"
        );
    }

    #[track_caller]
    fn is_silent(&self) {
        assert_eq!(self.1.recv_timeout(STALL).ok(), None);
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn dump(number: u32) -> Vec<u8> {
    read(&sample(&format!("sedov/sedov_000000{number}.sham")))
}

#[test]
fn each_checkpoint_is_reported_once_it_is_finished_and_again_if_it_is_rewritten() {
    let scratch = Scratch::new();
    let watcher = Watcher::start(&scratch, &["--patience", "600"]);
    scratch.write("dump_0.sham", dump(0));
    watcher.reports("dump_0.sham", "ok");
    // A writer on another node shows nothing but a file that is too short.
    scratch.write("dump_1.sham", &dump(1)[..60_000]);
    watcher.is_silent();
    scratch.write("dump_1.sham", dump(1));
    watcher.reports("dump_1.sham", "ok");
    scratch.write("dump_1.sham", dump(2));
    watcher.reports("dump_1.sham", "ok");
}

#[test]
fn until_bad_waits_for_an_open_file_and_ends_at_one_that_stays_cut() {
    let scratch = Scratch::new();
    let mut open = std::fs::File::create(scratch.path("dump_0.sham")).unwrap();
    open.write_all(&dump(0)[..60_000]).unwrap();
    let mut watcher = Watcher::start(&scratch, &["--until-bad", "--deep", "--patience", "0.5"]);
    watcher.is_silent();
    drop(open);
    watcher.reports("dump_0.sham", "damaged");
    assert_eq!(watcher.0.wait().unwrap().code(), Some(1));
}

#[test]
fn mistakes_end_a_watch() {
    dumpview!("check", "--watch", "no-such-folder").exits(2).tells("no-such-folder");
    dumpview!("check", "--until-bad", sample("sedov")).exits(2).tells("--watch");
    dumpview!("check", "--watch", sample("sedov"), "--require", "rho>0")
        .exits(2)
        .tells("no array `rho`");
}
