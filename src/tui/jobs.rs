//! The long work that the user starts on a file: a deep check, a search through its values.

use std::sync::Arc;

use dumpview_engine::picture::{Found, Sought, seek};
use dumpview_engine::scan::{Control, Threads};
use dumpview_engine::{CheckOptions, Depth, Verdict, check};
use dumpview_formats::text;

use crate::app::Options;
use crate::areas::{PaneId, View};
use crate::document::Assessment;
use crate::selection::Subject;
use crate::shared::{Message, Shared};
use crate::worker::{Task, Workers};

#[derive(Default)]
pub struct Jobs {
    deep: Task<Result<Assessment, String>>,
    checking: CheckOptions,
    seek: Task<(Sought, Option<Found>)>,
    /// The selection's count of moves when the last search ended there.
    found_at: Option<(Sought, u64)>,
}

impl Jobs {
    /// The progress of the deep check, while there is one.
    pub fn deep_check(&self) -> Option<&Control> {
        self.deep.running()
    }

    /// The job that the user is waiting for, with its progress.
    pub fn awaited(&self) -> Option<(&'static str, &Control)> {
        self.seek.running().map(|control| ("searching", control))
    }

    pub fn is_seeking(&self) -> bool {
        self.seek.running().is_some()
    }

    /// Stops the most recent kind of job, and tells whether there was one.
    pub fn stop(&mut self, shared: &mut Shared) -> bool {
        if self.seek.cancel() {
            shared.message = Message::plain("the search was stopped");
            return true;
        }
        self.stop_deep_check(shared)
    }

    fn stop_deep_check(&mut self, shared: &mut Shared) -> bool {
        let stopped = self.deep.cancel();
        if stopped {
            shared.message =
                Message::plain("the deep check was cancelled; the rest of the file is unchecked");
        }
        stopped
    }

    pub fn toggle_deep_check(&mut self, shared: &mut Shared, options: &Options, workers: &Workers) {
        if self.stop_deep_check(shared) {
            return;
        }
        self.checking = CheckOptions { depth: Depth::Deep, ignore: options.ignore.clone() };
        let (document, checking, count) =
            (shared.document.clone(), self.checking.clone(), options.threads);
        self.deep.start(workers, move |control| {
            let threads = Threads { control: control.clone(), ..Threads::new(count) };
            let outcome =
                check(&document.checkpoint, &checking, &threads).map(|report| (report, Vec::new()));
            Some(
                outcome
                    .map(|(report, stats)| Assessment::new(report, stats))
                    .map_err(|e| e.to_string()),
            )
        });
    }

    pub fn seek(&mut self, sought: Sought, shared: &Shared) {
        let Some(from) = shared.selection.array else { return };
        let (document, index) = (shared.document.clone(), shared.selection.index.clone());
        let seen = self.found_at == Some((sought, shared.selection.moves))
            || shared.selection.subject == Subject::Element && shared.settings.view == View::Values;
        self.seek.start(&shared.workers, move |control| {
            Some((sought, seek(document.layout(), sought, (from, &index), !seen, control)))
        });
    }

    pub fn poll(&mut self, shared: &mut Shared) {
        match self.deep.finished() {
            Some(Ok(assessment)) => conclude(shared, assessment),
            Some(Err(error)) => {
                shared.message = Message::error(format!("the deep check failed: {error}"))
            }
            None => {}
        }
        if let Some(interim) = self.deep.running().and_then(Control::interim) {
            let report = shared.document.quick.with(&interim, &self.checking);
            if report.findings != shared.findings() {
                assess(shared, Assessment::new(report, Vec::new()));
            }
        }
        if let Some((sought, found)) = self.seek.finished() {
            arrive(shared, sought, found);
            self.found_at = Some((sought, shared.selection.moves));
        }
    }
}

/// Replaces the assessment, keeping the chosen finding where it is still there.
fn assess(shared: &mut Shared, assessment: Assessment) {
    let chosen = shared.finding.and_then(|(number, place)| {
        let old = &shared.findings()[number];
        Some((assessment.report.findings.iter().position(|new| new == old)?, place))
    });
    (shared.assessment, shared.finding) = (Arc::new(assessment), chosen);
    shared.revision += 1;
}

fn conclude(shared: &mut Shared, assessment: Assessment) {
    let verdict = assessment.report.verdict();
    let worse = verdict > shared.document.quick.verdict();
    assess(shared, assessment);
    let in_sight = shared.settings.view == View::Findings;
    if in_sight && (worse || shared.finding.is_none()) {
        shared.select_finding(0, 0);
    }
    let findings = text::counted(shared.findings().len(), "finding");
    let advice =
        if verdict == Verdict::Ok || in_sight { "" } else { "; 1 lists them, ] goes to the next" };
    shared.message = Message::plain(format!("deep check: {}, {findings}{advice}", verdict.name()));
}

fn arrive(shared: &mut Shared, sought: Sought, found: Option<Found>) {
    let Some(Found { array, index, count }) = found else {
        shared.message = Message::plain(match sought {
            Sought::NotFinite => "no stored value that can be read is NaN or infinite".into(),
            Sought::Zeros => format!("no array has {} stored zeros in a row", Sought::SHORTEST_RUN),
        });
        return;
    };
    shared.select(|selection, layout| selection.select_element(layout, array, &index));
    if !matches!(shared.settings.view, View::Plot | View::Space) {
        shared.show(View::Values, PaneId::Values);
    }
    let what = match (sought, count) {
        (Sought::Zeros, _) => text::counted(count, "zero") + " in a row",
        (Sought::NotFinite, 1) => "a NaN or infinity".into(),
        (Sought::NotFinite, _) => text::count(count) + " NaN or infinities in a row",
    };
    let path = &shared.layout().arrays[array].path;
    shared.message =
        Message::plain(format!("{what} in {path} at {}", crate::panes::index_text(&index)));
}
