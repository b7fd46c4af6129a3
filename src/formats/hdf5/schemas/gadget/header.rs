//! The attributes of `/Header`, and which code wrote them.

use crate::attributes::Attributes;
use crate::hdf5::schemas::Handle;

/// More types than any of these codes is built with.
const MAX_TYPES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    Gadget4,
    Arepo,
    Gizmo,
    Swift,
    /// An older Gadget, one of its many descendants, or a maker of initial conditions.
    Unknown,
}

pub struct Header<'a> {
    pub attributes: &'a Attributes,
    pub writer: Writer,
    /// The particles of each type in this file.
    pub here: Vec<u64>,
    /// The particles of each type in all parts; empty if the header does not say.
    pub whole: Vec<u64>,
    /// The number of parts, if it is stated.
    pub parts: Option<u64>,
    masses: Vec<f64>,
}

impl<'a> Header<'a> {
    pub fn read(root: &Handle, attributes: &'a Attributes) -> Option<Self> {
        attributes.get("NumPart_ThisFile")?;
        let mut here = attributes.counts("NumPart_ThisFile").unwrap_or_default();
        here.truncate(MAX_TYPES);
        Some(Header {
            attributes,
            writer: Writer::of(root, attributes),
            here,
            whole: totals(attributes).unwrap_or_default(),
            parts: attributes.count("NumFilesPerSnapshot").filter(|&parts| parts > 0),
            masses: attributes.numbers("MassTable").unwrap_or_default(),
        })
    }

    /// The mass that all particles of a type have, if they share one.
    pub fn common_mass(&self, number: usize) -> Option<f64> {
        self.masses.get(number).copied().filter(|&mass| mass > 0.0)
    }

    pub fn is_one_of_several(&self) -> bool {
        self.parts.is_some_and(|parts| parts > 1)
    }
}

/// Makers of initial conditions may leave the totals at zero.
fn totals(attributes: &Attributes) -> Option<Vec<u64>> {
    let mut totals = attributes.counts("NumPart_Total")?;
    let high_words = attributes.counts("NumPart_Total_HighWord").unwrap_or_default();
    for (total, high) in totals.iter_mut().zip(high_words) {
        *total |= high << 32;
    }
    totals.iter().any(|&total| total > 0).then_some(totals)
}

impl Writer {
    fn of(root: &Handle, header: &Attributes) -> Self {
        let has = |name| header.get(name).is_some();
        if header.text("Code").as_deref() == Some("SWIFT") {
            return Writer::Swift;
        }
        if has("GIZMO_version") {
            return Writer::Gizmo;
        }
        match root.get("Config") {
            Some(config) if config.attributes().get("VORONOI").is_some() => Writer::Arepo,
            Some(_) if !has("Git_commit") => Writer::Unknown,
            Some(_) if has("Composition_vector_length") => Writer::Arepo,
            Some(_) if !has("NumPart_Total_HighWord") => Writer::Gadget4,
            _ => Writer::Unknown,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Writer::Gadget4 => "Gadget-4",
            Writer::Arepo => "AREPO",
            Writer::Gizmo => "GIZMO",
            Writer::Swift => "SWIFT",
            Writer::Unknown => "Gadget-style",
        }
    }
}
