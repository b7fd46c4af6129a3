//! What the standard asks of the attributes at each level, and gathering the departures from it.

use std::collections::BTreeMap;

use super::codes;
use super::reading::NamedObject;
use crate::attributes::{Attribute, Class};
use crate::{ByteRange, Finding, Findings, FloatBits, Number, NumberKind, text};
use Form::{Any, Array, Scalar};
use Need::{Optional, Recommended, Required, RequiredInVersion1};
use Type::{F32OrF64, F64, Float, Str, U32, U64};

#[derive(Clone, Copy)]
pub enum Type {
    Str,
    Float,
    F32OrF64,
    F64,
    U32,
    U64,
}

#[derive(Clone, Copy)]
pub enum Form {
    Scalar(Type),
    Array(Type),
    Any,
}

#[derive(Clone, Copy)]
pub enum Need {
    Required,
    RequiredInVersion1,
    Recommended,
    Optional,
}

pub type Checklist = [(&'static str, Form, Need)];

pub const ROOT: &Checklist = &[
    ("openPMD", Scalar(Str), Required),
    ("basePath", Scalar(Str), Required),
    ("iterationEncoding", Scalar(Str), Required),
    ("iterationFormat", Scalar(Str), Required),
    ("meshesPath", Scalar(Str), Optional),
    ("particlesPath", Scalar(Str), Optional),
    ("author", Scalar(Str), Recommended),
    ("software", Scalar(Str), Recommended),
    ("softwareVersion", Scalar(Str), Recommended),
    ("date", Scalar(Str), Recommended),
    ("softwareDependencies", Scalar(Str), Optional),
    ("machine", Scalar(Str), Optional),
    ("comment", Scalar(Str), Optional),
];
pub const ROOT_1: &Checklist = &[("openPMDextension", Scalar(U32), Required)];
pub const ROOT_1_0: &Checklist = &[("meshesPath", Any, Required), ("particlesPath", Any, Required)];
pub const ITERATION: &Checklist = &[
    ("time", Scalar(Float), Required),
    ("dt", Scalar(Float), Required),
    ("timeUnitSI", Scalar(F64), RequiredInVersion1),
];
pub const COMPONENT: &Checklist = &[("unitSI", Scalar(F64), RequiredInVersion1)];
pub const CONSTANT: &Checklist = &[("shape", Array(U64), RequiredInVersion1)];
pub const MESH: &Checklist = &[
    ("unitDimension", Array(F64), Required),
    ("timeOffset", Scalar(F32OrF64), Required),
    ("geometry", Scalar(Str), Required),
    ("geometryParameters", Scalar(Str), Optional),
    ("axisLabels", Array(Str), Required),
    ("gridSpacing", Array(F32OrF64), Required),
    ("gridGlobalOffset", Array(F32OrF64), Required),
];
pub const MESH_1: &Checklist = &[("gridUnitSI", Scalar(F64), Required)];
pub const MESH_COMPONENT: &Checklist = &[("position", Array(Float), Required)];
pub const PARTICLE_RECORD: &Checklist =
    &[("unitDimension", Array(F64), Required), ("timeOffset", Scalar(Float), Required)];
pub const ED_PIC_MESHES: &Checklist = &[
    ("fieldSolver", Scalar(Str), Required),
    ("currentSmoothing", Scalar(Str), Required),
    ("chargeCorrection", Scalar(Str), Required),
    ("fieldBoundary", Array(Str), Required),
    ("particleBoundary", Array(Str), Required),
];
pub const ED_PIC_MESH: &Checklist = &[("fieldSmoothing", Scalar(Str), Required)];
pub const ED_PIC_SPECIES: &Checklist = &[
    ("particleShape", Scalar(Float), Required),
    ("currentDeposition", Scalar(Str), Required),
    ("particlePush", Scalar(Str), Required),
    ("particleInterpolation", Scalar(Str), Required),
    ("particleSmoothing", Scalar(Str), Required),
];
pub const ED_PIC_RECORD: &Checklist =
    &[("macroWeighted", Scalar(U32), Required), ("weightingPower", Scalar(F64), Required)];

impl Type {
    fn name(self) -> &'static str {
        match self {
            Str => "fixed-length string",
            Float => "float",
            F32OrF64 => "f32 or f64",
            F64 => "f64",
            U32 => "u32",
            U64 => "u64",
        }
    }

    pub fn admits(self, number: Number) -> bool {
        match self {
            Str => false,
            Float => number.is_float() && number.size >= 4,
            F32OrF64 => F64.admits(number) || number.kind == NumberKind::Float(FloatBits::SINGLE),
            F64 => number.kind == NumberKind::Float(FloatBits::DOUBLE),
            U32 => number.kind == Number::unsigned(4).kind,
            U64 => number.kind == Number::unsigned(8).kind,
        }
    }
}

impl Form {
    /// What the attribute should be, if it is something else.
    fn unmet_by(self, attribute: &Attribute) -> Option<String> {
        let (wanted, rank, words) = match self {
            Any => return None,
            Scalar(wanted) => (wanted, 0, "a scalar"),
            Array(wanted) => (wanted, 1, "an array"),
        };
        let has_type = match attribute.class {
            Class::Number(number) => wanted.admits(number),
            Class::Text => matches!(wanted, Str),
            Class::Other => false,
        };
        (!has_type || attribute.shape.len() != rank)
            .then(|| format!("{words} of type {}", wanted.name()))
    }
}

/// Where a complaint applies.
struct Places {
    /// The path of the first, and that of its array.
    first: String,
    array: Option<String>,
    range: ByteRange,
    count: u64,
}

/// The departures from the standard. A complaint that many objects earn is made once.
#[derive(Default)]
pub struct Complaints {
    pub is_version1: bool,
    departures: BTreeMap<String, Places>,
    omissions: BTreeMap<String, Places>,
}

fn count(all: &mut BTreeMap<String, Places>, words: String, at: &NamedObject, range: ByteRange) {
    let first = || {
        let array = at.tree.array_of(at.id).map(|id| at.tree.reader().arrays[id].path.clone());
        Places { first: at.tree.path(at.id), array, range, count: 0 }
    };
    all.entry(words).or_insert_with(first).count += 1;
}

impl Complaints {
    pub fn new(is_version1: bool) -> Self {
        Complaints { is_version1, ..Self::default() }
    }

    /// Notes a departure of an object, or of the attribute that the words begin with in backquotes.
    pub fn add(&mut self, member: &NamedObject, words: impl Into<String>) {
        let words = words.into();
        let attribute = words.split('`').nth(1).and_then(|name| member.attributes.get(name));
        let range = attribute.map_or(member.range, |attribute| attribute.range);
        count(&mut self.departures, words, member, range);
    }

    pub fn unless(&mut self, holds: bool, member: &NamedObject, words: &str) {
        if !holds {
            self.add(member, words);
        }
    }

    /// Notes the absence of something that the standard only recommends.
    pub fn omit(&mut self, member: &NamedObject, name: &str) {
        count(&mut self.omissions, name.into(), member, member.range);
    }

    pub fn apply(&mut self, checklist: &Checklist, member: &NamedObject) {
        for &(name, form, need) in checklist {
            match (member.attributes.get(name), need) {
                (Some(attribute), _) => {
                    if let Some(wanted) = form.unmet_by(attribute) {
                        let found = attribute.signature();
                        self.add(member, format!("`{name}` should be {wanted}, but is {found}"));
                    }
                }
                (None, Optional) => {}
                (None, Recommended) => self.omit(member, name),
                (None, RequiredInVersion1) if !self.is_version1 => self.omit(member, name),
                (None, Required | RequiredInVersion1) => {
                    self.add(member, format!("`{name}` is missing"))
                }
            }
        }
    }

    /// ED-PIC asks for `<name>Parameters` wherever a method is in use or has no name of its own.
    pub fn apply_ed_pic(&mut self, checklist: &Checklist, member: &NamedObject) {
        self.apply(checklist, member);
        for (name, ..) in checklist {
            let mut values =
                member.attributes.list(name).unwrap_or_default().iter().filter_map(|v| v.as_text());
            let needs_parameters = match *name {
                "fieldSolver" => values.any(|solver| matches!(solver, "other" | "GPSTD")),
                "fieldBoundary" | "particleBoundary" => values.any(|boundary| boundary == "other"),
                "chargeCorrection" => values.any(|method| method != "none"),
                _ => name.ends_with("Smoothing") && values.any(|method| method != "none"),
            };
            if needs_parameters && member.attributes.get(&format!("{name}Parameters")).is_none() {
                self.add(member, format!("`{name}` needs `{name}Parameters`, which is missing"));
            }
        }
    }

    pub fn report(self, findings: &mut Findings) {
        let place = |places: &Places| match places.count - 1 {
            0 => places.first.clone(),
            more => format!("{} and {} more", places.first, text::count(more)),
        };
        for (words, places) in &self.departures {
            let finding = Finding::new(
                &codes::NONCONFORMING,
                places.range,
                format!("{}: {words}", place(places)),
            );
            findings.push(finding.hitting(&places.array));
        }
        if let Some(first) = self.omissions.values().next() {
            let all = self
                .omissions
                .iter()
                .map(|(name, places)| format!("`{name}` of {}", place(places)));
            let message = format!("recommended but absent: {}", text::some_of(all, 8));
            findings.push(Finding::new(&codes::RECOMMENDED, first.range, message));
        }
    }
}
