//! A mistyped command is taken for the path to inspect, and the parser then blames the next word.

use std::path::{Path, PathBuf};

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Command, CommandFactory};
use dumpview_formats::text::printable;

use crate::Cli;

/// The error with its true cause, if that lies in the first word.
pub fn explained(error: clap::Error) -> clap::Error {
    if !matches!(error.kind(), ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument) {
        return error;
    }
    let so_far = Cli::command().ignore_errors(true).try_get_matches().ok();
    let Some(path) = so_far.as_ref().and_then(|matches| matches.get_one::<PathBuf>("path")) else {
        return error;
    };
    let word = path.to_string_lossy();
    let word = printable(&word);
    let cause = match command_meant_by(path) {
        Some(command) => {
            format!("there is no command `{word}`; did you mean `dumpview {command}`?")
        }
        None if !path.exists() => format!("`{word}` is neither a command nor a file"),
        None if is_flag(&error) => return error,
        None => "the inspector opens one file or folder; `dumpview check` takes several".into(),
    };
    Cli::command().error(ErrorKind::InvalidSubcommand, cause)
}

/// The command that a plain word is most like, unless the word names a file.
pub fn command_meant_by(word: &Path) -> Option<String> {
    let is_plain = |word: &&str| word.chars().all(|letter| letter.is_ascii_alphabetic());
    let word = word.to_str().filter(is_plain).filter(|_| word.symlink_metadata().is_err())?;
    let commands = Cli::command().get_subcommands().cloned().collect::<Vec<_>>();
    let without_path = Command::new("dumpview").subcommands(commands);
    let refusal = without_path.try_get_matches_from(["dumpview", word]).err();
    // The parser finds a single letter similar to any word that has it.
    let is_near = |name: &&String| name.starts_with(word) || name.len().abs_diff(word.len()) <= 2;
    match refusal.as_ref()?.get(ContextKind::SuggestedSubcommand)? {
        // The best comes last.
        ContextValue::Strings(similar) => similar.iter().rfind(is_near).cloned(),
        _ => None,
    }
}

fn is_flag(error: &clap::Error) -> bool {
    let argument = error.get(ContextKind::InvalidArg);
    matches!(argument, Some(ContextValue::String(argument)) if argument.starts_with('-'))
}
