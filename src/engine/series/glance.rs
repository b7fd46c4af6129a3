//! What the headers of a file show. They are read when they are first asked for, so that a
//! checkpoint of a thousand parts can be placed in its series by two of them.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use dumpview_formats::{Format, Identity, Source, format_by_extension, text};

use crate::open::{OpenError, format_of};
use crate::work::contain;

/// A file that a listing has found.
#[derive(Clone)]
pub struct ListedFile {
    /// Its path, beginning as the user typed it.
    pub path: PathBuf,
    /// Which of a checkpoint's unlike files it is, such as `fields.*.h5`; empty if all are alike.
    pub(super) stem: Arc<str>,
    /// Its number among the like-named parts of its checkpoint.
    pub(super) number: Option<u64>,
    /// Whether files of its name never have the time of the others in their step, being staggered
    /// or static.
    pub(super) has_own_clock: bool,
    /// The format that the user has given, or else that of the files named like it.
    pub(super) presumed: Option<&'static dyn Format>,
    glance: OnceLock<Box<Glance>>,
}

#[derive(Clone, Default)]
pub(super) struct Glance {
    /// The format by its content.
    pub format: Option<&'static dyn Format>,
    /// Whether it could be read and is no checkpoint in disguise, such as a compressed one.
    pub is_plain: bool,
    pub is_remote: bool,
    pub size: u64,
    pub modified: Option<SystemTime>,
    pub identity: Identity,
}

impl ListedFile {
    pub(super) fn new(path: PathBuf, presumed: Option<&'static dyn Format>) -> Self {
        ListedFile {
            path,
            stem: Arc::default(),
            number: None,
            has_own_clock: false,
            presumed,
            glance: OnceLock::new(),
        }
    }

    /// The same part of a checkpoint, in another file.
    pub(super) fn at(&self, path: PathBuf) -> Self {
        ListedFile { path, glance: OnceLock::new(), ..self.clone() }
    }

    pub(super) fn glance(&self) -> &Glance {
        self.glance.get_or_init(|| Box::new(Glance::at(&self.path, self.presumed)))
    }

    /// Its size, if that is known without reading.
    pub fn known_size(&self) -> Option<u64> {
        self.glance.get().map(|glance| glance.size)
    }

    pub(super) fn moment(&self) -> Moment {
        self.glance().identity.into()
    }

    /// The format that it shows by its content or its extension.
    pub(super) fn own_format(&self) -> Option<&'static dyn Format> {
        self.glance().format.or_else(|| format_by_extension(&self.path))
    }
}

impl Glance {
    fn at(path: &Path, presumed: Option<&'static dyn Format>) -> Self {
        let mut glance = Glance::default();
        let Ok(source) = Source::open(path).map(Arc::new) else {
            if let Ok(metadata) = path.metadata() {
                (glance.size, glance.modified) = (metadata.len(), metadata.modified().ok());
            }
            return glance;
        };
        (glance.size, glance.modified) = (source.size(), source.modified());
        glance.is_remote = source.is_remote();
        let recognised = format_of(&source);
        glance.is_plain =
            matches!(recognised, Ok(_) | Err(OpenError::Unrecognised | OpenError::Empty));
        glance.format = recognised.ok();
        if let Some(format) = glance.format.or(presumed) {
            // Its check will meet the same bug, and report it.
            glance.identity = contain(|| format.identify(&source)).unwrap_or_default();
        }
        glance
    }
}

/// A time and a step, as far as a file states them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moment {
    /// The simulated time.
    pub time: Option<f64>,
    /// The number of the time step.
    pub step: Option<u64>,
}

impl From<Identity> for Moment {
    fn from(Identity { time, step, .. }: Identity) -> Self {
        Moment { time, step }
    }
}

impl Moment {
    /// Whether there is a time or a step.
    pub fn is_known(self) -> bool {
        self.time.is_some() || self.step.is_some()
    }

    /// Which is the earlier, by the time and then by the step; none if they state neither in common.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        // One file may store in 32 bits the time that another stores in 64.
        let is_rounding_of = |a: f64, b: f64| a == f64::from(b as f32);
        let by_time = self.time.zip(other.time).map(|(a, b)| {
            match is_rounding_of(a, b) || is_rounding_of(b, a) {
                true => Ordering::Equal,
                false => a.partial_cmp(&b).unwrap_or(Ordering::Equal),
            }
        });
        let by_step = self.step.zip(other.step).map(|(a, b)| a.cmp(&b));
        by_time.into_iter().chain(by_step).reduce(Ordering::then)
    }

    /// Whether both are known to be the same.
    pub fn is(self, other: Self) -> bool {
        self.compare(other) == Some(Ordering::Equal)
    }

    /// Whether it is known to come after the other.
    pub fn is_after(self, other: Self) -> bool {
        self.compare(other) == Some(Ordering::Greater)
    }

    /// An order of all moments, for sorting.
    pub(super) fn order(&self, other: &Self) -> Ordering {
        let time = |moment: &Self| moment.time.unwrap_or(f64::NEG_INFINITY);
        time(self).total_cmp(&time(other)).then(self.step.cmp(&other.step))
    }
}

/// Reads `time 0.5, step 100`.
impl std::fmt::Display for Moment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let time = self.time.map(|time| format!("time {}", text::float(time)));
        let step = self.step.map(|step| format!("step {step}"));
        f.write_str(&Vec::from_iter(time.into_iter().chain(step)).join(", "))
    }
}

/// The moments of the first and the last file that have one; the second is none if that is the
/// same file. Only a few files are tried at each end.
pub(super) fn moments_at_ends<'a>(
    mut files: impl DoubleEndedIterator<Item = &'a ListedFile>,
    tries: usize,
) -> [Option<Moment>; 2] {
    let known = |file: &ListedFile| Some(file.moment()).filter(|moment| moment.is_known());
    let first = files.by_ref().take(tries).find_map(known);
    [first, files.rev().take(tries).find_map(known)]
}

/// How many different moments there are among these.
pub(super) fn count_distinct(moments: impl IntoIterator<Item = Moment>) -> usize {
    let mut known = Vec::from_iter(moments.into_iter().filter(|moment| moment.is_known()));
    known.sort_by(Moment::order);
    known.dedup_by(|a, b| a.is(*b));
    known.len()
}
