use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use crate::rescue::{Evidence, Refusal, Rescue};
use crate::values::{AnyRules, Reader};
use crate::{
    Arrangement, Array, ArrayId, Block, ByteMap, ByteRange, Dims, Disturbance, ElementType,
    Findings, Iterations, Kind, Named, Node, OtherFiles, Partition, References, Source, Summary,
    Value, text,
};

/// What only the format can say about a file, worked out on demand.
pub trait FormatFile: std::any::Any + Send + Sync {
    /// The top of the structure tree.
    fn root(&self) -> Node;

    /// Child positions from the root towards the node that holds the byte at `offset`.
    /// [`Layout::locate`] goes on from there by ranges, so a tree whose ranges nest needs none.
    fn path_towards(&self, _offset: u64) -> Vec<usize> {
        Vec::new()
    }

    /// Reports every stretch of metadata and padding, in any order. Blocks are left out.
    fn visit_structures(&self, visit: &mut dyn FnMut(ByteRange, Kind));

    /// Reports the metadata that describes the content, under unique keys. What merely says
    /// where bytes lie or which rank wrote them is left out, so two files can be compared by it.
    fn visit_metadata(&self, visit: &mut dyn FnMut(&str, Value));

    /// The attributes of an array, such as its unit.
    fn attributes(&self, array: ArrayId) -> Vec<(String, Value)>;

    /// The unit of an array's values as they are stored, if the file gives one.
    fn unit(&self, _array: ArrayId) -> Option<String> {
        None
    }

    /// What each axis of an array stands for; empty if the format does not say.
    fn axes(&self, _reader: &Reader, _array: ArrayId) -> Vec<crate::Axis> {
        Vec::new()
    }

    /// The fields that all rows of an array have in common, and that no array holds.
    fn constants(&self, _array: ArrayId) -> Vec<Constant> {
        Vec::new()
    }

    /// The stored velocity distributions of the cell that a row belongs to.
    fn velocity_spaces(&self, _array: ArrayId, _row: u64) -> Vec<crate::VelocitySpace> {
        Vec::new()
    }

    /// What it takes from other files.
    fn references(&self) -> Option<&References> {
        None
    }

    /// Every path by which another file can name a part of it. The root's is empty.
    fn names(&self) -> HashMap<String, Named> {
        HashMap::new()
    }

    /// The groups that hold the arrays, if the format has any: a number for each, and its path.
    fn groups(&self) -> Vec<(usize, String)> {
        Vec::new()
    }

    /// The attributes of the group with this number.
    fn group_attributes(&self, _group: usize) -> Vec<(String, Value)> {
        Vec::new()
    }

    /// Decodes one element of an array whose type is composite.
    fn decode(&self, _array: ArrayId, bytes: &[u8]) -> Value {
        Value::Bytes(bytes.into())
    }

    /// What the owning code knows a row by, beyond its number: its CellID, its position.
    fn row_identity(&self, _reader: &Reader, _array: ArrayId, _row: u64) -> Vec<(String, Value)> {
        Vec::new()
    }

    /// What identifies rows whose order depends on the ranks, and which arrays are not content.
    fn arrangement(&self) -> Arrangement {
        Arrangement::default()
    }

    /// The grid whose cells of several sizes are the rows of an array. This reads their ids.
    fn refined_grid(&self, _array: ArrayId) -> Option<crate::RefinedGrid> {
        None
    }

    /// The host of each writing rank, if the file says.
    fn writer_hosts(&self) -> Option<Vec<String>> {
        None
    }

    /// The time steps that the file holds, and what belongs to each.
    fn iterations(&self) -> Iterations {
        Iterations::default()
    }

    /// Where the rows of an array lie in the simulated domain, if the file says.
    fn space(&self, _reader: &Reader, _array: ArrayId) -> Option<crate::Space> {
        None
    }

    /// The code's own boxes of cells, if the file has any.
    fn mesh(&self) -> Option<&Arc<crate::Mesh>> {
        None
    }

    /// The code's own cells that hold the rows of an array. They are no blocks of the array, as
    /// they begin and end anywhere within its chunks.
    fn cells(&self, _array: ArrayId) -> Option<&Partition> {
        None
    }

    /// The first phase of a deep check: reads the small index arrays, reports what is wrong with
    /// them, and returns the rules that the second phase folds over all blocks.
    fn prepare_rules(&self, layout: &Layout, findings: &mut Findings) -> Box<dyn AnyRules>;

    /// The same, with the totals too that cost more than a check is worth by itself.
    fn prepare_rules_and_totals(
        &self,
        layout: &Layout,
        findings: &mut Findings,
    ) -> Box<dyn AnyRules> {
        self.prepare_rules(layout, findings)
    }

    /// Whether the bytes of an array of numbers are really a text.
    fn is_text(&self, _array: ArrayId) -> bool {
        false
    }

    /// Plans a new file with all that can be saved. A sound file comes out as it is.
    fn rescue<'a>(&'a self, layout: &Layout, evidence: Evidence<'a>)
    -> Result<Rescue<'a>, Refusal>;

    /// Whether these findings make that plan a [`Rescue::Rebuild`]. It is quick to ask.
    fn needs_rebuild(&self, _evidence: Evidence) -> bool {
        false
    }
}

/// All that was understood of a file.
pub struct Layout {
    /// The file.
    pub source: Arc<Source>,
    /// What `info` shows.
    pub summary: Summary,
    /// Its arrays, in the order that `ls` shows them.
    pub arrays: Arc<[Array]>,
    /// The result of the quick check.
    pub findings: Findings,
    /// The size that the file should have, if its metadata says; else its size.
    pub expected_size: u64,
    /// The bytes of its file, or of each file of its folder in order, with any missing tail.
    pub files: Vec<ByteRange>,
    /// The format's own knowledge.
    pub parsed: Box<dyn FormatFile>,
    /// The files that it leads to, once the engine has followed its references.
    pub others: Option<Arc<dyn OtherFiles>>,
    root: OnceLock<Node>,
    byte_map: OnceLock<ByteMap>,
    iterations: OnceLock<Iterations>,
}

/// A field with one value for all particles of a kind.
pub struct Constant {
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: Value,
    /// Its unit, or nothing.
    pub unit: String,
}

/// Where a byte lies in the structure tree.
pub struct Place {
    /// Child positions from the root.
    pub path: Vec<usize>,
    /// The nodes along that path, without the root.
    pub nodes: Vec<Node>,
}

/// An element as people name it: `[140, 1], particle 12 of patch 3 (rank 1)`.
pub struct ElementDescription {
    /// Its index in the array; empty for a scalar.
    pub index: Dims,
    /// What its row is known by, a phrase each.
    pub identity: Vec<String>,
}

impl fmt::Display for ElementDescription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.index.is_empty() {
            return f.write_str("its only element");
        }
        write!(f, "[{}]", self.index.iter().format(", "))?;
        self.identity.iter().try_for_each(|phrase| write!(f, ", {phrase}"))
    }
}

impl Layout {
    /// Puts together what a format has parsed.
    pub fn new(
        source: &Arc<Source>,
        summary: Summary,
        arrays: Arc<[Array]>,
        findings: Findings,
        expected_size: u64,
        parsed: impl FormatFile + 'static,
    ) -> Self {
        let (source, parsed) = (source.clone(), Box::new(parsed));
        let (root, byte_map) = (OnceLock::new(), OnceLock::new());
        let iterations = OnceLock::new();
        let files = match source.is_folder() {
            true => source.files().map(|file| file.range).collect(),
            false => vec![ByteRange::new(0, expected_size.max(source.size()))],
        };
        Layout {
            files,
            source,
            summary,
            arrays,
            findings,
            expected_size,
            parsed,
            others: None,
            root,
            byte_map,
            iterations,
        }
    }

    /// The one of its [files](Self::files) that an address belongs to.
    pub fn file_at(&self, address: u64) -> ByteRange {
        let present = self.source.file_at(address);
        let found = self.files.binary_search_by_key(&present.start, |file| file.start);
        found.map_or(present, |position| self.files[position])
    }

    /// The file and all that it names, none of which an output may replace.
    pub fn input_paths(&self) -> Vec<PathBuf> {
        let others = self.others.iter().flat_map(|others| others.paths());
        let own = self.source.file_paths().filter(|path| path != self.source.path());
        others.chain(own).chain([self.source.path().into()]).collect()
    }

    /// What has happened to the file, or to one that it leads to, since it was opened.
    pub fn disturbance(&self) -> Option<Disturbance> {
        self.source.disturbance().or_else(|| self.others.as_ref()?.disturbance())
    }

    /// The top of the structure tree.
    pub fn root(&self) -> &Node {
        self.root.get_or_init(|| self.parsed.root())
    }

    /// The owner of every byte. It is built on first use, in time that grows with the blocks.
    pub fn byte_map(&self) -> &ByteMap {
        self.byte_map
            .get_or_init(|| ByteMap::of_file(&self.arrays, &*self.parsed, self.source.extents()))
    }

    /// The time steps that the file holds. They are worked out on first use, from the metadata.
    pub fn iterations(&self) -> &Iterations {
        self.iterations.get_or_init(|| self.parsed.iterations())
    }

    /// A reader of this file's arrays.
    pub fn reader(&self) -> Reader<'_> {
        Reader::new(&self.source, &self.arrays)
    }

    /// The deepest node that holds the byte at `offset`; the path is empty if none does.
    pub fn locate(&self, offset: u64) -> Place {
        // A link back to an ancestor would otherwise be followed without end.
        const DEEPEST: usize = 256;
        let mut path = self.parsed.path_towards(offset);
        let mut nodes = self.root().descend(&path);
        path.truncate(nodes.len());
        for _ in 0..DEEPEST {
            let children = nodes.last().unwrap_or(self.root()).children();
            let Some(position) = children.holding(offset) else { break };
            path.push(position);
            nodes.extend(children.get(position));
        }
        Place { path, nodes }
    }

    /// The paths of the arrays that have bytes in the range, in file order.
    pub fn arrays_in(&self, range: ByteRange) -> Vec<String> {
        let ids = self.byte_map().overlapping(range).filter_map(|span| Some(span.block()?.0));
        ids.unique().map(|id| self.arrays[id].path.clone()).collect()
    }

    /// Decodes one element of an array.
    pub fn decode(&self, array: ArrayId, bytes: &[u8]) -> Value {
        match &self.arrays[array].element {
            ElementType::Number(number) => number.value(bytes),
            ElementType::Composite(_) => match self.arrays[array].mapped() {
                Some(mapped) if mapped.decoded_as.is_some() => mapped
                    .decoder()
                    .map_or(Value::Unreadable, |(other, id)| other.decode(id, bytes)),
                _ => self.parsed.decode(array, bytes),
            },
        }
    }

    /// Names the code's own boxes or cells that hold some elements of an array, which are given as
    /// runs from one index to another.
    pub fn name_boxes(
        &self,
        id: ArrayId,
        runs: impl IntoIterator<Item = [Dims; 2]>,
    ) -> Option<String> {
        if let Some(cells) = self.parsed.cells(id) {
            let rows = runs.into_iter().map(|[first, last]| first[0]..last[0].saturating_add(1));
            return cells.name(rows);
        }
        let mesh = self.parsed.mesh()?;
        let held = mesh.array(id)?;
        let boxes = runs.into_iter().flat_map(|ends| {
            let [first, last] = ends.map(|index| crate::ravel(&index, &self.arrays[id].shape));
            mesh.boxes_holding(held, first..last.saturating_add(1))
        });
        Some(mesh.name(boxes)).filter(|name| !name.is_empty())
    }

    /// The axis along which the components of an array lie, if it has any: the one that the code's
    /// mesh says, or else the last of several.
    pub fn component_axis(&self, id: ArrayId) -> Option<usize> {
        let shape = &self.arrays[id].shape;
        let on_mesh = self.parsed.mesh().and_then(|mesh| Some((mesh, mesh.array(id)?)));
        let Some((mesh, held)) = on_mesh.filter(|(mesh, held)| mesh.components(held) > 0) else {
            return (shape.len() > 1).then(|| shape.len() - 1);
        };
        let axis = match held.packing {
            crate::Packing::ByComponent(_) => 0,
            crate::Packing::ByBox(_) => 1,
            crate::Packing::Offsets(_) => return None,
        };
        (mesh.components(held) > 1 && shape.get(axis) == Some(&mesh.components(held)))
            .then_some(axis)
    }

    /// Names the element at an index for people.
    pub fn describe_index(&self, id: ArrayId, index: &[u64]) -> ElementDescription {
        let array = &self.arrays[id];
        match array.block_holding(index).map(|position| array.block(position)) {
            Some(block) => self.describe_element(id, &block, block.region.position_of(index)),
            None => ElementDescription { index: index.into(), identity: Vec::new() },
        }
    }

    /// Names an element of a block for people.
    pub fn describe_element(&self, id: ArrayId, block: &Block, element: u64) -> ElementDescription {
        let array = &self.arrays[id];
        let index = block.region.index_at(element);
        let mut identity = Vec::new();
        let position = crate::ravel(&index, &array.shape);
        if let Some(place) = self.parsed.mesh().and_then(|mesh| mesh.describe(id, position)) {
            identity.push(place);
        } else if let Some(&row) = index.first() {
            if let Some(Partition { row_noun, .. }) = array.partition() {
                let within = text::count(row - block.region.start[0]);
                identity.push(format!("{row_noun} {within} of {}", array.block_name(block)));
            }
            let known = self.parsed.row_identity(&self.reader(), id, row);
            identity.extend(known.iter().map(|(name, value)| format!("{name} {value}")));
        }
        ElementDescription { index, identity }
    }
}
