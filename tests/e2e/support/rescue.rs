//! Running `rescue`, and judging its account and its result.

use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::support::{Checked, Run, Scratch, command, read};

/// A rescue of some bytes, whose dry run gave the same account.
pub struct Rescued {
    pub account: Json,
    pub output: PathBuf,
    _scratch: Scratch,
}

impl Rescued {
    #[track_caller]
    pub fn of(name: &str, bytes: &[u8], like: Option<&Path>, code: i32) -> Self {
        let scratch = Scratch::new();
        let (input, output) = (scratch.write(name, bytes), scratch.path(format!("new-{name}")));
        let run = |flag: &str| {
            let mut command = command();
            command.args(["rescue", "--json", flag]).arg(&input).arg("-o").arg(&output);
            command.args(like.iter().flat_map(|sibling| [Path::new("--like"), sibling]));
            Run::of(&mut command).exits(code).object()
        };
        let mut planned = run("--dry-run");
        assert!(planned["output"].is_null() && !output.exists());
        let account = run("--force");
        planned["output"] = output.to_str().into();
        assert_eq!(planned, account);
        assert_eq!(read(&input), bytes);
        assert_eq!(account["marked"], code == 1);
        Checked::deep(&output).is(account["output_verdict"].as_str().unwrap());
        Rescued { account, output, _scratch: scratch }
    }

    /// Asserts that the mark is all that is wrong with the result, and returns the lost entries.
    #[track_caller]
    pub fn losses(&self) -> Vec<&str> {
        assert_eq!(self.account["fit_for"], "analysis");
        for checked in [Checked::quick(&self.output), Checked::deep(&self.output)] {
            assert_eq!(checked.is("suspect").alarms(), ["rescue.lossy"], "{:#}", self.account);
        }
        let lost = self.account["lost"].as_array().unwrap();
        lost.iter().map(|loss| loss["what"].as_str().unwrap()).collect()
    }

    #[track_caller]
    pub fn is(&self, original: &[u8]) {
        assert!(read(&self.output) == original, "it is not the original: {:#}", self.account);
    }
}
