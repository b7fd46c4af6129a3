//! The one selection that every pane shows in its own way. Changing it reads nothing.

use dumpview_formats::{Array, ArrayId, ByteRange, Dims, Layout, Node};

use crate::iterations::Stop;
use crate::outline::Step;

/// What the user chose; the rest of the selection follows from it.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Node(Vec<Step>),
    Array,
    Block,
    Element,
    Bytes,
}

#[derive(Clone, Debug)]
pub struct Selection {
    pub subject: Subject,
    /// The byte under the cursor.
    pub cursor: u64,
    /// The bytes of the subject, if it has any.
    pub bytes: Option<ByteRange>,
    /// The array that the subject is part of, or else the last one that was selected.
    pub array: Option<ArrayId>,
    /// The position of a block of that array.
    pub block: Option<usize>,
    /// An index into that array, with an entry for each axis.
    pub index: Dims,
    /// Goes up with every change, which lets a pane notice changes made by others.
    pub moves: u64,
    /// An array that was selected for lack of the one with this name.
    stand_in: Option<(ArrayId, String)>,
}

impl Selection {
    /// The top of the tree, with a telling array ready for the views that need one.
    pub fn new(layout: &Layout) -> Self {
        let mut selection = Selection {
            subject: Subject::Node(Vec::new()),
            cursor: 0,
            bytes: None,
            array: None,
            block: None,
            index: Dims::new(),
            moves: 0,
            stand_in: None,
        };
        let telling = |array: &Array| {
            let floats = array.element.number().is_some_and(|number| number.is_float());
            (floats && array.elements() > 1, array.block_count() > 1, array.rows().min(64))
        };
        let arrays = layout.arrays.iter().enumerate().rev();
        let of_cells = layout.parsed.mesh().and_then(|mesh| {
            let arrays = mesh.arrays.iter().filter(|held| mesh.components(held) > 0);
            Some(arrays.min_by_key(|held| held.variable)?.array)
        });
        if let Some(id) =
            of_cells.or_else(|| Some(arrays.max_by_key(|(_, array)| telling(array))?.0))
        {
            selection.enter(layout, id);
        }
        selection
    }

    pub fn select_bytes(&mut self, layout: &Layout, bytes: ByteRange) {
        self.point_at(layout, bytes.start);
        self.bytes = Some(bytes).filter(|bytes| !bytes.is_empty());
        // A range that begins with a block's own header is still about that block.
        let mut spans = layout.byte_map().overlapping(bytes).take(64).filter_map(|s| s.block());
        if let Some((id, position)) = spans.next().filter(|_| !self.is_in_data(layout)) {
            self.enter_block(layout, id, position);
        }
    }

    pub fn point_at(&mut self, layout: &Layout, offset: u64) {
        self.choose(Subject::Bytes, Some(ByteRange::at(offset, 1)));
        let Some((id, position)) = layout.byte_map().at(offset).and_then(|span| span.block())
        else {
            return;
        };
        self.enter_block(layout, id, position);
        let (array, block) = (&layout.arrays[id], layout.arrays[id].block(position));
        if let Some(element) = block.element_at(offset, array.element.size()) {
            self.index = block.region.index_at(element);
        }
    }

    /// Whether the cursor is on a byte of an array.
    pub fn is_in_data(&self, layout: &Layout) -> bool {
        layout.byte_map().at(self.cursor).is_some_and(|span| span.block().is_some())
    }

    /// Selects an array. The row stays if the new array has as many, as the fields of one
    /// particle or cell do.
    pub fn select_array(&mut self, layout: &Layout, id: ArrayId) {
        self.enter(layout, id);
        let array = &layout.arrays[id];
        let block = self.block.map(|position| array.block_bytes(position));
        self.choose(Subject::Array, array.single_extent().or(block));
    }

    pub fn select_block(&mut self, layout: &Layout, id: ArrayId, position: usize) {
        self.enter_block(layout, id, position);
        self.choose(Subject::Block, Some(layout.arrays[id].block_bytes(position)));
    }

    pub fn select_element(&mut self, layout: &Layout, id: ArrayId, index: &[u64]) {
        let array = &layout.arrays[id];
        (self.array, self.index) = (Some(id), within(index, &array.shape));
        self.block = array.block_holding(&self.index);
        let bytes = self.block.map(|position| {
            let block = array.block(position);
            block.bytes_of(block.region.position_of(&self.index), array.element.size())
        });
        self.choose(Subject::Element, bytes);
    }

    pub fn select_node(&mut self, layout: &Layout, path: Vec<Step>, node: &Node) {
        match node.data.map(|data| (data.array, data.block)) {
            Some((id, Some(position))) => self.select_block(layout, id, position),
            Some((id, None)) => self.select_array(layout, id),
            None => match node.range.filter(|_| !path.is_empty()) {
                Some(range) => self.follow_part(layout, range),
                None => self.bytes = None,
            },
        }
        self.choose(Subject::Node(path), node.range.or(self.bytes));
    }

    /// The same place in another iteration or another file, as nearly as that has one.
    pub fn carried(&self, from: Stop, to: Stop) -> Self {
        let layout = to.layout;
        let mut next = Selection { moves: self.moves, ..Selection::new(layout) };
        let name = self.missed().or(self.array.map(|id| from.name_of(id)));
        let same = name.and_then(|name| to.array_named(name));
        match (same, name.zip(to.first_array())) {
            (Some(id), _) => next.select_element(layout, id, &self.index),
            (None, Some((name, id))) => {
                next.select_array(layout, id);
                next.stand_in = Some((id, name.into()));
            }
            (None, None) => {}
        }
        let is_one_file = std::ptr::eq(from.layout, layout);
        let has_moved = from.prefix() != to.prefix();
        match (&self.subject, same) {
            (Subject::Bytes, _) if !has_moved => {
                next.point_at(layout, self.cursor.min(layout.file_at(self.cursor).end))
            }
            (Subject::Node(steps), _) if !has_moved => next.subject = Subject::Node(steps.clone()),
            (Subject::Node(steps), Some(id)) => match renamed(steps, from.prefix(), to.prefix()) {
                Some(steps) => next.subject = Subject::Node(steps),
                // Another branch of the tree can show the array too.
                None if is_one_file || self.is_in_data(from.layout) => {
                    next.select_array(layout, id)
                }
                None => next.subject = self.subject.clone(),
            },
            (Subject::Array, Some(id)) => next.select_array(layout, id),
            (Subject::Block, Some(id)) => {
                let old =
                    self.array.zip(self.block).map(|(id, at)| from.layout.arrays[id].block(at).id);
                if let Some(position) = layout.arrays[id].blocks().position(|b| Some(b.id) == old) {
                    next.select_block(layout, id, position);
                }
            }
            _ => {}
        }
        next
    }

    /// The name of the array that the present one stands in for, because its iteration lacks it.
    pub fn missed(&self) -> Option<&str> {
        self.stand_in.as_ref().filter(|(id, _)| Some(*id) == self.array).map(|(_, name)| &**name)
    }

    /// Moves to the block of the present array that lies within a structure, such as a patch.
    fn follow_part(&mut self, layout: &Layout, range: ByteRange) {
        let mut blocks = layout.byte_map().overlapping(range).take(256).filter_map(|s| s.block());
        if let Some((id, position)) = blocks.find(|&(id, _)| Some(id) == self.array) {
            self.enter_block(layout, id, position);
        }
    }

    fn choose(&mut self, subject: Subject, bytes: Option<ByteRange>) {
        (self.subject, self.bytes, self.moves) = (subject, bytes, self.moves + 1);
        self.cursor = bytes.map_or(self.cursor, |bytes| bytes.start);
    }

    fn enter(&mut self, layout: &Layout, id: ArrayId) {
        let array = &layout.arrays[id];
        let kept = match self.array.map(|old| &layout.arrays[old]) {
            Some(old) if old.shape == array.shape => self.index.len(),
            Some(old) if old.rows() == array.rows() => self.index.len().min(1),
            _ => 0,
        };
        (self.array, self.index) = (Some(id), within(&self.index[..kept], &array.shape));
        self.block = array.block_holding(&self.index).or((array.block_count() > 0).then_some(0));
    }

    fn enter_block(&mut self, layout: &Layout, id: ArrayId, position: usize) {
        let array = &layout.arrays[id];
        if (self.array, self.block) != (Some(id), Some(position)) {
            self.index = within(&array.block(position).region.start, &array.shape);
        }
        (self.array, self.block) = (Some(id), Some(position));
    }
}

/// The nearest index within a shape; axes that are not given start at 0.
fn within(index: &[u64], shape: &[u64]) -> Dims {
    let given = index.iter().chain(std::iter::repeat(&0));
    shape.iter().zip(given).map(|(extent, &at)| at.min(extent.saturating_sub(1))).collect()
}

/// A path in the tree with the groups of one prefix replaced, if it leads through them.
fn renamed(steps: &[Step], old: &str, new: &str) -> Option<Vec<Step>> {
    let groups = |prefix: &str| {
        let names = prefix.split('/').filter(|name| !name.is_empty());
        names.map(|name| Step { position: 0, name: name.into() }).collect::<Vec<_>>()
    };
    let old = Some(groups(old)).filter(|old| !old.is_empty())?;
    let at = steps
        .windows(old.len())
        .position(|run| run.iter().zip(&old).all(|(a, b)| a.name == b.name))?;
    Some([&steps[..at], &groups(new), &steps[at + old.len()..]].concat())
}
