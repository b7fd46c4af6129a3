//! Reading a series from the root down to its iterations, and checking it on the way.

use super::checklist::{self, Complaints};
use super::root::{Attributes, Dialect, Iterations, USUAL_BASE_PATH, parse_index};
use super::{Iteration, Series};
use crate::hdf5::catalog::{Catalog, ObjectId, ObjectKind};
use crate::hdf5::disk::message::link::Target;
use crate::hdf5::fault::Owner;
use crate::{ByteRange, Findings};

/// An object of the file, under the name by which it was reached.
pub struct NamedObject {
    pub id: ObjectId,
    pub name: String,
    pub attributes: Attributes,
    /// The bytes of its header.
    pub range: ByteRange,
}

pub struct Reading<'a> {
    pub catalog: &'a Catalog,
    pub dialect: Dialect,
    pub complaints: Complaints,
    pub findings: &'a mut Findings,
    /// Whether all objects could be read. If not, something that seems absent may only be lost.
    pub is_whole: bool,
    /// Hard links can make a small file unfold without end, so work is counted against this.
    allowance: u64,
}

/// Reads and checks the series, if the root says that there is one.
pub fn read(catalog: &Catalog, is_whole: bool, findings: &mut Findings) -> Option<Series> {
    let root = open(catalog, catalog.objects.first().and(Some(0))?, "/".into());
    let dialect = Dialect::of(&root.attributes)?;
    if dialect.major > 2 {
        findings.leave_unchecked(format!(
            "the rules of openPMD {}, which dumpview does not know",
            dialect.version
        ));
        return None;
    }
    let (complaints, allowance) =
        (Complaints::new(dialect.major < 2), catalog.file.source.size() + (8 << 20));
    let mut reading = Reading { catalog, dialect, complaints, findings, is_whole, allowance };
    let series = reading.series(&root);
    if reading.allowance == 0 {
        findings.leave_unchecked(
            "the rules of openPMD: links and patches unfold to far more than the size of the file",
        );
    } else if is_whole && !reading.dialect.is_beam_physics() {
        reading.complaints.report(catalog, findings);
    }
    Some(series)
}

fn open(catalog: &Catalog, id: ObjectId, name: String) -> NamedObject {
    let range = catalog.extents_of(Owner::Object(id)).first().map(|header| header.range);
    NamedObject {
        id,
        name,
        attributes: Attributes(catalog.attributes(id)),
        range: range.unwrap_or_default(),
    }
}

impl Reading<'_> {
    /// Whether there is allowance left for this much work.
    pub fn spend(&mut self, work: u64) -> bool {
        self.allowance = self.allowance.saturating_sub(work);
        self.allowance > 0
    }

    fn member_at(&mut self, header: u64, name: String) -> Option<NamedObject> {
        let id = *self.catalog.by_address.get(&header)?;
        let is_readable =
            matches!(self.catalog.object(id).kind, ObjectKind::Group | ObjectKind::Dataset(_));
        let used = self.catalog.extents_of(Owner::Object(id)).iter().map(|extent| extent.used);
        let size = used.fold(0, u64::saturating_add);
        (is_readable && self.spend(size / 8)).then(|| open(self.catalog, id, name))
    }

    /// The groups and datasets in a group.
    pub fn members(&mut self, group: &NamedObject) -> Vec<NamedObject> {
        let (file, header) = (&self.catalog.file, self.catalog.object(group.id).header);
        let members = file.links(header).into_iter().filter_map(|link| {
            let at = match &link.target {
                Target::Hard(at) => *at,
                Target::Soft(path) if self.spend(1024) => file.resolve(header, path)?,
                _ => return None,
            };
            self.member_at(at.to, link.component().into())
        });
        members.collect()
    }

    fn series(&mut self, root: &NamedObject) -> Series {
        self.check_root(root);
        let found = Iterations::find(&self.catalog.file, &root.attributes);
        self.complaints.unless(
            found.is_base_present,
            root,
            &format!("the group {} is missing", found.base),
        );
        if let Some(name) = found.strays.first() {
            self.complaints.add(root, format!("{}{name} is not named by a number", found.base));
        }
        self.check_file_name(root, &found);
        let iterations = found.groups.iter().filter_map(|&(index, at)| {
            let group = self.member_at(at.to, String::new())?;
            Some(self.iteration(root, index, &group))
        });
        let text = |name| root.attributes.text(name);
        Series {
            iterations: iterations.collect(),
            version: self.dialect.version.clone(),
            extensions: self.dialect.extensions.clone(),
            encoding: text("iterationEncoding"),
            software: text("software").map(|name| {
                itertools::join([name].into_iter().chain(text("softwareVersion")), " ")
            }),
        }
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
        demand("basePath", &|path| path == USUAL_BASE_PATH, USUAL_BASE_PATH);
        demand(
            "iterationEncoding",
            &|name| matches!(name, "fileBased" | "groupBased"),
            "fileBased or groupBased",
        );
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
    fn check_file_name(&mut self, root: &NamedObject, found: &Iterations) -> Option<()> {
        root.attributes.text("iterationEncoding").filter(|encoding| encoding == "fileBased")?;
        let pattern = root.attributes.text("iterationFormat")?;
        let (prefix, suffix) = split_pattern(pattern.rsplit('/').next()?)?;
        let path = self.catalog.file.source.path();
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
    ) -> Option<NamedObject> {
        let path = root.attributes.text(attribute)?;
        let at = self
            .catalog
            .file
            .resolve(self.catalog.object(iteration.id).header, path.trim_start_matches('/'));
        self.complaints.unless(at.is_some(), iteration, &format!("the group {path} is missing"));
        self.member_at(at?.to, String::new())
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
