//! Writing the selection to a file.

use std::path::Path;

use dumpview_engine::extract::{Extraction, FileKind, Scope, Slice, Target};
use dumpview_engine::work::Control;
use dumpview_engine::{WholeFile, shell};
use dumpview_formats::{ArrayId, Block, ByteRange, Layout, Storage, text};

use crate::areas::View;
use crate::copy;
use crate::selection::Subject;
use crate::shared::Shared;

const BYTES_AT_A_TIME: u64 = 1 << 20;

/// What `e` writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extractable {
    /// An array, or its block with this id.
    Values(ArrayId, Option<u64>),
    Bytes(ByteRange),
}

impl Extractable {
    /// What the file has of the selection, or why there is nothing to write.
    pub fn offered(shared: &Shared) -> Result<Self, &'static str> {
        let source = &shared.layout().source;
        match Self::selected(shared).ok_or("select an array or some bytes to extract")? {
            Extractable::Bytes(bytes) if source.clip(bytes).is_empty() => {
                Err("the file has none of these bytes; R shows what a rescue would save")
            }
            Extractable::Bytes(bytes) => Ok(Extractable::Bytes(source.clip(bytes))),
            Extractable::Values(id, block) => {
                let array = &shared.layout().arrays[id];
                let is_gone = |block: Block| {
                    block.lost || !block.bytes.is_empty() && source.clip(block.bytes).is_empty()
                };
                let has_none = match block.and(shared.selection.block) {
                    Some(position) => is_gone(array.block(position)),
                    None if array.block_count() > 0 => array.blocks().all(is_gone),
                    None => matches!(array.storage, Storage::Lost) || array.obstacle().is_some(),
                };
                match has_none {
                    true => {
                        Err("the file has none of these values; R shows what a rescue would save")
                    }
                    false => Ok(Extractable::Values(id, block)),
                }
            }
        }
    }

    /// A block where blocks are chosen, the array where its values are shown, else the bytes.
    fn selected(shared: &Shared) -> Option<Self> {
        let (selection, view) = (&shared.selection, shared.settings.view);
        let by_bytes = selection.subject == Subject::Bytes && !view.shows_an_array();
        let marked = selection.bytes.filter(|bytes| by_bytes && bytes.len() > 1);
        if marked.is_some() || copy::array_in_view(shared).is_none() {
            return selection.bytes.map(Extractable::Bytes);
        }
        let (id, array) = shared.array()?;
        let position = match view {
            View::Space | View::Blocks => selection.block.filter(|_| array.block_count() > 1),
            View::Structure => shared.node.0.data.and_then(|data| data.block),
            _ => None,
        };
        let position = position.filter(|&position| position < array.block_count());
        Some(Extractable::Values(id, position.map(|position| array.block(position).id)))
    }

    pub fn describe(self, layout: &Layout) -> String {
        match self {
            Extractable::Values(id, None) => layout.arrays[id].path.clone(),
            Extractable::Values(id, Some(block)) => {
                format!("{} {block} of {}", layout.arrays[id].block_noun(), layout.arrays[id].path)
            }
            Extractable::Bytes(bytes) => bytes.to_string(),
        }
    }

    /// A name in the current folder, with nothing from the file in it but letters and digits.
    pub fn file_name(self, layout: &Layout) -> String {
        match self {
            Extractable::Bytes(bytes) => format!("bytes_{}.bin", bytes.start),
            Extractable::Values(id, block) => {
                let words = layout.arrays[id].path.split('/').rev().filter(|word| !word.is_empty());
                let mut name = String::new();
                for word in words {
                    name = word.replace(|c: char| !c.is_ascii_alphanumeric(), "_") + "_" + &name;
                    if name.len() > 3 {
                        break;
                    }
                }
                let block = block.map_or(String::new(), |block| format!("_{block}"));
                format!("{}{block}.npy", name.trim_end_matches('_'))
            }
        }
    }

    /// Writes the file, never over another, and says what came of it.
    pub fn write(self, layout: &Layout, path: &Path, control: &Control) -> Result<String, String> {
        if path.symlink_metadata().is_ok() {
            return Err(format!("{} exists already; choose another name", path.display()));
        }
        let loss = match self {
            Extractable::Values(id, block) => write_values(layout, id, block, path, control),
            Extractable::Bytes(bytes) => write_bytes(layout, bytes, path, control),
        };
        let (loss, name) = (loss.map_err(|error| error.to_string())?, shell::path_word(path));
        Ok(format!("wrote {} to {name}{loss}", self.describe(layout)))
    }
}

type Loss = Result<String, Box<dyn std::error::Error>>;

fn write_values(
    layout: &Layout,
    id: ArrayId,
    block: Option<u64>,
    path: &Path,
    control: &Control,
) -> Loss {
    let kind = FileKind::of(path).ok_or("the name must end in .npy or .csv")?;
    let extraction =
        Extraction::plan(layout, id, block.map_or(Scope::Stored, Scope::Block), &Slice::default())?;
    let extracted = extraction.write(Target { path, kind, replace: false }, control)?;
    let missing = (extracted.missing > 0).then(|| {
        let all = text::counted(extraction.elements(), "value");
        format!(
            "{} of {all} could not be read and are {}",
            text::count(extracted.missing),
            extracted.marked_as
        )
    });
    let mask = extracted.mask.map(|mask| format!("{} says which", mask.display()));
    Ok(missing
        .into_iter()
        .chain(mask)
        .chain(extracted.notes)
        .map(|note| format!("; {note}"))
        .collect())
}

fn write_bytes(layout: &Layout, bytes: ByteRange, path: &Path, control: &Control) -> Loss {
    let output = WholeFile::create(path, &layout.input_paths(), false)?;
    control.expect(bytes.len());
    for start in (bytes.start..bytes.end).step_by(BYTES_AT_A_TIME as usize) {
        control.proceed()?;
        let piece =
            layout.source.read_vec(ByteRange::at(start, BYTES_AT_A_TIME).clipped_to(bytes.end))?;
        std::io::Write::write_all(&mut output.file(), &piece)?;
        control.advance(piece.len() as u64);
    }
    output.commit()?;
    Ok(String::new())
}
