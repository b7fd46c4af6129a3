//! What `repack` says of the new dump.

use std::borrow::Cow;

use dumpview_cli::Context;
use dumpview_cli::commands::repack::Args;
use dumpview_cli::output::{Line, style};
use dumpview_formats::shamrock::{Repacking, StoredPatch};
use dumpview_formats::text;
use itertools::Itertools;
use serde::Serialize;

#[derive(Serialize)]
struct SummaryJson<'a> {
    path: Cow<'a, str>,
    output: Cow<'a, str>,
    size: u64,
    ranks: u32,
    patches: usize,
    objects: u64,
    before: Load,
    after: Load,
    was_legacy: bool,
}

/// How Shamrock's loader would spread the objects.
#[derive(Serialize)]
struct Load {
    most_objects: u64,
    imbalance: f64,
    idle_ranks: usize,
}

impl Load {
    fn of(patches: &[StoredPatch], ranks: u32) -> Self {
        let by_rank = patches.iter().map(|patch| (patch.owner % ranks, patch.objects));
        let loads = by_rank.into_grouping_map().sum();
        let most_objects = loads.values().copied().max().unwrap_or(0);
        let imbalance = match loads.values().sum::<u64>() {
            0 => 1.0,
            objects => most_objects as f64 * f64::from(ranks) / objects as f64,
        };
        let busy_ranks = loads.values().filter(|&&objects| objects > 0).count();
        Load { most_objects, imbalance, idle_ranks: ranks as usize - busy_ranks }
    }

    fn line(&self, title: &str, object_noun: &str) -> Line {
        Line::from(format!(
            "  {title} imbalance {:.2}, at most {} on a rank, {}",
            self.imbalance,
            text::counted(self.most_objects, object_noun),
            text::counted(self.idle_ranks, "idle rank"),
        ))
    }
}

/// `patches` have their new owners, and `size` is the new file's.
pub fn print(args: &Args, dump: &Repacking, patches: &[StoredPatch], size: u64, context: &Context) {
    let summary = SummaryJson {
        path: args.file.to_string_lossy(),
        output: args.output.to_string_lossy(),
        size,
        ranks: args.ranks,
        patches: patches.len(),
        objects: patches.iter().map(|patch| patch.objects).sum(),
        before: Load::of(&dump.patches, args.ranks),
        after: Load::of(patches, args.ranks),
        was_legacy: dump.is_legacy,
    };
    if context.common.json {
        return context.out.json(&summary);
    }
    context.out.lines([
        Line::of(style::STRONG, summary.output).plain(format!(
            ": {} in {} for {}, {}",
            text::counted(summary.objects, dump.object_noun),
            text::counted(summary.patches, "patch"),
            text::counted(args.ranks, "rank"),
            text::size(size),
        )),
        summary.before.line("before:", dump.object_noun),
        summary.after.line("after: ", dump.object_noun),
    ]);
    if dump.is_legacy {
        context.out.line("  the legacy gap is gone: load it without SHAMDUMP_OFFSET_MODE_OLD");
    }
}
