//! A trend as one screen of text, as JSON and as CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use dumpview_engine::Verdict;
use dumpview_engine::extract::inert;
use dumpview_engine::shell::{name_of, path_word};
use dumpview_engine::trend::{
    Course, Departure, Figures, Place, Point, Reading, Subject, Trend, no_departure, points_of_bar,
    sparkline,
};
use dumpview_formats::{Dims, ElementDescription, Value, text};
use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::Align::{Left, Right};
use super::stats::{ProfileJson, StatsJson};
use super::{Line, Table, report, style};

const SHOWN_COURSES: usize = 12;
const SHOWN_DEPARTURES: usize = 4;
const WIDEST_SPARKLINE: usize = 36;
const WIDEST_NAME: usize = 24;

/// A departure, with its place as people name it.
pub struct Event {
    /// The departure.
    pub departure: Departure,
    /// Its place, if it has one.
    pub element: Option<ElementDescription>,
}

impl Event {
    /// Where it is, with the part and the array if nothing else names them.
    fn place_in(&self, point: &Point) -> Option<String> {
        let (place, element) = self.departure.place.as_ref().zip(self.element.as_ref())?;
        let is_named = *point.readings[self.departure.reading?].path == *place.array();
        let mut words = format!("at {}{element}", if is_named { "" } else { place.array() });
        if point.is_of_parts {
            words += &format!(", in {}", name_of(place.file()));
        }
        Some(words).filter(|_| !element.index.is_empty())
    }
}

/// The courses as sparklines, then the first departures. `all` lifts the limits of a screen.
pub fn screen(title: &str, trend: &Trend, events: &[Event], all: bool) -> Vec<Line> {
    let points = trend.points();
    let departures = events.iter().map(|event| event.departure.clone()).collect_vec();
    let courses = trend.courses(&departures);
    let [shown_courses, shown_events] =
        [SHOWN_COURSES, SHOWN_DEPARTURES].map(|most| if all { usize::MAX } else { most });
    let mut table =
        Table::new(&[("", Left), ("", Left), ("", Left), ("first", Right), ("last", Right)]);
    table.row([Line::from("verdict"), Line::default(), verdict_strip(points)]);
    let names = short_names(&courses);
    for (course, name) in courses.iter().zip(names).take(shown_courses) {
        let mut known = course.values.iter().flatten();
        let (first, last) = (known.clone().next(), known.next_back());
        let [first, last] =
            [first, last].map(|it| it.map_or("-".into(), |&it| text::rounded(it, 4)));
        let bars = sparkline(&course.values, WIDEST_SPARKLINE);
        let name = if all { name } else { without_middle(name) };
        table.row([
            name.into(),
            Line::of(style::FAINT, course.figure),
            bars.into(),
            first.into(),
            last.into(),
        ]);
    }
    let mut lines = vec![Line::of(style::STRONG, title).plain(": ").plain(span(points))];
    lines.extend(table.lines("  "));
    if let more @ 1.. = courses.len().saturating_sub(shown_courses) {
        let words =
            format!("  and {} more; --all shows them, and --array chooses", text::count(more));
        lines.push(Line::of(style::FAINT, words));
    }
    lines.push(Line::default());
    lines.extend(departure_lines(points, events, shown_events));
    if let Some(bad) = points.iter().find(|point| point.verdict > Verdict::Ok) {
        let advice = format!("; `dumpview check --deep {}` says why", path_word(&bad.path));
        let start = Line::from(format!("The first that is not ok is {}: ", moment_name(bad)));
        lines.push(start.then(report::verdict(bad.verdict)).styled(style::FAINT, advice));
    }
    lines
}

fn departure_lines(points: &[Point], events: &[Event], shown: usize) -> Vec<Line> {
    let Some(first) = events.first() else { return vec![no_departure(points.len(), true).into()] };
    let mut lines = vec![
        Line::of(style::STRONG, "First departures")
            .styled(style::FAINT, " (pointers, not verdicts)"),
    ];
    for (point, own) in &events.iter().take(shown).chunk_by(|event| event.departure.point) {
        lines.push(Line::from("  ").styled(style::STRONG, moment_name(&points[point])));
        for event in own {
            lines.push(Line::from("    ").plain(&event.departure.message));
            lines.extend(
                event.place_in(&points[point]).map(|place| Line::from("      ").plain(place)),
            );
        }
    }
    if let more @ 1.. = events.len().saturating_sub(shown) {
        lines.push(Line::of(
            style::FAINT,
            format!("  and {} more; --all shows them", text::count(more)),
        ));
    }
    let before = points[..first.departure.point].iter().rfind(|point| point.verdict == Verdict::Ok);
    lines.extend(before.map(|point| {
        Line::from(format!("The last that is ok before them is {}.", moment_name(point)))
    }));
    lines
}

/// The name of each course, an array's by as few of its last components as tell it from the others.
fn short_names(courses: &[Course]) -> Vec<String> {
    fn endings(name: &str) -> impl Iterator<Item = &str> {
        name.rmatch_indices('/').map(|(at, _)| &name[at + 1..])
    }
    let uses = courses.iter().flat_map(|course| endings(course.subject.name())).counts();
    let short = |name: &str| {
        let is_telling = |ending: &&str| uses[ending] == 1 && !["x", "y", "z"].contains(ending);
        endings(name).find(is_telling).unwrap_or(name).to_owned()
    };
    courses.iter().map(|course| short(course.subject.name())).collect()
}

/// Either end of a path may be what tells it from the others.
fn without_middle(name: String) -> String {
    let characters = name.chars().collect_vec();
    if characters.len() <= WIDEST_NAME {
        return name;
    }
    let [start, end] =
        [&characters[..WIDEST_NAME / 2], &characters[characters.len() + 1 - WIDEST_NAME / 2..]];
    start.iter().chain(&['…']).chain(end).collect()
}

/// A mark for the worst verdict below each bar of a sparkline.
fn verdict_strip(points: &[Point]) -> Line {
    let columns = WIDEST_SPARKLINE.min(points.len());
    (0..columns).fold(Line::default(), |line, nth| {
        let own = &points[points_of_bar(nth, columns, points.len())];
        let worst = own.iter().map(|point| point.verdict).max().unwrap_or(Verdict::Ok);
        let mark = match worst {
            Verdict::Ok => ".",
            Verdict::Suspect => "s",
            Verdict::Inconclusive => "?",
            Verdict::Damaged => "X",
        };
        line.styled(style::of_verdict(worst), mark)
    })
}

fn span(points: &[Point]) -> String {
    let noun =
        if points.iter().any(|it| it.iteration.is_some()) { "iteration" } else { "checkpoint" };
    let range = |label: &str, mut known: Vec<String>| {
        known.drain(1.min(known.len())..known.len().max(2) - 1);
        (!known.is_empty()).then(|| format!(", {label} {}", known.join(" to ")))
    };
    let steps = points.iter().filter_map(|it| it.moment.step).map(text::count).collect_vec();
    let times = points.iter().filter_map(|it| it.moment.time).map(text::short_float).collect_vec();
    let ranges = [("step", steps), ("time", times)].into_iter().filter(|(_, all)| !all.is_empty());
    text::counted(points.len(), noun)
        + &ranges.filter_map(|(label, all)| range(label, all)).join("")
}

/// `dump_0026.sham (step 260, t=2.6)`.
fn moment_name(point: &Point) -> String {
    let step = point.moment.step.map(|step| format!("step {}", text::count(step)));
    let time = point.moment.time.map(|time| format!("t={}", text::short_float(time)));
    match step.into_iter().chain(time).join(", ") {
        moment if moment.is_empty() => point.path.display().to_string(),
        moment => format!("{} ({moment})", point.path.display()),
    }
}

/// An object whose keys keep their order.
struct Ordered<'a, T>(Vec<(&'a str, T)>);

impl<T: Serialize> Serialize for Ordered<'_, T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

#[derive(Serialize)]
struct PointJson<'a> {
    path: Cow<'a, str>,
    time: Option<f64>,
    step: Option<u64>,
    verdict: &'static str,
    arrays: Ordered<'a, ReadingJson<'a>>,
    totals: Ordered<'a, Value>,
    events: Vec<EventJson<'a>>,
}

#[derive(Serialize)]
struct ReadingJson<'a> {
    path: &'a str,
    #[serde(flatten)]
    whole: FiguresJson<'a>,
    missing: u128,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    components: Vec<FiguresJson<'a>>,
}

#[derive(Serialize)]
struct FiguresJson<'a> {
    #[serde(flatten)]
    profile: ProfileJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    min_in: Option<HolderJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_in: Option<HolderJson<'a>>,
}

#[derive(Serialize)]
struct HolderJson<'a> {
    file: Cow<'a, str>,
    array: &'a str,
}

#[derive(Serialize)]
struct EventJson<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    array: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<&'a str>,
    kind: &'static str,
    component: Option<usize>,
    index: Option<Dims>,
    file: Option<Cow<'a, str>>,
    message: String,
}

/// The object of a point, with the events that are its own.
pub fn json<'a>(point: &'a Point, events: &'a [Event]) -> impl Serialize {
    let reading_json = |reading: &'a Reading| {
        let holder = |place: &'a Option<Place>| {
            let place =
                place.as_ref().filter(|it| point.is_of_parts || *reading.path != *it.array())?;
            Some(HolderJson { file: place.file().to_string_lossy(), array: place.array() })
        };
        let figures_json = |Figures { stats, min, max, nan, inf }: &'a Figures| {
            let indices = [min, max, nan, inf].map(|place| place.as_ref().map(Place::index));
            let profile = ProfileJson::new(StatsJson::new(stats, reading.has_fill_mark), indices);
            FiguresJson { profile, min_in: holder(min), max_in: holder(max) }
        };
        let (whole, components) =
            (figures_json(&reading.whole), reading.components.iter().map(figures_json).collect());
        (
            &*reading.path,
            ReadingJson { path: &reading.path, whole, missing: reading.missing, components },
        )
    };
    let event_json = |event: &'a Event| {
        let Departure { subject, reading, component, kind, place, message, .. } = &event.departure;
        let path = reading.map(|nth| &*point.readings[nth].path);
        EventJson {
            array: place.as_ref().map(Place::array).or(path),
            total: matches!(subject, Subject::Total(_)).then(|| subject.name()),
            kind: kind.name(),
            component: *component,
            index: place.as_ref().map(Place::index),
            file: place.as_ref().map(|place| place.file().to_string_lossy()),
            message: [message.clone()].into_iter().chain(event.place_in(point)).join("; "),
        }
    };
    PointJson {
        path: point.path.to_string_lossy(),
        time: point.moment.time,
        step: point.moment.step,
        verdict: point.verdict.name(),
        arrays: Ordered(point.readings.iter().map(reading_json).collect()),
        totals: Ordered(point.totals.iter().map(|it| (&*it.name, it.value.into())).collect()),
        events: events.iter().map(event_json).collect(),
    }
}

/// The first line of the CSV.
pub const CSV_HEADER: &str = "path,time,step,verdict,name,component,total,count,min,max,mean,nan,inf,zeros,min_index,max_index";

/// A line for each total, array and component of a point.
pub fn write_csv(point: &Point, out: &mut dyn Write) -> io::Result<()> {
    let cell = |value: Value| match value {
        Value::Null => String::new(),
        Value::Float(float) => text::float(float),
        exact => exact.to_string(),
    };
    let (time, step) = (cell(point.moment.time.into()), cell(point.moment.step.into()));
    let start = [inert(&point.path.to_string_lossy()), time, step, point.verdict.name().into()];
    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut line = |cells: Vec<String>| {
        let all = start.iter().cloned().chain(cells);
        writer.write_record(all.pad_using(CSV_HEADER.split(',').count(), |_| String::new()))
    };
    for total in &point.totals {
        line(vec![inert(&total.name), String::new(), cell(total.value.into())])?;
    }
    for reading in &point.readings {
        let components =
            reading.components.iter().enumerate().map(|(nth, it)| (nth.to_string(), it));
        for (component, figures) in [(String::new(), &reading.whole)].into_iter().chain(components)
        {
            let StatsJson { count, min, max, mean, nan, inf, zeros, .. } =
                StatsJson::new(&figures.stats, false);
            let mut cells = vec![inert(&reading.name), component, String::new(), count.to_string()];
            cells.extend([min, max, mean.into()].map(cell));
            cells.extend([nan, inf, zeros].map(|count| count.to_string()));
            let index = |place: &Option<Place>| place.iter().flat_map(Place::index).join(" ");
            cells.extend([&figures.min, &figures.max].map(index));
            line(cells)?;
        }
    }
    out.write_all(&writer.into_inner().map_err(|error| error.into_error())?)
}
