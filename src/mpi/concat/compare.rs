//! Holding an input against the outline: names, kinds, types, widths and row counts.

use std::collections::HashSet;

use dumpview_formats::{Array, text};

use super::Job;
use super::fault::Result;
use super::input::Input;
use super::outline::{Model, Outline, shown, typed};
use crate::h5::{Kind, PathEntry, TypeCode};

/// Refuses an input that does not match, and returns the rows that it has in each table.
pub fn compare(input: &Input, outline: &Outline, job: &Job) -> Result<Vec<u64>> {
    let first = job.paths[0].display().to_string();
    if let Some(difference) = names_differ(&input.entries, &outline.entries, &first) {
        return Err(input.fault(difference));
    }
    let mut counted = vec![None::<&Array>; outline.tables];
    for (position, ((_, code), model)) in typed(&input.entries).zip(&outline.datasets).enumerate() {
        let array = input.array(position);
        if let Some([here, there]) = datasets_differ(array, code, model) {
            return Err(input.fault(format!("{} has {here}, but {there} in {first}", array.path)));
        }
        let earlier = *counted[model.table].get_or_insert(array);
        if earlier.rows() != array.rows() {
            let (rows, others) = (text::counted(array.rows(), "row"), text::count(earlier.rows()));
            return Err(input.fault(format!(
                "{} has {rows}, but {} has {others}; --allow-uneven joins them regardless",
                array.path, earlier.path
            )));
        }
    }
    Ok(counted.iter().map(|array| array.map_or(0, Array::rows)).collect())
}

fn names_differ(found: &[PathEntry], wanted: &[PathEntry], first: &str) -> Option<String> {
    if !found.iter().map(|entry| &entry.path).eq(wanted.iter().map(|entry| &entry.path)) {
        return Some(match (only_in(wanted, found), only_in(found, wanted)) {
            (lacking, extra) if lacking.is_empty() => {
                format!("it has {}, which {first} lacks", text::some_of(extra, 3))
            }
            (lacking, _) => {
                let are_keys = lacking.iter().all(|name| name.ends_with(".seq"));
                let hint = if are_keys { "; -a with -k continues partition keys" } else { "" };
                format!("it lacks {}, which {first} has{hint}", text::some_of(lacking, 3))
            }
        });
    }
    let (found, wanted) = found.iter().zip(wanted).find(|(a, b)| !are_alike(&a.kind, &b.kind))?;
    let (here, there) = (describe(&found.kind), describe(&wanted.kind));
    let there = if here == there { "another".into() } else { there };
    Some(format!("{} is {here}, but {there} in {first}", shown(&found.path)))
}

fn only_in(these: &[PathEntry], others: &[PathEntry]) -> Vec<String> {
    let others: HashSet<_> = others.iter().map(|entry| &entry.path).collect();
    let paths = these.iter().map(|entry| &entry.path);
    paths.filter(|path| !others.contains(path)).map(|path| shown(path)).collect()
}

fn are_alike(found: &Kind, wanted: &Kind) -> bool {
    match (found, wanted) {
        (Kind::Dataset(_), Kind::Dataset(_)) => true,
        (Kind::Datatype(found), Kind::Datatype(wanted)) => found.matches(wanted).unwrap_or(false),
        _ => found == wanted,
    }
}

pub fn describe(kind: &Kind) -> String {
    match kind {
        Kind::Group => "a group".into(),
        Kind::Dataset(_) => "a dataset".into(),
        Kind::Datatype(_) => "a named datatype".into(),
        Kind::HardLink(target) => format!("a hard link to {}", shown(target)),
        Kind::SoftLink(target) => format!("a soft link to {}", shown(target)),
        Kind::ExternalLink(file, target) => {
            format!("a link to {} in {}", shown(target), shown(file))
        }
    }
}

/// What the array has, and what the model has instead.
fn datasets_differ(array: &Array, code: &TypeCode, model: &Model) -> Option<[String; 2]> {
    if !have_one_type(array, code, model).unwrap_or(false) {
        return Some(match array.element.name() {
            name if name == model.type_name => {
                [format!("type {name}"), "one with other members, padding or encoding".into()]
            }
            name => [format!("type {name}"), model.type_name.clone()],
        });
    }
    let forms = [form(&array.shape, array.shapeless), form(&model.shape, model.shapeless)];
    let is_same =
        array.shapeless == model.shapeless && array.shape.get(1..) == model.shape.get(1..);
    (!is_same).then_some(forms)
}

/// Strings of fixed length may differ in that length.
fn have_one_type(array: &Array, code: &TypeCode, model: &Model) -> hdf5::Result<bool> {
    let is_resized = model.padding.is_some() && array.element.size() != model.element_size;
    match is_resized && code.string_padding()?.is_some() {
        true => code.resized(model.element_size)?.matches(&model.code),
        false => code.matches(&model.code),
    }
}

fn form(shape: &[u64], shapeless: bool) -> String {
    match shape {
        _ if shapeless => "no shape".into(),
        [] => "a single value".into(),
        [_] => "one axis".into(),
        [_, width] => format!("rows of width {width}"),
        [_, row @ ..] => format!("rows of shape {}", text::shape(row)),
    }
}
