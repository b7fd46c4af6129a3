//! Opening one input: dumpview's own check first, and libhdf5 only once that has passed.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use dumpview_engine::{CheckOptions, Depth, OpenFile, Purpose, Report, Request, check};
use dumpview_formats::{Array, ArrayId, Layout, Severity, Storage, Value, text};

use super::Job;
use super::fault::{self, Failure, Result};
use crate::h5::{self, Kind, PathEntry};

/// Unwritten elements cost a file nothing, but may have to be written out.
const MAX_UNWRITTEN_BYTES: u64 = 64 << 30;

pub struct Input {
    file: OpenFile,
    /// All its names, without the partition keys of an earlier output.
    pub entries: Vec<PathEntry>,
    /// The array of each dataset among the entries.
    pub datasets: Vec<ArrayId>,
    /// The partition keys of an earlier output, by path.
    pub old_keys: HashMap<Vec<u8>, ArrayId>,
    pub warnings: Vec<String>,
}

impl Input {
    pub fn open(job: &Job, position: usize) -> Result<Self> {
        let path = &job.paths[position];
        let file = OpenFile::open_alone(path, None).map_err(|error| Failure::at(path, error))?;
        if file.format.id() != "hdf5" {
            return Err(Failure::at(path, format!("it is {}, not HDF5", file.format.title())));
        }
        let warnings = check_quickly(&file, job)?;
        let all = h5::open(path).and_then(|file| h5::entries(&file));
        let all = all.map_err(|error| fault::unreadable(path, &error))?;
        let (entries, datasets, old_keys) = Default::default();
        let mut input = Input { file, entries, datasets, old_keys, warnings };
        input.sort_out(all, job, job.is_old_output(position))?;
        Ok(input)
    }

    /// Pairs datasets with arrays, which come in the same order, and sets partition keys apart.
    fn sort_out(&mut self, all: Vec<PathEntry>, job: &Job, may_have_keys: bool) -> Result<()> {
        let is_dataset = |entry: &PathEntry| matches!(entry.kind, Kind::Dataset(_));
        if all.iter().filter(|entry| is_dataset(entry)).count() != self.layout().arrays.len() {
            return Err(self.fault("libhdf5 and dumpview find different datasets in it"));
        }
        let key_ending = job.args.key.as_ref().map(|name| format!("/{name}.seq"));
        let mut ids = 0..;
        for entry in all {
            let id = is_dataset(&entry).then(|| ids.next()).flatten();
            if !key_ending.as_ref().is_some_and(|end| entry.path.ends_with(end.as_bytes())) {
                self.datasets.extend(id);
                self.entries.push(entry);
            } else if let Some(id) = id.filter(|_| may_have_keys) {
                self.old_keys.insert(entry.path, id);
            } else {
                let name = String::from_utf8_lossy(&entry.path);
                return Err(self.fault(format!("it has {name} already, which -k would add")));
            }
        }
        Ok(())
    }

    pub fn layout(&self) -> &Layout {
        &self.file.layout
    }

    pub fn array(&self, dataset: usize) -> &Array {
        &self.layout().arrays[self.datasets[dataset]]
    }

    pub fn fault(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::at(self.file.path(), cause)
    }

    /// Checks every value of these datasets, and what it points to, before libhdf5 follows it.
    pub fn check_deeply(&self, datasets: impl Iterator<Item = usize>, job: &Job) -> Result<()> {
        let arrays: Vec<_> = datasets.map(|dataset| self.datasets[dataset]).collect();
        if arrays.is_empty() {
            return Ok(());
        }
        let options = CheckOptions { depth: Depth::Deep, ..CheckOptions::default() };
        let request =
            Request { purpose: Purpose::Values(&arrays), ..Request::new(&self.file, &options) };
        refuse_unless_sound(&check(request, &job.threads)?.report)
    }

    /// A digest of each value that is not joined: attributes, and datasets without an axis.
    pub fn digests(&self) -> BTreeMap<String, u64> {
        let (layout, mut digests) = (self.layout(), BTreeMap::new());
        let mut note = |name: &str, value: Value| {
            let mut hasher = DefaultHasher::new();
            value.to_string().hash(&mut hasher);
            digests.insert(name.to_owned(), hasher.finish());
        };
        layout.parsed.visit_metadata(&mut note);
        for &id in self.datasets.iter().filter(|&&id| layout.arrays[id].shape.is_empty()) {
            note(&layout.arrays[id].path, layout.decode(id, &layout.reader().rows(id, 0..1).bytes));
        }
        digests
    }
}

/// The quick check, and whether all values can be read from this file alone. Returns warnings.
fn check_quickly(file: &OpenFile, job: &Job) -> Result<Vec<String>> {
    let (path, arrays) = (file.path(), &file.layout.arrays);
    for array in arrays.iter() {
        if let Storage::Elsewhere(reason) = &array.storage {
            let cause = format!("the values of {} {reason}; only its own are copied", array.path);
            return Err(Failure::at(path, cause));
        }
    }
    let report = file.quick_report(job.ignore);
    refuse_unless_sound(&report)?;
    let unwritten = |a: &Array| a.unwritten_elements().saturating_mul(a.element.size().into());
    if arrays.iter().map(unwritten).fold(0, u128::saturating_add) > MAX_UNWRITTEN_BYTES.into() {
        let limit = text::size(MAX_UNWRITTEN_BYTES);
        return Err(Failure::at(
            path,
            format!("over {limit} of it were never written, which is the limit"),
        ));
    }
    let warnings = report.findings.iter().filter(|finding| finding.severity == Severity::Warning);
    Ok(warnings.map(|warning| format!("{}: {}", path.display(), warning.cited())).collect())
}

fn refuse_unless_sound(Report { path, findings, unchecked, .. }: &Report) -> Result<()> {
    if let Some(error) = findings.iter().find(|finding| finding.severity == Severity::Error) {
        return Err(fault::damaged(path, format!("error[{}]: {}", error.code.id, error.message)));
    }
    unchecked.first().map_or(Ok(()), |what| Err(Failure::at(path, format!("cannot check {what}"))))
}
