//! The nodes of arrays and blocks, which look the same in every format.

use std::sync::Arc;

use crate::{Array, ArrayId, BlockKind, DataRef, Kind, Node, NodeList, Table, Value, text};

impl Node {
    /// An array, with its blocks as a table and, if there are several, as children.
    pub fn of_array(name: impl Into<String>, arrays: &Arc<[Array]>, id: ArrayId) -> Node {
        let array = &arrays[id];
        let mut node = Node::group(name).note(array.signature());
        (node.kind, node.range) = (Kind::Data, array.single_extent());
        node.data = Some(DataRef { array: id, block: None });
        if array.block_kind() == BlockKind::Whole {
            return node;
        }
        node.table(block_table(arrays.clone(), id)).with(NodeList::of_blocks(arrays, id))
    }

    /// One block of an array.
    pub fn of_block(name: impl Into<String>, array: &Array, id: ArrayId, position: usize) -> Node {
        let block = array.block(position);
        let note = format!("{}, {}", array.element.name(), text::shape(&block.region.extent));
        let mut node = Node::new(name, Kind::Data, block.bytes).note(note);
        node.data = Some(DataRef { array: id, block: Some(position) });
        node
    }
}

impl NodeList {
    /// The blocks of an array, in the order of [`Array::block`].
    pub fn of_blocks(arrays: &Arc<[Array]>, id: ArrayId) -> NodeList {
        let (made, searched) = (arrays.clone(), arrays.clone());
        let make = move |position| {
            let array = &made[id];
            Node::of_block(array.block_name(&array.block(position)), array, id, position)
        };
        NodeList::generated(arrays[id].block_count(), make)
            .found_by(move |offset| searched[id].block_at(offset))
    }
}

fn block_table(arrays: Arc<[Array]>, id: ArrayId) -> Table {
    let with_writer = arrays[id].block_kind().has_own_writer();
    // Boxes may lie in the files of a folder, where an address would mean nothing to people.
    let with_offset = arrays[id].boxes().is_none();
    let mut columns = vec![arrays[id].block_noun(), "index"];
    columns.extend(with_offset.then_some("offset").into_iter().chain(["bytes"]));
    columns.extend(with_writer.then_some("rank"));
    Table::new(&columns, arrays[id].block_count(), move |position| {
        let block = arrays[id].block(position);
        let mut row = vec![block.id.into(), block.region.to_string().into()];
        row.extend(with_offset.then(|| block.bytes.start.into()));
        row.push(block.bytes.len().into());
        row.extend(with_writer.then(|| Value::from(block.writer)));
        (row, Some(block.bytes))
    })
}
