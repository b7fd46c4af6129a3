//! What the walks of a run's folder have to know about its subfolders and links.

use std::path::Path;

use dumpview_formats::format_of_folder;

use crate::shell::name_of;

/// Where `latest --set-aside` moves what is in the way. Later ones have `-2`, `-3` and so on.
pub(crate) const SET_ASIDE: &str = "set-aside";

/// Whether a path is a folder, and not one that a format reads as a single checkpoint.
pub fn is_plain_folder(path: &Path) -> bool {
    path.is_dir() && format_of_folder(path).is_none()
}

pub(crate) fn is_set_aside(folder: &Path) -> bool {
    let is_counter =
        |rest: &str| rest.strip_prefix('-').is_some_and(|digits| digits.parse::<u64>().is_ok());
    name_of(folder).strip_prefix(SET_ASIDE).is_some_and(|rest| rest.is_empty() || is_counter(rest))
}

/// Whether a link leads neither into a folder nor to above it.
pub(crate) fn leads_elsewhere(link: &Path, folder: &Path) -> bool {
    let both = link.canonicalize().ok().zip(folder.canonicalize().ok());
    both.is_some_and(|(target, folder)| {
        !target.starts_with(&folder) && !folder.starts_with(&target)
    })
}
