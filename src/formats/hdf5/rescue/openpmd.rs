//! What a rescued openPMD file lacks of the attributes that openPMD-api 0.17 insists on.

use super::{Blueprint, Body};
use crate::text;

/// Without one of the first two lists it refuses the file; of the others, it skips the record.
const ROOT: &[&str] =
    &["openPMD", "openPMDextension", "basePath", "iterationEncoding", "iterationFormat"];
const ITERATION: &[&str] = &["time", "dt", "timeUnitSI"];
const MESH: &[&str] = &[
    "geometry",
    "dataOrder",
    "axisLabels",
    "gridSpacing",
    "gridGlobalOffset",
    "gridUnitSI",
    "unitDimension",
    "timeOffset",
];
const MESH_COMPONENT: &[&str] = &["unitSI", "position"];
const PARTICLE_RECORD: &[&str] = &["unitDimension", "timeOffset"];
const PARTICLE_COMPONENT: &[&str] = &["unitSI"];

/// The loss in words, if the damage has taken any of them.
pub fn lack(blueprint: &Blueprint, has_sibling: bool) -> Option<String> {
    let kept =
        || blueprint.objects.iter().enumerate().filter_map(|(id, it)| Some((id, it.as_ref()?)));
    let is_iteration = |id| {
        let path = blueprint.path(id);
        path.strip_prefix("/data/").is_some_and(|name| name.parse::<u64>().is_ok())
    };
    let root = blueprint.objects.first()?.as_ref()?;
    let says_so = root.attributes.iter().any(|it| it.name == b"openPMD");
    let may_have_said_so = !has_sibling && blueprint.lacks_attributes.contains(&0);
    if !(says_so || may_have_said_so && kept().any(|(id, _)| is_iteration(id))) {
        return None;
    }
    let (mut lacking, mut is_refused) = (Vec::new(), false);
    for (id, object) in kept().filter(|(id, _)| blueprint.lacks_attributes.contains(id)) {
        let path = blueprint.path(id);
        let names: Vec<_> = path.split('/').filter(|name| !name.is_empty()).collect();
        let is_dataset = matches!(object.body, Body::Dataset(_));
        let needed: &[&[&str]] = match names[..] {
            [] => &[ROOT],
            ["data", _] => &[ITERATION],
            ["data", _, "particles", _, "particlePatches", ..] => &[],
            ["data", _, "particles", _, _] => &[PARTICLE_RECORD],
            ["data", _, "particles", _, _, _] => &[PARTICLE_COMPONENT],
            ["data", _, "particles", ..] => &[],
            ["data", _, _, _] if is_dataset => &[MESH, MESH_COMPONENT],
            ["data", _, _, _] => &[MESH],
            ["data", _, _, _, _] => &[MESH_COMPONENT],
            _ => &[],
        };
        let has = |name: &&str| object.attributes.iter().any(|it| it.name == name.as_bytes());
        let absent: Vec<_> = needed.concat().into_iter().filter(|name| !has(name)).collect();
        is_refused |= names.len() <= 2 && !absent.is_empty();
        lacking.extend(absent.into_iter().map(|name| format!("{path}@{name}")));
    }
    let unsure = if says_so { "" } else { ", if it is of that standard" };
    let need = if is_refused { "to open the file" } else { "to read some records" };
    let remedy = match has_sibling {
        true => "the file given to `--like` lacks them too",
        false => "`--like SIBLING` takes them from another file of the series",
    };
    let shown = text::some_of(&lacking, 4);
    (!lacking.is_empty())
        .then(|| format!("attributes that openPMD-api needs {need}{unsure}: {shown}; {remedy}"))
}
