//! Finding the core and the launcher.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use dumpview_engine::shell;
use itertools::Itertools;

use super::protocol::VERSION;
use super::{Flags, slurm};
use crate::Failure;

/// The name of the core's binary.
pub const CORE: &str = "dumpview-mpi";
const HOW_TO_BUILD: &str = "with the site's MPI and parallel HDF5 modules loaded, \
    `cargo install --locked --path src/mpi` in dumpview's source folder builds it";
pub(super) const NAME_A_PLUG_IN: &str = "give srun the right plug-in (`srun --mpi=list` shows \
    them), as in --launcher 'srun --mpi=pmix'";
const RANK_COUNT: &str = "{np}";

/// The core that the user names, or else the one beside this binary or on the PATH.
pub(super) fn find_core(flags: &Flags) -> Option<PathBuf> {
    if let Some(named) = &flags.core {
        return std::path::absolute(named).ok();
    }
    let beside = std::env::current_exe().ok().map(|binary| binary.with_file_name(CORE));
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&folders).map(|folder| folder.join(CORE));
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.mode() & 0o111 != 0)
    };
    std::path::absolute(beside.into_iter().chain(on_path).find(is_program)?).ok()
}

/// The core, once it has shown that it starts here and is of our version.
pub(super) fn working_core(flags: &Flags) -> Result<PathBuf, Failure> {
    let refused = |cause: String| Failure::Refused(format!("{cause}; {HOW_TO_BUILD}"));
    let core = find_core(flags).ok_or_else(|| {
        refused(format!("the MPI core, {CORE}, is neither beside dumpview nor on the PATH"))
    })?;
    let name = core.display();
    match version_of(&core) {
        Ok(version) if version == VERSION => Ok(core),
        Ok(version) => {
            Err(refused(format!("{name} is version {version}, but dumpview is {VERSION}")))
        }
        Err(cause) => Err(refused(format!(
            "{name} does not start: {cause}; load the modules that it was built with, or replace it"
        ))),
    }
}

fn version_of(core: &Path) -> Result<String, String> {
    let asked = Command::new(core).arg("--version").stdin(Stdio::null()).output();
    let answer = asked.map_err(|error| error.to_string())?;
    if !answer.status.success() {
        let complaint = String::from_utf8_lossy(&answer.stderr);
        return Err(complaint.lines().next().map_or(answer.status.to_string(), Into::into));
    }
    let printed = String::from_utf8_lossy(&answer.stdout);
    Ok(printed.split_whitespace().nth(1).unwrap_or("unknown").into())
}

/// The launcher's words, up to where the program follows.
pub(super) fn launcher(flags: &Flags, ranks: usize) -> Result<Vec<OsString>, Failure> {
    let default = if slurm::is_in_allocation() { "srun" } else { "mpirun" };
    let given = flags.launcher.as_deref().filter(|text| !text.trim().is_empty());
    let text = given.unwrap_or(default);
    let mut words = shlex::split(text).filter(|words| !words.is_empty()).ok_or_else(|| {
        Failure::Refused(format!("the launcher `{text}` is no command; is a quote left open?"))
    })?;
    if !words.iter().any(|word| word.contains(RANK_COUNT)) {
        words.extend(["-n", RANK_COUNT].map(String::from));
    }
    Ok(words.iter().map(|word| word.replace(RANK_COUNT, &ranks.to_string()).into()).collect())
}

/// A command as the user could paste it.
pub(super) fn shown<'a>(words: impl IntoIterator<Item = &'a OsString>) -> String {
    words.into_iter().map(shell::word).join(" ")
}

/// Why ranks that should form one job each found themselves alone, or too few.
pub fn not_one_job(expected: usize, found: usize) -> String {
    match found {
        1 => format!(
            "each copy of {CORE} found itself rank 0 of 1 instead of one of {expected}: the \
             launcher does not suit the MPI library that the core was built with; use that \
             library's mpirun, or {NAME_A_PLUG_IN}"
        ),
        _ => format!("the launcher started {found} ranks instead of {expected}"),
    }
}
