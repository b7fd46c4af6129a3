//! `patchtree`: the octrees whose leaves are the patches.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;
use serde::Deserialize;

use super::codes;
use super::json::{Json, finding_at};
use super::patch_list::{NONE, PatchList};
use super::sim_box::Extent;
use crate::{Finding, Findings, Remedy, Severity, text};

#[derive(Deserialize)]
struct TreeNode {
    linked_patchid: u64,
    #[serde(rename = "load_value")]
    _required_by_the_loader: u64,
    patch_coord: Extent,
    tree_node: Links,
}

#[derive(Deserialize)]
struct Links {
    level: u32,
    parent_nid: u64,
    is_leaf: bool,
    child_are_all_leafs: bool,
    childs_nid: [u64; 8],
}

#[derive(Deserialize)]
pub struct PatchTree {
    tree: Vec<(u64, TreeNode)>,
    pub roots_id: Vec<u64>,
    leaf_key: HashSet<u64>,
    parent_of_only_leaf_key: HashSet<u64>,
    next_id: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Repeated,
    MissingChild,
    ReachedTwice,
    Unreachable,
    NotOctant,
    NoParent,
    WrongLinks,
}

/// The positions of the nodes that have each fault.
type Faults = BTreeMap<Fault, Vec<usize>>;

impl PatchTree {
    pub fn read(json: &Json, grid: Option<&Extent>, findings: &mut Findings) -> Option<Self> {
        let tree: PatchTree = json.require("`patchtree`", findings)?;
        let mut faults = Faults::new();
        let mut positions = HashMap::with_capacity(tree.tree.len());
        for (at, (id, _)) in tree.tree.iter().enumerate() {
            if let Some(earlier) = positions.insert(*id, at) {
                faults.entry(Fault::Repeated).or_default().extend([earlier, at]);
            }
        }
        tree.walk(&positions, &mut faults);
        // Once the shape is broken, what follows from that is not worth a finding of its own.
        let sound = faults.keys().all(|&fault| fault >= Fault::NoParent);
        let reported = faults.iter().take(if sound { usize::MAX } else { 1 });
        findings.extend(reported.map(|(fault, nodes)| tree.finding(json, *fault, nodes)));
        if sound {
            tree.check_sets(json, &positions, grid, findings);
        }
        Some(tree)
    }

    pub fn depth(&self) -> u32 {
        self.tree.iter().map(|(_, node)| node.tree_node.level).max().unwrap_or(0)
    }

    fn walk(&self, positions: &HashMap<u64, usize>, faults: &mut Faults) {
        let mut flag = |fault, at| faults.entry(fault).or_default().push(at);
        let mut reached = vec![false; self.tree.len()];
        let roots = self.roots_id.iter().filter_map(|id| positions.get(id));
        let mut pending: Vec<(usize, Option<usize>, u32)> =
            roots.map(|&at| (at, None, 0)).collect();
        while let Some((at, parent, level)) = pending.pop() {
            if std::mem::replace(&mut reached[at], true) {
                flag(Fault::ReachedTwice, at);
                continue;
            }
            let (node, links) = (&self.tree[at].1, &self.tree[at].1.tree_node);
            // A leaf's child ids are zeros that refer to nothing.
            let children = if links.is_leaf { &[][..] } else { &links.childs_nid };
            let mut all_leaves = !links.is_leaf;
            for (octant, id) in children.iter().enumerate() {
                let Some(&child) = positions.get(id) else {
                    flag(Fault::MissingChild, at);
                    continue;
                };
                if self.tree[child].1.patch_coord != node.patch_coord.octant(octant) {
                    [at, child].into_iter().for_each(|at| flag(Fault::NotOctant, at));
                }
                all_leaves &= self.tree[child].1.tree_node.is_leaf;
                pending.push((child, Some(at), level + 1));
            }
            let parent_id = parent.map_or(NONE, |parent| self.tree[parent].0);
            if links.parent_nid == NONE && parent.is_some() {
                flag(Fault::NoParent, at);
            } else if (links.parent_nid, links.level, links.child_are_all_leafs)
                != (parent_id, level, all_leaves)
            {
                flag(Fault::WrongLinks, at);
            }
        }
        reached.iter().positions(|reached| !reached).for_each(|at| flag(Fault::Unreachable, at));
    }

    fn finding(&self, json: &Json, fault: Fault, positions: &[usize]) -> Finding {
        let (code, what) = match fault {
            Fault::Repeated => (&codes::PATCH_TREE, "an id that is used twice"),
            Fault::MissingChild => (&codes::PATCH_TREE, "a child that does not exist"),
            Fault::ReachedTwice => (&codes::PATCH_TREE, "a cycle or a shared child"),
            Fault::Unreachable => (&codes::PATCH_TREE, "nodes that no root leads to"),
            Fault::NotOctant => {
                (&codes::PATCH_TREE, "children that are not their parent's octants")
            }
            Fault::NoParent => (&codes::TREE_BOOKKEEPING, "children that name no parent"),
            Fault::WrongLinks => (&codes::TREE_BOOKKEEPING, "a wrong parent, level or leaf flag"),
        };
        let nodes = text::numbered("node", positions.iter().map(|&at| self.tree[at].0));
        let spots = json.ranges_in("tree", positions.iter().copied());
        let finding = finding_at(code, spots, json, format!("the patch tree has {what}: {nodes}"));
        match fault {
            Fault::NoParent if positions.len() + self.roots_id.len() == self.tree.len() => finding
                .severity(Severity::Note)
                .remedy(Remedy::Nothing("nothing: Shamrock wrote no parents before October 2024")),
            // The reference that is wrong or missing may be anywhere in the tree.
            Fault::ReachedTwice | Fault::Unreachable => {
                Finding { range: Some(json.range()), ..finding }
            }
            _ => finding,
        }
    }

    fn check_sets(
        &self,
        json: &Json,
        positions: &HashMap<u64, usize>,
        grid: Option<&Extent>,
        findings: &mut Findings,
    ) {
        let mut report = |code, key: &str, message: String| {
            findings.push(Finding::new(code, json.range_of(&[key]), message));
        };
        let differences = |stored: &HashSet<u64>, belongs: fn(&Links) -> bool| {
            let actual = self
                .tree
                .iter()
                .filter(|(_, node)| belongs(&node.tree_node))
                .map(|(id, _)| *id)
                .collect();
            let wrong = stored.symmetric_difference(&actual).copied().collect_vec();
            (!wrong.is_empty()).then(|| text::numbered("node", wrong))
        };
        if let Some(nodes) = differences(&self.leaf_key, |links| links.is_leaf) {
            report(
                &codes::PATCH_TREE,
                "leaf_key",
                format!("`leaf_key` and the tree's leaves differ in {nodes}"),
            );
        }
        let key = "parent_of_only_leaf_key";
        if let Some(nodes) =
            differences(&self.parent_of_only_leaf_key, |links| links.child_are_all_leafs)
        {
            report(
                &codes::TREE_BOOKKEEPING,
                key,
                format!("`{key}` and the tree differ in {nodes}"),
            );
        }
        if let Some(highest) = positions.keys().max().filter(|&&highest| highest >= self.next_id) {
            report(
                &codes::NEXT_ID,
                "next_id",
                format!("the tree's `next_id` is {}, but node {highest} exists", self.next_id),
            );
        }
        let roots: Option<Vec<Extent>> = self
            .roots_id
            .iter()
            .map(|id| Some(self.tree[*positions.get(id)?].1.patch_coord))
            .collect();
        match (roots, grid) {
            (None, _) => report(
                &codes::PATCH_TREE,
                "roots_id",
                "a root of the patch tree does not exist".into(),
            ),
            (Some(roots), Some(grid)) if !tile(&roots, grid) => {
                report(
                    &codes::PATCH_TREE,
                    "tree",
                    format!("the tree's roots do not tile the patch grid from {grid}"),
                );
            }
            _ => {}
        }
    }

    /// Matches leaves with live patches. `excused` are ids already reported as not listed.
    pub fn check_leaves(
        &self,
        json: &Json,
        list: &PatchList,
        excused: &HashSet<u64>,
        findings: &mut Findings,
    ) {
        let leaves = self.tree.iter().enumerate().filter(|(_, (_, node))| node.tree_node.is_leaf);
        let (mut matched, mut wrong) = (HashSet::new(), Vec::new());
        for (at, (_, leaf)) in
            leaves.filter(|(_, (_, leaf))| !excused.contains(&leaf.linked_patchid))
        {
            let patch = list.get(leaf.linked_patchid).filter(|patch| patch.owner().is_some());
            if !patch
                .is_some_and(|patch| patch.extent() == leaf.patch_coord && matched.insert(patch.id))
            {
                wrong.push(at);
            }
        }
        let leafless =
            list.live().map(|patch| patch.id).filter(|id| !matched.contains(id)).collect_vec();
        let message = match wrong.first().map(|&at| &self.tree[at]) {
            Some((id, leaf)) => format!(
                "{} of the tree and the patch list disagree; leaf {id} covers {} and links to patch {}, which {}",
                text::numbered("node", wrong.iter().map(|&at| self.tree[at].0)),
                leaf.patch_coord,
                leaf.linked_patchid,
                list.get(leaf.linked_patchid)
                    .map_or("is not listed".into(), |patch| format!("covers {}", patch.extent())),
            ),
            None if leafless.is_empty() || findings.has(&codes::PATCH_TREE) => return,
            None => format!("the tree has no leaf for {}", text::numbered("patch", leafless)),
        };
        findings.push(finding_at(
            &codes::LEAF_MISMATCH,
            json.ranges_in("tree", wrong),
            json,
            message,
        ));
    }
}

/// Boxes tile a box exactly when their volumes add up and all corners but its own cancel in pairs.
fn tile(boxes: &[Extent], whole: &Extent) -> bool {
    let mut odd_corners = HashSet::new();
    for extent in boxes.iter().chain([whole]) {
        for corner in 0..8 {
            let point: [u128; 3] = std::array::from_fn(|axis| {
                u128::from(extent.min[axis]) + (corner >> axis & 1) * extent.steps(axis)
            });
            if !odd_corners.remove(&point) {
                odd_corners.insert(point);
            }
        }
    }
    odd_corners.is_empty()
        && boxes.iter().map(Extent::volume).fold(0, u128::saturating_add) == whole.volume()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_volume_is_not_enough_to_tile() {
        let whole = Extent { min: [0; 3], max: [(1 << 21) - 1; 3] };
        let mut octants = (0..8).map(|child| whole.octant(child)).collect_vec();
        assert!(tile(&octants, &whole));
        octants[7] = octants[0];
        assert!(!tile(&octants, &whole));
    }
}
