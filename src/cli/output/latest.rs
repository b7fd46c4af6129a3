//! What `latest` says on standard error, and its JSON.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use dumpview_engine::series::{
    Acceptance, Checkpoint, Choice, ChoiceError, Grounds, Judgement, Listing, Moment, PassedOver,
    Pattern, Selection, Series, SetAside, Standing, Stop,
};
use dumpview_engine::shell::{self, name_of};
use dumpview_engine::{Report, Verdict};
use dumpview_formats::{Finding, Remedy, Role, Severity, codes, text};
use itertools::Itertools;
use serde::Serialize;

use super::check::{FileJson, files_json, folded_lines};
use super::{Line, report, style};
use crate::{Context, Status};

/// More paths than this are not repeated in a suggestion.
const PATHS_REPEATED: usize = 3;

/// Tells how the search goes.
pub struct Narrator<'a> {
    /// The paths that the user gave.
    pub paths: &'a [PathBuf],
    /// The pattern that the user gave.
    pub pattern: Option<&'a Pattern>,
    /// What passes.
    pub acceptance: Acceptance,
    /// Where to tell it.
    pub context: &'a Context,
}

impl Narrator<'_> {
    fn tell(&self, words: &str) {
        self.context.out.tell(words);
    }

    fn place(&self) -> String {
        text::some_of(self.paths.iter().map(|path| path.display()), PATHS_REPEATED)
    }

    /// Tells of the folders that could not be listed, and whether one may hold a newer checkpoint.
    pub fn tell_of_unlisted(&self, listing: &Listing, selection: Option<&Selection>) -> bool {
        let mut is_in_doubt = false;
        for (folder, error) in &listing.unlisted {
            self.tell(&format!("{}: cannot list it: {error}", folder.display()));
            is_in_doubt |= selection.is_none_or(|selection| selection.series.may_go_on_in(folder));
        }
        if is_in_doubt {
            self.tell("the newest checkpoint may be in there, so none is chosen");
        }
        is_in_doubt
    }

    /// Says why there is no series to choose from, with the commands that would settle it.
    pub fn refuse(&self, command: &str, error: &ChoiceError) -> Status {
        let (advice, templates) = match (error, self.pattern) {
            (ChoiceError::Nothing, Some(pattern)) => (format!(" whose path below it matches {pattern}"), &[][..]),
            (ChoiceError::Several { series, templates }, _) if templates.len() < series.len() => {
                ("; give a narrower path, or if they make checkpoints together, use:".into(), &templates[..])
            }
            (ChoiceError::Several { templates, .. }, None) => ("; give a narrower path, or use one of:".into(), &templates[..]),
            (ChoiceError::Unclear { template, .. }, _) => {
                ("; in a pattern, {number} stands for the step and {part} for the rank. If this is right, use:".into(), std::slice::from_ref(template))
            }
            _ => (String::new(), &[][..]),
        };
        self.tell(&format!("{}: {error}{advice}", self.place()));
        let suggestion = |template: &String| {
            let separator = if template.starts_with('-') { '=' } else { ' ' };
            let flag = format!("--pattern{separator}{}", shell::word(template));
            Line::from(match self.paths.len() {
                ..=PATHS_REPEATED => format!(
                    "  dumpview {command} {flag} {}",
                    self.paths.iter().map(|path| shell::path_word(path)).join(" ")
                ),
                _ => format!("  {flag}"),
            })
        };
        self.context.out.aside(templates.iter().take(20).map(suggestion));
        Status::Failed
    }

    /// Says that there is nothing to restart from, where that is allowed.
    pub fn tell_of_no_checkpoint_yet(&self) {
        self.tell(&format!("{}: there is no checkpoint yet", self.place()));
    }

    /// Says which series is searched, where that is not the only one or rests on little.
    pub fn tell_of_selection(&self, Selection { series, left_out, without_master }: &Selection) {
        if let Some(sources) = without_master {
            self.tell(&format!("{} is newer, but has no master", sources.path.display()));
        }
        if !left_out.is_empty() {
            let names = text::some_of(left_out.iter().map(|series| &series.pattern), 5);
            let why = if left_out.iter().any(|series| series.is_numbered) {
                ""
            } else {
                ", having no number"
            };
            self.tell(&format!("looking at {}; left out{why}: {names}", series.pattern));
        }
        if series.standing == Standing::Output {
            self.tell(&format!(
                "there is no restart file: {} is output for analysis, of which this is the newest",
                series.pattern
            ));
        }
        let lack = match series.grounds {
            Grounds::NamesWithoutTime => "no file states a time",
            Grounds::NamesAtOneTime => "all files state the same time",
            Grounds::Content | Grounds::Unclear => return,
        };
        self.tell(&format!("going by the names of {}, as {lack}", series.pattern));
    }

    /// Gives the reasons against a checkpoint.
    pub fn tell_of_passing_over(&self, series: &Series, passed: &PassedOver) {
        let PassedOver { report, judgement, .. } = passed;
        let opening = match judgement {
            Judgement::InDoubt | Judgement::Undecodable | Judgement::Unread => "cannot judge ",
            _ if passed.is_in_the_way => "passed over ",
            _ => "too damaged to date, ",
        };
        let headline =
            Line::from(opening).styled(style::STRONG, report.path.to_string_lossy()).plain(": ");
        let is_stray = |file: &Report| {
            file.identity.role == Role::Output && series.standing != Standing::Output
        };
        let plainly = match &report.parts[..] {
            [Err(unopened)] => &*unopened.error,
            _ if report.parts.iter().flatten().any(is_stray) => {
                "it is output for analysis, not a restart file"
            }
            _ if report.reports().any(Report::is_lossy) => {
                "`rescue` made it with losses, for analysis only"
            }
            _ if *judgement == Judgement::Passes && passed.is_in_the_way => {
                "it has a higher number but an earlier time"
            }
            _ if *judgement == Judgement::Passes => {
                "its time could not be read at first, and is later"
            }
            _ => {
                let reasons = |file: &Report| {
                    let alarms =
                        file.findings.iter().filter(|finding| finding.severity > Severity::Note);
                    let unchecked = file
                        .unchecked
                        .iter()
                        .take(3)
                        .map(|what| Line::from(format!("  unchecked: {what}")));
                    alarms.map(report::finding_headline).chain(unchecked).collect()
                };
                let headline = headline.then(report::verdict(report.verdict()));
                return self
                    .context
                    .out
                    .aside([headline].into_iter().chain(folded_lines(report, reasons)));
            }
        };
        self.context.out.aside([headline.plain(plainly)]);
    }

    /// Says what is doubtful about the choice, or why there is none.
    pub fn tell_of_choice(&self, series: &Series, choice: &Choice) {
        self.tell_of_warnings(series, choice);
        let Some((position, report)) = &choice.chosen else {
            return match choice.stop {
                Some(Stop::Unjudged(Judgement::Undecodable)) => self.tell(
                    "not knowing is no reason to go back in time, so none is chosen; --allow-unchecked accepts what dumpview cannot decode",
                ),
                Some(Stop::Unjudged(Judgement::InDoubt)) => self.tell(
                    "dumpview cannot tell whether those files are lost, so none is chosen. If the run is meant to have no more, pass `--ignore series.missing_parts`; if not, move that checkpoint away",
                ),
                Some(Stop::Unjudged(_)) => self.tell("not knowing is no reason to go back in time, so none is chosen; try again once it can be read"),
                Some(Stop::MayBeAPart) => {}
                None => self.tell(&format!("{}: none of {} passes", self.place(), text::counted(choice.passed_over.len(), "checkpoint"))),
            };
        };
        if report.verdict() > Verdict::Ok {
            let headline = Line::of(style::STRONG, report.path.to_string_lossy())
                .plain(": ")
                .then(report::verdict(report.verdict()));
            let details = folded_lines(report, |file| report::details(file, Severity::Warning));
            self.context.out.aside([headline].into_iter().chain(details));
        }
        if series.checkpoints[*position].is_named_otherwise {
            let name = name_of(&report.path);
            self.tell(&format!(
                "{name} counts among {}, having the same arrays and a time of its own",
                series.pattern
            ));
        }
        if let Some(branches) = series.branches(*position) {
            let [rewritten, older] = branches.map(|branch| match branch {
                [first, .., last] => format!("{} to {}", name_of(&first.path), name_of(&last.path)),
                _ => branch.iter().map(|only| name_of(&only.path)).join(""),
            });
            self.tell(&format!(
                "the files' times show two branches: {rewritten} came long after {older}. If the run was rolled back, move the latter away; a copy can look like this too"
            ));
        }
    }

    /// Names the warnings that alone stood in the way, unless any is evidence of a loss.
    fn tell_of_warnings(&self, series: &Series, choice: &Choice) {
        let lenient = Acceptance { suspect: true, ..self.acceptance };
        let is_harmless = |finding: &Finding| {
            matches!(finding.remedy, Remedy::Ignorable(_)) && !finding.tells_of_loss()
        };
        let ignorable = |passed: &PassedOver| {
            let findings = passed.report.reports().flat_map(|report| &report.findings);
            let warnings = findings.filter(|finding| {
                finding.severity == Severity::Warning && !codes::is_echo(finding.code)
            });
            let is_only_suspect = passed.judgement == Judgement::Fails
                && lenient.judge(series, &passed.report) == Judgement::Passes;
            let codes: Option<Vec<_>> =
                warnings.map(|warning| is_harmless(warning).then_some(warning.code.id)).collect();
            codes.filter(|_| is_only_suspect && passed.is_in_the_way)
        };
        // An ignored code must not let a newer checkpoint pass in which it does tell of a loss.
        let harmful = choice
            .passed_over
            .iter()
            .flat_map(|passed| passed.report.reports())
            .flat_map(|report| &report.findings);
        let harmful = harmful
            .filter(|finding| finding.severity == Severity::Warning && !is_harmless(finding))
            .map(|finding| finding.code.id)
            .collect_vec();
        let mut advice = choice.passed_over.iter().filter_map(ignorable);
        if let Some(codes) = advice
            .find(|codes| !codes.is_empty() && !codes.iter().any(|code| harmful.contains(code)))
        {
            let codes = codes.iter().unique().join(",");
            self.tell(&format!("only warnings stood in the way of a newer checkpoint; if they are harmless, pass `--ignore {codes}`"));
        }
    }

    /// Says what was moved, and whether the code would still restart from something else.
    pub fn tell_of_moves(
        &self,
        series: &Series,
        moves: &SetAside,
        is_blocked: bool,
        was_asked: bool,
    ) {
        const SHOWN: usize = 20;
        for (from, to) in moves.moved.iter().take(SHOWN) {
            self.tell(&format!("moved {} to {}", from.display(), to.display()));
        }
        if let Some(more @ 1..) = moves.moved.len().checked_sub(SHOWN) {
            self.tell(&format!("moved {} in the same way", text::counted(more, "more file")));
        }
        for (path, reason) in &moves.left {
            self.tell(&format!("did not move {}: {reason}", path.display()));
        }
        let remedy = match was_asked {
            true => "so it would not take the good one",
            false => "so --set-aside is needed to move the later files out of its way",
        };
        if is_blocked {
            let code = series.format.title();
            self.tell(&format!("{code} restarts from the highest number in the folder, whatever it is told, {remedy}"));
        }
    }
}

/// All that `latest --json` prints.
pub struct Answer<'a> {
    /// The series that was searched.
    pub series: &'a Series,
    /// What the search found.
    pub choice: &'a Choice,
    /// The checkpoint and the moment to restart from, if the answer is one.
    pub chosen: Option<(&'a Checkpoint, Moment)>,
    /// What was set aside.
    pub moves: &'a SetAside,
    /// Whether the code would restart from something else.
    pub is_blocked: bool,
}

#[derive(Serialize)]
struct LatestJson<'a> {
    path: Option<Cow<'a, str>>,
    number: Option<u64>,
    step: Option<u64>,
    time: Option<f64>,
    series: &'a str,
    by_names: bool,
    chosen: Vec<FileJson<'a>>,
    passed_over: Vec<FileJson<'a>>,
    set_aside: Vec<MoveJson<'a>>,
    needs_set_aside: bool,
}

#[derive(Serialize)]
struct MoveJson<'a> {
    from: Cow<'a, str>,
    to: Cow<'a, str>,
}

impl Answer<'_> {
    /// Prints it as one object.
    pub fn print(&self, context: &Context) {
        let Answer { series, choice, chosen, moves, is_blocked } = *self;
        let moved = moves
            .moved
            .iter()
            .map(|(from, to)| MoveJson { from: from.to_string_lossy(), to: to.to_string_lossy() });
        context.out.json(&LatestJson {
            path: chosen.map(|(checkpoint, _)| Path::to_string_lossy(&checkpoint.path)),
            number: chosen.and_then(|(checkpoint, _)| checkpoint.number),
            step: chosen.and_then(|(_, moment)| moment.step),
            time: chosen.and_then(|(_, moment)| moment.time),
            series: &series.pattern,
            by_names: series.grounds != Grounds::Content,
            chosen: choice.chosen.iter().flat_map(|(_, report)| files_json(report)).collect(),
            passed_over: choice
                .passed_over
                .iter()
                .flat_map(|passed| files_json(&passed.report))
                .collect(),
            set_aside: moved.collect(),
            needs_set_aside: is_blocked,
        });
    }
}
