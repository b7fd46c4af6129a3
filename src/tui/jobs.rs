//! The long work that the user starts on a file: a deep check, a search through its values.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use dumpview_engine::work::Control;
use dumpview_engine::{CheckOptions, Depth, Measures, Purpose, Request, Verdict};
use dumpview_formats::{Finding, text};

use crate::areas::View;
use crate::document::Assessment;
use crate::extract::Extractable;
use crate::folder::InSeries;
use crate::jumps::{Jump, Landing, Start};
use crate::options::Options;
use crate::shared::{Message, Shared};
use crate::worker::{Task, Workers};

/// Between two looks at the findings so far, each of which holds up the scan a little.
const INTERIM_PAUSE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Jobs {
    deep: Task<Result<Assessment, String>>,
    checking: CheckOptions,
    /// Whether the last deep check compared the file with its series.
    pub is_in_series: bool,
    /// When the findings so far were last taken in.
    asked: Option<Instant>,
    extraction: Task<Result<String, String>>,
    seek: Task<(Jump, Result<Landing, String>)>,
    /// The selection's count of moves when the last search ended there.
    found_at: Option<(Jump, u64)>,
}

impl Jobs {
    /// The progress of the deep check, while there is one.
    pub fn deep_check(&self) -> Option<&Control> {
        self.deep.running()
    }

    /// The job that the user is waiting for, with its progress.
    pub fn awaited(&self) -> Option<(&'static str, &Control)> {
        let searching = self.seek.running().map(|control| ("searching", control));
        searching.or(self.extraction.running().map(|control| ("extracting", control)))
    }

    pub fn is_extracting(&self) -> bool {
        self.extraction.running().is_some()
    }

    pub fn extract(
        &mut self,
        part: Extractable,
        path: PathBuf,
        shared: &Shared,
        workers: &Workers,
    ) {
        let document = shared.document.clone();
        self.extraction
            .start(workers, move |control| Some(part.write(document.layout(), &path, control)));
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
        if self.extraction.cancel() {
            shared.message = Message::plain("the extraction was stopped");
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

    /// Starts or stops the deep check. With the file's place in its series, it is the folder's check.
    pub fn toggle_deep_check(
        &mut self,
        shared: &mut Shared,
        in_series: Option<InSeries>,
        options: &Options,
        workers: &Workers,
    ) {
        if self.stop_deep_check(shared) {
            return;
        }
        self.checking = options.checking(Depth::Deep);
        self.is_in_series = in_series.is_some();
        let document = shared.document.clone();
        let options = options.clone();
        self.deep.start(workers, move |control| {
            let checking = options.checking(Depth::Deep);
            let request =
                Request { purpose: Purpose::Measures, ..Request::new(&document.file, &checking) };
            let outcome = match in_series {
                Some(in_series) => in_series.check(request, &options, control),
                None => options.check(request, control),
            };
            let assess = |(report, measures)| Assessment::new(report, measures, document.layout());
            Some(outcome.map(assess).map_err(|error| error.to_string()))
        });
    }

    pub fn jump(&mut self, jump: Jump, shared: &Shared) {
        let was_found = self.found_at == Some((jump, shared.selection.moves));
        let Some(start) = Start::new(shared, was_found) else { return };
        let document = shared.document.clone();
        self.seek.start(&shared.workers, move |control| {
            Some((jump, jump.find(&document, start, control)?))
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
        match self.extraction.finished() {
            Some(Ok(account)) => shared.message = Message::plain(account),
            Some(Err(error)) => {
                shared.message = Message::error(format!("nothing was written: {error}"))
            }
            None => {}
        }
        let is_news = !shared.assessment.is_deep()
            && self.asked.is_none_or(|at| at.elapsed() > INTERIM_PAUSE);
        if let Some(interim) = self.deep.running().filter(|_| is_news).and_then(Control::interim) {
            self.asked = Some(Instant::now());
            let mut report = shared.document.report.clone();
            report.add(interim, &self.checking);
            report.judge_iterations(shared.layout());
            if report.findings != shared.findings() {
                let assessment = Assessment::new(report, Measures::default(), shared.layout());
                assess(shared, assessment);
            }
        }
        if let Some((jump, found)) = self.seek.finished() {
            match found {
                Ok(landing) => jump.land(shared, landing),
                Err(reason) => shared.message = Message::plain(reason),
            }
            self.found_at = Some((jump, shared.selection.moves));
        }
    }
}

/// Replaces the assessment, keeping the chosen finding where it is still there.
fn assess(shared: &mut Shared, assessment: Assessment) {
    let chosen = shared.finding.and_then(|(number, place)| {
        let old = &shared.findings()[number];
        let mut findings = assessment.report.findings.iter().enumerate();
        let start = |finding: &Finding| finding.range.map(|range| range.start);
        // While a scan runs, a finding grows.
        let has_grown = |new: &Finding| new.code == old.code && start(new) == start(old);
        let same = findings.clone().find(|(_, new)| *new == old);
        let (number, new) = same.or_else(|| findings.find(|(_, new)| has_grown(new)))?;
        Some((number, place.min(new.places().len().saturating_sub(1))))
    });
    shared.assessment = Arc::new(assessment);
    shared.finding = chosen;
    shared.revision += 1;
}

fn conclude(shared: &mut Shared, assessment: Assessment) {
    let verdict = assessment.report.verdict();
    let worse = verdict > shared.document.report.verdict();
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
