//! What the codes with boxes of cells share. Each states a [`Mesh`], and what holds for its values.

pub mod codes;
mod rules;

use std::sync::Arc;

use itertools::Itertools;
pub use rules::{Claims, Extremes, MeshRules};

use super::{Handle, OnDemand, Reading};
use crate::values::{Reader, Slab};
use crate::{
    ArrayId, Bounds, Finding, IndexBox, Mesh, MeshArray, NonFinite, Packing, Role, Severity,
    Triple, Value, text, volume,
};

/// The margins of an array that stores just the boxes' own cells.
pub const NO_MARGINS: [Triple; 2] = [[0; 3]; 2];

/// The cells along x, y and z of a shape that has z first, and at most three axes.
pub fn cells_of(shape: &[u64]) -> Option<Triple> {
    let mut extents = shape.iter().rev().copied().chain(std::iter::repeat(1));
    let cells = [(); 3].map(|()| extents.next().unwrap_or(1));
    (matches!(shape.len(), 1..=3) && volume(&cells) > 0).then_some(cells)
}

/// The margins that make up the difference between a box's own cells and what is stored: as many
/// ghost layers on either side, and a last face if one is left over.
pub fn margins_between(cells: Triple, stored: Triple) -> Option<[Triple; 2]> {
    let extra: Option<Vec<u64>> =
        (0..3).map(|axis| stored[axis].checked_sub(cells[axis])).collect();
    let extra = Triple::try_from(extra?).ok()?;
    Some([extra.map(|layers| layers / 2), extra.map(|layers| layers.div_ceil(2))])
}

/// The name of the file without its folder.
pub fn file_name<'a>(root: &Handle<'a>) -> std::borrow::Cow<'a, str> {
    root.file.source.path().file_name().unwrap_or_default().to_string_lossy()
}

impl Reading<'_> {
    pub(super) fn is_restart(&self) -> bool {
        self.summary.identity.role == Role::Restart
    }

    /// How bad a contradiction is: users cut down output, but hardly what they restart from.
    pub(super) fn severity_of_contradiction(&self) -> Severity {
        if self.is_restart() { Severity::Error } else { Severity::Warning }
    }

    /// All of an array that describes boxes, unless part of it is lost or it claims to be larger
    /// than the file.
    pub(super) fn index_array(&self, id: ArrayId) -> Option<Slab> {
        /// Allows for a small file whose index arrays are compressed.
        const ALWAYS_READ: u64 = 4 << 20;
        let array = self.array(id);
        let most = self.catalog.file.source.size().max(ALWAYS_READ);
        let largest = array.chunks().map_or(0, |chunks| volume(&chunks.shape));
        let bytes = largest.max(volume(&array.shape)).saturating_mul(array.element.size());
        (bytes <= most)
            .then(|| self.reader().read_box(id, &IndexBox::whole(&array.shape)))?
            .complete()
    }

    /// The numbers of such an array, if it has so many.
    pub(super) fn index_numbers(&self, id: ArrayId, count: u64) -> Option<Vec<f64>> {
        Some(self.index_array(id)?.floats()).filter(|numbers| numbers.len() as u64 == count)
    }

    /// Reports what is wrong with the shape of an array.
    pub(super) fn report_shape(&mut self, id: ArrayId, expected: &str, severity: Severity) {
        let array = self.array(id);
        let shape = text::shape(&array.shape);
        let message = format!("{} has the shape {shape}, but {expected}", array.path);
        let finding = Finding::new(&crate::hdf5::codes::COUNTS, self.header_of(id), message);
        self.findings.push(finding.severity(severity).hitting([&array.path]));
    }

    /// Reports something that the file declares and lacks, unless damage explains that.
    pub(super) fn report_absent(&mut self, message: String, severity: Severity) {
        if self.is_whole {
            self.findings.push(Finding::nowhere(&codes::ABSENT, message).severity(severity));
        }
    }

    /// Reports the rows of an array that describe no possible box. `fault` follows "3 rows".
    pub(super) fn report_rows(&mut self, id: ArrayId, rows: &[u64], fault: &str) {
        self.report_rows_as(id, rows, fault, self.severity_of_contradiction());
    }

    /// Reports such rows with a severity of the caller's choice.
    pub(super) fn report_rows_as(&mut self, id: ArrayId, rows: &[u64], fault: &str, how: Severity) {
        let array = self.array(id);
        if rows.is_empty() {
            return;
        }
        let bytes_of = |&row: &u64| array.bytes_of_rows(row..row + 1);
        let named = text::numbered("row", rows.iter().copied());
        let message = format!("{} {fault} in {named}", array.path);
        let finding =
            Finding::nowhere(&codes::BOXES, message).at_spots(rows.iter().flat_map(bytes_of));
        self.findings.push(finding.severity(how).hitting([&array.path]));
    }

    /// States the mesh, with what holds for each variable. `domain` is that of the whole run.
    pub(super) fn state_mesh(
        &mut self,
        mesh: Mesh,
        domain: Option<Bounds>,
        mut claims: impl FnMut(&crate::Variable) -> Claims,
    ) {
        let mesh = Arc::new(mesh.sorted());
        self.add_mesh_facts(&mesh, domain);
        let claims = mesh.variables.iter().map(&mut claims).collect_vec();
        for held in mesh.arrays.iter().filter(|held| mesh.components(held) > 0) {
            self.expect_stored(&[held.array]);
            if claims[held.variable].is_restart_state {
                // The rules tell a box's own cells from ghost cells, which may never have been set.
                let has_ghosts = held.margins[0] != [0; 3];
                self.weigh_nan(
                    held.array,
                    if has_ghosts { NonFinite::NORMAL } else { NonFinite::FATAL },
                );
            }
        }
        self.rules.mesh = MeshRules::new(mesh.clone(), claims);
        self.on_demand = Some(Arc::new(Boxes(mesh)));
    }

    fn add_mesh_facts(&mut self, mesh: &Mesh, domain: Option<Bounds>) {
        let summary = &mut self.summary;
        let levels =
            mesh.boxes.iter().counts_by(|each| each.level).into_iter().sorted().collect_vec();
        let Some(((coarsest, _), (finest, _))) = levels.first().zip(levels.last()) else { return };
        let on = text::numbered("level", (*coarsest..=*finest).map(u64::from));
        let words = format!("{} on {on}", text::counted(mesh.boxes.len(), &mesh.noun));
        summary.add_worded("boxes", mesh.boxes.len(), [words]);
        let cells = mesh.boxes.iter().map(|each| volume(&each.cells));
        summary.add("cells", cells.fold(0, u64::saturating_add));
        let writers = mesh.boxes.iter().filter_map(|each| each.writer).unique().count();
        if writers > 0 {
            summary.add("writers", writers);
        }
        let extended = mesh.extended_axes();
        let axes = (0..3).filter(|&axis| extended[axis]).collect_vec();
        if let Some(Bounds { low, high }) = domain.or(mesh.bounds()).filter(|_| !axes.is_empty()) {
            let lines = axes.iter().map(|&axis| {
                // An edge that was worked out from others misses zero by their rounding.
                let noise = (high[axis] - low[axis]) * 1e-12;
                let rounded = |at: f64| if at.abs() < noise { 0.0 } else { at };
                let [low, high] = [low[axis], high[axis]].map(rounded).map(text::short_float);
                format!("{} from {low} to {high}", mesh.axes[axis])
            });
            let corners =
                [low, high].map(|corner| Value::list(axes.iter().map(|&axis| corner[axis])));
            summary.add_worded("box", Value::list(corners), [lines.format(", ").to_string()]);
        }
        let names = mesh.variables.iter().flat_map(|variable| &variable.components);
        let names = names.unique().cloned().collect_vec();
        if !names.is_empty() {
            summary.add_worded("variables", Value::list(names.clone()), [text::some_of(names, 10)]);
        }
    }
}

/// An array with the same number of values for each of these boxes, one box after another.
pub fn by_box(
    array: ArrayId,
    variable: usize,
    boxes: std::ops::Range<usize>,
    each: u64,
    margins: [Triple; 2],
) -> MeshArray {
    MeshArray { array, variable, boxes, packing: Packing::ByBox(each), margins }
}

struct Boxes(Arc<Mesh>);

impl OnDemand for Boxes {
    fn mesh(&self) -> Option<&Arc<Mesh>> {
        Some(&self.0)
    }

    fn row_identity(&self, reader: &Reader, array: ArrayId, row: u64) -> Vec<(String, Value)> {
        self.identify_row(reader, array, row).unwrap_or_default()
    }
}

impl Boxes {
    /// A row is a component of all boxes, a box, or a value, as the array is packed.
    fn identify_row(&self, reader: &Reader, id: ArrayId, row: u64) -> Option<Vec<(String, Value)>> {
        let mesh = &self.0;
        let held = mesh.array(id)?;
        let row_len = reader.arrays[id].row_len();
        let element = row.checked_mul(row_len)?;
        let own = &mesh.boxes[mesh.box_holding(held, element)?];
        let values = mesh.values_holding(held, element);
        let names = &mesh.variables[held.variable].components;
        let component = values
            .map(|values| ("variable".into(), names[values.component as usize].as_str().into()));
        let at = |point: crate::Point| {
            let axes = (0..3).filter(|&axis| own.cells[axis] > 1);
            axes.map(move |axis| (mesh.axes[axis].clone(), point[axis].into()))
        };
        match held.packing {
            Packing::ByComponent(_) => Some(component.into_iter().collect()),
            Packing::ByBox(each) if each == row_len => {
                let name = [(mesh.noun.clone(), own.id.into()), ("level".into(), own.level.into())];
                Some(name.into_iter().chain(at(own.bounds.centre())).collect())
            }
            Packing::ByBox(_) => None,
            Packing::Offsets(_) => {
                let cell = values?.own_cell(values?.indices_at(element));
                let place = cell.into_iter().flat_map(|cell| at(mesh.centre(own, cell)));
                Some(component.into_iter().chain(place).collect())
            }
        }
    }
}
