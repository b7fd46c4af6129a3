//! All blocks of an array in words and loads, whatever the slice.

use dumpview_engine::picture::{BlockMap, Health, Load, PlacedBlock, Placement};
use dumpview_formats::{BlockKind, text};
use itertools::Itertools;

use crate::canvas::{Canvas, labelled};
use crate::panes::loads;
use crate::panes::viewport::Axes;
use crate::shared::Shared;
use crate::theme::BOLD;

/// A block map, with what is worked out once for it.
pub struct Overview {
    pub map: BlockMap,
    /// What the loads are of, and each one's.
    loads: (&'static str, Vec<Load>),
    /// The blocks that are not sound, in words, the worst first.
    trouble: Vec<(Health, String)>,
    /// The least and the most objects and bytes of a block.
    pub spans: [(u64, u64); 2],
}

impl Overview {
    pub fn new(map: BlockMap) -> Self {
        let unsound = map.blocks.iter().filter(|block| block.health > Health::Sound);
        let groups = unsound.into_group_map_by(|block| block.health).into_iter();
        let trouble = groups.sorted_by_key(|(health, _)| *health).rev().map(|(health, blocks)| {
            if let Some(view) = &map.mesh {
                let boxes = blocks.iter().filter_map(|block| Some(block.in_mesh?.0));
                return (health, view.mesh.name(boxes));
            }
            let mut words = text::numbered(map.kind.noun(), blocks.iter().map(|block| block.id));
            let owners = blocks.iter().filter_map(|block| block.owner.map(u64::from)).collect_vec();
            if !owners.is_empty() && map.kind != BlockKind::Rank {
                words += &format!(" of {}", text::numbered("rank", owners));
            }
            (health, words)
        });
        let span = |of: fn(&_) -> u64| {
            map.blocks.iter().map(of).minmax().into_option().unwrap_or_default()
        };
        let spans = [span(|block| block.objects), span(|block| block.bytes)];
        let loads = match map.loads() {
            // openPMD does not say who wrote a patch.
            none if none.is_empty() && matches!(map.kind, BlockKind::Patch | BlockKind::Cell) => {
                let load = |block: &PlacedBlock| Load {
                    rank: block.id as u32,
                    amount: block.objects,
                    health: block.health,
                };
                (map.kind.noun(), map.blocks.iter().map(load).collect())
            }
            of_ranks => ("rank", of_ranks),
        };
        Overview { loads, trouble: trouble.collect(), spans, map }
    }

    pub fn axes(&self) -> Option<Axes> {
        match self.map.placement {
            Placement::Physical => Some(
                self.map
                    .mesh
                    .as_ref()
                    .map_or_else(|| Axes::of_space(self.map.space.as_ref()), Axes::of_mesh),
            ),
            Placement::Indices(axes) => Some(Axes::of_indices(axes, &[])),
            Placement::Sequence => None,
        }
    }

    pub fn draw_panel(&self, shared: &Shared, canvas: &mut Canvas) {
        let map = &self.map;
        canvas.text(0, 0, &text::counted(map.blocks.len(), map.noun()), BOLD);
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
            let title = format!("{} per {owner}", text::plural(&map.object_noun));
            loads::draw(&title, loads, Load::imbalance(loads), text::count, below);
        }
    }

    pub fn describe(&self, shared: &Shared, block: usize) -> Option<String> {
        let map = &self.map;
        let (block, array) = (map.blocks.get(block)?, &shared.layout().arrays[map.array]);
        let mut name = format!("{} {}", map.noun(), block.id);
        if let Some(cell) = block.cell.filter(|_| map.mesh.is_some()) {
            name += &format!(" of level {}", cell.level);
        } else if let Some(chunks) = array.chunks().filter(|_| map.space.is_none()) {
            name += &format!(" {}", chunks.box_of(&array.shape, block.id));
        } else if let Some(position) = block.stored.filter(|_| array.boxes().is_some()) {
            name += &format!(" {}", array.block(position).region);
        }
        let facts = [
            block.owner.filter(|_| map.kind != BlockKind::Rank).map(|rank| format!("rank {rank}")),
            Some(text::counted(block.objects, &map.object_noun)),
            Some(text::size(block.bytes)),
            shared
                .overlay()
                .zip(block.stored)
                .map(|(plan, block)| format!("reader {}", plan.label(block))),
            Some(block.health.name().into()),
        ];
        Some(format!("{name}: {}", facts.into_iter().flatten().join(", ")))
    }
}
