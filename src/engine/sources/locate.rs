//! From a name in a file to a path that may be opened. The name is not trusted.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use dumpview_formats::Search;

use crate::shell::{folder_of, path_word};

/// What a name leads to.
pub(super) enum Located {
    /// A regular file within the allowed folders.
    Allowed(PathBuf, Metadata),
    /// Something else, and why it is left alone.
    Barred(PathBuf, String),
    /// The system would not say.
    Unreadable(PathBuf, io::Error),
    Absent,
}

/// The folders at or below which files are followed, without symbolic links in them.
pub(super) struct Reach {
    main: PathBuf,
    folders: Vec<PathBuf>,
}

impl Reach {
    pub fn new(main: &Path, further: &[PathBuf]) -> Self {
        let real = main.canonicalize().unwrap_or_else(|_| main.into());
        let own = [folder_of(main), folder_of(&real)].into_iter();
        let folders = own.chain(further.iter().map(PathBuf::as_path)).flat_map(Path::canonicalize);
        Reach { main: main.into(), folders: folders.collect() }
    }

    /// Judges the first thing that exists where a reader of `referrer` would look.
    pub fn locate(&self, name: &str, search: &Search, referrer: &Path) -> Located {
        use ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
        let mut refusal = None;
        for place in places(Path::new(name), search, referrer) {
            match place.canonicalize().and_then(|real| Ok((real.metadata()?, real))) {
                Ok((metadata, real)) => return self.judge(place, &real, metadata, search),
                Err(error) => match error.kind() {
                    NotFound | NotADirectory | InvalidFilename | InvalidInput => {}
                    _ => refusal = refusal.or(Some(Located::Unreadable(place, error))),
                },
            }
        }
        refusal.unwrap_or(Located::Absent)
    }

    fn judge(&self, place: PathBuf, real: &Path, metadata: Metadata, search: &Search) -> Located {
        // The user sets the variable, so its folders count as given.
        let mut prefixes =
            prefixes(search, &self.main).into_iter().flat_map(|it| it.canonicalize());
        let is_allowed = self.folders.iter().any(|folder| real.starts_with(folder))
            || prefixes.any(|folder| real.starts_with(folder));
        if !metadata.is_file() {
            Located::Barred(place, "which is not a regular file".into())
        } else if is_allowed {
            Located::Allowed(place, metadata)
        } else {
            let folder = path_word(folder_of(real));
            let why =
                format!("which is outside the checkpoint's folder; `--follow {folder}` allows it");
            Located::Barred(place, why)
        }
    }
}

fn prefixes(search: &Search, referrer: &Path) -> Vec<PathBuf> {
    let list = std::env::var(search.variable).unwrap_or_default();
    let list = list.replace("${ORIGIN}", &folder_of(referrer).to_string_lossy());
    std::env::split_paths(&list).filter(|folder| !folder.as_os_str().is_empty()).collect()
}

fn places(name: &Path, search: &Search, referrer: &Path) -> Vec<PathBuf> {
    let mut places = Vec::from_iter(name.is_absolute().then(|| name.to_owned()));
    let relative = match name.is_absolute() {
        true => name.file_name().filter(|_| search.tries_last_component).map(Path::new),
        false => Some(name).filter(|name| !name.as_os_str().is_empty()),
    };
    let Some(relative) = relative else { return places };
    let real = referrer.is_symlink().then(|| referrer.canonicalize().ok()).flatten();
    let beside = [referrer.parent(), Some(Path::new("")), real.as_deref().and_then(Path::parent)];
    places.extend(prefixes(search, referrer).iter().map(|folder| folder.join(relative)));
    places.extend(beside.into_iter().flatten().map(|folder| folder.join(relative)));
    places
}
