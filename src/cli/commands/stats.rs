//! `dumpview stats`.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use dumpview_engine::scan::{Axes, Detail};
use dumpview_engine::work::Packed;
use dumpview_engine::{
    ArrayStats, OpenFile, SelectError, select_array, select_arrays, stats_along,
};
use dumpview_formats::values::{Places, Profile, Stats};
use dumpview_formats::{
    Array, ArrayId, Dims, Findings, Layout, Value, format_by_extension, text, unravel,
};
use itertools::Itertools;
use serde::Serialize;

use super::ls::BlockJson;
use crate::handover::ScanFlags;
use crate::output::Align::{Left, Right};
use crate::output::stats::{ProfileJson, StatsJson};
use crate::output::{Line, Table, report, style};
use crate::partial;
use crate::{Context, Failure, Outcome, Status};

/// An axis that is longer than this is not one of components.
const MOST_COMPONENTS: u64 = 256;

/// Show count, minimum, maximum, mean, NaN, infinities and zeros of arrays
#[derive(clap::Args)]
pub struct Args {
    /// A checkpoint
    pub file: PathBuf,
    /// More checkpoints; and arrays, by their whole paths or their last components, in which * stands
    /// for any text [default: all that hold numbers]
    #[arg(value_name = "FILE|ARRAY")]
    pub words: Vec<OsString>,
    /// Show each component of a vector too
    #[arg(long)]
    pub components: bool,
    /// Show each block too
    #[arg(long)]
    pub blocks: bool,
    /// How MPI ranks divide and read the file.
    #[command(flatten)]
    pub scan: ScanFlags,
}

#[derive(Serialize)]
struct ArrayJson<'a> {
    path: &'a str,
    file: Cow<'a, str>,
    #[serde(flatten)]
    profile: ProfileJson,
    missing: u128,
    #[serde(skip_serializing_if = "Option::is_none")]
    components: Option<Vec<ProfileJson>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block_list: Option<Vec<BlockStatsJson>>,
}

#[derive(Serialize)]
struct BlockStatsJson {
    #[serde(flatten)]
    block: BlockJson,
    #[serde(flatten)]
    stats: StatsJson,
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    if let Some(outcome) = context.hand_over_if_asked("reading") {
        return outcome;
    }
    let first = context.open(&args.file);
    let (more, names): (Vec<_>, Vec<_>) =
        args.words.iter().partition(|word| is_file(word.as_ref(), first.as_ref().ok()));
    let names = names.iter().map(|name| name.to_string_lossy().into_owned()).collect_vec();
    if more.is_empty() {
        return of_file(args, &first?, &names, true, context);
    }
    let largest = more
        .iter()
        .map(Path::new)
        .chain([&*args.file])
        .map(|path| context.size_to_scan(path))
        .max();
    if let Some(outcome) = context.hand_over_if_large("reading", largest.unwrap_or(0)) {
        return outcome;
    }
    let mut status = Status::Good;
    for (nth, file) in
        [first].into_iter().chain(more.iter().map(|path| context.open(path.as_ref()))).enumerate()
    {
        if let Some(file) = file.as_ref().ok().filter(|_| !context.common.json) {
            context.out.lines((nth > 0).then(Line::default));
            context.out.line(Line::of(style::STRONG, file.path().to_string_lossy()));
        }
        let outcome = file.and_then(|file| of_file(args, &file, &names, false, context));
        status = status.max(context.settle(outcome)?);
    }
    Ok(status)
}

/// Whether a word after the first names a file. An array of the first file goes before one.
fn is_file(word: &Path, first: Option<&OpenFile>) -> bool {
    let is_array = |file: &OpenFile| {
        !matches!(
            select_array(&file.layout.arrays, &word.to_string_lossy()),
            Err(SelectError::Unknown { .. })
        )
    };
    (word.is_file()
        || dumpview_formats::format_of_folder(word).is_some()
        || format_by_extension(word).is_some())
        && !first.is_some_and(is_array)
}

fn of_file(
    args: &Args,
    file: &OpenFile,
    names: &[String],
    is_alone: bool,
    context: &Context,
) -> Outcome {
    let layout = &file.layout;
    let Some(ids) = partial::select(file, names, context)? else {
        return Ok(Status::Bad);
    };
    for name in names.chunks(1) {
        // A pattern may fit other arrays too, as long as it fits one of numbers.
        let named = select_arrays(&layout.arrays, name).unwrap_or_default();
        let mut named = named.iter().map(|&id| &layout.arrays[id]);
        if named.clone().all(|array| array.element.number().is_none())
            && let Some(array) = named.next()
        {
            let cause = format!("{} holds {}, not plain numbers", array.path, array.element.name());
            return Err(Failure::at(file.path(), cause));
        }
    }
    let bytes = ids.iter().map(|&id| layout.arrays[id].stored_bytes()).fold(0, u64::saturating_add);
    let is_mapped = ids.iter().any(|&id| layout.arrays[id].mapped().is_some());
    let bytes =
        bytes.min(layout.source.size()).max(if is_mapped { file.source_bytes() } else { 0 });
    if is_alone && let Some(outcome) = context.hand_over_if_large("reading", bytes) {
        return outcome;
    }
    let detail = if args.blocks { Detail::Blocks } else { Detail::Arrays };
    let axis = |&id: &ArrayId| {
        let axis = layout.component_axis(id)?;
        (layout.arrays[id].shape[axis] <= MOST_COMPONENTS).then_some((id, axis))
    };
    let axes: Axes = ids.iter().filter(|_| args.components).filter_map(axis).collect();
    let (all, findings) = context
        .with_progress("reading", || stats_along(file, &ids, &axes, detail, context.runner()))?;
    if context.common.json {
        all.iter().for_each(|stats| context.out.json(&array_json(layout, &stats, args)));
    } else if !all.is_empty() {
        context.out.lines(table(layout, &all).lines(""));
    }
    let missing = missing_lines(layout, &all, &findings);
    let status = partial::conclude(file, names, !missing.is_empty(), context);
    context.out.aside(missing);
    Ok(status)
}

fn array_json<'a>(layout: &'a Layout, found: &ArrayStats, args: &Args) -> ArrayJson<'a> {
    let array = &layout.arrays[found.array];
    let blocks = array.blocks().zip(&found.blocks);
    let blocks = blocks.map(|(block, stats)| BlockStatsJson {
        block: BlockJson::new(block, &layout.source),
        stats: StatsJson::new(stats, array.fill_mark.is_some()),
    });
    let profile_json = |Profile { stats, places }: &Profile| {
        ProfileJson::new(StatsJson::new(stats, array.fill_mark.is_some()), indices(array, *places))
    };
    ArrayJson {
        path: &array.path,
        file: layout.source.path().to_string_lossy(),
        profile: profile_json(&Profile { stats: found.stats, places: found.places }),
        missing: found.missing,
        components: args.components.then(|| found.slices.iter().map(profile_json).collect()),
        block_list: args.blocks.then(|| blocks.collect()),
    }
}

fn indices(array: &Array, Places { min, max, nan, inf }: Places) -> [Option<Dims>; 4] {
    [min, max, nan, inf].map(|position| Some(unravel(position?, &array.shape)))
}

fn table(layout: &Layout, all: &Packed<ArrayStats>) -> Table {
    let numbers =
        ["count", "min", "max", "mean", "NaN", "inf", "zeros"].map(|title| (title, Right));
    let has_fill = all.iter().any(|found| layout.arrays[found.array].fill_mark.is_some());
    let fill = has_fill.then_some(("fill", Right));
    let places = [("min at", Left), ("max at", Left)];
    let mut table =
        Table::new(&[&[("array", Left)], &numbers[..], fill.as_slice(), &places].concat());
    let mut row = |name: String, array: &Array, stats: &Stats, places: Places| {
        let StatsJson { count, min, max, mean, nan, inf, zeros, fill, .. } =
            StatsJson::new(stats, array.fill_mark.is_some());
        let fill = has_fill.then(|| fill.map(text::count).unwrap_or_default());
        let [min_at, max_at, ..] = indices(array, places).map(|index| {
            let index = index.filter(|index| !index.is_empty());
            index.map(|index| format!("[{}]", index.iter().format(","))).unwrap_or_default()
        });
        let numbers = [min, max, mean.into()].map(|number| match number {
            Value::Null => "-".into(),
            Value::Float(number) => text::short_float(number),
            exact => exact.to_string(),
        });
        table.plain_row(
            [name, text::count(count)]
                .into_iter()
                .chain(numbers)
                .chain([nan, inf, zeros].map(text::count))
                .chain(fill)
                .chain([min_at, max_at]),
        );
    };
    for found in all.iter() {
        let array = &layout.arrays[found.array];
        row(array.path.clone(), array, &found.stats, found.places);
        for (nth, component) in found.slices.iter().enumerate() {
            row(format!("  component {nth}"), array, &component.stats, component.places);
        }
        array.blocks().zip(&found.blocks).for_each(|(block, stats)| {
            row(format!("  {}", array.block_name(&block)), array, stats, Places::default())
        });
    }
    table
}

fn missing_lines(layout: &Layout, all: &Packed<ArrayStats>, findings: &Findings) -> Vec<Line> {
    let incomplete = all.iter().filter(|found| found.missing > 0).map(|found| {
        let array = &layout.arrays[found.array];
        format!(
            "{} ({} of {})",
            array.path,
            text::count(found.missing),
            text::count(array.elements())
        )
    });
    let listing = text::some_of(incomplete, 12);
    if listing.is_empty() {
        return Vec::new();
    }
    let headline =
        Line::from(format!("dumpview: these values could not be read and are left out: {listing}"));
    let reasons = findings.unchecked().iter().map(|reason| Line::from(format!("  {reason}")));
    [headline]
        .into_iter()
        .chain(findings.list().iter().map(report::finding_headline))
        .chain(reasons)
        .collect()
}
