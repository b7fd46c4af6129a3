//! Reading plans as text.

use dumpview_engine::assign::{Balance, Plan, Read, Readers, Strategy, merge_by_source};
use dumpview_formats::{Array, ByteRange, text};

use super::Align::{Left, Right};
use super::places::Places;
use super::{Line, Table, style};

/// How many of a reader's boxes its row names.
const SHOWN_BOXES: usize = 2;

/// A row for each strategy.
pub fn comparison(balances: &[(Strategy, Balance)]) -> impl Iterator<Item = Line> {
    let figures =
        ["imbalance", "most", "least", "in all", "reads", "idle"].map(|title| (title, Right));
    let mut table = Table::new(&[&[("strategy", Left)], &figures[..]].concat());
    for (strategy, balance) in balances {
        let names = [strategy.to_string(), format!("{:.2}", balance.imbalance())];
        let sizes = [balance.most(), balance.least(), balance.read_bytes()].map(text::size);
        let counts = [balance.reads, balance.idle_readers()].map(text::count);
        table.row(names.into_iter().chain(sizes).chain(counts));
    }
    let headline = balances.first().map(|(_, balance)| Line::from(task(balance)));
    headline.into_iter().chain(table.lines("  "))
}

/// A row for each reader, or with `every_read`, for each read.
pub(crate) fn detail(
    strategy: Strategy,
    plan: &Plan,
    arrays: &[Array],
    places: Places,
    readers: &Readers,
    every_read: bool,
) -> impl Iterator<Item = Line> {
    let balance = &plan.balance;
    let mut headline = Line::of(style::STRONG, strategy.to_string()).plain(format!(
        ": {}; imbalance {:.2}",
        task(balance),
        balance.imbalance()
    ));
    if balance.unassigned_blocks > 0 {
        let left = text::counted(balance.unassigned_blocks, "block");
        headline = headline.plain(format!("; {left} without a reader"));
    }
    let table = if every_read { read_table } else { reader_table };
    std::iter::once(headline).chain(table(plan, arrays, places, readers).lines("  "))
}

fn task(balance: &Balance) -> String {
    let (stored, readers) = (balance.stored_bytes, balance.bytes.len());
    let even = text::size(stored.div_ceil(readers as u64));
    format!("{} for {}, {even} each if even", text::size(stored), text::counted(readers, "reader"))
}

fn reader_name(reader: usize, readers: &Readers) -> String {
    readers.host(reader).map_or_else(|| reader.to_string(), |host| format!("{reader} on {host}"))
}

fn reader_table(plan: &Plan, arrays: &[Array], places: Places, readers: &Readers) -> Table {
    let figures = ["reader", "size", "reads", "from", "to"].map(|title| (title, Right));
    let mut table = Table::new(&[&figures[..], &[("elements", Left)]].concat());
    for (reader, reads) in plan.reads.iter().enumerate() {
        let size = text::size(plan.balance.bytes[reader]);
        let mut cells = vec![reader_name(reader, readers), size, text::count(reads.len())];
        if let Some(span) = reads.iter().map(|read| read.range).reduce(ByteRange::hull) {
            cells.extend([
                places.offset(span.start),
                places.offset(span.end),
                boxes(reads, arrays),
            ]);
        }
        table.row(cells);
    }
    table
}

/// The first few boxes that the reads add up to.
fn boxes(reads: &[Read], arrays: &[Array]) -> String {
    let merged = merge_by_source(reads.iter().map(|read| (read.region.clone(), read.array)));
    let named = merged.into_iter().flat_map(|(array, mut regions)| {
        regions.sort_by(|a, b| a.start.cmp(&b.start));
        regions.into_iter().map(move |region| format!("{}{region}", arrays[array].path))
    });
    text::some_of(named, SHOWN_BOXES)
}

fn read_table(plan: &Plan, arrays: &[Array], places: Places, readers: &Readers) -> Table {
    let names = ["array", "block", "index"].map(|title| (title, Left));
    let figures = ["offset", "length", "bytes"].map(|title| (title, Right));
    let mut table = Table::new(&[&[("reader", Right)], &names[..], &figures[..]].concat());
    for (reader, reads) in plan.reads.iter().enumerate() {
        for read in reads {
            let array = &arrays[read.array];
            let block = array.block_name(&array.block(read.block));
            let names =
                [reader_name(reader, readers), array.path.clone(), block, read.region.to_string()];
            let figures = [
                places.offset(read.range.start),
                read.range.len().to_string(),
                read.bytes.to_string(),
            ];
            table.row(names.into_iter().chain(figures));
        }
    }
    table
}
