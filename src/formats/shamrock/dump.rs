//! Reading a dump's headers in turn, and checking each against the others.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::clock::{self, Clock};
use super::fields::Fields;
use super::frame::{self, Header};
use super::json::{Json, Members};
use super::offset_table::OffsetTable;
use super::patch_list::{Patch, PatchList};
use super::patch_tree::PatchTree;
use super::payload::{self, Payload, State};
use super::sim_box::SimBox;
use super::sinks::{self, Sink};
use super::solver::{Model, Solver};
use super::{arrays, codes, losses};
use crate::{Array, ByteRange, Finding, Findings, Remedy, Severity, Source, rescue, text};

const REQUIRED_SECTIONS: [&str; 6] = [
    "crit_patch_merge",
    "crit_patch_split",
    "patchdata_layout",
    "patchlist",
    "patchtree",
    "sim_box",
];
const SYNCHRONIZED: &str = "synchronized_data";

/// All that was understood of a dump. The headers' text is not kept: it can be very long.
pub struct Dump {
    pub source: Arc<Source>,
    pub headers: Vec<Header>,
    pub solver: Solver,
    pub clock: Clock,
    pub sinks: Vec<Sink>,
    pub fields: Fields,
    pub sim_box: Option<SimBox>,
    pub list: Option<PatchList>,
    /// The number of the tree's roots, and its depth.
    pub tree_shape: Option<(usize, u32)>,
    pub table: OffsetTable,
    /// The ids in the offset table that are out of order.
    pub disordered_ids: Vec<ByteRange>,
    /// In file order, which is the order of every array's blocks.
    pub payloads: Vec<Payload>,
    pub arrays: Arc<[Array]>,
}

impl Dump {
    pub fn read(source: &Arc<Source>, findings: &mut Findings) -> Self {
        let headers = frame::locate(source, findings);
        let [user, patches, table] =
            [0, 1, 2].map(|at| Json::of_header(source, *headers.get(at)?, findings));
        let sections =
            patches.as_ref().map(|json| read_sections(json, findings)).unwrap_or_default();

        let sim_box = sections.get("sim_box").and_then(|json| SimBox::read(json, findings));
        let coordtype = sim_box.as_ref().map(|sim_box| sim_box.coordtype.as_str());
        let fields =
            sections.get("patchdata_layout").map(|json| Fields::read(json, coordtype, findings));
        let mut dump = Dump {
            source: source.clone(),
            headers,
            solver: Solver::default(),
            clock: Clock::default(),
            sinks: Vec::new(),
            fields: fields.unwrap_or_default(),
            sim_box,
            list: sections.get("patchlist").and_then(|json| PatchList::read(json, findings)),
            tree_shape: None,
            table: OffsetTable::default(),
            disordered_ids: Vec::new(),
            payloads: Vec::new(),
            arrays: Arc::default(),
        };
        let mark = sections.get(rescue::MARK);
        findings.extend(
            mark.map(|json| rescue::marked(json.range(), &json.to::<String>().unwrap_or_default())),
        );
        dump.read_physics(user.as_ref(), &sections, findings);
        let unlisted =
            table.map(|json| dump.read_payloads(&json, &sections, findings)).unwrap_or_default();
        dump.read_tree(&sections, &unlisted, findings);
        dump.check_loads(&sections, findings);
        if super::rescue::is_hopeless(&dump) {
            rescue::rule_out(findings);
        }
        dump
    }

    fn read_physics(&mut self, user: Option<&Json>, sections: &Members, findings: &mut Findings) {
        self.solver =
            user.map(|json| Solver::read(json, &self.fields, findings)).unwrap_or_default();
        let synchronized = sections.get(SYNCHRONIZED);
        let edges = synchronized.map(|json| clock::read_edges(json, findings)).unwrap_or_default();
        // A clock cannot be missed where the header that holds it is itself unreadable.
        let due = self.solver.is_configured()
            && !sections.is_empty()
            && !findings.has(&codes::HEADER_JSON);
        let both_headers = || self.headers[0].text.hull(self.headers[1].text);
        let expected_in = due.then(|| synchronized.map_or_else(both_headers, Json::range));
        self.clock = Clock::read(&edges, user, expected_in, findings);
        self.sinks = sinks::read(&edges, user.filter(|_| self.solver.is_configured()), findings);
        if let Some(user) = user {
            self.solver.check_particle_mass(user, &self.clock, findings);
        }
    }

    /// Returns the ids that have a payload but are not in the patch list.
    fn read_payloads(
        &mut self,
        json: &Json,
        sections: &Members,
        findings: &mut Findings,
    ) -> HashSet<u64> {
        self.table = OffsetTable::read(json, &self.source, self.fields.count_area(), findings)
            .unwrap_or_default();
        let mut unlisted = HashSet::new();
        if let Some(list) = self.list.as_ref().filter(|_| !self.table.entries.is_empty()) {
            unlisted = self.table.match_with(json, list, &sections["patchlist"], findings);
            if findings.worst() < Some(Severity::Error) {
                self.disordered_ids = self.table.check_order(json, list, findings);
            }
        }
        let blocks = self.table.entries.len() as u64 * self.fields.0.len() as u64;
        if blocks > self.source.size() {
            let message = format!(
                "the offset table implies {} blocks, more than the file has bytes",
                text::count(blocks)
            );
            findings.push(Finding::new(&codes::OFFSET_TABLE, json.range(), message));
        } else if blocks > 0 {
            self.payloads =
                payload::probe(&self.source, &self.fields, &self.table, self.list.as_ref());
            self.arrays = arrays::of(self);
            losses::report(self, json, findings);
        }
        unlisted
    }

    fn read_tree(&mut self, sections: &Members, unlisted: &HashSet<u64>, findings: &mut Findings) {
        let Some(json) = sections.get("patchtree") else { return };
        let grid = self.sim_box.as_ref().map(|sim_box| &sim_box.grid);
        let Some(tree) = PatchTree::read(json, grid, findings) else { return };
        if let Some(list) = &self.list {
            tree.check_leaves(json, list, unlisted, findings);
        }
        self.tree_shape = Some((tree.roots_id.len(), tree.depth()));
    }

    fn check_loads(&self, sections: &Members, findings: &mut Findings) {
        let Some(list) = self.list.as_ref().filter(|_| !self.table.has_repeats) else { return };
        let sound = self.payloads.iter().filter(|payload| payload.state == State::Sound);
        let objects: HashMap<u64, u64> =
            sound.map(|payload| (payload.id, payload.objects)).collect();
        let is_stale = |patch: &Patch| {
            objects.get(&patch.id).is_some_and(|&objects| objects != patch.load_value)
        };
        let state = "listed with a load that is not the object count";
        let Some(finding) =
            list.finding(&sections["patchlist"], &codes::STALE_LOAD, is_stale, state)
        else {
            return;
        };
        if self.solver.is_configured()
            && self.solver.has_particles()
            && sections.contains_key(SYNCHRONIZED)
        {
            let remedy = Remedy::Advice(
                "this version writes the two equal; `dumpview check --deep {file}` tests the patches' contents",
            );
            findings.push(
                finding
                    .severity(Severity::Warning)
                    .remedy(remedy)
                    .at_spots(self.disordered_ids.clone()),
            );
        } else {
            findings.push(finding);
        }
    }

    pub fn expected_size(&self) -> u64 {
        let ends = self.payloads.iter().map(|payload| payload.bytes.end);
        let headers_end = self.headers.last().map_or(0, |header| header.text.end);
        ends.max().unwrap_or(self.source.size().max(headers_end))
    }

    pub fn objects(&self) -> u64 {
        self.payloads.iter().map(|payload| payload.objects).sum()
    }

    pub fn object_noun(&self) -> &'static str {
        match self.solver.model {
            Some(Model::Sph | Model::Gsph) => "particle",
            Some(Model::Godunov) => "block",
            None => "object",
        }
    }

    /// `512 particles`.
    pub fn counted(&self, objects: u64) -> String {
        text::counted(objects, self.object_noun())
    }

    /// The list's entry for the patch whose payload is at this position.
    pub fn patch_at(&self, position: usize) -> Option<&Patch> {
        self.list.as_ref().filter(|_| !self.table.has_repeats)?.get(self.payloads[position].id)
    }
}

/// The top-level values of the patch metadata. If its JSON is broken, those that survive.
fn read_sections(json: &Json, findings: &mut Findings) -> Members {
    let sections = match json.members() {
        Ok(sections) => sections,
        Err(error) => {
            findings.push(json.refusal("patch metadata", &error));
            let keys = REQUIRED_SECTIONS.into_iter().chain([SYNCHRONIZED]);
            return keys.filter_map(|key| Some((key.into(), json.search(key)?))).collect();
        }
    };
    for key in REQUIRED_SECTIONS {
        match sections.get(key) {
            None => findings.push(Finding::new(
                &codes::HEADER_JSON,
                json.range(),
                format!("the patch metadata has no `{key}`"),
            )),
            Some(limit) if key.starts_with("crit_") => {
                limit.require::<u64>(&format!("`{key}`"), findings);
            }
            Some(_) => {}
        }
    }
    sections
}
