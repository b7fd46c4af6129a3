//! The inputs, from the command line or from a list.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use dumpview_cli::commands::concat::Args;

use super::fault::{Failure, Result};

const DEFAULT_LIST: &str = "list.txt";

pub fn inputs(args: &Args) -> Result<Vec<PathBuf>> {
    match &args.list {
        Some(list) => read(list),
        None if !args.files.is_empty() => Ok(args.files.clone()),
        None if Path::new(DEFAULT_LIST).exists() => read(DEFAULT_LIST.as_ref()),
        None => Err(Failure::Refused("name the inputs, or a list of them with -i".into())),
    }
}

fn read(list: &Path) -> Result<Vec<PathBuf>> {
    let bytes =
        std::fs::read(list).map_err(|e| Failure::at(list, format!("cannot read it: {e}")))?;
    if bytes.contains(&0) {
        return Err(Failure::at(
            list,
            "it is not UTF-8 text; -i takes a list with one path per line",
        ));
    }
    match paths_in(&bytes) {
        paths if paths.is_empty() => Err(Failure::at(list, "it names no input")),
        paths => Ok(paths),
    }
}

/// Paths are bytes, so the lines are not decoded.
fn paths_in(list: &[u8]) -> Vec<PathBuf> {
    let list = list.strip_prefix("\u{feff}".as_bytes()).unwrap_or(list);
    let lines = list.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let paths = lines.filter(|line| !line.is_empty() && !line.starts_with(b"#"));
    paths.map(|line| OsStr::from_bytes(line).into()).collect()
}
