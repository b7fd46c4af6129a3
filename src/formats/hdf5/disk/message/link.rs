//! The link message: one named member of a group.

use crate::hdf5::disk::cursor::{Cursor, Pointer, lossy};
use crate::hdf5::fault::{Cause, Read};

#[derive(Clone)]
pub struct Link {
    /// As stored, which need not be UTF-8.
    pub name: Box<[u8]>,
    pub target: Target,
    /// As stored: the path of a soft link, or the file and the path of an external one.
    pub paths: Vec<Vec<u8>>,
    /// Its place in the order of creation, if its group keeps that.
    pub order: Option<u64>,
}

#[derive(Clone)]
pub enum Target {
    /// The header of an object in this file.
    Hard(Pointer),
    /// A path in this file, which need not exist.
    Soft(String),
    /// An external or user-defined link, in words.
    Foreign(String),
}

impl Link {
    pub fn read(body: &mut Cursor) -> Read<Self> {
        body.version(1..=1)?;
        let flags = body.flags(0x1f)?;
        let kind = if flags & 0x08 != 0 { body.uint("link type", 1)? } else { 0 };
        let order = (flags & 0x04 != 0).then(|| body.uint("creation order", 8)).transpose()?;
        if flags & 0x10 != 0 {
            body.choice("character set", &["ASCII", "UTF-8"])?;
        }
        let len = body.uint("length of link name", 1 << (flags & 3))?;
        let name = body.text("link name", len)?;
        body.ensure(!name.is_empty(), || "has no name")?;
        let mut paths = Vec::new();
        let target = read_target(body, kind, &mut paths)?;
        Ok(Link { name: name.into(), target, paths, order })
    }

    /// The name as one component of a path. Bytes that are not UTF-8 are spelled out, so that
    /// different names stay different.
    pub fn component(&self) -> std::borrow::Cow<'_, str> {
        str::from_utf8(&self.name)
            .map_or_else(|_| self.name.escape_ascii().to_string().into(), Into::into)
    }
}

fn read_target(body: &mut Cursor, kind: u64, paths: &mut Vec<Vec<u8>>) -> Read<Target> {
    const EXTERNAL: u64 = 64;
    if kind == 0 {
        return body.pointer("object header address").map(Target::Hard);
    }
    let len = body.uint("length of link value", 2)?;
    let mut value = body.part("link value", len)?;
    let mut keep = |path: &[u8]| lossy(paths.push_mut(path.into()));
    Ok(match kind {
        1 => Target::Soft(keep(value.text("path", len)?)),
        EXTERNAL => {
            let version = value.uint("version and flags", 1)?;
            value.doubt(version == 0, || {
                format!("has the unknown version and flags {version:#04x}")
            });
            let file = keep(value.terminated("file name")?);
            Target::Foreign(format!(
                "external link to {} in {file}",
                keep(value.terminated("path")?)
            ))
        }
        ..EXTERNAL => {
            return Err(body.fault(Cause::Unknown, format!("has the unknown type {kind}")));
        }
        _ => {
            body.doubt(!is_like_external(value.rest()), || {
                format!("has the value of an external link, but the type {kind}")
            });
            let data = value.bytes("user data", len)?.escape_ascii();
            Target::Foreign(format!("user-defined link of type {kind}: \"{data}\""))
        }
    })
}

/// A version byte of 0, then two texts that each end with a NUL.
fn is_like_external(value: &[u8]) -> bool {
    matches!(value, [0, texts @ .., 0] if texts.iter().filter(|&&byte| byte == 0).count() == 1)
}

impl Target {
    /// What a link that is not hard points to.
    pub fn describe(&self) -> Option<String> {
        match self {
            Target::Hard(_) => None,
            Target::Soft(path) => Some(format!("soft link to {path}")),
            Target::Foreign(words) => Some(words.clone()),
        }
    }
}
