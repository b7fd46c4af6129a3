//! Paths and names as words of a command line that the user can paste.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use dumpview_formats::text;

/// The text as one word that a shell takes literally.
pub fn word(text: impl AsRef<OsStr>) -> String {
    let text = text.as_ref();
    let plain = text.to_str().filter(|text| !text.contains(text::is_unprintable));
    match plain.and_then(|text| shlex::try_quote(text).ok()) {
        Some(quoted) => quoted.into_owned(),
        // Bytes that cannot be shown are spelled as escapes, which the shell turns back.
        None => format!("$'{}'", text.as_bytes().escape_ascii()),
    }
}

/// The path as one word that a shell takes literally and no program takes for a flag.
pub fn path_word(path: &Path) -> String {
    if path.as_os_str().as_bytes().starts_with(b"-") {
        word(Path::new(".").join(path))
    } else {
        word(path)
    }
}

/// The name of a file without its folder.
pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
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
        assert_eq!(word(OsStr::from_bytes(b"a'\xff\n")), r"$'a\'\xff\n'");
        assert_eq!(path_word(folder_of(Path::new("dump.sham"))), ".");
    }
}
