//! The ionosphere's mesh of triangles.

use super::mesh::check_rows;
use crate::text;
use crate::vlsv::breach_log::BreachLog;
use crate::vlsv::codes::IONOSPHERE;
use crate::vlsv::container::Container;
use crate::vlsv::numbers::Numbers;

pub const NAME: &str = "ionosphere";
/// A triangle is stored as its shape code, its number of corners, and three nodes.
pub const VALUES_PER_TRIANGLE: u64 = 5;

#[derive(Clone, Copy)]
pub struct Ionosphere {
    pub mesh: Numbers,
    pub triangles: u64,
    pub nodes: u64,
}

impl Ionosphere {
    /// The mesh, if it is there and its sizes agree.
    pub fn read(container: &Container, report: &mut BreachLog) -> Option<Self> {
        let mesh = container.numbers("/MESH/ionosphere")?;
        let entry = &container.entries[mesh.id];
        let (triangles, nodes) =
            entry.element.integer("cells").zip(entry.element.integer("nodes"))?;
        let stated =
            format!("{} on {}", text::counted(triangles, "triangle"), text::counted(nodes, "node"));
        let corners = container.numbers("/MESH_NODE_CRDS/ionosphere");
        if mesh.count() != triangles.saturating_mul(VALUES_PER_TRIANGLE)
            || corners.is_some_and(|corners| corners.count() != nodes.saturating_mul(3))
        {
            let fault = format!("states {stated}, which its length or its node coordinates belie");
            report.push_plain(entry.finding(&IONOSPHERE, entry.element.range, &fault));
            return None;
        }
        let sizes = [
            ("/MESH_DOMAIN_SIZES/ionosphere", &[triangles, 0, nodes, 0][..]),
            ("/MESH_OFFSETS/ionosphere", &[mesh.count(), nodes]),
        ];
        for (path, expected) in sizes {
            let Some(table) = container.numbers(path) else { continue };
            let found = table.integers(report.source, 0..expected.len() as u64);
            if table.count() != expected.len() as u64
                || found.is_some_and(|found| found != expected)
            {
                report.flag(
                    &IONOSPHERE,
                    table,
                    &format!("is not {expected:?}, as {stated} make it"),
                );
            }
        }
        let on_nodes = |v: &Numbers| container.entries[v.id].element.text("centering") == "node";
        let (by_node, by_triangle): (Vec<_>, Vec<_>) =
            container.variables(NAME).partition(on_nodes);
        for (variables, count) in
            [(by_node, (nodes, "node")), (by_triangle, (triangles, "triangle"))]
        {
            check_rows(container, variables.into_iter(), count, report);
        }
        Some(Ionosphere { mesh, triangles, nodes })
    }
}
