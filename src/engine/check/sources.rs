//! Checking the files that a file leads to, and what their verdicts mean for it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use dumpview_formats::{
    Array, Disturbance, FileId, Finding, Findings, Remedy, Severity, codes, text,
};
use itertools::Itertools;

use super::{
    CheckOptions, Depth, Mishap, Purpose, Report, Request, Verdict, check, is_small, stale,
};
use crate::evidence::without_numbers;
use crate::open::OpenFile;
use crate::scan::Runner;
use crate::sources::{Flaw, Hit, LinkEnd, MAIN, Sources, Trail, raw_arrays};
use crate::work::{Load, Threads, WorkError};

/// Checks each source once, and makes the report of the main file answer for them all.
pub(super) fn add(
    report: &mut Report,
    Request { file, previous, options, .. }: Request,
    sources: &Sources,
    runner: &dyn Runner,
) -> Result<(), WorkError> {
    let run_folder =
        options.run_folder.clone().or_else(|| Some(crate::shell::folder_of(file.path()).into()));
    // Conditions name the arrays of the main file, and were tested through those.
    let options = &CheckOptions { run_folder, require: Vec::new(), ..options.clone() };
    let previous = previous.and_then(|previous| previous.sources.as_deref());
    let checker = Checker { sources, options, runner };
    let mut reports = checker.reports()?;
    let parts = reports.iter_mut().map(|(&id, report)| (id, report)).collect();
    super::join_parts(parts, |id| OpenFile::among(sources, id), options, runner)?;

    let mut findings = checker.own_findings(sources.main(), previous.map(Sources::main))?;
    findings.extend(stale::findings(sources, previous));
    let ways = Ways::new(sources);
    for (&id, source) in &reports {
        findings.extend(failure(source, ways.paths_to(id)));
        if let Some(what) = source.unchecked.first() {
            findings.leave_unchecked(format!("{}: {what}", source.path.display()));
        }
    }
    ways.blame_intermediates(&mut reports, options);

    let mut mishap = reports.values().find_map(|source| source.mishap);
    if let Some((path, disturbance)) = sources.files.trouble() {
        let (kind, words) = match disturbance {
            Disturbance::Changed => (Mishap::Changed, "it changed while it was being read".into()),
            Disturbance::Failed(cause) => (Mishap::Unreadable, cause),
        };
        if reports.values().all(|source| source.path != path || source.mishap.is_none()) {
            findings.leave_unchecked(format!("{}: {words}", path.display()));
        }
        mishap = Some(kind);
    }
    report.mishap = report.mishap.or(mishap);
    if report.mishap.is_some() {
        // What was read from moving or failing files is no evidence of damage.
        let all = findings.list_mut().iter_mut();
        all.for_each(|finding| finding.severity = finding.severity.min(Severity::Warning));
    }
    // The link's own finding tells why the arrays behind it are gone.
    report.findings.retain(|finding| {
        *finding.code != codes::MISSING_ARRAYS
            || !finding.arrays.iter().all(|path| is_behind_dead_link(sources.main(), path))
    });
    complete(report, &findings, options);
    if report.mishap != Some(Mishap::Bug) {
        report.judge_iterations(&file.layout);
    }
    report.sources = reports.into_values().collect();
    Ok(())
}

fn is_behind_dead_link(trail: &Trail, path: &str) -> bool {
    let mut owners = path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]);
    owners.any(|owner| trail.links.get(owner).is_some_and(|&end| end < LinkEnd::Object))
}

fn complete(report: &mut Report, findings: &Findings, options: &CheckOptions) {
    report.add(findings.list().iter().cloned(), options);
    let (listed, more) =
        findings.unchecked().split_at(findings.unchecked().len().min(Findings::MAX_PER_CODE));
    listed.iter().for_each(|what| report.leave_unchecked(what.clone()));
    if !more.is_empty() {
        report.leave_unchecked(format!("{} more like these", text::count(more.len())));
    }
}

struct Checker<'a> {
    sources: &'a Sources,
    options: &'a CheckOptions,
    runner: &'a dyn Runner,
}

impl Checker<'_> {
    /// The report of each source that can be opened. On a network, small ones go side by side.
    fn reports(&self) -> Result<BTreeMap<FileId, Report>, WorkError> {
        let Checker { sources, options, runner } = *self;
        let (threads, load) = (runner.threads(), Load::default());
        let one_thread = Threads { count: 1, ..threads.clone() };
        let check_on = |id: FileId, runner: &dyn Runner| {
            let Some(source) = OpenFile::among(sources, id) else { return Ok(None) };
            let is_part = source.layout.summary.identity.part.is_some_and(|part| part.count > 1);
            let checked = check(Request { is_part, ..Request::new(&source, options) }, runner)?;
            load.weigh(source.layout.source.bytes_requested());
            Ok(Some((id, checked.report)))
        };
        let is_small = |&&id: &&FileId| is_small(options, runner, || sources.files.get(id).size);
        let ids = sources.trails.range(MAIN + 1..).map(|(&id, _)| id).collect_vec();
        let (mut waiting, mut reports) = (&ids[..], BTreeMap::new());
        while let [first, ..] = waiting {
            threads.control.proceed()?;
            let crowd = load.crowd(&threads).filter(|_| sources.files.are_remote());
            let most = crowd.as_ref().map_or(0, Load::batch);
            let small = waiting.iter().take(most).take_while(is_small).collect_vec();
            let checked: Vec<Result<_, WorkError>> = match crowd.filter(|_| small.len() > 1) {
                Some(crowd) => sources.files.map(&crowd, small, |&id| check_on(id, &one_thread)),
                None => vec![check_on(*first, runner)],
            };
            waiting = &waiting[checked.len()..];
            for checked in checked {
                let Some((id, mut report)) = checked? else { continue };
                complete(&mut report, &self.own_findings(&sources.trails[&id], None)?, options);
                reports.insert(id, report);
            }
        }
        Ok(reports)
    }

    /// What is wrong with a file's references, and with its values in plain files.
    fn own_findings(&self, trail: &Trail, previous: Option<&Trail>) -> Result<Findings, WorkError> {
        let mut findings = Findings::default();
        let had_target = previous.map(HadTarget::new);
        let mut absent: BTreeMap<&[String], (&Hit, Vec<&String>)> = BTreeMap::new();
        for (flaw, hit) in &trail.flaws {
            match flaw {
                Flaw::Absent(what) => {
                    absent.entry(&hit.paths).or_insert((hit, Vec::new())).1.push(what)
                }
                _ => add_flaw(flaw, hit, had_target.as_ref(), &mut findings),
            }
        }
        // A lost folder of sources is one finding.
        for (hit, all) in absent.into_values() {
            let flaw = Flaw::Absent(match all.len() {
                1 => all[0].clone(),
                count => {
                    format!("{} absent sources: {}", text::count(count), text::some_of(all, 3))
                }
            });
            add_flaw(&flaw, hit, None, &mut findings);
        }
        if self.options.depth == Depth::Deep {
            for (_, array) in trail.followed.arrays.iter().sorted_by_key(|(id, _)| **id) {
                self.check_raw(array, &mut findings)?;
            }
        }
        Ok(findings)
    }

    fn check_raw(&self, array: &Array, findings: &mut Findings) -> Result<(), WorkError> {
        let (stored, is_all) = raw_arrays(array);
        if !is_all {
            let path = &array.path;
            findings
                .leave_unchecked(format!("{path}: the values that are split between two files"));
        }
        for (file, part) in stored {
            let Some(raw) = OpenFile::bare(self.sources, file, [Array::clone(&part)].into()) else {
                continue;
            };
            let request =
                Request { purpose: Purpose::Values(&[0]), ..Request::new(&raw, self.options) };
            let found = super::findings_of(request, &Default::default(), self.runner)?.0;
            self.sources.files.retire(&raw.layout.source);
            found.unchecked().iter().for_each(|what| findings.leave_unchecked(what));
            findings.extend(found.list().iter().map(|finding| {
                let message = format!("{}: {}", raw.path().display(), finding.message);
                let arrays = vec![array.path.clone()];
                Finding { message, arrays, ..finding.clone() }.in_file(raw.path())
            }));
        }
        Ok(())
    }
}

/// Which links of the previous checkpoint lead somewhere.
struct HadTarget<'a> {
    by_path: &'a BTreeMap<String, LinkEnd>,
    /// For paths that hold the number of the step.
    by_stem: HashMap<String, LinkEnd>,
}

impl<'a> HadTarget<'a> {
    fn new(previous: &'a Trail) -> Self {
        let stems = previous.links.iter().map(|(path, &end)| (without_numbers(path), end));
        HadTarget { by_path: &previous.links, by_stem: stems.into_grouping_map().min() }
    }

    fn at(&self, path: &str) -> bool {
        let end = self.by_path.get(path).or_else(|| self.by_stem.get(&without_numbers(path)));
        end > Some(&LinkEnd::Nowhere)
    }
}

fn add_flaw(flaw: &Flaw, hit: &Hit, had_target: Option<&HadTarget>, findings: &mut Findings) {
    let paths = text::some_of(&hit.paths, 3);
    let of_values = |code, what: &str| {
        let finding = Finding::nowhere(code, format!("the values of {paths} come from {what}"));
        Finding { range: hit.origin.map(|(at, _)| at), ..finding }
            .severity(Severity::Error)
            .hitting(&hit.paths)
            .losing(format!("that part of {paths}"))
    };
    let when_absent = hit.origin.map_or(&codes::SOURCE_MISFIT, |(_, code)| code);
    findings.push(match flaw {
        Flaw::Absent(what) => of_values(when_absent, what),
        Flaw::EndsEarly(what) => {
            of_values(when_absent, &format!("{what}, which ends before the other sources"))
                .severity(Severity::Warning)
                .losing(format!("probably the end of {paths}, which reads as the fill value"))
                .remedy(Remedy::Advice(
                    "take an earlier checkpoint, unless the sources are meant to differ in length",
                ))
        }
        Flaw::Misfit(what) => of_values(&codes::SOURCE_MISFIT, what),
        Flaw::Cycle => of_values(&codes::SOURCE_CYCLE, "themselves, through a cycle of mappings"),
        Flaw::BrokenLink(what) => {
            let links = if hit.paths.len() == 1 { "link" } else { "links" };
            let message = format!("the external {links} {paths} should lead to {what}");
            let mut finding = Finding::nowhere(&codes::BROKEN_LINK, message).hitting(&hit.paths);
            if had_target.is_some_and(|had| hit.paths.iter().any(|path| had.at(path))) {
                finding.message += "; in the previous checkpoint the target is there";
                finding = finding.severity(Severity::Warning).losing(format!("probably {paths}"));
            }
            finding
        }
        Flaw::Unfollowed(what) => return findings.leave_unchecked(format!("{paths}: from {what}")),
    });
}

/// What a damaged or suspect source means for a file whose arrays or links at these paths need it.
fn failure(source: &Report, paths: &[String]) -> Option<Finding> {
    let worst = source.findings.first().filter(|worst| worst.severity > Severity::Note)?;
    let verdict = Verdict::of(worst.severity).name();
    let message = format!("its source {} is {verdict}: {}", source.path.display(), worst.cited());
    let finding = Finding::nowhere(&codes::SOURCE_FAILED, message).severity(worst.severity);
    let lost =
        source.findings.iter().filter(|it| it.tells_of_loss()).find_map(|it| it.lost.as_ref());
    let lost = lost.map(|lost| format!("in {}, {lost}", source.path.display()));
    let finding = Finding { range: worst.range, lost, ..finding }.hitting(paths);
    Some(finding.in_file(&source.path))
}

/// Which file leads to which.
struct Ways<'a> {
    sources: &'a Sources,
    /// For each file, those that name it.
    users: HashMap<FileId, Vec<FileId>>,
    /// For each file, the one that the main file names on the shortest way there.
    first_steps: HashMap<FileId, FileId>,
}

impl<'a> Ways<'a> {
    fn new(sources: &'a Sources) -> Self {
        let uses = sources.trails.iter();
        let uses = uses.flat_map(|(&user, trail)| trail.uses.keys().map(move |&it| (it, user)));
        let mut queue = sources.main().uses.keys().copied().collect_vec();
        let mut first_steps: HashMap<_, _> = queue.iter().map(|&file| (file, file)).collect();
        let mut done = 0;
        while let Some(&file) = queue.get(done) {
            done += 1;
            for &next in sources.trails.get(&file).iter().flat_map(|trail| trail.uses.keys()) {
                if !first_steps.contains_key(&next) {
                    first_steps.insert(next, first_steps[&file]);
                    queue.push(next);
                }
            }
        }
        Ways { sources, users: uses.into_group_map(), first_steps }
    }

    /// The arrays and links of the main file that lead to a file.
    fn paths_to(&self, file: FileId) -> &[String] {
        let uses =
            self.first_steps.get(&file).and_then(|first| self.sources.main().uses.get(first));
        uses.map_or(&[], Vec::as_slice)
    }

    /// Tells each source of the worst file that it leads to in its turn.
    fn blame_intermediates(&self, reports: &mut BTreeMap<FileId, Report>, options: &CheckOptions) {
        let bad = reports.iter().filter(|(_, report)| report.verdict() > Verdict::Ok);
        let bad = bad.sorted_by_key(|(_, report)| Reverse(report.verdict()));
        for (culprit, cause) in bad.map(|(&id, report)| (id, report.clone())).collect_vec() {
            let mut reached = vec![culprit];
            while let Some(file) = reached.pop() {
                for &user in self.users.get(&file).into_iter().flatten() {
                    let report = reports.get_mut(&user).filter(|it| it.verdict() < cause.verdict());
                    let Some(report) = report else { continue };
                    report.add(failure(&cause, &self.sources.trails[&user].uses[&file]), options);
                    if let Some(what) = cause.unchecked.first() {
                        report.leave_unchecked(format!("{}: {what}", cause.path.display()));
                    }
                    reached.push(user);
                }
            }
        }
    }
}
