//! What the cells of the block table say, and the order of its rows.

use std::sync::Arc;

use dumpview_engine::picture::Health;
use dumpview_formats::{Array, ArrayId, Value, text};
use itertools::Itertools;

use crate::document::{Assessment, Document};
use crate::overlay::Overlay;
use crate::panes::words;
use crate::shared::{Column, Shared};

/// All that the cells come from. None of it needs reading.
pub struct Cells {
    document: Arc<Document>,
    assessment: Arc<Assessment>,
    pub overlay: Option<Arc<Overlay>>,
    pub id: ArrayId,
}

impl Cells {
    pub fn of(shared: &Shared) -> Option<Self> {
        let (document, assessment) = (shared.document.clone(), shared.assessment.clone());
        Some(Cells {
            document,
            assessment,
            overlay: shared.overlay().cloned(),
            id: shared.selection.array?,
        })
    }

    fn array(&self) -> &Array {
        &self.document.layout().arrays[self.id]
    }

    pub fn columns(&self) -> Vec<Column> {
        use Column::*;
        let array = self.array();
        let wanted = |column: &Column| match column {
            Place => array.chunks().is_some() || array.boxes().is_some(),
            Rank => array.block_kind().has_own_writer(),
            Reader => self.overlay.is_some(),
            Count => array.chunks().is_none() && array.boxes().is_none(),
            Nan | Min | Max | Zeros => self.assessment.stats.contains_key(&self.id),
            _ => true,
        };
        [Id, Place, Rank, Reader, State, Count, Nan, Min, Max, Zeros, Bytes, Offset]
            .into_iter()
            .filter(wanted)
            .collect()
    }

    pub fn title(&self, column: Column) -> String {
        match column {
            Column::Id => self.array().block_noun().into(),
            Column::Count => {
                text::plural(self.array().partition().map_or("row", |parts| &parts.row_noun))
            }
            Column::Place => "index".into(),
            Column::Nan => "NaN".into(),
            _ => format!("{column:?}").to_lowercase(),
        }
    }

    pub fn health(&self, position: usize) -> Health {
        self.assessment.damage.of_block(self.array(), position)
    }

    /// What a cell is sorted by.
    fn value(&self, column: Column, position: usize) -> Value {
        let block = self.array().block(position);
        let stats =
            self.assessment.stats.get(&self.id).and_then(|stats| stats.blocks.get(position));
        let stats = stats.filter(|stats| stats.count > 0);
        let extremes = || stats.and_then(|stats| stats.extremes());
        match column {
            Column::Id | Column::Place => block.id.into(),
            Column::Rank => block.writer.into(),
            Column::Reader => {
                self.overlay.as_ref().and_then(|plan| plan.reader_of(position)).into()
            }
            Column::State => (self.health(position) as u8).into(),
            Column::Count => block.region.extent.first().copied().unwrap_or(1).into(),
            Column::Nan => stats.map(|stats| stats.nan as u64).into(),
            Column::Zeros => stats.map(|stats| stats.zeros as u64).into(),
            Column::Min => extremes().map(|(min, _)| min).into(),
            Column::Max => extremes().map(|(_, max)| max).into(),
            Column::Bytes => block.bytes.len().into(),
            Column::Offset => block.bytes.start.into(),
        }
    }

    pub fn text(&self, column: Column, position: usize) -> String {
        match (column, self.value(column, position), &self.overlay) {
            (Column::Place, ..) => self.array().block(position).region.to_string(),
            (Column::Offset, ..) if self.document.layout().source.is_folder() => {
                let (source, bytes) =
                    (&self.document.layout().source, self.array().block_bytes(position));
                let (name, offset) =
                    (source.name_at(bytes.start), source.extents().local(bytes).start);
                format!("{}:{offset}", name.unwrap_or_default())
            }
            (Column::State, ..) => self.health(position).name().into(),
            (Column::Reader, _, Some(overlay)) => overlay.label(position),
            (_, Value::Null, _) => "-".into(),
            (
                Column::Count | Column::Nan | Column::Zeros | Column::Bytes | Column::Offset,
                Value::Int(number),
                _,
            ) => text::count(number),
            (_, value, _) => words::brief(&value),
        }
    }

    pub fn order(&self, sort: Option<(Column, bool)>) -> Order {
        let mut blocks = (0..self.array().block_count()).collect_vec();
        if let Some((column, downwards)) = sort {
            let sign = if downwards { -1.0 } else { 1.0 };
            let key = |&at: &usize| {
                self.value(column, at).as_f64().map_or(f64::INFINITY, |key| sign * key)
            };
            let keys = blocks.iter().map(key).collect_vec();
            blocks.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
        }
        let mut rows = vec![0; blocks.len()];
        blocks.iter().enumerate().for_each(|(row, &position)| rows[position] = row);
        Order { blocks, rows, storage: words::storage(self.array()), trouble: self.trouble() }
    }

    /// Names the blocks that are not sound.
    fn trouble(&self) -> String {
        let array = self.array();
        let unsound = (0..array.block_count())
            .map(|at| (self.health(at), at))
            .filter(|(health, _)| *health > Health::Sound);
        let groups = unsound.into_group_map().into_iter().sorted().rev();
        let mut parts = groups
            .map(|(health, positions)| {
                let ids = positions.into_iter().map(|position| array.block(position).id);
                format!("{}: {}", health.name(), text::numbered(array.block_noun(), ids))
            })
            .collect_vec();
        let lost = array
            .chunks()
            .iter()
            .flat_map(|chunks| &chunks.lost)
            .fold(0u64, |sum, run| sum.saturating_add(run.end - run.start));
        parts.extend(
            (lost > 0).then(|| format!("lost with their index: {}", text::counted(lost, "chunk"))),
        );
        parts.join("; ")
    }
}

pub struct Order {
    /// The block in each row.
    pub blocks: Vec<usize>,
    /// The row of each block.
    pub rows: Vec<usize>,
    pub storage: String,
    pub trouble: String,
}
