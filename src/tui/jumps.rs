//! Going to an element that it takes reading to find. These run on a worker.

use std::sync::Arc;

use dumpview_engine::picture::{Found, Identified, Sought, peak_of, row_with_id, seek};
use dumpview_engine::work::Control;
use dumpview_formats::{ArrayId, Dims, Layout, text, unravel};

use crate::areas::{PaneId, View};
use crate::canvas::tail;
use crate::document::{Document, Extremes};
use crate::panes::{brief, index_text};
use crate::selection::Subject;
use crate::shared::{Message, Shared};

/// What to go to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Jump {
    Next(Sought),
    /// The least value of the selected array, or its greatest.
    Least,
    Greatest,
    /// The particle or cell with this id.
    Id(u64),
    /// The velocity distribution of the selected cell; from one, the next, and at last the cell.
    Velocities,
}

/// Where a jump begins.
pub struct Start {
    pub array: ArrayId,
    pub index: Dims,
    /// Whether that element is in view already, so that a search passes over it.
    is_seen: bool,
    /// The element from which a velocity distribution was called up.
    cell: Option<(ArrayId, Dims)>,
    /// What a deep check has measured of the array.
    measured: Option<Extremes>,
}

/// A place in a file that is yet to be opened.
pub struct Arrival {
    pub array: Option<String>,
    pub index: Option<Dims>,
    /// The position of an iteration, which serves if there is no such array.
    pub iteration: Option<usize>,
    /// Why it is worth a look.
    pub words: String,
}

impl Arrival {
    pub fn land(self, shared: &mut Shared) {
        let layout = shared.layout();
        let named = layout.arrays.iter().position(|array| Some(&array.path) == self.array.as_ref());
        let of_iteration =
            || layout.iterations().list.get(self.iteration?)?.arrays.first().copied();
        match (named.or_else(of_iteration), self.index.filter(|_| named.is_some())) {
            (Some(id), Some(index)) => {
                shared.select(|selection, layout| selection.select_element(layout, id, &index));
                shared.show(View::Values, PaneId::Values);
                shared.settings.card = true;
            }
            (Some(id), None) => {
                shared.select(|selection, layout| selection.select_array(layout, id));
                shared.show(View::Plot, PaneId::Plot);
            }
            (None, _) => {}
        }
        shared.message = Message::plain(self.words);
    }
}

/// Where it ends.
pub struct Landing {
    array: ArrayId,
    index: Dims,
    words: String,
    /// The value there, if it was sought as one that is not finite.
    not_finite: Option<f64>,
    cell: Option<(ArrayId, Dims)>,
}

impl Start {
    pub fn new(shared: &Shared, was_found: bool) -> Option<Self> {
        let selection = &shared.selection;
        let is_shown =
            selection.subject == Subject::Element && shared.settings.view == View::Values;
        Some(Start {
            array: selection.array?,
            index: selection.index.clone(),
            is_seen: was_found || is_shown,
            cell: shared.cell_of_velocities.clone(),
            measured: shared.assessment.stats.get(&selection.array?).map(Extremes::of),
        })
    }
}

impl Jump {
    /// Finds the element, or says why there is none. Gives nothing if it is cancelled.
    pub fn find(
        self,
        document: &Document,
        start: Start,
        control: &Arc<Control>,
    ) -> Option<Result<Landing, String>> {
        let layout = document.layout();
        match self {
            Jump::Next(sought) => {
                let found =
                    seek(layout, sought, (start.array, &start.index), !start.is_seen, control);
                Some(next(layout, sought, found))
            }
            Jump::Id(id) => Some(identified(
                start.array,
                &start.index,
                id,
                row_with_id(layout, start.array, id, control)?,
            )),
            Jump::Least | Jump::Greatest => {
                let extremes =
                    start.measured.map_or_else(|| document.extremes(start.array, control), Ok);
                Some(extremes.and_then(|extremes| {
                    extreme(layout, start.array, extremes, self == Jump::Greatest)
                }))
            }
            Jump::Velocities => velocities(layout, start, control),
        }
    }

    pub fn land(self, shared: &mut Shared, landing: Landing) {
        let Landing { array, index, mut words, not_finite, cell } = landing;
        shared.select(|selection, layout| selection.select_element(layout, array, &index));
        shared.saw(array, not_finite);
        if not_finite.is_some() && !shared.assessment.is_deep() {
            words += "; c checks whether it matters";
        }
        match (self, shared.settings.view) {
            (Jump::Velocities, _) => {
                shared.cell_of_velocities = cell;
                shared.show(View::Plot, PaneId::Plot);
            }
            (_, View::Plot | View::Space) => {}
            _ => shared.show(View::Values, PaneId::Values),
        }
        shared.settings.card |= matches!(self, Jump::Id(_));
        shared.message = Message::plain(words).filter(|message| !message.text.is_empty());
    }
}

impl Landing {
    fn new(array: ArrayId, index: Dims, words: String) -> Self {
        Landing { array, index, words, not_finite: None, cell: None }
    }
}

fn next(layout: &Layout, sought: Sought, found: Option<Found>) -> Result<Landing, String> {
    let Found { array, index, count, value } = found.ok_or_else(|| match sought {
        Sought::NotFinite => "no stored value that can be read is NaN or infinite".into(),
        Sought::Zeros => format!("no array has {} stored zeros in a row", Sought::SHORTEST_RUN),
    })?;
    let what = match (sought, count) {
        (Sought::Zeros, _) => text::counted(count, "zero") + " in a row",
        (Sought::NotFinite, 1) => if value.is_nan() { "a NaN" } else { "an infinity" }.into(),
        (Sought::NotFinite, _) => text::count(count) + " NaN or infinities in a row",
    };
    let words =
        format!("{what} in {} at {}", tail(&layout.arrays[array].path, 30), index_text(&index));
    Ok(Landing {
        not_finite: (!value.is_finite()).then_some(value),
        ..Landing::new(array, index, words)
    })
}

fn extreme(
    layout: &Layout,
    id: ArrayId,
    extremes: Extremes,
    is_greatest: bool,
) -> Result<Landing, String> {
    let (array, Extremes { stats, places, missing }) = (&layout.arrays[id], extremes);
    let (min, max) = stats.extremes().unzip();
    let (name, value, place) =
        if is_greatest { ("greatest", max, places.max) } else { ("least", min, places.min) };
    let (value, place) =
        value.zip(place).ok_or("this array has no finite number that can be read")?;
    let index = unravel(place, &array.shape);
    let caveats = [(stats.nan + stats.inf, "NaN or infinite"), (missing, "missing")];
    let caveats = caveats
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("; {} {what}", text::count(count)));
    let words = format!(
        "the {name} value is {}, at {}{}",
        brief(&value),
        index_text(&index),
        String::from_iter(caveats)
    );
    Ok(Landing::new(id, index, words))
}

fn identified(from: ArrayId, index: &[u64], id: u64, found: Identified) -> Result<Landing, String> {
    match found {
        Identified::At { key, array, row } => {
            let component = index.iter().copied().skip(1).filter(|_| array == from);
            let index = [row].into_iter().chain(component).collect();
            Ok(Landing::new(array, index, format!("{key} {id} is in row {row}")))
        }
        Identified::Absent { key, missing: 0 } => {
            Err(format!("there is no {key} {id} in this file"))
        }
        Identified::Absent { key, missing } => Err(format!(
            "{key} {id} was not found, but {} cannot be read",
            text::counted(missing, "id")
        )),
        Identified::Unknown => {
            Err("this file has no ids of particles or cells; `:[140]` goes to a row".into())
        }
    }
}

fn velocities(layout: &Layout, start: Start, control: &Control) -> Option<Result<Landing, String>> {
    let row = start.index.first().copied().unwrap_or(0);
    let spaces = layout.parsed.velocity_spaces(start.array, row);
    let present = spaces.iter().position(|space| space.array == start.array);
    let cell = if present.is_some() { start.cell } else { Some((start.array, start.index)) };
    let next = present.map_or(0, |at| at + 1);
    let space = match (spaces.get(next), &cell) {
        (Some(space), _) => space,
        (None, Some((array, index))) if present.is_some() => {
            return Some(Ok(Landing::new(*array, index.clone(), String::new())));
        }
        (None, _) if present.is_some() => &spaces[0],
        (None, _) => {
            return Some(Err(
                "the file holds no velocity distribution for this row that can be drawn".into(),
            ));
        }
    };
    let peak = peak_of(layout, space.array, space.rows.clone(), control)?;
    Some(Ok(Landing { cell, ..Landing::new(space.array, peak, String::new()) }))
}
