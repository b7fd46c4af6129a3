//! The root attributes, which say that a file is openPMD and where its iterations are.

use itertools::Itertools;

use crate::Value;
use crate::attributes::Attributes;

pub const USUAL_BASE_PATH: &str = "/data/%T/";

/// The edition of the standard that a file follows.
#[derive(Clone, Debug)]
pub struct Dialect {
    pub version: String,
    pub major: u64,
    pub extensions: Vec<String>,
}

impl Dialect {
    pub fn of(root: &Attributes) -> Option<Self> {
        let version = root.scalar("openPMD")?.to_string();
        let major = version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(1);
        let extensions = match root.scalar("openPMDextension") {
            Some(Value::Text(names)) => {
                names.split(';').filter(|name| !name.is_empty()).map_into().collect()
            }
            Some(Value::Unreadable) => vec![Value::Unreadable.to_string()],
            Some(Value::Int(mask)) if mask & 1 != 0 => vec!["ED-PIC".into()],
            _ => Vec::new(),
        };
        Some(Dialect { version, major, extensions })
    }

    pub fn has(&self, extension: &str) -> bool {
        self.extensions.iter().any(|name| name == extension)
    }

    /// These files claim version 2 but follow rules of their own.
    pub fn is_beam_physics(&self) -> bool {
        self.has("BeamPhysics")
    }
}

/// The groups of a file's iterations.
pub struct Iterations<Id> {
    /// The path of the group that holds them.
    pub base: String,
    pub is_base_present: bool,
    /// By increasing index.
    pub groups: Vec<(Option<u64>, Id)>,
    /// The members of the base group whose names are no numbers.
    pub strays: Vec<String>,
}

impl<Id: Copy> Iterations<Id> {
    /// Goes by the root's attributes. A member that is no object of this file has no id.
    pub fn find(
        root: &Attributes,
        resolve: impl FnOnce(&str) -> Option<Id>,
        attributes: impl FnOnce(Id) -> Attributes,
        members: impl FnOnce(Id) -> Vec<(String, Option<Id>)>,
    ) -> Self {
        let pattern = root.text("basePath").unwrap_or_else(|| USUAL_BASE_PATH.into());
        let (base, is_numbered) =
            pattern.split_once("%T").map_or((&*pattern, false), |(base, _)| (base, true));
        let group = resolve(base);
        let (base, is_base_present) = (base.into(), group.is_some());
        let mut found =
            Iterations { base, is_base_present, groups: Vec::new(), strays: Vec::new() };
        let Some(group) = group else { return found };
        if !is_numbered || is_variable_based(root) {
            let snapshot = attributes(group).scalar("snapshot");
            found.groups.push((snapshot.and_then(|index| index.as_u64()), group));
            return found;
        }
        for (name, id) in members(group) {
            match parse_index(&name) {
                Some(index) => found.groups.extend(id.map(|id| (Some(index), id))),
                None => found.strays.push(name),
            }
        }
        found.groups.sort_by_key(|(index, _)| *index);
        found
    }

    pub fn map<Other>(self, convert: impl Fn(Id) -> Other) -> Iterations<Other> {
        let Iterations { base, is_base_present, groups, strays } = self;
        let groups = groups.into_iter().map(|(index, id)| (index, convert(id))).collect();
        Iterations { base, is_base_present, groups, strays }
    }
}

/// Whether all iterations share one group, and the format's steps tell them apart.
pub fn is_variable_based(root: &Attributes) -> bool {
    root.text("iterationEncoding").as_deref() == Some("variableBased")
}

pub fn parse_index(digits: &str) -> Option<u64> {
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}
