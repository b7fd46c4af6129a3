//! netCDF-4. Codes build on it in turn, so it is read beside the schema that claims a file.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::{Handle, Reading};
use crate::attributes::Attributes;
use crate::hdf5::codes::FILL_IN_COORDINATE;
use crate::hdf5::fault::Owner;
use crate::hdf5::rules::EachValue;
use crate::values::{Breaches, FillMark, Offenders, Piece};
use crate::{Array, ArrayId, Finding, Layout, Number, NumberKind, Storage, Value, text};

/// How the name begins of a dimension that has no variable, and so no values.
const BARE_DIMENSION: &str = "This is a netCDF dimension but not a netCDF variable";
/// `NC_FILL_FLOAT` and `NC_FILL_DOUBLE` of netcdf.h.
const FLOAT_FILL: f64 = 9.969_209_968_386_869e36;
/// Before version 4.4.1 only the dimensions tell of netCDF. This many datasets are asked.
const SEARCHED_DATASETS: usize = 64;

pub fn read(root: &Handle, reading: &mut Reading) {
    let catalog = reading.catalog;
    let attributes_of = |id: ArrayId| Attributes(catalog.attributes(catalog.origins[id].object));
    let is_stated =
        ["_NCProperties", "_nc3_strict"].iter().any(|name| root.attributes().get(name).is_some());
    // A variable lists its dimensions in the global heap.
    let has_dimensions = || {
        let mut searched = (0..catalog.arrays.len().min(SEARCHED_DATASETS)).map(attributes_of);
        !catalog.extents_of(Owner::Heap).is_empty()
            && searched.any(|own| own.get("_Netcdf4Dimid").is_some() || is_bare_dimension(&own))
    };
    if !is_stated && !has_dimensions() {
        return;
    }
    reading.summary.kind = "netCDF-4 dataset".into();
    let by_path: HashMap<_, _> =
        catalog.arrays.iter().map(|array| (array.path.as_str(), array)).collect();
    for (id, array) in catalog.arrays.iter().enumerate() {
        let attributes = attributes_of(id);
        let Some(number) = array.element.number().filter(|_| !is_bare_dimension(&attributes))
        else {
            continue;
        };
        let stated = attributes.scalar("_FillValue").and_then(|value| stated_mark(number, &value));
        // Values that lie in other arrays are counted there, without this mark.
        let is_own = !matches!(array.storage, Storage::Elsewhere(_));
        if let Some(mark) = stated.or_else(|| default_mark(number)).filter(|_| is_own) {
            reading.mark_fill(id, mark);
        }
        if array.shape.len() == 1 && attributes.text("CLASS").as_deref() == Some("DIMENSION_SCALE")
        {
            reading.rules.coordinates.0.insert(id);
            let length = longest_user(&attributes, &by_path).max(array.rows());
            report_unwritten(id, length, reading);
        }
    }
}

fn is_bare_dimension(attributes: &Attributes) -> bool {
    attributes.text("NAME").is_some_and(|name| name.starts_with(BARE_DIMENSION))
}

fn stated_mark(number: Number, value: &Value) -> Option<FillMark> {
    match (number.is_float(), number.size, value) {
        (true, 4, _) => Some(FillMark::Float((value.as_f64()? as f32).into())),
        (true, ..) => value.as_f64().map(FillMark::Float),
        (false, _, Value::Int(integer)) => Some(FillMark::Integer(*integer as u64)),
        _ => None,
    }
}

/// The `NC_FILL_` constants of netcdf.h. Its readers assume none for bytes, whose range is small.
fn default_mark(number: Number) -> Option<FillMark> {
    let NumberKind::Integer { signed, .. } = number.kind else {
        return matches!(number.size, 4 | 8).then_some(FillMark::Float(FLOAT_FILL));
    };
    let integer: i128 = match (signed, number.size) {
        (true, 2) => -32_767,
        (true, 4) => -2_147_483_647,
        (true, 8) => -9_223_372_036_854_775_806,
        (false, 2) => 65_535,
        (false, 4) => 4_294_967_295,
        (false, 8) => 18_446_744_073_709_551_614,
        _ => return None,
    };
    Some(FillMark::Integer(integer as u64))
}

/// An unlimited dimension is as long as the longest variable along it.
fn longest_user(coordinate: &Attributes, by_path: &HashMap<&str, &Array>) -> u64 {
    let extent = |user: &Value| {
        let Value::Record(members) = user else { return None };
        let [(_, path), (_, axis)] = &members[..] else { return None };
        by_path.get(path.as_text()?)?.shape.get(axis.as_u64()? as usize).copied()
    };
    coordinate.list("REFERENCE_LIST").into_iter().flatten().filter_map(extent).max().unwrap_or(0)
}

/// Reports the values of a coordinate that have no storage, and so meet no rule about values.
fn report_unwritten(id: ArrayId, length: u64, reading: &mut Reading) {
    let array = reading.array(id);
    let unwritten = array.unwritten_elements() + u128::from(length - array.rows());
    if unwritten > 0 {
        let message = format!(
            "netCDF reads {} of the {} of {} as the fill value: they were never written",
            text::count(unwritten),
            text::counted(length, "value"),
            array.path
        );
        let finding = Finding::new(&FILL_IN_COORDINATE, reading.header_of(id), message);
        reading.findings.push(finding.hitting([&array.path]));
    }
}

/// The coordinate variables, in which no value may be missing.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CoordinateRule(BTreeSet<ArrayId>);

impl EachValue for CoordinateRule {
    fn flag(&self, piece: &Piece, seen: &mut Breaches<()>) {
        if let Some(mark) = piece.array.fill_mark.filter(|_| piece.stats.fill > 0)
            && self.0.contains(&piece.array_id)
        {
            mark.find_in(piece.values, |position| seen.flag((), piece, position));
        }
    }

    fn finding(&self, offenders: &Offenders, layout: &Layout, id: ArrayId) -> Option<Finding> {
        offenders.finding(&FILL_IN_COORDINATE, layout, id, "netCDF's fill value")
    }
}
