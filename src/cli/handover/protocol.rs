//! What `dumpview` and rank 0 of the core say to each other.
//!
//! Rank 0 may be on another node, so the only channels are those that every launcher carries: the
//! arguments, standard input, and standard output.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use dumpview_engine::{Measures, Report};
use dumpview_formats::Finding;
use serde::{Deserialize, Serialize};

use crate::output::Screen;
use crate::{Failure, Status};

/// Both binaries must be of this version.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Sent to rank 0's standard input. Once it has arrived, the end of that input means "stop".
pub const GREETING: &[u8] = b"dumpview\n";

const RELAY_FLAG: &str = "--relay=";
const ESCAPE: u8 = b'%';
const MARK: &str = "@dumpview";
const MORE: char = '+';
const LAST: char = '.';
/// `srun` breaks up lines longer than 1,024 bytes.
const BYTES_PER_LINE: usize = 600;

/// How `dumpview` started the core.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// How many ranks it asked for.
    pub ranks: usize,
    /// What its output ends up on.
    pub screen: Screen,
}

impl Call {
    /// The core's arguments. Launchers drop an empty one and start another program after `:`, so
    /// those are escaped.
    pub(super) fn arguments(&self, given: &[OsString]) -> Vec<OsString> {
        let Call { ranks, screen: Screen { coloured: [stdout, stderr], is_terminal } } = self;
        let escaped = given.iter().map(|argument| match argument.as_bytes() {
            bytes @ ([] | [b':'] | [ESCAPE, ..]) => {
                OsStr::from_bytes(&[&[ESCAPE], bytes].concat()).into()
            }
            _ => argument.clone(),
        });
        let first = format!("{RELAY_FLAG}{ranks},{stdout},{stderr},{is_terminal}");
        std::iter::once(first.into()).chain(escaped).collect()
    }

    /// Turns the core's command line back into the user's, if `dumpview` made it.
    pub fn take_from(command_line: &mut Vec<OsString>) -> Option<Self> {
        let mut fields = command_line.get(1)?.to_str()?.strip_prefix(RELAY_FLAG)?.split(',');
        let ranks = fields.next()?.parse().ok()?;
        let mut flag = || fields.next()?.parse().ok();
        let screen = Screen { coloured: [flag()?, flag()?], is_terminal: flag()? };
        command_line.remove(1);
        for argument in &mut command_line[1..] {
            if let [ESCAPE, bytes @ ..] = argument.as_bytes() {
                *argument = OsStr::from_bytes(bytes).into();
            }
        }
        Some(Call { ranks, screen })
    }
}

/// What rank 0 tells `dumpview`.
#[derive(Serialize, Deserialize)]
pub enum Message {
    /// MPI has started, with so many ranks.
    Started(usize),
    /// The bytes done and the bytes announced.
    Progress(u64, u64),
    /// Whole lines for standard output.
    Stdout(Vec<u8>),
    /// Whole lines for standard error.
    Stderr(Vec<u8>),
    /// A file or a folder of the job's own, to remove if the job breaks off.
    Temporary(OsString),
    /// What [`super::REPORT_COMMAND`] has found so far.
    Interim(Vec<Finding>),
    /// The answer to [`super::REPORT_COMMAND`].
    Report(Result<Box<(Report, Measures)>, Failure>),
    /// The command has ended.
    Finished(Status),
}

impl Message {
    /// The message as short lines of text, which survive a launcher's labels and line limits.
    pub fn lines(&self) -> String {
        let encoded = postcard::to_stdvec(self).expect("a message is plain data");
        let count = encoded.len().div_ceil(BYTES_PER_LINE);
        let lines = encoded.chunks(BYTES_PER_LINE).zip(1..).map(|(bytes, number)| {
            let sequel = if number == count { LAST } else { MORE };
            format!("{MARK}{sequel}{}\n", BASE64.encode(bytes))
        });
        lines.collect()
    }
}

/// Removes what a [`Message::Temporary`] names. It may be gone already: renamed by a job that
/// succeeded, or removed by a quicker rank.
pub fn remove_temporary(path: &Path) {
    let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
}

/// A line of the launcher's standard output.
pub(super) enum Heard {
    /// The launcher's or a library's own text.
    Noise,
    /// The beginning of a message.
    Part,
    Whole(Message),
    Garbled,
}

/// Puts messages together again.
#[derive(Default)]
pub(super) struct Listener(Vec<u8>);

impl Listener {
    pub(super) fn hear(&mut self, line: &str) -> Heard {
        let Some((_label, marked)) = line.rsplit_once(MARK) else { return Heard::Noise };
        let Some(encoded) = marked.strip_prefix([MORE, LAST]) else { return Heard::Noise };
        if BASE64.decode_vec(encoded.trim_end(), &mut self.0).is_err() {
            return Heard::Garbled;
        }
        if marked.starts_with(MORE) {
            return Heard::Part;
        }
        postcard::from_bytes(&std::mem::take(&mut self.0)).map_or(Heard::Garbled, Heard::Whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_message_survives_labels_and_noise() {
        let sent: Vec<u8> = (0..5000).map(|number| number as u8).collect();
        let mut listener = Listener::default();
        let mut last = Heard::Noise;
        for line in Message::Stdout(sent.clone()).lines().lines() {
            assert!(line.len() < 1000);
            assert!(matches!(listener.hear("[node1] a warning"), Heard::Noise));
            last = listener.hear(&format!("[1,0]<stdout>:{line}\r\n"));
        }
        assert!(matches!(last, Heard::Whole(Message::Stdout(bytes)) if bytes == sent));
    }

    #[test]
    fn arguments_that_launchers_act_on_arrive_unchanged() {
        let given = ["check", ":", "", "%", "%x", "a b"].map(OsString::from);
        let call = Call { ranks: 3, screen: Screen { coloured: [true, false], is_terminal: true } };
        let mut command_line = [vec!["core".into()], call.arguments(&given)].concat();
        assert!(command_line.iter().all(|argument| argument != ":" && !argument.is_empty()));
        assert_eq!(Call::take_from(&mut command_line), Some(call));
        assert_eq!(command_line[1..], given);
    }
}
