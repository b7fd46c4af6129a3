//! The snapshots of Gadget, and of the codes that took over its header: AREPO, GIZMO, SWIFT.

use super::names::numbers_in;
use super::{Handle, Reading, Schema};
use crate::{Convention, Identity, PartOf, Role};

pub struct Gadget;

impl Schema for Gadget {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        let header = root.get("Header")?;
        let header = header.attributes();
        header.get("NumPart_ThisFile")?;
        let is_swift = header.text("Code").as_deref() == Some("SWIFT");
        let parts = header.count("NumFilesPerSnapshot").filter(|&count| count > 0);
        Some(Identity {
            time: header.number("Time"),
            step: None,
            role: if is_swift { Role::Output } else { Role::Restart },
            part: parts.map(|count| PartOf { index: header.count("ThisFile"), count }),
        })
    }

    fn read(&self, _: &Handle, reading: &mut Reading) {
        reading.describe("Gadget-style snapshot");
    }

    /// `snap_003.0.hdf5`: the snapshot's number is padded, and the part's is not.
    fn convention(&self, file_name: &str) -> Option<Convention> {
        let patterns = ["*#.#.hdf5", "*#.#.h5"];
        let numbers = patterns.iter().find_map(|pattern| numbers_in(file_name, pattern))?;
        let [snapshot, part] = &numbers[..] else { return None };
        let is_unpadded = part.len() == 1 || !file_name[part.clone()].starts_with('0');
        let convention = Convention { part: Some(part.clone()), ..Convention::default() };
        (snapshot.len() >= 3 && is_unpadded).then_some(convention)
    }
}
