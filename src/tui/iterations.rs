//! Stepping through the iterations of a file, and finding the same array in another iteration.

use dumpview_formats::{ArrayId, Layout, text};

use crate::command::Way;
use crate::shared::{Message, Shared};

/// An iteration, by its position among those of a file.
#[derive(Clone, Copy)]
pub struct Stop<'a> {
    pub layout: &'a Layout,
    pub position: Option<usize>,
}

impl<'a> Stop<'a> {
    /// The iteration that has an array, if any has.
    pub fn holding(layout: &'a Layout, array: Option<ArrayId>) -> Self {
        Stop { layout, position: array.and_then(|id| layout.iterations().holding(id)) }
    }

    /// The first iteration with arrays that is met on coming into a file.
    pub fn entering(layout: &'a Layout, way: Way) -> Self {
        Stop { layout, position: None }.next(way).unwrap_or(Stop { layout, position: None })
    }

    /// The nearest iteration that has arrays.
    fn next(self, way: Way) -> Option<Self> {
        let list = &self.layout.iterations().list;
        let has_arrays = |at: &usize| !list[*at].arrays.is_empty();
        let position = match way {
            Way::On => (self.position.map_or(0, |at| at + 1)..list.len()).find(has_arrays),
            Way::Back => (0..self.position.unwrap_or(list.len())).rfind(has_arrays),
        };
        position.map(|_| Stop { position, ..self })
    }

    /// What the paths of its arrays begin with.
    pub fn prefix(self) -> &'a str {
        self.position.map_or("", |at| &self.layout.iterations().list[at].prefix)
    }

    /// The path of one of its arrays, without the prefix.
    pub fn name_of(self, id: ArrayId) -> &'a str {
        let path = &self.layout.arrays[id].path;
        path.strip_prefix(self.prefix()).unwrap_or(path)
    }

    /// Its array of this name, or else the array of the file that has it as its whole path.
    pub fn array_named(self, name: &str) -> Option<ArrayId> {
        let path =
            if name.starts_with('/') { name.into() } else { format!("{}{name}", self.prefix()) };
        self.layout.arrays.iter().position(|array| array.path == path)
    }

    pub fn first_array(self) -> Option<ArrayId> {
        self.layout.iterations().list[self.position?].arrays.first().copied()
    }
}

/// Moves the selection to the neighbouring iteration, and tells whether the file has one.
pub fn step(shared: &mut Shared, way: Way) -> bool {
    let document = shared.document.clone();
    let from = Stop::holding(document.layout(), shared.selection.array);
    let Some(to) = from.next(way).filter(|_| from.layout.iterations().list.len() > 1) else {
        return false;
    };
    shared.selection = shared.selection.carried(from, to);
    let passed = from.position.zip(to.position).map_or(0, |(from, to)| from.abs_diff(to) - 1);
    let remarks = [
        words(shared),
        shared.selection.missed().map(|name| format!("it has no {name}")),
        (passed > 0)
            .then(|| format!("passed over {} without arrays", text::counted(passed, "iteration"))),
    ];
    shared.message = Message::plain(itertools::join(remarks.into_iter().flatten(), "; "));
    true
}

/// `iteration 200 (3 of 5), t = 0.4: ok`, if the selection is in one of several iterations.
pub fn words(shared: &Shared) -> Option<String> {
    let all = &shared.assessment.report.iterations;
    let position =
        Stop::holding(shared.layout(), shared.selection.array.filter(|_| !all.is_empty()))
            .position?;
    let iteration = all.get(position)?;
    let step = iteration.step.map_or(String::new(), |step| format!(" {step}"));
    let time =
        iteration.time.map_or(String::new(), |time| format!(", t = {}", text::short_float(time)));
    Some(format!(
        "iteration{step} ({} of {}){time}: {}",
        position + 1,
        all.len(),
        iteration.verdict.name()
    ))
}
