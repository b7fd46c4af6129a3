//! `dumpview ls`.

use std::path::PathBuf;

use dumpview_engine::{OpenFile, select_paths};
use dumpview_formats::codec::Filter;
use dumpview_formats::{
    Array, ArrayId, Block, ByteRange, IndexBox, Layout, Provenance, Source, Storage, Value, text,
};
use itertools::Itertools;
use serde::Serialize;

use crate::output::Align::{Left, Right};
use crate::output::places::{Places, RangeJson};
use crate::output::{Line, Table, style};
use crate::partial;
use crate::{Context, Outcome, Status};

/// List the arrays of a checkpoint, their blocks, or attributes
#[derive(clap::Args)]
pub struct Args {
    /// A checkpoint
    file: PathBuf,
    /// Arrays, by their whole paths or their last components; * stands for any text [default: all]
    #[arg(value_name = "ARRAY")]
    arrays: Vec<String>,
    /// List each array's blocks, and SWIFT's cells, with their byte ranges
    #[arg(long)]
    blocks: bool,
    /// List the attributes of groups and arrays; groups can then be named too
    #[arg(long, conflicts_with = "blocks")]
    attributes: bool,
}

#[derive(Serialize)]
struct GroupJson<'a> {
    path: &'a str,
    group: bool,
    attributes: Value,
}

#[derive(Serialize)]
struct ArrayJson<'a> {
    path: &'a str,
    dtype: String,
    shape: Option<&'a [u64]>,
    blocks: usize,
    stored_bytes: u64,
    offset: Option<u64>,
    chunk_shape: Option<&'a [u64]>,
    filters: Vec<String>,
    complete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    found: Option<&'a str>,
    attributes: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    block_list: Option<Vec<BlockJson>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cell_list: Option<Vec<BlockJson>>,
}

/// A block in JSON.
#[derive(Serialize)]
pub struct BlockJson {
    id: u64,
    writer: Option<u32>,
    #[serde(flatten)]
    region: IndexBox,
    #[serde(flatten)]
    bytes: RangeJson,
    complete: bool,
}

impl BlockJson {
    /// Describes a block of this file.
    pub fn new(block: Block, source: &Source) -> Self {
        let complete = block.is_present_in(source);
        let Block { id, writer, region, bytes, .. } = block;
        BlockJson { id, writer, region, bytes: Places::of(source).json(bytes), complete }
    }
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let file = context.open(&args.file)?;
    if args.attributes {
        return list_attributes(&file, &args.arrays, context);
    }
    let layout = &file.layout;
    let Some(ids) = partial::select(&file, &args.arrays, context)? else {
        return Ok(Status::Bad);
    };
    if context.common.json {
        ids.iter().for_each(|&id| context.out.json(&array_json(layout, id, args.blocks)));
    } else if args.blocks {
        for &id in &ids {
            let array = &layout.arrays[id];
            context.out.line(
                Line::of(style::STRONG, &array.path).plain(format!("  {}", array.signature())),
            );
            let stored = block_table(array.block_noun(), as_stated(array), &layout.source);
            context.out.lines(stored.lines("  "));
            if let Some(cells) = cells(layout, id) {
                context.out.lines(block_table("cell", cells, &layout.source).lines("  "));
            }
        }
    } else if !ids.is_empty() {
        context.out.lines(array_table(layout, &ids).lines(""));
    }
    let is_cut = ids.iter().any(|&id| !layout.arrays[id].is_complete_in(&layout.source));
    Ok(partial::conclude(&file, &args.arrays, is_cut, context))
}

fn list_attributes(file: &OpenFile, names: &[String], context: &Context) -> Outcome {
    let layout = &file.layout;
    let groups = layout.parsed.groups();
    let of_arrays = layout.arrays.iter().map(|array| array.path.as_str());
    let paths = of_arrays.chain(groups.iter().map(|(_, path)| path.as_str())).collect_vec();
    let Some(mut positions) = partial::unless_lost(file, select_paths(&paths, names), context)?
    else {
        return Ok(Status::Bad);
    };
    if !groups.is_empty() {
        positions.sort_by(|&a, &b| paths[a].split('/').cmp(paths[b].split('/')));
    }
    let mut is_bare = true;
    for position in positions {
        let path = paths[position];
        let group = position.checked_sub(layout.arrays.len()).map(|at| groups[at].0);
        let attributes = || match group {
            Some(group) => layout.parsed.group_attributes(group),
            None => layout.parsed.attributes(position),
        };
        match (context.common.json, group) {
            (true, None) => context.out.json(&array_json(layout, position, false)),
            (true, Some(_)) => context.out.json(&GroupJson {
                path,
                group: true,
                attributes: Value::Record(attributes()),
            }),
            (false, _) => {
                let kind =
                    group.map_or_else(|| layout.arrays[position].signature(), |_| "group".into());
                let lines = attribute_lines(path, &kind, attributes());
                is_bare &= lines.is_empty();
                context.out.lines(lines);
            }
        }
    }
    if is_bare && !context.common.json {
        context.out.tell("there are no attributes");
    }
    Ok(partial::conclude(file, names, file.may_have_lost_arrays(), context))
}

/// A heading and a line for each attribute; nothing if there is none.
fn attribute_lines(path: &str, kind: &str, attributes: Vec<(String, Value)>) -> Vec<Line> {
    if attributes.is_empty() {
        return Vec::new();
    }
    let mut table = Table::new(&[("", Left); 2]);
    attributes.into_iter().for_each(|(name, value)| table.row([name, value.to_string()]));
    let heading = Line::of(style::STRONG, path).plain(format!("  {kind}"));
    [heading].into_iter().chain(table.lines("  ")).collect()
}

fn array_json(layout: &Layout, id: ArrayId, with_blocks: bool) -> ArrayJson<'_> {
    let array = &layout.arrays[id];
    ArrayJson {
        path: &array.path,
        dtype: array.element.name(),
        shape: (!array.shapeless).then_some(&array.shape),
        blocks: array.block_count(),
        stored_bytes: array.stored_bytes(),
        offset: array.single_extent().map(|extent| extent.start),
        chunk_shape: array.chunks().map(|chunks| &chunks.shape[..]),
        filters: array.filters().iter().map(Filter::label).collect(),
        complete: array.is_complete_in(&layout.source),
        found: match array.provenance {
            Provenance::Linked => None,
            Provenance::Found => Some("placed"),
            Provenance::Stray => Some("stray"),
        },
        attributes: Value::Record(layout.parsed.attributes(id)),
        block_list: with_blocks
            .then(|| as_stated(array).map(|block| BlockJson::new(block, &layout.source)).collect()),
        cell_list: cells(layout, id)
            .filter(|_| with_blocks)
            .map(|cells| cells.map(|cell| BlockJson::new(cell, &layout.source)).collect()),
    }
}

/// A box keeps any part that reaches beyond its array.
fn as_stated(array: &Array) -> impl Iterator<Item = Block> {
    array.blocks().enumerate().map(|(position, block)| match array.boxes() {
        Some(boxes) => Block { region: boxes.stored()[position].region.clone(), ..block },
        None => block,
    })
}

/// The code's own cells of an array that the file stores, each with the bytes that it depends on.
fn cells(layout: &Layout, id: ArrayId) -> Option<impl Iterator<Item = Block>> {
    let array = &layout.arrays[id];
    let cells = layout.parsed.cells(id).filter(|_| array.block_count() > 0)?;
    Some(cells.blocks.iter().filter_map(move |cell| {
        let rows = cell.first_row..cell.first_row + cell.rows;
        let bytes = array.bytes_of_rows(rows.clone()).reduce(ByteRange::hull)?;
        let mut region = IndexBox::whole(&array.shape);
        region.set(0, rows);
        Some(Block {
            id: cell.id,
            writer: cell.writer,
            bytes,
            stored_shape: region.extent.clone(),
            region,
            skipped_filters: 0,
            filtered: !array.filters().is_empty(),
            lost: false,
        })
    }))
}

fn array_table(layout: &Layout, ids: &[ArrayId]) -> Table {
    let mut table = Table::new(&[
        ("array", Left),
        ("type", Left),
        ("shape", Right),
        ("blocks", Right),
        ("stored", Right),
        ("", Left),
    ]);
    for array in ids.iter().map(|&id| &layout.arrays[id]) {
        let remark = match &array.storage {
            Storage::Elsewhere(reason) => format!("its values {reason}"),
            Storage::Unwritten if array.elements() > 0 => "never written".into(),
            _ if !array.is_complete_in(&layout.source) => "INCOMPLETE".into(),
            Storage::Mapped(mapped) => {
                format!("its values {}", array.obstacle().unwrap_or(&mapped.words))
            }
            _ => array.filters().iter().map(Filter::label).join(", "),
        };
        let remarks = [remark.as_str()].into_iter().chain(array.provenance.remark());
        let remark = remarks.filter(|it| !it.is_empty()).join("; ");
        let shape = if array.shapeless { "none".into() } else { text::shape(&array.shape) };
        let (blocks, stored) = (text::count(array.block_count()), text::size(array.stored_bytes()));
        table.row([array.path.clone(), array.element.name(), shape, blocks, stored, remark]);
    }
    table
}

fn block_table(noun: &str, blocks: impl Iterator<Item = Block>, source: &Source) -> Table {
    let mut table = Table::new(&[
        (noun, Right),
        ("writer", Right),
        ("index", Left),
        ("offset", Right),
        ("bytes", Right),
        ("", Left),
    ]);
    for block in blocks {
        let state = match block.is_present_in(source) {
            true => "",
            false if block.lost || source.clip(block.bytes).is_empty() => "LOST",
            false => "CUT",
        };
        let writer = block.writer.map_or("-".into(), |rank| rank.to_string());
        let (offset, size) =
            (Places::of(source).offset(block.bytes.start), block.bytes.len().to_string());
        table.row([
            block.id.to_string(),
            writer,
            block.region.to_string(),
            offset,
            size,
            state.into(),
        ]);
    }
    table
}
