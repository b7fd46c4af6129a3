//! What openPMD needs of the format that it lies in.

use super::root::Iterations;
use crate::attributes::Attributes;
use crate::values::Reader;
use crate::{ArrayId, ByteRange};

/// A group or a dataset.
pub type ObjectId = u32;

/// The object that holds all others.
pub const ROOT: ObjectId = 0;

/// Groups and datasets with attributes.
pub trait Hierarchy {
    /// A reader of its datasets.
    fn reader(&self) -> Reader<'_>;

    /// The groups of the iterations, given the attributes of the root. One that is lost has no id.
    fn iterations(&self, root: &Attributes) -> Iterations<Option<ObjectId>>;

    /// The members of a group that can be read, by name. `afford` is asked before work that the
    /// size of the file does not bound.
    fn members(
        &self,
        group: ObjectId,
        afford: &mut dyn FnMut(u64) -> bool,
    ) -> Vec<(String, ObjectId)>;

    /// The object at a path below a group, if there is one; its id, if it can be read.
    fn resolve(&self, group: ObjectId, path: &str) -> Option<Option<ObjectId>>;

    /// The attributes of an object.
    fn attributes(&self, id: ObjectId) -> Attributes;

    /// The array of a dataset.
    fn array_of(&self, id: ObjectId) -> Option<ArrayId>;

    /// The path of an object.
    fn path(&self, id: ObjectId) -> String;

    /// The bytes that declare an object.
    fn header(&self, id: ObjectId) -> ByteRange;

    /// About how much work it is to read an object's attributes.
    fn weight(&self, id: ObjectId) -> u64;

    /// Whether the format has steps of its own, which the encoding `variableBased` builds on.
    fn has_steps(&self) -> bool {
        false
    }
}
