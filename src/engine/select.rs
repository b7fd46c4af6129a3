//! Finding arrays by the names that users type.

use dumpview_formats::{Array, ArrayId, text};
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
}

/// The array with this whole path, or else the only one whose path ends in these whole components.
pub fn select_array(arrays: &[Array], name: &str) -> Result<ArrayId, SelectError> {
    let suffix = if name.starts_with('/') { name.to_owned() } else { format!("/{name}") };
    if let Some(id) = arrays.iter().position(|array| array.path == suffix) {
        return Ok(id);
    }
    let paths = |ids: Vec<ArrayId>| ids.into_iter().map(|id| arrays[id].path.clone()).collect();
    let matching = arrays.iter().positions(|array| array.path.ends_with(&suffix)).collect_vec();
    match matching[..] {
        [id] => Ok(id),
        [] => {
            let lower = name.to_lowercase();
            let similar =
                arrays.iter().positions(|array| array.path.to_lowercase().contains(&lower));
            Err(SelectError::Unknown { name: name.into(), similar: paths(similar.collect()) })
        }
        _ => Err(SelectError::Ambiguous { name: name.into(), candidates: paths(matching) }),
    }
}

/// The arrays named, each once; all of them if there are no names.
pub fn select_arrays(arrays: &[Array], names: &[String]) -> Result<Vec<ArrayId>, SelectError> {
    if names.is_empty() {
        return Ok((0..arrays.len()).collect());
    }
    names
        .iter()
        .map(|name| select_array(arrays, name))
        .process_results(|ids| ids.unique().collect())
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
