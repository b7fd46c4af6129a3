//! What the first input holds, which every other input must match.

use std::collections::{BTreeMap, HashMap};

use dumpview_formats::{Array, Dims, Number, Storage};
use serde::{Deserialize, Serialize};

use super::fault::{self, Result};
use super::input::Input;
use super::{Job, keys, storing};
use crate::h5::{Content, Kind, PathEntry, TypeCode};

#[derive(Serialize, Deserialize)]
pub struct Outline {
    pub entries: Vec<PathEntry>,
    /// One for each dataset among the entries, and then the partition keys.
    pub datasets: Vec<Model>,
    /// How many sets of datasets there are that have their rows in common.
    pub tables: usize,
    /// The dataset that numbers the events, if there are keys.
    pub spill: Option<usize>,
    /// See [`Input::digests`].
    pub digests: BTreeMap<String, u64>,
}

/// A dataset as the first input has it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Model {
    pub path: Vec<u8>,
    pub code: TypeCode,
    pub type_name: String,
    pub element_size: u64,
    /// The byte that fills up short strings, if they are of fixed length.
    pub padding: Option<u8>,
    pub shape: Dims,
    pub shapeless: bool,
    pub fill: Vec<u8>,
    pub stored: Stored,
    pub route: Route,
    pub table: usize,
}

/// How an input stores a dataset.
#[derive(Clone, Serialize, Deserialize)]
pub enum Stored {
    /// It has no values yet.
    Undecided,
    Contiguous,
    /// With the level of deflate, or 0 for no filter; none if there are other filters.
    Chunked(Dims, Option<u32>),
}

/// How the values of a dataset reach the output.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    /// As bytes, from all ranks.
    Bytes,
    /// Computed on all ranks from the dataset at this position.
    Key(usize),
    /// Through libhdf5 on rank 0, because they point into their file.
    Heap,
    /// Through libhdf5 from the first input alone, because there is no axis to join along.
    Single,
}

impl Outline {
    pub fn of(input: &Input, job: &Job) -> Result<Self> {
        let mut tables = HashMap::new();
        let mut datasets = Vec::new();
        for (position, (path, code)) in typed(&input.entries).enumerate() {
            let mut model = Model::of(input, path, code, input.array(position))?;
            let is_apart = job.args.allow_uneven || model.route == Route::Single;
            let next = tables.len();
            model.table =
                *tables.entry((group_of(path), is_apart.then_some(position))).or_insert(next);
            datasets.push(model);
        }
        let (entries, digests) = (input.entries.clone(), input.digests());
        let mut outline = Outline { entries, datasets, tables: tables.len(), spill: None, digests };
        if let Some(name) = &job.args.key {
            outline.add_keys(name, input, job)?;
        }
        Ok(outline)
    }

    fn add_keys(&mut self, name: &str, input: &Input, job: &Job) -> Result<()> {
        let (spill, ending) = (format!("{}/{name}", keys::SPILL), format!("/{name}"));
        self.spill = self.datasets.iter().position(|model| model.path == spill.as_bytes());
        if self.spill.is_none() {
            return Err(input.fault(format!("it has no dataset {spill} to number the keys by")));
        }
        let code = TypeCode::int64().map_err(|error| fault::unreadable(&job.paths[0], &error))?;
        for position in 0..self.datasets.len() {
            let base = &self.datasets[position];
            if base.path.ends_with(ending.as_bytes()) {
                keys::ensure_usable(input, input.array(position))?;
                let mut key = base.key(position, &code);
                if job.args.append {
                    key.stored = Stored::of(old_key(input, &key)?);
                }
                self.datasets.push(key);
            }
        }
        match input.old_keys.keys().find(|old| self.datasets.iter().all(|key| key.path != **old)) {
            Some(stray) => {
                Err(input.fault(format!("it has {} but no {name} beside it", shown(stray))))
            }
            None => Ok(()),
        }
    }
}

fn old_key<'a>(input: &'a Input, key: &Model) -> Result<&'a Array> {
    let name = key.name();
    let id = input.old_keys.get(&key.path);
    let id =
        id.ok_or_else(|| input.fault(format!("it has no {name}, so -k cannot continue it")))?;
    let array = &input.layout().arrays[*id];
    match array.element == Number::signed(8).into() && array.shape == key.shape {
        true => Ok(array),
        false => Err(input.fault(format!("{name} is not one i64 for each row of its group"))),
    }
}

impl Model {
    fn of(input: &Input, path: &[u8], code: &TypeCode, array: &Array) -> Result<Self> {
        let examined = code.datatype().and_then(|datatype| Content::of(&datatype));
        let examined = examined.and_then(|content| Ok((content, code.string_padding()?)));
        let (content, padding) = examined.map_err(|error| input.fault(error))?;
        if !content.is_portable() {
            let cause = "holds references to regions or to other files, which cannot be joined";
            return Err(input.fault(format!("{} {cause}", array.path)));
        }
        let route = match array.shapeless || array.shape.is_empty() {
            true => Route::Single,
            false if content.is_plain() => Route::Bytes,
            false => Route::Heap,
        };
        Ok(Model {
            path: path.into(),
            code: code.clone(),
            type_name: array.element.name(),
            element_size: array.element.size(),
            padding,
            shape: array.shape.clone(),
            shapeless: array.shapeless,
            fill: if content.is_plain() { array.fill.clone() } else { Vec::new() },
            stored: Stored::of(array),
            route,
            table: 0,
        })
    }

    /// The partition key that goes with this dataset, which is at `position`.
    fn key(&self, position: usize, code: &TypeCode) -> Self {
        Model {
            path: [&self.path, &b".seq"[..]].concat(),
            code: code.clone(),
            type_name: Number::signed(8).name(),
            element_size: 8,
            fill: Vec::new(),
            route: Route::Key(position),
            ..self.clone()
        }
    }

    pub fn name(&self) -> String {
        shown(&self.path)
    }

    pub fn is_key(&self) -> bool {
        matches!(self.route, Route::Key(_))
    }
}

impl Stored {
    pub fn of(array: &Array) -> Self {
        match &array.storage {
            Storage::Chunked(chunks) => {
                Stored::Chunked(chunks.shape.clone(), storing::level_of(&chunks.filters))
            }
            _ if array.elements() == 0 => Stored::Undecided,
            _ => Stored::Contiguous,
        }
    }
}

/// The path and type of each dataset.
pub fn typed(entries: &[PathEntry]) -> impl Iterator<Item = (&[u8], &TypeCode)> {
    entries.iter().filter_map(|entry| match &entry.kind {
        Kind::Dataset(code) => Some((&entry.path[..], code)),
        _ => None,
    })
}

/// The path of the group that a path is in, with its final `/`.
pub fn group_of(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1)]
}

pub fn shown(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into()
}
