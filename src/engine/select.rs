//! Finding arrays by the names that users type.

use dumpview_formats::{Array, ArrayId, Provenance, text};
use itertools::Itertools;

/// Why a name does not pick out one array.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SelectError {
    /// No array has that name.
    #[error("there is no array `{name}`; {}", match similar.as_slice() {
        [] => "`dumpview ls` lists the arrays".to_owned(),
        similar => format!("did you mean {}?", text::some_of(similar, 8)),
    })]
    Unknown {
        /// What was typed.
        name: String,
        /// Paths that contain it, ignoring case.
        similar: Vec<String>,
    },
    /// Several arrays end in that name.
    #[error("`{name}` is ambiguous; it can mean {}", text::some_of(candidates, 40))]
    Ambiguous {
        /// What was typed.
        name: String,
        /// Their paths.
        candidates: Vec<String>,
    },
    /// A pattern fits several arrays where one is needed.
    #[error("`{name}` matches {} arrays, but exactly one is needed here: {}", text::count(matches.len()), text::some_of(matches, 8))]
    Several {
        /// What was typed.
        name: String,
        /// Their paths.
        matches: Vec<String>,
    },
}

/// The one array that a name picks out.
pub fn select_array(arrays: &[Array], name: &str) -> Result<ArrayId, SelectError> {
    let paths = paths_of(arrays);
    match named(&paths, name)?[..] {
        [id] => Ok(id),
        ref ids => Err(SelectError::Several { name: name.into(), matches: listed(&paths, ids) }),
    }
}

/// The arrays named, each once; all of them if there are no names.
pub fn select_arrays(arrays: &[Array], names: &[String]) -> Result<Vec<ArrayId>, SelectError> {
    select_paths(&paths_of(arrays), names)
}

/// The positions of the paths named, each once; all of them if there are no names.
pub fn select_paths(paths: &[&str], names: &[String]) -> Result<Vec<usize>, SelectError> {
    if names.is_empty() {
        return Ok((0..paths.len()).collect());
    }
    let all = names.iter().map(|name| named(paths, name));
    all.flatten_ok().process_results(|positions| positions.unique().collect())
}

/// Whether a name has a `*` in it.
pub fn is_pattern(name: &str) -> bool {
    name.contains('*')
}

/// Whether a pattern fits a whole path or, unless it begins with `/`, its last whole components.
/// A `*` stands for any text, with or without `/`.
pub(crate) fn fits(pattern: &str, path: &str) -> bool {
    let whole =
        if pattern.starts_with(['/', '*']) { pattern.into() } else { format!("*/{pattern}") };
    let Some((first, rest)) = whole.split_once('*') else { return whole == path };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = path.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between
        .and_then(|text| {
            middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))
        })
        .is_some()
}

/// The path that equals the name, or else the only one that ends in these whole components. Only
/// if there is neither does a `*` make the name a pattern. A stray takes its whole path, or it would
/// pass for the current array of its name.
fn named(paths: &[&str], name: &str) -> Result<Vec<usize>, SelectError> {
    let suffix = if name.starts_with('/') { name.to_owned() } else { format!("/{name}") };
    if let Some(position) = paths.iter().position(|path| *path == suffix) {
        return Ok(vec![position]);
    }
    let is_stray =
        |path: &str| path.trim_start_matches('/').starts_with(Provenance::LOST_AND_FOUND);
    let mut found =
        paths.iter().positions(|path| path.ends_with(&suffix) && !is_stray(path)).collect_vec();
    if found.len() > 1 {
        return Err(SelectError::Ambiguous {
            name: name.into(),
            candidates: listed(paths, &found),
        });
    }
    if found.is_empty() && is_pattern(name) {
        found.extend(paths.iter().positions(|path| fits(name, path)));
    }
    if found.is_empty() {
        let lower = name.trim_matches('*').to_lowercase();
        let similar =
            paths.iter().positions(|path| path.to_lowercase().contains(&lower)).collect_vec();
        return Err(SelectError::Unknown { name: name.into(), similar: listed(paths, &similar) });
    }
    Ok(found)
}

fn paths_of(arrays: &[Array]) -> Vec<&str> {
    arrays.iter().map(|array| array.path.as_str()).collect()
}

fn listed(paths: &[&str], positions: &[usize]) -> Vec<String> {
    positions.iter().map(|&position| paths[position].into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use dumpview_formats::{Dims, Number, Storage};

    #[test]
    fn names_match_whole_components_and_a_whole_path_wins() {
        let array =
            |path: &str| Array::new(path.into(), Number::F64.into(), Dims::new(), Storage::Lost);
        let arrays = ["/vxyz", "/B/rho", "/rho", "/a/xyz", "/a/v", "/b/v"].map(array);
        let select = |name| select_array(&arrays, name);
        assert_eq!([select("xyz"), select("rho"), select("B/rho")], [Ok(3), Ok(2), Ok(1)]);
        assert_eq!(
            select("v").unwrap_err().to_string(),
            "`v` is ambiguous; it can mean /a/v, /b/v"
        );
        assert_eq!(
            select("VX").unwrap_err().to_string(),
            "there is no array `VX`; did you mean /vxyz?"
        );
    }
}
