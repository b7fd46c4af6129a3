//! The guide says what its commands, keys and notebook really give.

use std::path::Path;
use std::process::Command;

use crate::support::inspector::{LARGE, Visit};
use crate::support::python::has_modules;
use crate::support::{BINARY, Run, Scratch, in_repository, isolated};

const GUIDE: &str = include_str!("../../../docs/guide.md");

/// Each fenced block in a language, and the text that follows it.
fn blocks(language: &str) -> Vec<(&'static str, &'static str)> {
    let fence = format!("```{language}\n");
    GUIDE.split(&fence).skip(1).map(|rest| rest.split_once("```").unwrap()).collect()
}

/// Whether the lines are those shown, where `...` stands for any number of them.
fn fits(shown: &[&str], lines: &[&str]) -> bool {
    match shown {
        [] => lines.is_empty(),
        ["...", rest @ ..] => (0..=lines.len()).any(|skipped| fits(rest, &lines[skipped..])),
        [line, rest @ ..] => lines.first() == Some(line) && fits(rest, &lines[1..]),
    }
}

#[test]
fn the_commands_and_the_notebook_of_the_guide_print_what_it_shows() {
    let scratch = Scratch::new();
    let run = in_repository("assets/dead-job/run");
    Run::of(Command::new("cp").arg("-r").arg(run).arg(scratch.dir())).exits(0);
    let programs = Path::new(BINARY).parent().unwrap().display();
    let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
    let run = |program: &str, script: &str| {
        Run::of(
            isolated(program).args(["-c", script]).env("PATH", &path).current_dir(scratch.dir()),
        )
    };
    let commands = blocks("console");
    assert!(commands.len() >= 8);
    for (block, _) in commands {
        let (command, shown) = block.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
        let printed = run("bash", &format!("exec 2>&1; {command}")).stdout;
        let [shown, lines] = [shown, &printed].map(|text| text.lines().collect::<Vec<_>>());
        assert!(fits(&shown, &lines), "{command} prints\n{printed}");
    }
    if has_modules("numpy") {
        let [(notebook, after)] = blocks("python")[..] else { panic!("not one notebook") };
        let printed = run("python3", notebook).exits(0).stdout;
        assert_eq!(after.split('`').nth(1), Some(printed.trim()));
    }
}

#[test]
fn the_keys_of_the_guide_lead_where_it_says() {
    let mut visit = Visit::open(&in_repository("assets/dead-job/run"), LARGE);
    let steps: Vec<_> = GUIDE.lines().filter(|line| line.starts_with("| `")).collect();
    assert!(steps.len() >= 5);
    for step in steps {
        let quoted: Vec<_> = step.split('`').skip(1).step_by(2).collect();
        let [key, shown] = quoted[..] else { panic!("not a key and a text: {step}") };
        visit.press(&key.replace("Tab", "\t").replace("Enter", "\r")).shows(shown);
    }
}
