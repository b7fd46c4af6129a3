//! A comparison of two files, as text and as JSON.

use std::path::Path;

use dumpview_engine::Verdict;
use dumpview_engine::diff::{ArrayDiff, Diff, Difference, Likeness, LoneRows, Tolerance};
use dumpview_formats::{Value, text};
use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::{Line, abridged, style};

const SIDES: [&str; 2] = ["A", "B"];
/// Of metadata and of arrays that one file lacks; JSON has them all.
const SHOWN: usize = 40;
const LONGEST_VALUE: usize = 100;

fn word(likeness: Likeness) -> (&'static str, Verdict) {
    match likeness {
        Likeness::Same => ("same", Verdict::Ok),
        Likeness::Different => ("different", Verdict::Damaged),
        Likeness::Inconclusive => ("inconclusive", Verdict::Inconclusive),
    }
}

/// The report for people.
pub fn lines(paths: [&Path; 2], diff: &Diff, tolerance: Tolerance) -> impl Iterator<Item = Line> {
    let labelled =
        |label: &str, words: String| Line::of(style::FAINT, format!("{label}: ")).plain(words);
    let mut lines = SIDES
        .into_iter()
        .zip(paths)
        .map(|(side, path)| labelled(side, path.display().to_string()))
        .collect_vec();
    lines.extend(diff.metadata.iter().take(SHOWN).map(|(key, values)| {
        let [a, b] = values.each_ref().map(|value| value.as_ref().map_or("absent".into(), brief));
        headed(key, format!("{a} in A, {b} in B"))
    }));
    if let hidden @ 1.. = diff.metadata.len().saturating_sub(SHOWN) {
        lines.push(
            format!("and {} more of the metadata; --json lists them all", text::count(hidden))
                .into(),
        );
    }
    for (side, paths) in SIDES.into_iter().zip(&diff.only_in).filter(|(_, paths)| !paths.is_empty())
    {
        lines.push(headed(&format!("only in {side}"), text::some_of(paths, SHOWN)));
    }
    lines.extend(diff.lone_rows.iter().map(lone_rows_line));
    let before_arrays = std::mem::take(&mut lines);
    lines.extend(diff.uncompared.iter().map(|what| headed("not compared", what.clone())));
    lines.extend(diff.notes.iter().map(|note| labelled("note", note.clone())));
    if !diff.matched_by.is_empty() {
        let sets = diff.matched_by.iter().map(|(name, key)| format!("{name} by {key}"));
        lines.push(labelled("rows matched", text::some_of(sets, 8)));
    }
    if !diff.bookkeeping.is_empty() {
        let arrays = text::counted(diff.bookkeeping.len(), "array");
        lines.push(labelled("left out", format!("{arrays} about the division among ranks")));
    }
    lines.push(summary(diff, tolerance));
    let arrays = diff.arrays.listed().flat_map(|array| array_lines(&array));
    before_arrays.into_iter().chain(arrays).chain(lines)
}

fn headed(head: &str, words: String) -> Line {
    Line::of(style::STRONG, head).plain(": ").plain(words)
}

fn summary(diff: &Diff, tolerance: Tolerance) -> Line {
    let (word, verdict) = word(diff.likeness());
    let values = text::counted(diff.arrays.compared_values, "value");
    let mut words = format!(": {values} compared in {}", text::counted(diff.arrays.count, "array"));
    if let differing @ 1.. = diff.arrays.differing {
        words += &format!(", of which {} {}", text::count(differing), verb(differing as u128));
    }
    if tolerance != Tolerance::default() {
        words += &format!(
            " (rtol {}, atol {})",
            text::float(tolerance.rtol),
            text::float(tolerance.atol)
        );
    }
    Line::of(style::of_verdict(verdict), word).plain(words)
}

fn verb(count: u128) -> &'static str {
    if count == 1 { "differs" } else { "differ" }
}

fn lone_rows_line(rows: &LoneRows) -> Line {
    let (count, first) = (text::counted(rows.count, &rows.row_noun), facts(&rows.identity));
    let words = format!(
        "{count} of {}, going by {}; the first is row {}{first}",
        rows.name, rows.key, rows.first
    );
    headed(&format!("only in {}", SIDES[rows.side]), words)
}

fn array_lines(array: &ArrayDiff) -> Vec<Line> {
    let mut faults = Vec::new();
    faults.extend(array.types.as_ref().map(|[a, b]| format!("type {a} in A, {b} in B")));
    let shapes =
        array.shapes.as_ref().map(|shapes| shapes.each_ref().map(|shape| text::shape(shape)));
    faults.extend(shapes.map(|[a, b]| format!("shape {a} in A, {b} in B")));
    let mut details = Vec::new();
    match (array.differing, array.compared, &array.first) {
        (1, 1, Some(only)) if array.uncompared.is_none() => faults.push(sides(only)),
        (1.., _, first) => {
            let all = text::counted(array.compared, "value");
            faults.push(format!(
                "{} of {all} {}",
                text::count(array.differing),
                verb(array.differing)
            ));
            if array.unmeasured > 0 && array.largest.is_some() {
                faults.push(format!(
                    "{} of them not as finite numbers",
                    text::count(array.unmeasured)
                ));
            }
            let is_largest = |first: &&Difference| {
                array.largest.as_ref().is_some_and(|largest| largest.indices == first.indices)
            };
            details.extend(array.largest.as_ref().map(|largest| ("largest", largest)));
            details.extend(
                first.as_ref().filter(|first| !is_largest(first)).map(|first| ("first", first)),
            );
        }
        _ => {}
    }
    faults.extend(
        array
            .uncompared
            .as_ref()
            .map(|(count, why)| format!("{} not compared: {why}", text::counted(*count, "value"))),
    );
    let headline = (!faults.is_empty()).then(|| headed(&array.path, faults.join("; ")));
    let details = details.into_iter().map(|(label, difference)| {
        Line::of(style::FAINT, format!("  {label}: ")).plain(format!(
            "{}, {}",
            sides(difference),
            place(difference)
        ))
    });
    headline.into_iter().chain(details).collect()
}

fn sides(difference: &Difference) -> String {
    let [a, b] = difference.values.each_ref().map(brief);
    let size = match &difference.size {
        Some(Value::Float(size)) => format!(" (by {})", text::short_float(*size)),
        Some(exact) => format!(" (by {exact})"),
        None => String::new(),
    };
    format!("{a} in A, {b} in B{size}")
}

fn place(difference: &Difference) -> String {
    let Some([a, b]) = &difference.indices else { return "where neither is written".into() };
    let elsewhere = if a == b { String::new() } else { format!(" of A and {b:?} of B") };
    format!("at {a:?}{elsewhere}{}", facts(&difference.identity))
}

fn facts(identity: &[(String, Value)]) -> String {
    identity.iter().map(|(name, value)| format!(", {name} {value}")).collect()
}

fn brief(value: &Value) -> String {
    let whole = value.as_text().map_or_else(|| value.to_string(), |text| format!("\"{text}\""));
    abridged(whole, LONGEST_VALUE)
}

/// The report for scripts. Its long lists are made as they are written.
pub fn json(paths: [&Path; 2], diff: &Diff) -> impl Serialize {
    #[derive(Serialize)]
    struct Json<'a, Metadata, Arrays> {
        a: String,
        b: String,
        verdict: &'static str,
        compared: Value,
        differing: Value,
        metadata: Metadata,
        only_in_a: &'a [String],
        only_in_b: &'a [String],
        unmatched_rows: Value,
        arrays: Arrays,
        unchecked: Vec<String>,
        matched_by: Value,
        left_out: &'a [String],
        notes: &'a [String],
    }
    let metadata = || {
        diff.metadata.iter().map(|(key, values)| {
            let sides = ["a", "b"].into_iter().zip(values.clone());
            let present = sides.filter_map(|(side, value)| Some((side, value?)));
            object([("key", key.as_str().into())].into_iter().chain(present))
        })
    };
    let lone_rows = diff.lone_rows.iter().map(|rows| {
        object([
            ("only_in", ["a", "b"][rows.side].into()),
            ("rows", rows.name.as_str().into()),
            ("key", rows.key.as_str().into()),
            ("count", rows.count.into()),
            ("first", rows.first.into()),
        ])
    });
    let matched = diff.matched_by.iter().map(|(name, key)| (name.as_str(), key.as_str().into()));
    let values_left = diff
        .arrays
        .listed()
        .filter_map(|array| Some(format!("{}: {}", array.path, array.uncompared?.1)))
        .take(diff.arrays.incomplete);
    Json {
        a: paths[0].display().to_string(),
        b: paths[1].display().to_string(),
        verdict: word(diff.likeness()).0,
        compared: count(diff.arrays.compared_values),
        differing: count(diff.arrays.differing_values),
        metadata: Streamed(metadata),
        only_in_a: &diff.only_in[0],
        only_in_b: &diff.only_in[1],
        unmatched_rows: Value::list(lone_rows),
        arrays: Streamed(|| diff.arrays.listed().map(|array| array_json(&array))),
        unchecked: diff.uncompared.iter().cloned().chain(values_left).collect(),
        matched_by: object(matched),
        left_out: &diff.bookkeeping,
        notes: &diff.notes,
    }
}

/// A list, as a way to make its items.
struct Streamed<Make>(Make);

impl<Make: Fn() -> Items, Items: Iterator<Item = Value>> Serialize for Streamed<Make> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.0())
    }
}

fn array_json(array: &ArrayDiff) -> Value {
    object([
        ("path", array.path.as_str().into()),
        ("dtypes", array.types.clone().map(Value::list).into()),
        ("shapes", array.shapes.clone().map(|shapes| Value::list(shapes.map(Value::list))).into()),
        ("compared", count(array.compared)),
        ("differing", count(array.differing)),
        ("not_finite", count(array.unmeasured)),
        ("unchecked", count(array.uncompared.as_ref().map_or(0, |(count, _)| *count))),
        ("first", array.first.as_ref().map(difference_json).into()),
        ("largest", array.largest.as_ref().map(difference_json).into()),
    ])
}

fn difference_json(difference: &Difference) -> Value {
    let index = |side: usize| {
        difference.indices.as_ref().map(|indices| Value::list(indices[side].clone())).into()
    };
    object([
        ("index_a", index(0)),
        ("index_b", index(1)),
        ("a", difference.values[0].clone()),
        ("b", difference.values[1].clone()),
        ("difference", difference.size.clone().into()),
        ("row", Value::Record(difference.identity.clone())),
    ])
}

fn object<'a>(members: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Value::Record(members.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

fn count(count: u128) -> Value {
    Value::Int(count.try_into().unwrap_or(i128::MAX))
}
