//! Parthenon, and the codes built on it, such as AthenaPK.

use super::{Handle, Reading, Schema, boxes};
use crate::{Convention, Identity, PartOf, Role};

pub struct Parthenon;

impl Schema for Parthenon {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        let info = root.get("Info")?;
        let attributes = info.attributes();
        let marks = ["NumMeshBlocks", "MeshBlockSize", "IncludesGhost"];
        // Parthenon itself goes by the extension, and restarts from no other.
        let named = self.convention(&boxes::file_name(root));
        marks.iter().all(|name| attributes.get(name).is_some()).then(|| Identity {
            time: attributes.number("Time"),
            step: attributes.count("NCycle"),
            role: named.map(|convention| convention.role).unwrap_or_default(),
            part: Some(PartOf { index: Some(0), count: 1 }),
        })
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        reading.describe(if reading.is_restart() {
            "Parthenon restart"
        } else {
            "Parthenon output"
        });
        let Some(info) = root.get("Info") else { return };
        if let Some(blocks) = info.attributes().count("NumMeshBlocks") {
            reading.summary.add_worded("boxes", blocks, [crate::text::counted(blocks, "block")]);
        }
        if let Some(writers) = info.attributes().list("BlocksPerPE") {
            reading.summary.add("writers", writers.len());
        }
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        let (stem, extension) = file_name.rsplit_once('.')?;
        let role = match extension {
            "rhdf" => Role::Restart,
            "phdf" => Role::Output,
            _ => return None,
        };
        // In place of its number a file may have `final` or `now`.
        let series = stem.rsplit_once('.').map(|(base, _)| format!("{base}.*.{extension}"));
        Some(Convention { role, series, ..Convention::default() })
    }
}
