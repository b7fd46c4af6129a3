//! The results for people.

use dumpview_cli::commands::bench::{Args, Compression, name_of};
use dumpview_cli::output::Align::{Left, Right};
use dumpview_cli::output::{Line, Table, style};
use dumpview_formats::text;
use itertools::Itertools;

use crate::bench::cache::{Cache, Nodes};
use crate::bench::measurement::{Measurement, Times};

/// The size of the checkpoint whose cost is worked out.
const TYPICAL_SIZE: u64 = 100 << 30;

pub fn lines(measured: &[Measurement], args: &Args, nodes: &Nodes) -> Vec<Line> {
    let heading = Line::of(style::STRONG, args.dir.to_string_lossy()).plain(format!(
        ": {} on {}, median of {}",
        text::counted(nodes.hosts.len(), "rank"),
        text::counted(nodes.count(), "node"),
        text::counted(args.repeats, "repeat")
    ));
    let mut lines = vec![heading];
    lines.extend(summary(measured).lines("  "));
    if args.per_rank {
        measured.iter().for_each(|result| lines.extend(by_rank(result, nodes)));
    }
    lines.push(Line::default());
    lines.extend(conclusions(measured, nodes).into_iter().map(Line::from));
    lines
}

fn summary(measured: &[Measurement]) -> Table {
    let mut table = Table::new(&[
        ("backend", Left),
        ("dtype", Left),
        ("ranks", Right),
        ("data", Right),
        ("write", Right),
        ("spread", Right),
        ("sync", Right),
        ("read", Right),
        ("spread", Right),
        ("cache", Left),
    ]);
    for result in measured {
        let rate = |times: &Times| text::size(result.bandwidth(times) as u64) + "/s";
        let spread = |times: &Times| times.spread().map_or("-".into(), percent);
        table.row([
            backend(result),
            name_of(result.case.dtype),
            text::count(result.case.division.ranks),
            data(result),
            rate(&result.write),
            spread(&result.write),
            percent(result.sync.median() / result.write.median()),
            rate(&result.read),
            spread(&result.read),
            result.cache.name().into(),
        ]);
    }
    table
}

/// Reads `vlsv`, or `openpmd deflate:6 to 54%`.
fn backend(result: &Measurement) -> String {
    let (name, case) = (name_of(result.case.backend), result.case);
    let ratio = result.file_bytes as f64 / case.data_bytes() as f64;
    match case.compression {
        Compression::None => name,
        compression => format!("{name} {compression} to {}", percent(ratio)),
    }
}

fn data(result: &Measurement) -> String {
    let size = text::size(result.case.division.bytes());
    match result.case.iterations {
        1 => size,
        iterations => format!("{iterations} x {size}"),
    }
}

fn by_rank(result: &Measurement, nodes: &Nodes) -> impl Iterator<Item = Line> {
    let columns = [("rank", Right), ("host", Left), ("data", Right)];
    let mut table = Table::new(&[&columns[..], &[("write", Right), ("read", Right)]].concat());
    for (rank, (times, host)) in result.ranks.iter().zip(&nodes.hosts).enumerate() {
        let [write, read] = [times.write, times.read].map(|seconds| format!("{seconds:.3} s"));
        table.row([rank.to_string(), host.clone(), text::size(times.data_bytes), write, read]);
    }
    let ranks = text::counted(result.case.division.ranks, "rank");
    let title = [backend(result), name_of(result.case.dtype), ranks, data(result)].join(", ");
    [Line::default(), Line::of(style::STRONG, title)].into_iter().chain(table.lines("  "))
}

fn conclusions(measured: &[Measurement], nodes: &Nodes) -> Vec<String> {
    let costs = measured.iter().map(|result| TYPICAL_SIZE as f64 / result.bandwidth(&result.write));
    let costs = Times(costs.collect());
    let mut sentences = vec![format!(
        "At these speeds, a checkpoint of {} GiB takes {} to write, close and sync.",
        TYPICAL_SIZE >> 30,
        [costs.min(), costs.max()].map(duration).iter().dedup().join(" to ")
    )];
    let caveats = measured.iter().map(|result| result.cache).unique_by(|cache| cache.name());
    sentences.extend(caveats.filter_map(caveat).map(String::from));
    if nodes.hosts.len() == 1 {
        sentences.push("This was one process; --np N measures a job of N ranks.".into());
    }
    sentences
}

fn caveat(cache: Cache) -> Option<&'static str> {
    match cache {
        Cache::Dropped => None,
        Cache::Unknown => {
            Some("unknown: the reads may have come from the file system's own cache.")
        }
        Cache::Cached => Some("cached: the files stayed in memory, so the reads measure that."),
    }
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..10.0 => format!("{seconds:.1} s"),
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}
