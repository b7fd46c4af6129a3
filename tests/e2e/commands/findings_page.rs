//! `docs/findings.md` lists every code, and nothing else.

use dumpview_formats::codes::every_code;
use itertools::Itertools;

use crate::support::in_repository;

const INTRODUCTION: &str = "\
# Findings

Every finding has a code that never changes. An **error** makes the verdict `damaged`, a **warning** makes it `suspect`,
and a **note** leaves it `ok`. `--ignore CODE` turns that code's warnings into notes; errors cannot be ignored.
The severity shown is the usual one, and the cause says when it differs.

This page is generated from the codes in the source: `UPDATE_DOCS=1 cargo test findings_page`.
";

fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    let by_prefix = every_code().map(|code| (code.id.split_once('.').unwrap().0, code));
    for (prefix, codes) in
        by_prefix.into_group_map().into_iter().sorted_by_key(|(prefix, _)| *prefix)
    {
        page += &format!(
            "\n## `{prefix}`\n\n| Code | Severity | Cause | Remedy |\n|---|---|---|---|\n"
        );
        for code in codes {
            let remedy = code.remedy.words().replace("{file}", "FILE").replace("{dir}", "DIR");
            page += &format!(
                "| `{}` | {} | {} | {remedy} |\n",
                code.id,
                code.severity.name(),
                code.cause
            );
        }
    }
    page
}

#[test]
fn findings_page_is_complete() {
    assert_eq!(every_code().map(|code| code.id).duplicates().collect_vec(), [""; 0]);
    let path = in_repository("docs/findings.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, page()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page(),
        "run `UPDATE_DOCS=1 cargo test findings_page`"
    );
}
