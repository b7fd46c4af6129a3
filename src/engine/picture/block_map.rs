//! The blocks of an array, each with a place: in the simulated domain if the file says where,
//! else in the array's own indices, else simply one after another.

use std::collections::BTreeMap;
use std::ops::Range;

use dumpview_formats::values::Reader;
use dumpview_formats::{
    Array, ArrayId, BlockKind, Bounds, Cell, Chunks, Content, Dims, IndexBox, Layout, MeshArray,
    Point, Space, Spread, Subdomain, volume,
};
use itertools::Itertools;

use super::{Damage, Health, MeshView};

/// Chunks that are not stored are listed only in a grid of at most this many.
const MOST_ABSENT_CHUNKS: u64 = 1 << 18;

/// A patch, a rank's domain or a chunk.
#[derive(Clone, Debug)]
pub struct PlacedBlock {
    /// The number that people know it by.
    pub id: u64,
    /// Its position among the stored blocks, if it is one of them.
    pub stored: Option<usize>,
    /// Its rows.
    pub rows: Range<u64>,
    /// The rank that wrote it.
    pub owner: Option<u32>,
    /// How many particles, cells or values it holds.
    pub objects: u64,
    /// Its stored bytes, in all arrays that are divided alike.
    pub bytes: u64,
    /// The state of those bytes.
    pub health: Health,
    /// Its box, if it has one.
    pub cell: Option<Cell>,
    /// For a box of a mesh: its position there, and the array that holds its values.
    pub in_mesh: Option<(usize, ArrayId)>,
}

/// What the places of a block map mean.
#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    /// Coordinates in the simulated domain.
    Physical,
    /// Indices along these axes of the array.
    Indices([Option<usize>; 3]),
    /// Nothing: the blocks follow each other like words on a page.
    Sequence,
}

/// All blocks of an array.
pub struct BlockMap {
    /// The array.
    pub array: ArrayId,
    /// What the places mean.
    pub placement: Placement,
    /// The box around them all.
    pub bounds: Bounds,
    /// What the blocks are.
    pub kind: BlockKind,
    /// What its objects are called.
    pub object_noun: String,
    /// Its patches, domains or chunks.
    pub blocks: Vec<PlacedBlock>,
    /// The format's account of the domain, for a physical placement.
    pub space: Option<Space>,
    /// The variable of a mesh whose boxes the blocks are, whichever arrays hold them.
    pub mesh: Option<MeshView>,
}

/// What one rank has.
#[derive(Clone, Debug, PartialEq)]
pub struct Load {
    /// The rank.
    pub rank: u32,
    /// The amount.
    pub amount: u64,
    /// The worst state among its blocks.
    pub health: Health,
}

impl Load {
    /// The greatest load over the mean; 1 is perfect.
    pub fn imbalance(loads: &[Load]) -> f64 {
        let amounts = || loads.iter().map(|load| load.amount as f64);
        let total: f64 = amounts().sum();
        if total > 0.0 { amounts().fold(0.0, f64::max) * loads.len() as f64 / total } else { 1.0 }
    }
}

impl BlockMap {
    /// Lists and places the blocks of an array.
    pub fn new(layout: &Layout, damage: &Damage, id: ArrayId) -> Self {
        if let Some(mesh) = MeshView::new(layout, id) {
            return BlockMap::of_mesh(layout, damage, id, mesh);
        }
        let array = &layout.arrays[id];
        let mut map = BlockMap {
            array: id,
            placement: Placement::Sequence,
            bounds: Bounds::default(),
            kind: array.block_kind(),
            object_noun: array.partition().map_or("value", |partition| &partition.row_noun).into(),
            blocks: stored_blocks(layout, damage, array),
            space: None,
            mesh: None,
        };
        let divides = |space: &Space| {
            !space.subdomains.is_empty()
                || matches!(
                    space.spread,
                    Spread::Cells { .. } | Spread::Points { is_ordered: true, .. }
                )
        };
        let space = layout.parsed.space(&layout.reader(), id);
        match (space.filter(|space| space.bounds.is_sound() && divides(space)), array.chunks()) {
            (Some(space), _) => map.place_in(space, array, damage),
            (None, Some(chunks)) => map.place_chunks(array, chunks),
            (None, None) if array.boxes().is_some() => map.place_boxes(array),
            (None, None) => map.place_in_sequence(),
        }
        map
    }

    /// Lists the boxes from the coarsest level on, so that finer ones are drawn over them.
    fn of_mesh(layout: &Layout, damage: &Damage, id: ArrayId, view: MeshView) -> Self {
        let describe = |(held, position): (&MeshArray, usize)| {
            let array = &layout.arrays[held.array];
            let own = &view.mesh.boxes[position];
            let shares = view.mesh.shares(held, position);
            let values = shares.iter().map(|run| run.end - run.start).fold(0, u64::saturating_add);
            let healths = shares.into_iter().map(|run| damage.of_elements(array, run));
            let cell = Cell { bounds: view.place(own), level: own.level };
            PlacedBlock {
                id: own.id,
                stored: None,
                rows: 0..0,
                owner: own.writer,
                objects: if view.components().is_empty() { values } else { volume(&own.cells) },
                bytes: values.saturating_mul(array.element.size()),
                health: healths.max().unwrap_or(Health::Sound),
                cell: Some(cell).filter(|cell| cell.bounds.is_sound()),
                in_mesh: Some((position, held.array)),
            }
        };
        let mut blocks = view.boxes().map(describe).collect_vec();
        blocks.sort_by_key(|block| block.cell.map(|cell| cell.level));
        BlockMap {
            array: id,
            placement: Placement::Physical,
            bounds: view.bounds,
            kind: BlockKind::Box,
            object_noun: if view.components().is_empty() { "value" } else { "cell" }.into(),
            blocks,
            space: None,
            mesh: Some(view),
        }
    }

    /// What its blocks are called.
    pub fn noun(&self) -> &str {
        self.mesh.as_ref().map_or(self.kind.noun(), |view| &view.mesh.noun)
    }

    /// The box of its mesh that holds the element at a row-major position of an array.
    pub fn box_at(&self, array: ArrayId, element: u64) -> Option<usize> {
        let mesh = &self.mesh.as_ref()?.mesh;
        let position = mesh.box_holding(mesh.array(array)?, element)?;
        self.blocks.iter().position(|block| block.in_mesh == Some((position, array)))
    }

    /// The array and row-major position of the first value of a box of its mesh.
    pub fn first_of(&self, block: &PlacedBlock) -> Option<(ArrayId, u64)> {
        let mesh = &self.mesh.as_ref()?.mesh;
        let (position, array) = block.in_mesh?;
        Some((array, mesh.values(mesh.array(array)?, position, 0).position_of_cell([0; 3])))
    }

    /// The one that is this stored block, or else the one that holds this element.
    pub fn block_at(&self, stored: Option<usize>, index: &[u64]) -> Option<usize> {
        let is_block =
            |&at: &usize| self.blocks.get(at).is_some_and(|block| block.stored == stored);
        stored.filter(is_block).or_else(|| {
            let holds = |block: &PlacedBlock| match (&self.placement, block.cell) {
                (Placement::Indices(axes), Some(Cell { bounds, .. })) => (0..3).all(|side| {
                    let at =
                        axes[side].and_then(|axis| index.get(axis)).map_or(0.0, |&at| at as f64);
                    (bounds.low[side]..bounds.high[side]).contains(&at)
                }),
                _ => index.first().is_some_and(|row| block.rows.contains(row)),
            };
            self.blocks.iter().position(holds)
        })
    }

    /// A point within a block: its middle, or where this row of it lies.
    pub fn point_of(&self, reader: &Reader, block: Option<usize>, row: u64) -> Point {
        let of_row =
            || *(self.space.as_ref()?.place)(reader, row..row.saturating_add(1)).first()?;
        let cell = block.and_then(|block| self.blocks[block].cell).or_else(of_row);
        cell.map_or(self.bounds, |cell| cell.bounds).centre()
    }

    /// The objects of each writing rank, by rank; nothing if the writers are unknown.
    pub fn loads(&self) -> Vec<Load> {
        let mut loads = BTreeMap::new();
        for block in &self.blocks {
            let Some(rank) = block.owner else { continue };
            let load = loads.entry(rank).or_insert(Load { rank, amount: 0, health: Health::Sound });
            load.amount = load.amount.saturating_add(block.objects);
            load.health = load.health.max(block.health);
        }
        loads.into_values().collect()
    }

    fn place_in(&mut self, mut space: Space, array: &Array, damage: &Damage) {
        let mut patches = Vec::new();
        for Subdomain { cell, content } in std::mem::take(&mut space.subdomains) {
            let cell = Some(cell).filter(|cell| cell.bounds.is_sound());
            match content {
                Content::Block(position) => {
                    if let Some(block) = self.blocks.get_mut(position) {
                        block.cell = cell;
                    }
                }
                Content::Cell(number, rows) => {
                    self.kind = BlockKind::Cell;
                    patches.push(self.patch(number, rows, cell, array, damage));
                }
                Content::Rows(rows) => {
                    self.kind = BlockKind::Patch;
                    patches.push(self.patch(patches.len() as u64, rows, cell, array, damage));
                }
            }
        }
        if !patches.is_empty() {
            self.blocks = patches;
            self.object_noun = "particle".into();
        }
        (self.placement, self.bounds) = (Placement::Physical, space.bounds);
        self.space = Some(space);
    }

    /// A patch of some rows, while `blocks` still holds the stored ones.
    fn patch(
        &self,
        id: u64,
        rows: Range<u64>,
        cell: Option<Cell>,
        array: &Array,
        damage: &Damage,
    ) -> PlacedBlock {
        let row_size = array.row_len().saturating_mul(array.element.size());
        let objects = rows.end.saturating_sub(rows.start);
        let bytes = objects.saturating_mul(row_size);
        let health = match array.single_extent() {
            Some(all) => {
                let start = all.start.saturating_add(rows.start.saturating_mul(row_size));
                damage.of_bytes(dumpview_formats::ByteRange::at(start, bytes))
            }
            None => {
                if let Some(boxes) = array.boxes() {
                    let held = boxes.touching(&IndexBox::whole(&array.shape).with(0, rows.clone()));
                    held.into_iter().map(|at| self.blocks[at].health).max().unwrap_or(Health::Sound)
                } else {
                    let first = self.blocks.partition_point(|block| block.rows.end <= rows.start);
                    let blocks =
                        self.blocks[first..].iter().take_while(|block| block.rows.start < rows.end);
                    blocks.map(|block| block.health).max().unwrap_or(Health::Sound)
                }
            }
        };
        PlacedBlock {
            id,
            stored: None,
            rows,
            owner: None,
            objects,
            bytes,
            health,
            cell,
            in_mesh: None,
        }
    }

    fn place_chunks(&mut self, array: &Array, chunks: &Chunks) {
        let grid = chunks.grid(&array.shape);
        if volume(&grid) <= MOST_ABSENT_CHUNKS {
            let mut lost = vec![false; volume(&grid) as usize];
            for numbers in &chunks.lost {
                let end = numbers.end.min(lost.len() as u64);
                lost[numbers.start.min(end) as usize..end as usize].fill(true);
            }
            for id in (0..volume(&grid)).filter(|&id| chunks.position(id).is_none()) {
                let region = chunks.box_of(&array.shape, id);
                let health = if lost[id as usize] { Health::Missing } else { Health::Unwritten };
                self.blocks.push(PlacedBlock {
                    id,
                    stored: None,
                    rows: region.along(0),
                    owner: None,
                    objects: region.volume(),
                    bytes: 0,
                    health,
                    cell: None,
                    in_mesh: None,
                });
            }
        }
        self.place_by_indices(array, &grid, |block| chunks.box_of(&array.shape, block.id));
    }

    fn place_boxes(&mut self, array: &Array) {
        let starts =
            |axis| array.blocks().map(|block| block.region.start[axis]).unique().count() as u64;
        let grid: Dims = (0..array.shape.len()).map(starts).collect();
        self.place_by_indices(array, &grid, |block| array.block(block.stored.unwrap_or(0)).region);
    }

    /// `grid` says how many blocks lie side by side along each axis.
    fn place_by_indices(
        &mut self,
        array: &Array,
        grid: &[u64],
        region: impl Fn(&PlacedBlock) -> IndexBox,
    ) {
        if grid.iter().filter(|&&count| count > 1).count() < 2 {
            return self.place_in_sequence();
        }
        // The three axes with the most blocks; the last of the array runs across.
        let most = (0..grid.len()).sorted_by_key(|&axis| grid[axis]).rev().take(3);
        let mut chosen = most.sorted_by_key(|&axis| (grid[axis] > 1, axis)).rev();
        let axes = [(); 3].map(|()| chosen.next());
        let point = |dims: &Dims, absent| axes.map(|axis| axis.map_or(absent, |a| dims[a] as f64));
        for block in &mut self.blocks {
            let IndexBox { start, extent } = region(block);
            let bounds = Bounds::sized(point(&start, 0.0), point(&extent, 1.0));
            block.cell = Some(Cell { bounds, level: 0 });
        }
        self.bounds = Bounds::sized([0.0; 3], point(&array.shape, 1.0));
        self.placement = Placement::Indices(axes);
    }

    fn place_in_sequence(&mut self) {
        let (count, blocks) = (self.blocks.len(), &mut self.blocks);
        let across = ((count as f64).sqrt().ceil() as usize).max(1);
        let order = (0..count).sorted_by_key(|&at| (blocks[at].rows.start, blocks[at].id));
        for (number, at) in order.collect_vec().into_iter().enumerate() {
            let low = [(number % across) as f64, (number / across) as f64, 0.0];
            blocks[at].cell = Some(Cell { bounds: Bounds::sized(low, [1.0; 3]), level: 0 });
        }
        let size = [across as f64, count.div_ceil(across).max(1) as f64, 1.0];
        self.bounds = Bounds::sized([0.0; 3], size);
    }
}

fn stored_blocks(layout: &Layout, damage: &Damage, array: &Array) -> Vec<PlacedBlock> {
    let alike = |other: &&Array| match (array.partition(), other.partition()) {
        (Some(own), Some(theirs)) => std::ptr::eq(own, theirs),
        _ => std::ptr::eq(array, *other),
    };
    let family = layout.arrays.iter().filter(alike).collect_vec();
    let describe = |position| {
        let block = array.block(position);
        let healths = family.iter().map(|array| damage.of_block(array, position));
        let health = match healths.minmax().into_option() {
            Some((best, Health::Missing)) if best < Health::Missing => Health::Damaged,
            extremes => extremes.map_or(Health::Sound, |(_, worst)| worst),
        };
        let sizes = family.iter().map(|array| array.block_bytes(position).len());
        let rows = block.region.along(0);
        PlacedBlock {
            id: block.id,
            stored: Some(position),
            objects: array.partition().map_or(block.elements(), |_| rows.end - rows.start),
            rows,
            owner: block.writer,
            bytes: sizes.fold(0, u64::saturating_add),
            health,
            cell: None,
            in_mesh: None,
        }
    };
    (0..array.block_count()).map(describe).collect()
}
