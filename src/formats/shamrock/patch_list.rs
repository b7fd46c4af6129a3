//! `patchlist`: which patches there are, where they lie and who wrote them.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Deserialize;

use super::codes;
use super::json::{Json, finding_at};
use super::sim_box::Extent;
use crate::{Finding, Findings, text};

/// Shamrock's "no such id".
pub const NONE: u64 = u64::MAX;
const DEAD_OWNER: u32 = u32::MAX;

#[derive(Clone, Debug, Deserialize)]
pub struct Patch {
    #[serde(rename = "id_patch")]
    pub id: u64,
    coord_min: [u64; 3],
    coord_max: [u64; 3],
    node_owner_id: u32,
    pub load_value: u64,
    pub pack_node_index: u64,
}

impl Patch {
    pub fn extent(&self) -> Extent {
        Extent { min: self.coord_min, max: self.coord_max }
    }

    /// The rank that wrote it; none if it was merged away.
    pub fn owner(&self) -> Option<u32> {
        Some(self.node_owner_id).filter(|&owner| owner != DEAD_OWNER)
    }
}

#[derive(Deserialize)]
pub struct PatchList {
    #[serde(rename = "_next_patch_id")]
    next_id: u64,
    #[serde(rename = "is_load_values_up_to_date")]
    _required_by_the_loader: bool,
    #[serde(rename = "global")]
    pub patches: Vec<Patch>,
    #[serde(skip)]
    positions: HashMap<u64, usize>,
}

impl PatchList {
    pub fn read(json: &Json, findings: &mut Findings) -> Option<Self> {
        let mut list: PatchList = json.require("`patchlist`", findings)?;
        list.positions =
            list.patches.iter().enumerate().map(|(at, patch)| (patch.id, at)).collect();

        let ids = list.patches.iter().map(|patch| patch.id).counts();
        findings.extend(list.finding(
            json,
            &codes::PATCH_LIST,
            |patch| ids[&patch.id] > 1,
            "listed more than once",
        ));
        let dead = "dead (merged away), and Shamrock's loader aborts on that";
        findings.extend(list.finding(
            json,
            &codes::DEAD_PATCHES,
            |patch| patch.owner().is_none(),
            dead,
        ));
        let merging = |patch: &Patch| patch.pack_node_index != NONE && patch.owner().is_some();
        if !findings.has(&codes::DEAD_PATCHES) {
            findings.extend(list.finding(
                json,
                &codes::TREE_BOOKKEEPING,
                merging,
                "marked for a merge",
            ));
        }
        if let Some(highest) = ids.into_keys().max().filter(|&highest| highest >= list.next_id) {
            let message =
                format!("`_next_patch_id` is {}, but patch {highest} exists", list.next_id);
            findings.push(Finding::new(
                &codes::NEXT_ID,
                json.range_of(&["_next_patch_id"]),
                message,
            ));
        }
        Some(list)
    }

    pub fn position(&self, id: u64) -> Option<usize> {
        self.positions.get(&id).copied()
    }

    pub fn get(&self, id: u64) -> Option<&Patch> {
        self.position(id).map(|at| &self.patches[at])
    }

    pub fn live(&self) -> impl Iterator<Item = &Patch> {
        self.patches.iter().filter(|patch| patch.owner().is_some())
    }

    /// One finding for all the patches at fault. `state` completes "patch 3 is".
    pub fn finding(
        &self,
        json: &Json,
        code: &'static crate::Code,
        is_at_fault: impl Fn(&Patch) -> bool,
        state: &str,
    ) -> Option<Finding> {
        let positions = self.patches.iter().positions(is_at_fault).collect_vec();
        let ids = positions.iter().map(|&at| self.patches[at].id).unique().collect_vec();
        let verb = if ids.first()? == ids.last()? { "is" } else { "are" };
        let message = format!("{} {verb} {state}", text::numbered("patch", ids));
        Some(finding_at(code, json.ranges_in("global", positions), json, message))
    }
}
