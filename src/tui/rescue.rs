//! The account of a rescue, and writing its result once the user has seen that.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dumpview_engine::rescue::{RescueError, Rescued, Rescuer};
use dumpview_engine::work::Control;
use dumpview_engine::{Depth, OpenFile, Verdict, WholeOutput, shell};
use dumpview_formats::rescue::Refusal;
use dumpview_formats::{Basis, Severity, text};

use crate::options::Options;
use crate::prompt::{Prompt, Purpose};
use crate::shared::Shared;
use crate::worker::{Task, Workers};

const SHOWN_ENTRIES: usize = 200;

/// The arguments of one `dumpview rescue`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RescueOrder {
    /// The damaged file.
    pub file: PathBuf,
    /// The new file; without one, this is a dry run.
    pub output: Option<PathBuf>,
    /// A sound predecessor to weigh zeros against.
    pub previous: Option<PathBuf>,
    /// A sound file to take lost metadata from.
    pub like: Option<PathBuf>,
}

/// What became or would become of the file.
pub struct Account {
    /// The verdict in a phrase, and what colours it.
    pub headline: Option<(String, Verdict)>,
    /// Sentences, each under a label.
    pub entries: Vec<(&'static str, String)>,
    /// The order that it answers, if there is anything to write.
    pub order: Option<RescueOrder>,
}

/// A rescue that is being planned or written, or its account.
pub struct Rescue {
    pub output: Option<PathBuf>,
    pub outcome: Option<Result<Account, String>>,
    /// What is wrong with the checkpoint beyond this file, which a rescue leaves as it is.
    pub beyond: Vec<String>,
    /// How far the account is scrolled.
    pub top: usize,
    /// The question for the name of the new file, once the user wants it written.
    pub naming: Option<Prompt>,
    /// What the dry run has told of.
    planned: Option<RescueOrder>,
    task: Task<Result<Account, String>>,
}

impl Rescue {
    /// Begins a dry run. The first sound file among `earlier` serves as the predecessor.
    pub fn plan(
        shared: &Shared,
        earlier: Vec<PathBuf>,
        options: &Options,
        workers: &Workers,
    ) -> Self {
        let (file, options) = (shared.document.file.path().to_owned(), options.clone());
        let mut task = Task::default();
        task.start(workers, move |control| {
            let is_sound = |path: &PathBuf| {
                let opened = OpenFile::open_with(path, &options.opening());
                opened.is_ok_and(|file| file.quick_report(&options.ignore).verdict() == Verdict::Ok)
            };
            let previous = earlier.into_iter().find(is_sound);
            let order = RescueOrder { file, previous, ..RescueOrder::default() };
            let alone = carry_out(&order, &options, control);
            Some(match (&alone, &order.previous) {
                (Err(_), Some(sibling)) if control.proceed().is_ok() => {
                    let order = RescueOrder { like: Some(sibling.clone()), ..order.clone() };
                    carry_out(&order, &options, control).or(alone)
                }
                _ => alone,
            })
        });
        let faults = shared.findings().iter().filter(|it| it.severity > Severity::Note);
        let beyond =
            faults.filter(|it| it.code.basis == Basis::Series).map(|it| it.message.clone());
        Rescue {
            output: None,
            outcome: None,
            beyond: beyond.collect(),
            top: 0,
            naming: None,
            planned: None,
            task,
        }
    }

    pub fn poll(&mut self) {
        if let Some(outcome) = self.task.finished() {
            if let Ok(account) = &outcome {
                self.planned = account.order.clone().filter(|order| order.output.is_none());
            }
            self.outcome = Some(outcome);
        }
    }

    pub fn running(&self) -> Option<&Control> {
        self.task.running()
    }

    /// Whether there is a result to write, of which the user has been told.
    pub fn is_offered(&self) -> bool {
        self.planned.is_some() && self.running().is_none()
    }

    /// Asks for a name, and suggests one that no code takes for one of its own checkpoints.
    pub fn ask_for_name(&mut self) {
        let name =
            self.planned.as_ref().map(|order| format!("rescued-{}", shell::name_of(&order.file)));
        self.naming =
            name.filter(|_| self.is_offered()).map(|name| Prompt::new(Purpose::Rescue, name));
    }

    /// Begins to write what the dry run has told of.
    pub fn write(&mut self, output: PathBuf, options: &Options, workers: &Workers) {
        let Some(planned) = self.planned.clone() else { return };
        (self.output, self.outcome, self.top) = (Some(output), None, 0);
        let (order, options) =
            (RescueOrder { output: self.output.clone(), ..planned }, options.clone());
        self.task.start(workers, move |control| Some(carry_out(&order, &options, control)));
    }
}

fn carry_out(
    order: &RescueOrder,
    options: &Options,
    control: &Arc<Control>,
) -> Result<Account, String> {
    if let Some(output) = order.output.as_ref().filter(|path| path.symlink_metadata().is_ok()) {
        return Err(format!("{} exists already; choose another name", output.display()));
    }
    let here = match options.on_ranks {
        Some(_) if options.rescue_on_core.is_some() => Err(RescueError::NeedsCore),
        _ => in_this_process(order, options, control)?,
    };
    match (here, &options.rescue_on_core) {
        (Ok(rescued), _) => Ok(account(&rescued, order)),
        (Err(RescueError::NeedsCore), Some(on_core)) => {
            let entries = on_core(order, control)?.into_iter().map(|line| ("", line)).collect();
            Ok(Account { headline: None, entries, order: Some(order.clone()) })
        }
        (Err(RescueError::Refused(Refusal::Hopeless(cause))), _) => Err(cause),
        (Err(error), _) => Err(error.to_string()),
    }
}

fn in_this_process(
    order: &RescueOrder,
    options: &Options,
    control: &Arc<Control>,
) -> Result<Result<Rescued, RescueError>, String> {
    let about =
        |path: &Path, error: &dyn ToString| format!("{}: {}", path.display(), error.to_string());
    let open = |path: &Path| {
        OpenFile::open_with(path, &options.opening()).map_err(|error| about(path, &error))
    };
    let file = open(&order.file)?;
    let previous = order.previous.as_deref().map(open).transpose()?;
    let sibling = order.like.as_deref().map(open).transpose()?;
    let opened = [&file].into_iter().chain(&previous).chain(&sibling);
    let inputs = Vec::from_iter(opened.flat_map(|file| file.layout.input_paths()));
    let create = |path| {
        WholeOutput::like(&file.layout.source, path, &inputs, false)
            .map_err(|error| about(path, &error))
    };
    let output = order.output.as_deref().map(create).transpose()?;
    let threads = options.threads_under(control);
    let previous = previous.map(OpenFile::alone);
    let rescuer = Rescuer {
        file: &file.alone(),
        sibling: sibling.as_ref(),
        previous: previous.as_ref(),
        options: &options.checking(Depth::Deep),
        runner: &threads,
        threads: &threads,
        rebuild: None,
    };
    let rescued = rescuer.run(output.as_ref().map(WholeOutput::temporary_path));
    if let Some((path, output)) = order.output.as_deref().zip(output).filter(|_| rescued.is_ok()) {
        output.commit().map_err(|error| about(path, &error))?;
    }
    Ok(rescued)
}

fn account(rescued: &Rescued, order: &RescueOrder) -> Account {
    if rescued.input.verdict() == Verdict::Ok
        && rescued.account.is_lossless()
        && order.output.is_none()
    {
        let headline = "The deep check finds nothing to rescue this file from.".into();
        return Account {
            headline: Some((headline, Verdict::Ok)),
            entries: Vec::new(),
            order: None,
        };
    }
    let (verdict, fitness, reason) = rescued.outlook();
    let subject = if order.output.is_some() { "It is" } else { "The result would be" };
    let mut entries = Vec::new();
    for (label, _, sentences) in dumpview_engine::rescue::sections(&rescued.account) {
        let hidden = sentences.len().saturating_sub(SHOWN_ENTRIES);
        entries.extend(sentences.into_iter().take(SHOWN_ENTRIES).map(|sentence| (label, sentence)));
        entries.extend((hidden > 0).then(|| {
            (label, format!("{} more; `dumpview rescue --json` lists all", text::count(hidden)))
        }));
    }
    // With losses, the doubts have told of all that is left to find.
    for report in rescued.report.iter().filter(|_| rescued.account.is_lossless()) {
        entries.extend(report.findings.iter().map(|it| (it.severity.name(), it.message.clone())));
        entries.extend(report.unchecked.iter().map(|what| ("unchecked", what.clone())));
    }
    let helpers = [("like", &order.like), ("previous", &order.previous)];
    entries.extend(
        helpers
            .into_iter()
            .filter_map(|(label, path)| Some((label, path.as_ref()?.display().to_string()))),
    );
    Account {
        headline: Some((format!("{subject} {fitness}: {reason}."), verdict)),
        entries,
        order: Some(order.clone()),
    }
}
