//! What can be copied of the selection.

use dumpview_engine::shell;
use itertools::Itertools;

use crate::areas::View;
use crate::selection::Subject;
use crate::shared::Shared;

/// The choices after `y`: the key, what it copies, and the text.
pub fn choices(shared: &Shared) -> [(char, &'static str, String); 4] {
    let file = shared.document.file.path().to_string_lossy().into();
    [
        ('p', "path", path(shared)),
        ('o', "offset", (shared.selection.cursor - shared.file().start).to_string()),
        ('c', "command", command_line(shared)),
        ('f', "file", file),
    ]
}

/// The selected array, unless the selection is some other part of the file.
pub fn array_in_view(shared: &Shared) -> Option<&str> {
    let about_data = match (shared.settings.view, &shared.selection.subject) {
        (View::Structure, Subject::Node(_)) => shared.node.0.data.is_some(),
        (View::Structure | View::Map | View::Findings, Subject::Bytes) => {
            shared.selection.is_in_data(shared.layout())
        }
        _ => true,
    };
    shared.array().filter(|_| about_data).map(|(_, array)| array.path.as_str())
}

fn path(shared: &Shared) -> String {
    match (array_in_view(shared), &shared.selection.subject) {
        (Some(path), _) => path.into(),
        (None, Subject::Node(steps)) => format!("/{}", steps.iter().map(|s| &s.name).join("/")),
        (None, _) => shared.node.0.name.clone(),
    }
}

/// The command that prints what the view shows.
fn command_line(shared: &Shared) -> String {
    let file = shell::path_word(shared.document.file.path());
    let (array, selection) = (array_in_view(shared).map(shell::word), &shared.selection);
    let deep = shared.assessment.is_deep();
    let words = match (shared.settings.view, array, shared.settings.plan) {
        (View::Findings, ..) => format!("check{} {file}", if deep { " --deep" } else { "" }),
        (View::Space | View::Blocks, Some(array), Some(plan)) => {
            format!("plan {file} {array} --readers {} --strategy {}", plan.readers, plan.strategy)
        }
        (View::Blocks, Some(array), _) if deep => format!("stats {file} {array} --blocks"),
        (View::Space | View::Blocks, Some(array), _) => format!("ls {file} {array} --blocks"),
        (View::Values, Some(array), _) => {
            let row = selection
                .index
                .first()
                .map(|row| format!(" --slice {row}:{}", row.saturating_add(20)));
            format!("extract {file} {array}{} -o -", row.unwrap_or_default())
        }
        (View::Plot, Some(array), _) => format!("stats {file} {array}"),
        (View::Structure, Some(array), _) if selection.subject != Subject::Bytes => {
            format!("ls {file} {array} --blocks")
        }
        _ if selection.bytes.is_none() => format!("info {file}"),
        _ => {
            let member = shared.file_name().map(|name| shared.document.file.path().join(name));
            let file = member.map_or(file, |path| shell::path_word(&path));
            format!("explain {file} {}", selection.cursor - shared.file().start)
        }
    };
    format!("dumpview {words}")
}
