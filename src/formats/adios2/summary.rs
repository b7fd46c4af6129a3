//! What `info` shows of an output.

use itertools::Itertools;

use super::files::FIRST_SUBFILE;
use super::iterations;
use super::output::{Output, Structure};
use crate::openpmd::Series;
use crate::{Summary, Value, text};

pub fn of(output: &Output, series: Option<&Series>) -> Summary {
    let identity = iterations::identity(output);
    let mut summary = Summary { kind: "no usable index".into(), identity, ..Summary::default() };
    let Some(header) = output.header else { return summary };
    summary.kind = "steps of variables".into();
    let (engine, library) = (header.engine.to_string(), header.library_version());
    summary.add("engine", engine);
    summary.add("library", library);
    summary.add_worded(
        "closed",
        !header.is_active,
        [if header.is_active { "no" } else { "yes" }.into()],
    );
    let shown_as_one = if header.is_flattened { ", which the library shows as one" } else { "" };
    let steps = output.steps.len();
    summary.add_worded("steps", steps, [text::count(steps) + shown_as_one]);
    if let Some((least, most)) = output.steps.iter().map(|step| step.writers).minmax().into_option()
    {
        let words = [least, most].into_iter().dedup().map(text::count).join(" to ");
        summary.add_worded("writers", most, [words]);
    }
    summary.add("subfiles", output.source.files().filter(|it| it.number >= FIRST_SUBFILE).count());
    if let Some(hosts) = output.hosts() {
        let words = text::some_of(hosts.iter().unique(), 6);
        summary.add_worded("hosts", Value::list(hosts), [words]);
    }
    summary.add("variables", output.origins.iter().map(|it| &it.declared.name).unique().count());
    if header.is_fortran || matches!(&output.structure, Structure::Bp4(it) if it.is_fortran) {
        let words = "Fortran's; shapes are shown reversed, as Python sees them";
        summary.add_worded("order", "fortran", [words.into()]);
    }
    series.into_iter().for_each(|series| series.add_to(&mut summary));
    summary
}
