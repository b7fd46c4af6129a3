//! Reading a series from the root down to its iterations, and checking it on the way.

use super::checklist::{self, Complaints};
use super::root::{Dialect, Iterations, USUAL_BASE_PATH, is_variable_based, parse_index};
use super::{Hierarchy, Iteration, ObjectId, ROOT, Series};
use crate::attributes::Attributes;
use crate::{Array, ByteRange, Findings};

/// An object of the file, under the name by which it was reached.
pub struct NamedObject<'a> {
    pub tree: &'a dyn Hierarchy,
    pub id: ObjectId,
    pub name: String,
    pub attributes: Attributes,
    /// The bytes of its header.
    pub range: ByteRange,
}

pub struct Reading<'a> {
    pub tree: &'a dyn Hierarchy,
    pub arrays: &'a [Array],
    pub dialect: Dialect,
    pub complaints: Complaints,
    pub findings: &'a mut Findings,
    /// Whether all objects could be read. If not, something that seems absent may only be lost.
    pub is_whole: bool,
    /// Hard links can make a small file unfold without end, so work is counted against this.
    allowance: u64,
}

/// Reads and checks the series, if the root says that there is one. There is a tree for each state
/// of the file that has iterations of its own, the oldest first.
pub fn read(trees: &[&dyn Hierarchy], is_whole: bool, findings: &mut Findings) -> Option<Series> {
    let tree = *trees.last()?;
    let root = open(tree, ROOT, "/".into());
    let dialect = Dialect::of(&root.attributes)?;
    if dialect.major > 2 {
        findings.leave_unchecked(format!(
            "the rules of openPMD {}, which dumpview does not know",
            dialect.version
        ));
        return None;
    }
    let (reader, complaints) = (tree.reader(), Complaints::new(dialect.major < 2));
    let (arrays, allowance) = (reader.arrays, reader.source.size() + (8 << 20));
    let mut reading = Reading { tree, arrays, dialect, complaints, findings, is_whole, allowance };
    let series = reading.series(&root, trees);
    let Reading { dialect, complaints, allowance, .. } = reading;
    if allowance == 0 {
        findings.leave_unchecked(
            "the rules of openPMD: links and patches unfold to far more than the size of the file",
        );
    } else if is_whole && !dialect.is_beam_physics() {
        complaints.report(findings);
    }
    Some(series)
}

fn open(tree: &dyn Hierarchy, id: ObjectId, name: String) -> NamedObject<'_> {
    NamedObject { tree, id, name, attributes: tree.attributes(id), range: tree.header(id) }
}

impl<'a> Reading<'a> {
    /// Whether there is allowance left for this much work.
    pub fn spend(&mut self, work: u64) -> bool {
        self.allowance = self.allowance.saturating_sub(work);
        self.allowance > 0
    }

    fn member(&mut self, id: ObjectId, name: String) -> Option<NamedObject<'a>> {
        self.spend(self.tree.weight(id)).then(|| open(self.tree, id, name))
    }

    /// The groups and datasets in a group.
    pub fn members(&mut self, group: &NamedObject) -> Vec<NamedObject<'a>> {
        let members = { self.tree }.members(group.id, &mut |work| self.spend(work));
        members.into_iter().filter_map(|(name, id)| self.member(id, name)).collect()
    }

    fn series(&mut self, root: &NamedObject, trees: &[&'a dyn Hierarchy]) -> Series {
        self.check_root(root);
        let mut iterations = Vec::new();
        for &tree in trees {
            self.tree = tree;
            iterations.extend(self.iterations(root));
        }
        let text = |name| root.attributes.text(name);
        Series {
            iterations,
            version: self.dialect.version.clone(),
            extensions: self.dialect.extensions.clone(),
            encoding: text("iterationEncoding"),
            software: text("software").map(|name| {
                itertools::join([name].into_iter().chain(text("softwareVersion")), " ")
            }),
        }
    }

    fn iterations(&mut self, root: &NamedObject) -> Vec<Iteration> {
        let found = self.tree.iterations(&root.attributes);
        self.complaints.unless(
            found.is_base_present,
            root,
            &format!("the group {} is missing", found.base),
        );
        if let Some(name) = found.strays.first() {
            self.complaints.add(root, format!("{}{name} is not named by a number", found.base));
        }
        self.check_file_name(root, &found);
        let iterations = found.groups.iter().filter_map(|&(index, id)| {
            let group = self.member(id?, String::new())?;
            Some(self.iteration(root, index, &group))
        });
        iterations.collect()
    }

    fn check_root(&mut self, root: &NamedObject) {
        let (complaints, text) = (&mut self.complaints, |name| root.attributes.text(name));
        complaints.apply(checklist::ROOT, root);
        if complaints.is_version1 {
            complaints.apply(checklist::ROOT_1, root);
        }
        if self.dialect.version.starts_with("1.0.") {
            complaints.apply(checklist::ROOT_1_0, root);
        }
        let mut demand = |name, is_right: &dyn Fn(&str) -> bool, wanted: &str| {
            if let Some(found) = text(name).filter(|found| !is_right(found)) {
                complaints.add(root, format!("`{name}` is \"{found}\" instead of {wanted}"));
            }
        };
        demand(
            "openPMD",
            &|version| version.split('.').map(|n| parse_index(n).is_some()).eq([true; 3]),
            "three numbers",
        );
        if !(self.tree.has_steps() && is_variable_based(&root.attributes)) {
            demand("basePath", &|path| path == USUAL_BASE_PATH, USUAL_BASE_PATH);
            demand(
                "iterationEncoding",
                &|name| matches!(name, "fileBased" | "groupBased"),
                "fileBased or groupBased",
            );
        }
        match text("iterationEncoding").as_deref() {
            Some("groupBased") => demand(
                "iterationFormat",
                &|format| text("basePath").is_none_or(|base| base == format),
                "the base path",
            ),
            Some("fileBased") => demand(
                "iterationFormat",
                &|format| split_pattern(format).is_some(),
                "a file name with %T",
            ),
            _ => {}
        }
        for name in ["meshesPath", "particlesPath"] {
            demand(
                name,
                &|path| path.ends_with('/') && !path.starts_with('/'),
                "a relative path that ends with /",
            );
        }
        demand("date", &is_date, "YYYY-MM-DD HH:MM:SS +ZZZZ");
    }

    /// A renamed file keeps its old pattern, so only a name that fits the pattern can contradict it.
    fn check_file_name(
        &mut self,
        root: &NamedObject,
        found: &Iterations<Option<ObjectId>>,
    ) -> Option<()> {
        root.attributes.text("iterationEncoding").filter(|encoding| encoding == "fileBased")?;
        let pattern = root.attributes.text("iterationFormat")?;
        let (prefix, suffix) = split_pattern(pattern.rsplit('/').next()?)?;
        let path = self.tree.reader().source.path();
        let index_in = |name: &std::ffi::OsStr| {
            parse_index(name.to_str()?.strip_prefix(prefix)?.strip_suffix(suffix)?)
        };
        let named = index_in(path.file_name()?).or_else(|| index_in(path.file_stem()?))?;
        let held = found.groups.iter().filter_map(|(index, _)| *index);
        if !held.clone().eq([named]) {
            let held = if found.groups.is_empty() {
                "none".into()
            } else {
                crate::text::numbered("iteration", held)
            };
            self.complaints.add(root, format!("by `iterationFormat` the file name means iteration {named}, but it holds {held}"));
        }
        Some(())
    }

    fn iteration(
        &mut self,
        root: &NamedObject,
        index: Option<u64>,
        group: &NamedObject,
    ) -> Iteration {
        self.complaints.apply(checklist::ITERATION, group);
        let meshes = self.subgroup(root, group, "meshesPath").map(|meshes| self.meshes(&meshes));
        let species = self.subgroup(root, group, "particlesPath").map(|all| self.all_species(all));
        Iteration {
            index,
            time: group.attributes.number("time"),
            time_unit: group.attributes.number("timeUnitSI"),
            meshes: meshes.unwrap_or_default(),
            species: species.unwrap_or_default(),
        }
    }

    /// The group within an iteration that a root attribute names.
    fn subgroup(
        &mut self,
        root: &NamedObject,
        iteration: &NamedObject,
        attribute: &str,
    ) -> Option<NamedObject<'a>> {
        let path = root.attributes.text(attribute)?;
        let at = self.tree.resolve(iteration.id, path.trim_start_matches('/'));
        self.complaints.unless(at.is_some(), iteration, &format!("the group {path} is missing"));
        self.member(at??, String::new())
    }
}

/// What precedes and follows `%T` or `%06T`.
fn split_pattern(pattern: &str) -> Option<(&str, &str)> {
    pattern.match_indices('%').find_map(|(at, _)| {
        let suffix =
            pattern[at + 1..].trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix('T')?;
        Some((&pattern[..at], suffix))
    })
}

fn is_date(date: &str) -> bool {
    let form = date.chars().map(|character| match character {
        '0'..='9' => '0',
        '+' => '-',
        other => other,
    });
    form.eq("0000-00-00 00:00:00 -0000".chars())
}
