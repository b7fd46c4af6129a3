//! The structure tree: the steps with their variables and attributes, and the files.

mod files;

use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::output::Output;
use super::step::Step;
use crate::{ByteMap, ByteRange, Kind, Node, NodeList, Span, text};

/// The positions of the branches.
const STEPS: usize = 0;
const FILES: usize = 1;

pub struct Tree {
    output: Arc<Output>,
    blocks: OnceLock<ByteMap>,
}

impl Tree {
    pub fn new(output: &Arc<Output>) -> Self {
        Tree { output: output.clone(), blocks: OnceLock::new() }
    }

    pub fn root(&self, openpmd: Option<Node>) -> Node {
        let (output, count) = (self.output.clone(), self.output.steps.len());
        let steps = NodeList::generated(count, move |at| step(&output, at)).found_by(|_| None);
        let steps = Node::group("steps").note(text::count(count)).with(steps);
        let branches = [steps, files::branch(&self.output)].into_iter().chain(openpmd);
        let engine = self.output.header.map_or("ADIOS2".into(), |header| header.engine.to_string());
        Node::group(format!("{engine} output")).with(branches.collect_vec())
    }

    fn blocks(&self) -> &ByteMap {
        let arrays = &self.output.arrays;
        self.blocks.get_or_init(|| ByteMap::of_blocks(arrays, 0..arrays.len()))
    }

    /// Values and attributes are found under their step, and all else under its file.
    pub fn path_towards(&self, offset: u64) -> Vec<usize> {
        let output = &self.output;
        if let Some((id, block)) = self.blocks().at(offset).and_then(Span::block) {
            let step = output.origins[id].step;
            return vec![STEPS, step, id - output.arrays_of(step).start, block];
        }
        let holds = |step: &Step| step.metadata.iter().any(|range| range.contains(offset));
        let attribute = output.steps.iter().position(holds).and_then(|step| {
            let at =
                output.steps[step].attributes.iter().position(|it| it.range.contains(offset))?;
            Some(vec![STEPS, step, output.arrays_of(step).len(), at])
        });
        attribute.unwrap_or(vec![FILES])
    }

    pub fn visit_structures(&self, visit: &mut dyn FnMut(ByteRange, Kind)) {
        files::visit_structures(&self.output, self.blocks(), visit);
    }
}

fn step(output: &Arc<Output>, position: usize) -> Node {
    let (step, ids) = (&output.steps[position], output.arrays_of(position));
    let note = match step.is_damaged {
        true => "its metadata is damaged".into(),
        false => format!(
            "{} from {}",
            text::counted(ids.len(), "variable"),
            text::counted(step.writers, "rank")
        ),
    };
    let of_variable = output.clone();
    let variables = NodeList::generated(ids.len(), move |at| {
        let declared = &of_variable.origins[ids.start + at].declared;
        let node = Node::of_array(&*declared.name, &of_variable.arrays, ids.start + at);
        let note = node.note.iter().map(String::as_str).chain([declared.kind.name()]).join("; ");
        node.note(note)
    });
    let of_attribute = output.clone();
    let attributes = NodeList::generated(step.attributes.len(), move |at| {
        let attribute = &of_attribute.steps[position].attributes[at];
        let node = Node::new(&attribute.name, Kind::Header, attribute.range);
        node.value(attribute.value.clone()).note(attribute.datatype.name())
    });
    let set_here = format!("{} set in this step", text::count(attributes.len()));
    let attributes = (!attributes.is_empty())
        .then(|| Node::group("(attributes)").note(set_here).with(attributes));
    let children = variables.chain(Vec::from_iter(attributes).into());
    Node::group(step.number.to_string()).note(note).with(children)
}
