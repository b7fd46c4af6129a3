//! `dumpview explain`.

use std::path::PathBuf;

use dumpview_engine::{Explanation, OpenFile, explain, shell};
use dumpview_formats::{
    ByteRange, Dims, Finding, Kind, Layout, Node, Owner, Value, format_of_folder, text,
};
use serde::Serialize;

use super::ls::BlockJson;
use crate::output::places::{Places, RangeJson};
use crate::output::report::{self, FindingJson};
use crate::output::{Align, Line, Table, abridged, style};
use crate::{Context, Failure, Outcome, Status};

const LONGEST_VALUE: usize = 200;

/// Say what a byte is: its structure, field and array element
#[derive(clap::Args)]
pub struct Args {
    /// A checkpoint, or one file of an ADIOS2 output
    file: PathBuf,
    /// The byte's position: 4096, 4,096, 0x1000 or 4KiB
    #[arg(value_parser = text::parse_offset)]
    offset: u64,
}

#[derive(Serialize)]
struct ExplanationJson<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    offset: u64,
    byte: Option<u8>,
    gap: Option<RangeJson>,
    structures: Vec<StructureJson<'a>>,
    array: Option<&'a str>,
    block: Option<BlockJson>,
    index: Option<&'a Dims>,
    element: Option<RangeJson>,
    value: Option<&'a Value>,
    findings: Vec<FindingJson<'a>>,
}

#[derive(Serialize)]
struct StructureJson<'a> {
    name: &'a str,
    offset: Option<u64>,
    length: Option<u64>,
    value: Option<&'a Value>,
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    let (file, offset) = open(args, context)?;
    let (layout, places) = (&file.layout, Places::of(&file.layout.source));
    if !layout.file_at(offset).contains(offset) {
        let size = text::counted(layout.source.file_at(offset).len(), "byte");
        return Err(Failure::at(
            &args.file,
            format!("there is no byte {}: the file has {size}", text::count(args.offset)),
        ));
    }
    let explanation = explain(layout, offset);
    let report = file.quick_report(&context.common.ignore);
    let concerns = |finding: &&Finding| finding.places().iter().any(|place| place.contains(offset));
    let findings = report.findings.iter().filter(concerns);
    let byte = layout.source.array(offset).ok().map(|[byte]| byte);
    if context.common.json {
        context.out.json(&json(
            layout,
            offset,
            byte,
            &explanation,
            findings.map(|finding| FindingJson::new(finding, places)).collect(),
        ));
    } else {
        let content =
            byte.map_or("missing: the file ends before it".into(), |byte| format!("0x{byte:02x}"));
        context.out.line(
            Line::of(
                style::STRONG,
                format!("byte {} (0x{:x})", text::count(args.offset), args.offset),
            )
            .plain(format!(" is {content}")),
        );
        context.out.lines(table(layout, &explanation).lines("  "));
        context.out.lines(findings.map(report::finding_headline));
    }
    Ok(Status::Good)
}

/// The checkpoint that the file is or belongs to, and the address of the byte there.
fn open(args: &Args, context: &Context) -> Result<(OpenFile, u64), Failure> {
    let folder = shell::folder_of(&args.file);
    let rules = format_of_folder(folder).and_then(|format| format.folder_rules());
    if let Some(number) = rules.and_then(|rules| (rules.number_of)(&shell::name_of(&args.file))) {
        return Ok((context.open(folder)?, ByteRange::at(args.offset, 1).in_file(number).start));
    }
    let file = context.open(&args.file)?;
    let Some(last) =
        file.layout.source.file_paths().last().filter(|_| file.layout.source.is_folder())
    else {
        return Ok((file, args.offset));
    };
    Err(Failure::at(
        &args.file,
        format!("name the file that the byte is in, such as {}", last.display()),
    ))
}

fn gap(explanation: &Explanation) -> Option<ByteRange> {
    explanation.span.filter(|span| span.owner == Owner::Structure(Kind::Gap)).map(|span| span.range)
}

fn json<'a>(
    layout: &'a Layout,
    offset: u64,
    byte: Option<u8>,
    explanation: &'a Explanation,
    findings: Vec<FindingJson<'a>>,
) -> ExplanationJson<'a> {
    let Explanation { place, block, element, .. } = explanation;
    let places = Places::of(&layout.source);
    let RangeJson { file, offset, .. } = places.json(ByteRange::at(offset, 1));
    let structure = |node: &'a Node| StructureJson {
        name: &node.name,
        offset: node.range.map(|range| places.split(range).1.start),
        length: node.range.map(ByteRange::len),
        value: node.value.as_ref(),
    };
    ExplanationJson {
        file,
        offset,
        byte,
        gap: gap(explanation).map(|gap| places.json(gap)),
        structures: place.nodes.iter().map(structure).collect(),
        array: block.as_ref().map(|(id, _)| layout.arrays[*id].path.as_str()),
        block: block.as_ref().map(|(_, block)| BlockJson::new(block.clone(), &layout.source)),
        index: element.as_ref().map(|element| &element.description.index),
        element: element.as_ref().map(|element| places.json(element.bytes)),
        value: element
            .as_ref()
            .map_or_else(|| place.nodes.last()?.value.as_ref(), |element| element.value.as_ref()),
        findings,
    }
}

fn table(layout: &Layout, explanation: &Explanation) -> Table {
    let mut table = Table::new(&[("", Align::Left); 3]);
    let mut row = |name: String, range: Option<ByteRange>, words: String| {
        let range = Line::of(
            style::FAINT,
            range.map(|range| layout.source.extents().local(range).to_string()).unwrap_or_default(),
        );
        table.row([name.into(), range, words.into()]);
    };
    for (depth, node) in explanation.place.nodes.iter().enumerate() {
        let words = node.value.as_ref().map(value_text).or_else(|| node.note.clone());
        row(format!("{}{}", "  ".repeat(depth), node.name), node.range, words.unwrap_or_default());
    }
    if let Some(range) = gap(explanation) {
        row("gap".into(), Some(range), "no structure claims these bytes".into());
    }
    if let Some((id, block)) = &explanation.block {
        let array = &layout.arrays[*id];
        match &explanation.element {
            Some(element) => {
                row(
                    "element".into(),
                    Some(element.bytes),
                    format!("{}{}", array.path, element.description),
                );
                row("value".into(), None, element.value.as_ref().map_or("lost".into(), value_text));
            }
            None if block.filtered => {
                row("data".into(), None, format!("{}{}, filtered", array.path, block.region))
            }
            None => {
                row("padding".into(), None, format!("stored beyond the edge of {}", array.path))
            }
        }
    }
    table
}

fn value_text(value: &Value) -> String {
    format!("= {}", abridged(value.to_string(), LONGEST_VALUE))
}
