//! The structure tree as rows, with long lists of siblings folded into ranges. All of this may
//! read the file, so only workers call it.

use std::ops::Range;

use dumpview_engine::work::Control;
use dumpview_formats::{ArrayId, DataRef, Layout, Node, NodeList, text};

/// No branch shows more rows than this; longer lists fold by hundreds.
const MOST_ROWS: usize = 250;
/// How many nodes a search for an array's node looks at.
const SEARCHED_NODES: usize = 20_000;

/// One step from a node to a child. The name finds the child again in another file.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub position: usize,
    pub name: String,
}

/// A node, or a range of siblings that stands as one.
#[derive(Clone)]
pub struct Item {
    pub node: Node,
    /// The positions among its siblings that it stands for.
    pub positions: Range<usize>,
    siblings: Option<NodeList>,
}

/// The children of an item, and which of them a path goes through.
pub type Level = (Vec<Item>, Option<usize>);

impl Item {
    pub fn of(node: Node, position: usize) -> Self {
        Item { node, positions: position..position + 1, siblings: None }
    }

    pub fn is_fold(&self) -> bool {
        self.siblings.is_some()
    }

    pub fn is_branch(&self) -> bool {
        self.is_fold() || self.node.is_branch()
    }

    pub fn children(&self) -> Vec<Item> {
        let (list, positions) = match &self.siblings {
            Some(list) => (list.clone(), self.positions.clone()),
            None => {
                let list = self.node.children();
                (list.clone(), 0..list.len())
            }
        };
        let mut stride = 1usize;
        while positions.len().div_ceil(stride) > MOST_ROWS {
            stride *= 100;
        }
        let item = |first: usize| match positions.end.min(first.saturating_add(stride)) {
            end if end == first + 1 => Some(Item::of(list.get(first)?, first)),
            end => fold(&list, first..end),
        };
        positions.clone().step_by(stride).filter_map(item).collect()
    }
}

fn fold(list: &NodeList, positions: Range<usize>) -> Option<Item> {
    let (first, last) = (list.get(positions.start)?, list.get(positions.end - 1)?);
    let name = format!("{} … {}", first.name, last.name);
    let mut node = Node::group(name).note(text::counted(positions.len(), "item"));
    let ranges = first.range.zip(last.range).filter(|(first, last)| first.end <= last.start);
    // Between the blocks of one array lie those of others.
    node.range = ranges.filter(|_| first.data.is_none()).map(|(first, last)| first.hull(last));
    Some(Item { node, positions, siblings: Some(list.clone()) })
}

/// The branches to open, from the root's children down, to show the node at a path.
pub fn levels(layout: &Layout, path: &[usize]) -> Vec<Level> {
    let (mut levels, mut path) = (Vec::new(), path);
    let mut parent = Item::of(layout.root().clone(), 0);
    loop {
        let items = parent.children();
        let holds = |item: &Item| path.first().is_some_and(|at| item.positions.contains(at));
        let chosen = items.iter().position(holds);
        let next = chosen.map(|at| items[at].clone());
        levels.push((items, chosen));
        let Some(next) = next else { return levels };
        path = &path[usize::from(!next.is_fold())..];
        if path.is_empty() {
            return levels;
        }
        parent = next;
    }
}

/// Follows steps by their names, as far as they lead.
pub fn path_by_names(layout: &Layout, steps: &[Step]) -> Vec<usize> {
    let mut node = layout.root().clone();
    let follow = |step: &Step| {
        let children = node.children();
        let candidates = std::iter::once(step.position).chain(0..children.len());
        let mut named = candidates.filter_map(|at| Some((at, children.get(at)?)));
        let (position, child) = named.find(|(_, child)| child.name == step.name)?;
        node = child;
        Some(position)
    };
    steps.iter().map_while(follow).collect()
}

/// The path of the node that stands for a whole array, or else of its first block.
pub fn path_of_array(layout: &Layout, id: ArrayId, control: &Control) -> Vec<usize> {
    let (array, wanted) = (&layout.arrays[id], Some(DataRef { array: id, block: None }));
    let mut stored = array.stored_ranges();
    let place = stored.find(|bytes| !bytes.is_empty()).map(|bytes| layout.locate(bytes.start));
    if let Some(place) = &place
        && let Some(depth) = place.nodes.iter().position(|node| node.data == wanted)
    {
        return place.path[..=depth].to_vec();
    }
    let mut found = None;
    walk(layout, SEARCHED_NODES, control, |path, node| {
        found = (node.data == wanted).then(|| path.iter().map(|step| step.position).collect());
        found.is_none()
    });
    found.or(place.map(|place| place.path)).unwrap_or_default()
}

/// Visits up to `budget` nodes, the shallow ones first, until `visit` or `control` says to stop. The
/// blocks of an array are left out.
pub fn walk(
    layout: &Layout,
    budget: usize,
    control: &Control,
    mut visit: impl FnMut(&[Step], &Node) -> bool,
) {
    const DEEPEST: usize = 32;
    let mut queue = std::collections::VecDeque::from([(Vec::new(), layout.root().clone())]);
    let mut left = budget;
    while let Some((mut path, parent)) =
        queue.pop_front().filter(|_| left > 0 && control.proceed().is_ok())
    {
        // One long list must leave something for the branches after it.
        for (position, node) in parent.children().iter().take(left.div_ceil(2)).enumerate() {
            if parent.data.is_some() && node.data.is_some_and(|data| data.block.is_some()) {
                break;
            }
            left -= 1;
            path.push(Step { position, name: node.name.clone() });
            if control.proceed().is_err() || !visit(&path, &node) {
                return;
            }
            if node.is_branch() && path.len() < DEEPEST {
                queue.push_back((path.clone(), node));
            }
            path.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[test]
    fn a_million_children_fold_without_being_made() {
        let made = Arc::new(AtomicUsize::new(0));
        let counter = made.clone();
        let list = NodeList::generated(1_000_001, move |position| {
            counter.fetch_add(1, Relaxed);
            Node::group(position.to_string())
        });
        let top = Item::of(Node::group("root").with(list), 0).children();
        assert_eq!([&top[1].node.name, &top[100].node.name], ["10000 … 19999", "1000000"]);
        assert_eq!(top[1].children()[2].children()[3].node.name, "10203");
        assert!(made.load(Relaxed) < 1000);
    }
}
