//! Putting old-style groups together from their symbol table nodes and heaps.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::groups::{Group, Store, target};
use super::names::{self, Heap, Names, is_plausible};
use super::recovery::made_up;
use super::{Ground, pointer};
use crate::ByteRange;
use crate::hdf5::catalog::ObjectKind;
use crate::hdf5::disk::cursor::lossy;
use crate::hdf5::disk::local_heap;
use crate::hdf5::disk::message::link::{Link, Target};
use crate::hdf5::disk::symbol_table::{self, Symbol};

/// What libhdf5 gives the header of a new group. Its B-tree and its heap follow.
const NEW_HEADER_SIZE: u64 = 40;
/// The most trials of a node or a copy of a heap against a group.
const MOST_TRIALS: usize = 1 << 22;

type Node = Vec<Symbol>;

/// A damaged group.
#[derive(Default)]
pub struct Table {
    pub group: u64,
    pub heap: Heap,
    heap_at: u64,
    pub nodes: Vec<Node>,
    /// The addresses at which its B-tree has a symbol table node, and the file has none.
    pub lost_nodes: Vec<u64>,
    /// Whether the B-tree may have had more.
    pub has_broken_tree: bool,
    /// See [`super::Recovery::named_by_copy`].
    pub named_by_copy: Vec<u64>,
}

impl Table {
    pub fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.nodes.iter().flatten()
    }

    /// The names in its heap that no entry has.
    pub fn unused_names(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let used: HashSet<_> =
            self.symbols().flat_map(|it| [it.name].into_iter().chain(it.path)).collect();
        let names = self.heap.names.iter().map(|(offset, name)| (*offset, &name[..]));
        names.filter(move |(offset, _)| !used.contains(offset))
    }
}

/// Gives the damaged groups their links, and adds a group for each heap that has lost its own.
pub fn mend(ground: &mut Ground, groups: &mut BTreeMap<u64, Group>) -> Vec<Table> {
    add_headless(ground, groups);
    let (mut seen, mut rooms) = (HashSet::default(), Vec::new());
    let damaged = groups.iter().filter(|(_, group)| group.is_damaged);
    let table = |(&at, group): (&u64, &Group)| {
        let Store::Table { tree, heap } = group.store else { return None };
        Some(Table { group: at, heap_at: heap, ..gather(ground, tree, &mut seen, &mut rooms) })
    };
    let mut tables = damaged.filter_map(table).collect_vec();
    let unseen = ground.hits.of(b"SNOD").filter(|at| !seen.contains(at));
    let loose = unseen.filter_map(|at| read_node(ground, at, &mut rooms)).collect_vec();
    ground.take(rooms);
    tables.iter_mut().for_each(|table| table.heap = Heap::read(ground, table.heap_at));

    adopt_loose(ground, &mut tables, loose);
    name_from_copies(ground, &mut tables);
    let length_size = ground.catalog.file.superblock.geometry.length_size;
    for table in &tables {
        let Some(group) = groups.get_mut(&table.group) else { continue };
        let links = table.nodes.iter().flat_map(|node| links_of(ground, node, &table.heap.names));
        let (named, nameless): (Vec<_>, Vec<_>) = links.partition(|(_, is_named)| *is_named);
        group.is_complete =
            table.heap.is_whole && nameless.is_empty() && table.unused_names().next().is_none();
        let walked = std::mem::take(&mut group.links);
        group.add(named.into_iter().chain(nameless).map(|(link, _)| link), true);
        // Whatever the walk has reached stays within reach.
        let kept: HashSet<_> = group.links.iter().filter_map(target).map(|at| at.to).collect();
        let dropped = walked.into_iter().filter_map(|link| {
            let at = target(&link).filter(|at| !kept.contains(&at.to))?;
            let name = symbol_table::nameless(at.from.saturating_sub(length_size));
            Some(Link { name, ..link })
        });
        group.add(dropped.collect_vec(), true);
    }
    tables
}

fn add_headless(ground: &Ground, groups: &mut BTreeMap<u64, Group>) {
    let heap_of = |group: &Group| match group.store {
        Store::Table { heap, .. } => Some(heap),
        _ => None,
    };
    let known: HashSet<_> = groups.values().filter_map(heap_of).collect();
    let (catalog, geometry) = (ground.catalog, &ground.catalog.file.superblock.geometry);
    let is_loose = |at: &u64| !known.contains(at) && ground.is_loose(*at);
    for heap in ground.hits.of(b"HEAP").filter(is_loose) {
        if Heap::read(ground, heap).names.is_empty() {
            continue;
        }
        let tree = heap.saturating_sub(symbol_table::tree(geometry).node_size(geometry));
        let header = tree.saturating_sub(NEW_HEADER_SIZE);
        let is_lost = |&id| catalog.object(id).kind == ObjectKind::Lost;
        let at = match catalog.by_address.get(&header).is_some_and(is_lost) {
            true if !groups.contains_key(&header) => header,
            _ => made_up(ground.next_number()).to,
        };
        groups.insert(at, Group::headless(header, Store::Table { tree, heap }));
    }
}

/// The symbol table nodes below a root, and below the siblings of its nodes.
fn gather(
    ground: &Ground,
    root: u64,
    seen: &mut HashSet<u64>,
    rooms: &mut Vec<ByteRange>,
) -> Table {
    let geometry = &ground.catalog.file.superblock.geometry;
    let (tree, mut table) = (symbol_table::tree(geometry), Table::default());
    // With the level that each must have, and the node whose sibling it is said to be.
    let mut waiting = vec![(root, None, None)];
    while let Some((at, level, beside)) = waiting.pop() {
        if seen.contains(&at) {
            continue;
        }
        let node = ground.read(|probe| {
            let node = tree.node(probe, pointer(at), level).ok()?;
            Some((node.level, node.children().collect_vec(), node.siblings()))
        });
        // Of two neighbours, a killed writer may have stored only one since they became that.
        let node = node.filter(|(.., siblings)| {
            ground.is_loose(at)
                && (beside.is_none() || ground.is_unclosed || siblings.contains(&beside))
        });
        let Some((level, children, siblings)) = node else {
            table.has_broken_tree = true;
            continue;
        };
        seen.insert(at);
        rooms.push(ByteRange::at(at, tree.node_size(geometry)));
        waiting.extend(siblings.into_iter().flatten().map(|it| (it, Some(level), Some(at))));
        for child in children {
            match level.checked_sub(1) {
                Some(below) => waiting.push((child, Some(below), None)),
                None if !seen.insert(child) => {}
                None => match read_node(ground, child, rooms) {
                    Some(node) => table.nodes.push(node),
                    None => table.lost_nodes.push(child),
                },
            }
        }
    }
    table
}

fn read_node(ground: &Ground, at: u64, rooms: &mut Vec<ByteRange>) -> Option<Node> {
    let (symbols, room) = ground.read(|probe| symbol_table::symbols(probe, pointer(at)).ok())?;
    let is_free = ground.is_loose(at) && !symbols.is_empty();
    rooms.extend(is_free.then_some(room));
    is_free.then_some(symbols)
}

/// Gives each node that no B-tree leads to to the one group that it can belong to.
fn adopt_loose(ground: &Ground, tables: &mut [Table], loose: Vec<Node>) {
    let key = |symbol: &Symbol| Some((symbol.name, symbol.header?.to));
    let entries = tables.iter().enumerate();
    let owners: HashMap<_, _> = entries
        .flat_map(|(at, it)| it.symbols().filter_map(key).map(move |key| (key, at)))
        .collect();
    let used = tables.iter().map(|it| it.symbols().map(|it| it.name).collect::<HashSet<_>>());
    let used = used.collect_vec();
    let open = tables.iter().positions(|it| it.has_broken_tree || ground.is_unclosed).collect_vec();
    let may_try = open.len().saturating_mul(loose.len()) <= MOST_TRIALS;
    let fits = |at: usize, node: &Node| {
        let names = node.iter().filter_map(|it| tables[at].heap.names.get(&it.name)).collect_vec();
        node.iter().all(|it| !used[at].contains(&it.name))
            && names.len() >= if ground.is_unclosed { 1 } else { node.len() }
            && names.is_sorted_by(|a, b| a < b)
    };
    // A closed file's group that has lost both its tree and its names might own any node.
    let has_rival = !ground.is_unclosed && open.iter().any(|&at| tables[at].heap.names.is_empty());
    let (mut sure, mut fitting) = (Vec::new(), Vec::new());
    for node in loose {
        if let Some(&at) = node.iter().find_map(|symbol| owners.get(&key(symbol)?)) {
            // In a closed file it can only be a node that was given up.
            sure.extend(ground.is_unclosed.then_some((at, node)));
        } else if may_try
            && !has_rival
            && let Ok(&at) = open.iter().filter(|&&at| fits(at, &node)).exactly_one()
        {
            fitting.push((at, node));
        }
    }
    let claims =
        fitting.iter().flat_map(|(at, node)| node.iter().map(|it| (*at, it.name, key(it))));
    let contested: HashSet<_> =
        claims.unique().map(|(at, name, _)| (at, name)).duplicates().collect();
    fitting.retain(|(at, node)| node.iter().all(|it| !contested.contains(&(*at, it.name))));
    sure.into_iter().chain(fitting).for_each(|(at, node)| tables[at].nodes.push(node));
}

/// Takes the names that a group lacks from the copies that its heap left behind as it grew, or from
/// a heap whose header is lost or older.
fn name_from_copies(ground: &Ground, tables: &mut [Table]) {
    let lacks_names =
        |table: &Table| table.symbols().any(|it| !table.heap.names.contains_key(&it.name));
    let lacking = tables.iter().positions(lacks_names).collect_vec();
    if lacking.is_empty() {
        return;
    }
    let copies = names::copies(ground);
    let size: usize = lacking.iter().map(|&at| tables[at].symbols().count()).sum();
    if copies.len().saturating_mul(size) > 16 * MOST_TRIALS {
        return;
    }
    let geometry = &ground.catalog.file.superblock.geometry;
    // It matters only where one group lacks names.
    let mut others = ground.first_names();
    let rivals = tables.iter().filter(|it| it.group != tables[lacking[0]].group);
    others.extend(rivals.filter_map(|it| it.heap.names.get(&names::FIRST).cloned()));
    for &at in &lacking {
        let table = &tables[at];
        let beside = table.heap_at.saturating_add(local_heap::header_size(geometry));
        let mut offered: HashMap<u64, Option<&[u8]>> = HashMap::default();
        for (&place, copy) in &copies {
            let first = &copy[&names::FIRST];
            let is_own = place == beside || Some(place) == table.heap.data_at;
            // Where it lies says nothing, so it must be of no other group's making.
            let is_only = lacking.len() == 1 && !others.contains(first) && copy.len() > 1;
            if (is_own || is_only) && agrees(table, copy, is_own) {
                for (offset, name) in copy {
                    let known = offered.entry(*offset).or_insert(Some(name));
                    *known = known.filter(|known| *known == &name[..]);
                }
            }
        }
        let used: HashSet<_> =
            table.symbols().flat_map(|it| [it.name].into_iter().chain(it.path)).collect();
        offered.retain(|offset, _| used.contains(offset) && !table.heap.names.contains_key(offset));
        let named: Names =
            offered.into_iter().filter_map(|(at, name)| Some((at, name?.into()))).collect();
        let symbols = table.symbols().filter(|symbol| named.contains_key(&symbol.name));
        tables[at].named_by_copy = symbols.filter_map(|symbol| Some(symbol.header?.to)).collect();
        tables[at].heap.names.extend(named);
    }
}

/// Whether these names fit the entries of a group: in their offsets, and in their order.
fn agrees(table: &Table, copy: &Names, is_own: bool) -> bool {
    let end = copy.last_key_value().map_or(0, |(offset, name)| offset + name.len() as u64);
    let name = |symbol: &Symbol| copy.get(&symbol.name).or(table.heap.names.get(&symbol.name));
    let inside = || {
        table.symbols().flat_map(|it| [it.name].into_iter().chain(it.path)).filter(|&it| it < end)
    };
    inside().all(|offset| copy.contains_key(&offset))
        && (is_own || inside().unique().count() == copy.len())
        && table.heap.names.range(..end).all(|(offset, name)| copy.get(offset) == Some(name))
        && table.nodes.iter().all(|node| node.iter().filter_map(name).is_sorted_by(|a, b| a < b))
}

/// The links of a node, and whether each has its name.
fn links_of(ground: &Ground, node: &Node, names: &Names) -> Vec<(Link, bool)> {
    let all = || node.iter().filter_map(|symbol| names.get(&symbol.name));
    let is_in_order = all().is_sorted_by(|a, b| a < b);
    let keeps_plausible =
        !ground.is_unclosed || all().filter(|name| is_plausible(name)).is_sorted_by(|a, b| a < b);
    let is_trusted =
        |name: &[u8]| is_in_order && !ground.is_unclosed || keeps_plausible && is_plausible(name);
    let link = |symbol: &Symbol| {
        let name = names.get(&symbol.name).filter(|name| is_trusted(name));
        let path =
            symbol.path.map(|offset| names.get(&offset).map_or(Vec::new(), |it| it.to_vec()));
        let target = match &path {
            Some(path) => Target::Soft(lossy(path)),
            None => Target::Hard(symbol.header?),
        };
        let spelt = name.cloned().unwrap_or_else(|| symbol_table::nameless(symbol.at));
        Some((
            Link { name: spelt, target, paths: Vec::from_iter(path), order: None },
            name.is_some(),
        ))
    };
    node.iter().filter_map(link).collect()
}
