//! What lets a [`Report`](crate::Report) travel between processes: formats and codes go by name.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use dumpview_formats::{ByteRange, Code, Finding, Format, Severity, format_named};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::codes::code_named;

/// Serde's own form of a path takes only Unicode.
pub mod path {
    use super::*;

    pub fn serialize<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(from).map(Into::into)
    }
}

pub mod format {
    use super::*;

    pub fn serialize<S: Serializer>(format: &&dyn Format, to: S) -> Result<S::Ok, S::Error> {
        format.id().serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<&'static dyn Format, D::Error> {
        format_named(&String::deserialize(from)?).ok_or_else(|| D::Error::custom("unknown format"))
    }
}

mod code {
    use super::*;

    pub fn serialize<S: Serializer>(code: &&Code, to: S) -> Result<S::Ok, S::Error> {
        code.id.serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<&'static Code, D::Error> {
        code_named(&String::deserialize(from)?).ok_or_else(|| D::Error::custom("unknown code"))
    }
}

pub mod findings {
    use super::*;

    #[derive(Serialize, Deserialize)]
    #[serde(remote = "Finding")]
    struct Fields {
        #[serde(with = "code")]
        code: &'static Code,
        severity: Severity,
        message: String,
        range: ByteRange,
        spots: Vec<ByteRange>,
        arrays: Vec<String>,
        lost: Option<String>,
        hint: String,
        repeats: u64,
    }

    #[derive(Serialize, Deserialize)]
    struct Encoded(#[serde(with = "Fields")] Finding);

    pub fn serialize<S: Serializer>(findings: &[Finding], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(findings.iter().cloned().map(Encoded))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<Finding>, D::Error> {
        Ok(Vec::deserialize(from)?.into_iter().map(|Encoded(finding)| finding).collect())
    }
}
