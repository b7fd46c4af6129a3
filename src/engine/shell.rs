//! Paths and names as words of a command line that the user can paste.

use std::path::Path;

use dumpview_formats::text;

/// The text as one word that a shell takes literally.
pub fn word(text: &str) -> String {
    // Only NUL cannot be quoted, and `printable` has spelled that out.
    shlex::try_quote(&text::printable(text)).unwrap_or_default().into_owned()
}

/// The path as one word that a shell takes literally and no program takes for a flag.
pub fn path_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with('-') { word(&format!("./{text}")) } else { word(&text) }
}

/// The folder that holds a file, `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_names_stay_one_word() {
        assert_eq!(path_word(Path::new("-a b;$(x)")), "'./-a b;$(x)'");
        assert_eq!(path_word(folder_of(Path::new("dump.sham"))), ".");
    }
}
