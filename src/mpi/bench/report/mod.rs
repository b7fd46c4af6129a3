//! The results as a table, JSON or CSV.

mod records;
mod table;

use dumpview_cli::Context;
use dumpview_cli::commands::bench::Args;

use super::cache::Nodes;
use super::measurement::Measurement;

/// Prints at least one measurement, in the form that the flags ask for.
pub fn print(measured: &[Measurement], args: &Args, nodes: &Nodes, context: &Context) {
    let out = &context.out;
    if context.common.json {
        measured.iter().for_each(|result| out.json(&records::object(result, nodes)));
    } else if args.csv {
        out.raw(|out| records::write_csv(out, measured, nodes, args.per_rank));
    } else {
        out.lines(table::lines(measured, args, nodes));
    }
}
