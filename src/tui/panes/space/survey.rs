//! All units of an array in words and loads, whatever the slice.

use dumpview_engine::picture::{Arrangement, Atlas, Health, Load, Unit};
use dumpview_formats::{BlockKind, text};
use itertools::Itertools;

use crate::canvas::{Canvas, labelled};
use crate::panes::loads;
use crate::panes::sight::Axes;
use crate::shared::Shared;
use crate::theme::BOLD;

/// An atlas, with what is worked out once for it.
pub struct Survey {
    pub atlas: Atlas,
    /// What the loads are of, and each one's.
    loads: (&'static str, Vec<Load>),
    /// The units that are not sound, in words, the worst first.
    trouble: Vec<(Health, String)>,
    /// The least and the most objects and bytes of a unit.
    pub spans: [(u64, u64); 2],
}

impl Survey {
    pub fn new(atlas: Atlas) -> Self {
        let unsound = atlas.units.iter().filter(|unit| unit.health > Health::Sound);
        let groups = unsound.into_group_map_by(|unit| unit.health).into_iter();
        let trouble = groups.sorted_by_key(|(health, _)| *health).rev().map(|(health, units)| {
            let mut words = text::numbered(atlas.kind.noun(), units.iter().map(|unit| unit.id));
            let owners = units.iter().filter_map(|unit| unit.owner.map(u64::from)).collect_vec();
            if !owners.is_empty() && atlas.kind != BlockKind::Rank {
                words += &format!(" of {}", text::numbered("rank", owners));
            }
            (health, words)
        });
        let span = |of: fn(&_) -> u64| {
            atlas.units.iter().map(of).minmax().into_option().unwrap_or_default()
        };
        let spans = [span(|unit| unit.objects), span(|unit| unit.bytes)];
        let loads = match atlas.loads() {
            // openPMD does not say who wrote a patch.
            none if none.is_empty() && atlas.kind == BlockKind::Patch => {
                let load = |unit: &Unit| Load {
                    rank: unit.id as u32,
                    amount: unit.objects,
                    health: unit.health,
                };
                ("patch", atlas.units.iter().map(load).collect())
            }
            of_ranks => ("rank", of_ranks),
        };
        Survey { loads, trouble: trouble.collect(), spans, atlas }
    }

    pub fn axes(&self) -> Option<Axes> {
        match self.atlas.arrangement {
            Arrangement::Physical => Some(Axes::physical()),
            Arrangement::Indices(axes) => Some(Axes::of_indices(axes)),
            Arrangement::Sequence => None,
        }
    }

    pub fn draw_panel(&self, shared: &Shared, canvas: &mut Canvas) {
        let atlas = &self.atlas;
        canvas.text(0, 0, &text::counted(atlas.units.len(), atlas.kind.noun()), BOLD);
        let mut row = 1;
        for (health, words) in &self.trouble {
            canvas.mark(0, row, health.severity());
            let lines = labelled(
                "",
                &format!("{}: {words}", health.name()),
                0,
                canvas.width().saturating_sub(1),
            );
            let lines = &lines[..lines.len().min(4)];
            canvas.from(1, row).lines(0, lines);
            row += lines.len();
        }
        let below = &mut canvas.from(0, row + 1);
        if let Some(overlay) = shared.overlay() {
            let load = |(rank, &amount)| Load { rank, amount, health: Health::Sound };
            let loads = (0..).zip(&overlay.balance.bytes).map(load).collect_vec();
            let title = format!("plan: {}", overlay.request);
            loads::draw(&title, &loads, overlay.balance.imbalance(), text::size, below);
        } else if let (owner, loads) = &self.loads
            && !loads.is_empty()
        {
            let title = format!("{} per {owner}", text::plural(&atlas.object_noun));
            loads::draw(&title, loads, Load::imbalance(loads), text::count, below);
        }
    }

    pub fn describe(&self, shared: &Shared, unit: usize) -> Option<String> {
        let atlas = &self.atlas;
        let (unit, array) = (atlas.units.get(unit)?, &shared.layout().arrays[atlas.array]);
        let mut name = format!("{} {}", atlas.kind.noun(), unit.id);
        if let Some(chunks) = array.chunks().filter(|_| atlas.space.is_none()) {
            name += &format!(" {}", chunks.box_of(&array.shape, unit.id));
        }
        let facts = [
            unit.owner.filter(|_| atlas.kind != BlockKind::Rank).map(|rank| format!("rank {rank}")),
            Some(text::counted(unit.objects, &atlas.object_noun)),
            Some(text::size(unit.bytes)),
            shared
                .overlay()
                .zip(unit.block)
                .map(|(plan, block)| format!("reader {}", plan.label(block))),
            Some(unit.health.name().into()),
        ];
        Some(format!("{name}: {}", facts.into_iter().flatten().join(", ")))
    }
}
