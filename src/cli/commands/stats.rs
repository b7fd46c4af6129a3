//! `dumpview stats`.

use std::path::PathBuf;

use dumpview_engine::scan::Detail;
use dumpview_engine::work::Packed;
use dumpview_engine::{ArrayStats, select_arrays, stats};
use dumpview_formats::values::Stats;
use dumpview_formats::{Array, Findings, Layout, Value, text};
use serde::Serialize;

use super::ls::BlockJson;
use crate::handover::ScanFlags;
use crate::output::Align::{Left, Right};
use crate::output::{Line, Table, report};
use crate::partial;
use crate::{Context, Failure, Outcome, Status};

/// Show count, minimum, maximum, mean, NaN, infinities and zeros of arrays
#[derive(clap::Args)]
pub struct Args {
    /// A checkpoint
    pub file: PathBuf,
    /// Arrays, by their whole paths or their last components; * stands for any text [default: all that hold numbers]
    #[arg(value_name = "ARRAY")]
    pub arrays: Vec<String>,
    /// Show each block too
    #[arg(long)]
    pub blocks: bool,
    /// How MPI ranks divide and read the file.
    #[command(flatten)]
    pub scan: ScanFlags,
}

#[derive(Serialize)]
struct StatsJson {
    count: u128,
    min: Value,
    max: Value,
    mean: Option<f64>,
    nan: u128,
    inf: u128,
    zeros: u128,
    fill: Option<u128>,
    sum: Value,
}

impl StatsJson {
    fn new(array: &Array, stats: &Stats) -> Self {
        let (min, max) = stats.extremes().unwrap_or((Value::Null, Value::Null));
        let Stats { count, nan, inf, zeros, .. } = *stats;
        let fill = array.fill_mark.map(|_| stats.fill);
        StatsJson { count, min, max, mean: stats.mean(), nan, inf, zeros, fill, sum: stats.sum() }
    }
}

#[derive(Serialize)]
struct ArrayJson<'a> {
    path: &'a str,
    #[serde(flatten)]
    stats: StatsJson,
    missing: u128,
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
    let file = context.open(&args.file)?;
    let layout = &file.layout;
    let Some(ids) = partial::select(&file, &args.arrays, context)? else {
        return Ok(Status::Bad);
    };
    for name in args.arrays.chunks(1) {
        // A pattern may fit other arrays too, as long as it fits one of numbers.
        let named = select_arrays(&layout.arrays, name).unwrap_or_default();
        let mut named = named.iter().map(|&id| &layout.arrays[id]);
        if named.clone().all(|array| array.element.number().is_none())
            && let Some(array) = named.next()
        {
            let cause = format!("{} holds {}, not plain numbers", array.path, array.element.name());
            return Err(Failure::at(&args.file, cause));
        }
    }
    let bytes = ids.iter().map(|&id| layout.arrays[id].stored_bytes()).fold(0, u64::saturating_add);
    let is_mapped = ids.iter().any(|&id| layout.arrays[id].mapped().is_some());
    let bytes =
        bytes.min(layout.source.size()).max(if is_mapped { file.source_bytes() } else { 0 });
    if let Some(outcome) = context.hand_over_if_large("reading", bytes) {
        return outcome;
    }
    let detail = if args.blocks { Detail::Blocks } else { Detail::Arrays };
    let (all, findings) =
        context.with_progress("reading", || stats(&file, &ids, detail, context.runner()))?;
    if context.common.json {
        all.iter().for_each(|stats| context.out.json(&array_json(layout, &stats, args.blocks)));
    } else if !all.is_empty() {
        context.out.lines(table(layout, &all).lines(""));
    }
    let missing = missing_lines(layout, &all, &findings);
    let status = partial::conclude(&file, &args.arrays, !missing.is_empty(), context);
    context.out.aside(missing);
    Ok(status)
}

fn array_json<'a>(layout: &'a Layout, found: &ArrayStats, with_blocks: bool) -> ArrayJson<'a> {
    let array = &layout.arrays[found.array];
    let blocks = array.blocks().zip(&found.blocks);
    let blocks = blocks.map(|(block, stats)| BlockStatsJson {
        block: BlockJson::new(block, &layout.source),
        stats: StatsJson::new(array, stats),
    });
    ArrayJson {
        path: &array.path,
        stats: StatsJson::new(array, &found.stats),
        missing: found.missing,
        block_list: with_blocks.then(|| blocks.collect()),
    }
}

fn table(layout: &Layout, all: &Packed<ArrayStats>) -> Table {
    let numbers =
        ["count", "min", "max", "mean", "NaN", "inf", "zeros"].map(|title| (title, Right));
    let has_fill = all.iter().any(|found| layout.arrays[found.array].fill_mark.is_some());
    let fill = has_fill.then_some(("fill", Right));
    let mut table = Table::new(&[&[("array", Left)], &numbers[..], fill.as_slice()].concat());
    let mut row = |name: String, array: &Array, stats: &Stats| {
        let StatsJson { count, min, max, mean, nan, inf, zeros, fill, .. } =
            StatsJson::new(array, stats);
        let numbers = [min, max, mean.into()].map(|number| match number {
            Value::Null => "-".into(),
            Value::Float(number) => text::short_float(number),
            exact => exact.to_string(),
        });
        table.plain_row(
            [name, text::count(count)]
                .into_iter()
                .chain(numbers)
                .chain([nan, inf, zeros].into_iter().chain(fill).map(text::count)),
        );
    };
    for found in all.iter() {
        let array = &layout.arrays[found.array];
        row(array.path.clone(), array, &found.stats);
        array.blocks().zip(&found.blocks).for_each(|(block, stats)| {
            row(format!("  {}", array.block_name(&block)), array, stats)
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
