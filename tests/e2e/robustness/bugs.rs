//! A bug in a format costs the verdict of the file that triggers it, and of no other.

use std::sync::Arc;

use dumpview_formats::rescue::{Evidence, Refusal, Rescue};
use dumpview_formats::values::{AnyRules, Piece, Rules};
use dumpview_formats::{
    ArrayId, ByteRange, Code, Findings, Format, FormatFile, Identity, Kind, Layout, Likeness, Node,
    Source, Value, format_named,
};
use serde::{Deserialize, Serialize};

use dumpview_engine::series::{Task, check_all};
use dumpview_engine::work::Threads;
use dumpview_engine::{CheckOptions, Depth, Mishap, OpenOptions, Verdict};

/// Shamrock, but it panics in the step after which a file is named.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Buggy(String);

impl Buggy {
    fn reach(&self, step: &str) {
        assert!(self.0 != step, "a bug in {step}");
    }
}

impl Format for Buggy {
    fn id(&self) -> &'static str {
        "buggy"
    }
    fn title(&self) -> &'static str {
        "Buggy"
    }
    fn extensions(&self) -> &'static [&'static str] {
        &[]
    }
    fn codes(&self) -> &'static [&'static Code] {
        &[]
    }
    fn likeness(&self, _: &Source) -> Likeness {
        Likeness::None
    }
    fn identify(&self, _: &Arc<Source>) -> Identity {
        Identity::default()
    }
    fn revive_rules(&self, _: &[u8]) -> postcard::Result<Box<dyn AnyRules>> {
        unreachable!()
    }

    fn parse(&self, source: &Arc<Source>) -> Layout {
        let buggy = Buggy(dumpview_engine::shell::name_of(source.path()));
        buggy.reach("parse");
        let mut layout = format_named("shamrock").unwrap().parse(source);
        layout.parsed = Box::new(buggy);
        layout
    }
}

impl FormatFile for Buggy {
    fn root(&self) -> Node {
        unreachable!()
    }
    fn visit_structures(&self, _: &mut dyn FnMut(ByteRange, Kind)) {}
    fn visit_metadata(&self, _: &mut dyn FnMut(&str, Value)) {}
    fn attributes(&self, _: ArrayId) -> Vec<(String, Value)> {
        Vec::new()
    }
    fn rescue<'a>(&'a self, _: &Layout, _: Evidence<'a>) -> Result<Rescue<'a>, Refusal> {
        unreachable!()
    }

    fn prepare_rules(&self, _: &Layout, _: &mut Findings) -> Box<dyn AnyRules> {
        self.reach("prepare");
        Box::new(self.clone())
    }
}

impl Rules for Buggy {
    type State = ();
    fn inspect(&self, _: &Piece, (): &mut ()) {
        self.reach("inspect")
    }
    fn merge(&self, (): &mut (), (): ()) {
        self.reach("merge")
    }
    fn breaches(&self, (): &()) {}
    fn conclude(&self, (): (), _: &Layout, _: &mut Findings) {
        self.reach("conclude")
    }
}

#[test]
fn a_panic_makes_its_file_inconclusive_and_the_others_are_still_checked() {
    static FORMAT: Buggy = Buggy(String::new());
    let folder = tempfile::tempdir().unwrap();
    let sample = crate::support::sample("sph_4ranks.sham");
    let steps = ["parse", "prepare", "inspect", "merge", "conclude", "sound"];
    let paths = steps.map(|step| folder.path().join(step));
    for path in &paths {
        std::os::unix::fs::symlink(&sample, path).unwrap();
    }
    let tasks = paths.each_ref().map(|path| Task::File { path, previous: None });
    let options = CheckOptions { depth: Depth::Deep, ..CheckOptions::default() };
    let opening = OpenOptions { format: Some(&FORMAT), ..OpenOptions::default() };
    let threads = Threads::new(Some(2));
    // Together each file has a thread, and alone it has both.
    for batch in [tasks.len(), 1] {
        let mut reports = Vec::new();
        for tasks in tasks.chunks(batch) {
            check_all(tasks, &opening, &options, &threads, &threads, |set| {
                reports.extend(set.parts.into_iter().flatten())
            })
            .unwrap();
        }
        assert_eq!(reports.pop().unwrap().verdict(), Verdict::Ok);
        assert_eq!(reports.len(), 5);
        for (report, step) in reports.iter().zip(steps) {
            assert_eq!(
                (report.verdict(), report.mishap),
                (Verdict::Inconclusive, Some(Mishap::Bug))
            );
            let [told] = &report.unchecked[..] else { panic!("{:?}", report.unchecked) };
            assert!(told.contains("please report") && told.contains("bugs.rs:"), "{told}");
            assert!(told.ends_with(&format!("a bug in {step}")), "{told}");
        }
    }
}
