//! `dumpview plan`.

use std::path::PathBuf;

use dumpview_engine::assign::{
    AssignError, Balance, MAX_READERS, Method, Plan, Read, Readers, Strategy,
};
use dumpview_formats::{Array, ArrayId, IndexBox, Layout, text};
use serde::Serialize;

use crate::output::places::{Places, RangeJson};
use crate::output::plan::{comparison, detail};
use crate::partial;
use crate::{Context, Failure, Outcome, Status};

const STRATEGIES: &str = "\
Strategies:
  balanced              equal stored bytes, each reader's in one stretch of the file
  round-robin           blocks in turn
  round-robin-of-ranks  writers in turn
  blocks                equally many consecutive blocks
  blocks-of-ranks       equally many consecutive writers
  slice[:AXIS]          equal slices of each array
  bin-packing[:AXIS]    largest pieces first, up to twice an even share
  by-hostname[,WITHIN[,FALLBACK]]
                        WITHIN among the readers on the writer's host, FALLBACK for the rest;
                        FALLBACK may also be fail or discard";

/// Show what each of N readers would read, and how evenly
#[derive(clap::Args)]
#[command(after_help = STRATEGIES)]
pub struct Args {
    /// A checkpoint
    file: PathBuf,
    /// Arrays, by their whole paths or their last components [default: all]
    #[arg(value_name = "ARRAY")]
    arrays: Vec<String>,
    /// The number of readers
    #[arg(long, value_name = "N")]
    readers: usize,
    /// Show this strategy reader by reader [default: compare them all]
    #[arg(long, value_name = "S")]
    strategy: Option<Strategy>,
    /// List every read, with its byte range
    #[arg(long, requires = "strategy")]
    blocks: bool,
    /// The readers' hosts in rank order, as in a,a,b or a:2,b
    #[arg(long, value_name = "HOSTS", value_parser = parse_hosts)]
    reader_hosts: Option<Hosts>,
    /// The writers' hosts in rank order [default: the file's rank table, or else the readers']
    #[arg(long, value_name = "HOSTS", value_parser = parse_hosts, requires = "reader_hosts")]
    writer_hosts: Option<Hosts>,
}

/// The host of each rank.
#[derive(Clone)]
struct Hosts(Vec<String>);

fn parse_hosts(list: &str) -> Result<Hosts, String> {
    let mut hosts = Vec::new();
    for entry in list.split(',') {
        let (name, ranks) = entry.split_once(':').unwrap_or((entry, "1"));
        let ranks = ranks.parse().ok().filter(|_| !name.is_empty());
        let ranks = ranks.ok_or_else(|| format!("`{entry}` is neither HOST nor HOST:RANKS"))?;
        if ranks > MAX_READERS - hosts.len() {
            return Err(format!("the limit is {}", text::counted(MAX_READERS, "rank")));
        }
        hosts.extend(std::iter::repeat_n(name.to_owned(), ranks));
    }
    Ok(Hosts(hosts))
}

#[derive(Serialize)]
struct PlanJson<'a> {
    path: String,
    strategy: String,
    readers: usize,
    stored_bytes: u64,
    read_bytes: u64,
    min_bytes: u64,
    max_bytes: u64,
    imbalance: f64,
    reads: usize,
    idle_readers: usize,
    unassigned_blocks: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    reader_list: Option<Vec<ReaderJson<'a>>>,
}

#[derive(Serialize)]
struct ReaderJson<'a> {
    reader: usize,
    host: Option<&'a str>,
    bytes: u64,
    read_list: Vec<ReadJson<'a>>,
}

#[derive(Serialize)]
struct ReadJson<'a> {
    array: &'a str,
    block: u64,
    writer: Option<u32>,
    #[serde(flatten)]
    region: &'a IndexBox,
    #[serde(flatten)]
    range: RangeJson,
    bytes: u64,
}

/// Runs the command.
pub fn run(args: &Args, context: &Context) -> Outcome {
    args.readers(None)?;
    let file = context.open(&args.file)?;
    let readers = args.readers(file.layout.parsed.writer_hosts())?;
    let Some(ids) = partial::select(&file, &args.arrays, context)? else {
        return Ok(Status::Bad);
    };
    let (arrays, source) = (&file.layout.arrays[..], &file.layout.source);
    let status = match args.strategy {
        Some(strategy) => show_one(args, strategy, &file.layout, &ids, &readers, context)?,
        None => compare_all(args, arrays, &ids, &readers, context),
    };
    let is_cut = ids.iter().any(|&id| !arrays[id].is_complete_in(source));
    Ok(status.max(partial::conclude(&file, &args.arrays, is_cut, context)))
}

fn show_one(
    args: &Args,
    strategy: Strategy,
    layout: &Layout,
    ids: &[ArrayId],
    readers: &Readers,
    context: &Context,
) -> Outcome {
    let (arrays, places) = (&layout.arrays[..], Places::of(&layout.source));
    let axes = ids.iter().map(|&id| arrays[id].shape.len()).max().unwrap_or(0).max(1);
    let mut asked = strategy.methods().into_iter().filter_map(Method::axis);
    if let Some(axis) = asked.find(|axis| *axis >= axes) {
        let cause = format!("there is no axis {axis} to cut along; the last is {}", axes - 1);
        return Err(Failure::at(&args.file, cause));
    }
    let plan =
        Plan::new(arrays, ids, strategy, readers).map_err(|error| args.refusal(strategy, error))?;
    if context.common.json {
        let own = plan.reads.iter().enumerate().map(|(reader, reads)| ReaderJson {
            reader,
            host: readers.host(reader),
            bytes: plan.balance.bytes[reader],
            read_list: reads.iter().map(|read| read_json(read, arrays, places)).collect(),
        });
        let reader_list = Some(own.collect());
        context.out.json(&PlanJson { reader_list, ..args.json(strategy, &plan.balance) });
    } else {
        context.out.lines(detail(strategy, &plan, arrays, places, readers, args.blocks));
    }
    Ok(Status::Good)
}

fn compare_all(
    args: &Args,
    arrays: &[Array],
    ids: &[ArrayId],
    readers: &Readers,
    context: &Context,
) -> Status {
    let (mut balances, mut status) = (Vec::new(), Status::Good);
    for strategy in Strategy::choices(args.reader_hosts.is_some()) {
        match Plan::new(arrays, ids, strategy, readers) {
            Ok(plan) => balances.push((strategy, plan.balance)),
            Err(error) => status = context.complain(&args.refusal(strategy, error)),
        }
    }
    if context.common.json {
        balances
            .iter()
            .for_each(|(strategy, balance)| context.out.json(&args.json(*strategy, balance)));
    } else {
        context.out.lines(comparison(&balances));
    }
    status
}

impl Args {
    /// `stored` has the writers' hosts, if the file says.
    fn readers(&self, stored: Option<Vec<String>>) -> Result<Readers, Failure> {
        let readers = match &self.reader_hosts {
            None => Readers::new(self.readers),
            Some(Hosts(hosts)) if hosts.len() != self.readers => {
                let (named, count) =
                    (text::counted(hosts.len(), "rank"), text::count(self.readers));
                let cause = format!("--reader-hosts names {named}, but --readers is {count}");
                return Err(Failure::Refused(cause));
            }
            Some(own) => Readers::on_hosts(
                own.0.clone(),
                self.writer_hosts.clone().map(|given| given.0).or(stored).unwrap_or(own.0.clone()),
            ),
        };
        readers.map_err(|error| Failure::Refused(error.to_string()))
    }

    fn refusal(&self, strategy: Strategy, error: AssignError) -> Failure {
        let remedy =
            if error == AssignError::NoHosts { "; give them with --reader-hosts" } else { "" };
        Failure::at(&self.file, format!("{strategy}: {error}{remedy}"))
    }

    fn json(&self, strategy: Strategy, balance: &Balance) -> PlanJson<'static> {
        PlanJson {
            path: self.file.to_string_lossy().into(),
            strategy: strategy.to_string(),
            readers: self.readers,
            stored_bytes: balance.stored_bytes,
            read_bytes: balance.read_bytes(),
            min_bytes: balance.least(),
            max_bytes: balance.most(),
            imbalance: balance.imbalance(),
            reads: balance.reads,
            idle_readers: balance.idle_readers(),
            unassigned_blocks: balance.unassigned_blocks,
            reader_list: None,
        }
    }
}

fn read_json<'a>(read: &'a Read, arrays: &'a [Array], places: Places) -> ReadJson<'a> {
    let array = &arrays[read.array];
    let block = array.block(read.block);
    ReadJson {
        array: &array.path,
        block: block.id,
        writer: block.writer,
        region: &read.region,
        range: places.json(read.range),
        bytes: read.bytes,
    }
}
