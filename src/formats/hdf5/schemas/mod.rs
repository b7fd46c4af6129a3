//! What simulation codes and standards build on top of HDF5.
//!
//! Each is a [`Schema`] in a file of its own, and a line in [`SCHEMAS`]. It looks at the file
//! through [`Handle`]s, and states what it knows to a [`Reading`]; shared rules do the work.

mod athena;
mod bout;
pub(super) mod boxes;
mod carpet;
mod cholla;
mod chombo;
mod dedalus;
mod enzo;
mod flash;
mod gadget;
mod h5md;
mod handle;
mod labels;
mod names;
pub(super) mod netcdf;
mod openpmd;
mod osiris;
mod parthenon;
mod particles;
pub(super) mod ph5concat;
mod pluto;
mod reading;
mod smilei;
mod usual_names;

use std::any::Any;
use std::sync::Arc;

pub(super) use handle::Handle;
pub(super) use labels::Labelled;
pub(super) use reading::{Knowledge, Reading};

use super::catalog::Catalog;
use super::file::File;
use super::rules::ValueRules;
use crate::values::Reader;
use crate::{
    Arrangement, Array, ArrayId, Code, Convention, Findings, Identity, Iterations, Node, Space,
    Value,
};

/// The first that recognises a file, or a name, has it.
static SCHEMAS: &[&dyn Schema] = &[
    // One line per schema.
    &openpmd::OpenPmd,
    &gadget::Gadget,
    &smilei::Smilei,
    &flash::Flash,
    &athena::Athena,
    &parthenon::Parthenon,
    &chombo::Chombo,
    &carpet::Carpet,
    &enzo::Enzo,
    &bout::Bout,
    &dedalus::Dedalus,
    &cholla::Cholla,
    &h5md::H5md,
    &osiris::Osiris,
    &pluto::Pluto,
    // This one takes any file.
    &usual_names::UsualNames,
];

/// What one code, or one standard, puts into its HDF5 files.
pub(super) trait Schema: Sync {
    /// Time, step, role and part, by a few reads. `Some` claims the file.
    fn identify(&self, root: &Handle) -> Option<Identity>;

    /// States all else that is known of a file that it has claimed, and runs the quick check.
    fn read(&self, _root: &Handle, _reading: &mut Reading) {}

    /// The moments of a run that a file holds, if the schema tells them apart.
    fn iterations(&self, _root: &Handle, _catalog: &Catalog) -> Iterations {
        Iterations::default()
    }

    /// What a file name says. It is asked of any name, also for an empty file.
    fn convention(&self, _file_name: &str) -> Option<Convention> {
        None
    }

    /// The findings that it declares beyond those in [`super::codes`].
    fn codes(&self) -> &'static [&'static Code] {
        &[]
    }
}

/// What a schema works out only when asked, because it takes more than metadata.
pub(super) trait OnDemand: Any + Send + Sync {
    /// A branch of its own in the structure tree.
    fn node(self: Arc<Self>, _catalog: &Arc<Catalog>) -> Option<Node> {
        None
    }

    /// See [`crate::FormatFile::arrangement`].
    fn arrangement(&self, _arrays: &[Array]) -> Arrangement {
        Arrangement::default()
    }

    /// See [`crate::FormatFile::space`].
    fn space(&self, _reader: &Reader, _array: ArrayId) -> Option<Space> {
        None
    }

    /// See [`crate::FormatFile::constants`].
    fn constants(&self, _array: ArrayId) -> Vec<crate::Constant> {
        Vec::new()
    }

    /// See [`crate::FormatFile::mesh`].
    fn mesh(&self) -> Option<&Arc<crate::Mesh>> {
        None
    }

    /// See [`crate::FormatFile::cells`].
    fn cells(&self, _array: ArrayId) -> Option<&crate::Partition> {
        None
    }

    /// See [`crate::FormatFile::row_identity`].
    fn row_identity(&self, _reader: &Reader, _array: ArrayId, _row: u64) -> Vec<(String, Value)> {
        Vec::new()
    }

    /// The first phase of a deep check: reads index arrays, and adds the rules that need them.
    fn add_rules(&self, _reader: &Reader, _rules: &mut ValueRules, _findings: &mut Findings) {}
}

fn claim(root: &Handle) -> Option<(&'static dyn Schema, Identity)> {
    SCHEMAS.iter().find_map(|&schema| {
        let identity = schema.identify(root)?;
        let time = identity.time.filter(|time| time.is_finite());
        Some((schema, Identity { time, ..identity }))
    })
}

pub(super) fn identify(file: &File) -> Identity {
    claim(&Handle::root(file)).map(|(_, identity)| identity).unwrap_or_default()
}

pub(super) fn read(catalog: &Catalog, findings: &mut Findings) -> Knowledge {
    let root = Handle::root(&catalog.file);
    let mut reading = Reading::new(catalog, findings);
    netcdf::read(&root, &mut reading);
    if let Some((schema, identity)) = claim(&root) {
        reading.summary.identity = identity;
        schema.read(&root, &mut reading);
    }
    reading.finish()
}

pub(super) fn iterations(catalog: &Catalog) -> Iterations {
    let root = Handle::root(&catalog.file);
    claim(&root).map(|(schema, _)| schema.iterations(&root, catalog)).unwrap_or_default()
}

pub(super) fn convention(file_name: &str) -> Option<Convention> {
    SCHEMAS.iter().find_map(|schema| schema.convention(file_name))
}

pub(super) fn codes() -> impl Iterator<Item = &'static Code> {
    SCHEMAS.iter().flat_map(|schema| schema.codes()).copied()
}
