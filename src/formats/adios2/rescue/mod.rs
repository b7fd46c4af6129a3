//! Planning a new output of the steps that are whole.

mod bp4;
mod bp5;
mod recovery;

use itertools::Itertools;

use super::codes;
use super::files::{DESCRIPTIONS, FIRST_SUBFILE, INDEX, MARK, METADATA};
use super::header::{self, Engine, Header};
use super::output::Output;
use crate::rescue::{self, Account, Evidence, Loss, Refusal, Rescue};
use crate::{Basis, ByteRange, Finding, Findings, RangeSet, Source, Splice, text};

/// The finding for the mark of an earlier rescue.
pub fn mark(source: &Source) -> Option<Finding> {
    const LONGEST: u64 = 4096;
    let range = ByteRange::new(0, source.file_size(MARK)?.min(LONGEST)).in_file(MARK);
    let text = source.read_vec(range).unwrap_or_default();
    Some(rescue::marked(range, String::from_utf8_lossy(&text).trim_end()))
}

/// Stops the findings from advising a rescue if they leave no step for one.
pub fn rule_out_if_hopeless(output: &Output, findings: &mut Findings) {
    let has_unlisted =
        output.source.file_size(METADATA) > Some(output.metadata_size().max(header::SIZE));
    if !has_unlisted && !soundness(output, Evidence::of(findings.list())).contains(&true) {
        rescue::rule_out(findings);
    }
}

/// For each listed step, whether nothing of it is wrong or lost.
fn soundness(output: &Output, evidence: Evidence) -> Vec<bool> {
    // What a standard has against the content is no damage, and the rest is mended.
    let is_damage = |finding: &&Finding| {
        finding.code.basis != Basis::Schema
            && ![&codes::METADATA_GAP, &codes::STEP_NUMBERS].contains(&finding.code)
    };
    let findings = evidence.findings.iter().filter(is_damage).cloned().collect_vec();
    let places: RangeSet =
        Evidence { findings: &findings, ..evidence }.damaged_places().into_iter().collect();
    let losses = findings.iter().filter(|it| it.tells_of_loss() && it.code.basis != Basis::Seal);
    let hit: foldhash::HashSet<&String> = losses.flat_map(|finding| &finding.arrays).collect();
    let is_sound = |position: usize| {
        let step = &output.steps[position];
        !step.is_damaged
            && !step.bytes().any(|range| places.overlaps(range) || !output.source.holds(range))
            && !output.arrays_of(position).any(|id| hit.contains(&output.arrays[id].path))
    };
    (0..output.steps.len()).map(is_sound).collect()
}

/// A new output in the making.
struct Plan<'a> {
    output: &'a Output,
    sound: Vec<bool>,
    splice: Splice,
    account: Account,
    /// The numbers of the steps that it has with all their variables.
    whole: Vec<u64>,
    /// The step that a killed writer was at.
    unfinished: Option<String>,
}

pub fn plan<'a>(output: &Output, evidence: Evidence) -> Result<Rescue<'a>, Refusal> {
    if let Some(limit) = &output.limit {
        return Err(Refusal::Hopeless(format!(
            "dumpview cannot read all of its metadata: {limit}"
        )));
    }
    let (sound, (splice, account, whole)) = (soundness(output, evidence), Default::default());
    let mut plan = Plan { output, sound, splice, account, whole, unfinished: None };
    let engine = output.header.map(|header| header.engine).or_else(|| plan.engine_without_index());
    match engine {
        Some(Engine::Bp4) => bp4::rewrite(&mut plan),
        Some(Engine::Bp5) => bp5::rewrite(&mut plan, evidence.sibling)?,
        None => {}
    }
    let Plan { splice, mut account, whole, unfinished, .. } = plan;
    if whole.is_empty() {
        let cause = match (output.steps.is_empty(), account.lost.first()) {
            (false, _) => "no step is whole; `dumpview extract` reads what is left of them".into(),
            (true, Some(loss)) => format!("md.idx lists no step, and it has lost {}", loss.what),
            (true, None) => {
                "no step was finished, and the subfiles alone do not say what they hold".into()
            }
        };
        return Err(Refusal::Hopeless(cause));
    }
    account.restored.insert(0, format!("{}, byte for byte", text::numbered("step", whole)));
    if output.header.is_some_and(|header| header.is_active) {
        let without = unfinished.map(|step| format!(", without {step}")).unwrap_or_default();
        account.restored.push(format!("its closing{without}"));
    }
    let marked = move |mark: Option<&str>| {
        let mut splice = splice.clone();
        mark.into_iter().for_each(|text| splice.file(MARK).add(format!("{text}\n")));
        splice
    };
    Ok(Rescue::Splice(account, Box::new(marked)))
}

impl Plan<'_> {
    fn source(&self) -> &Source {
        &self.output.source
    }

    fn engine_without_index(&self) -> Option<Engine> {
        let start = self.source().read_vec(header::RANGE.in_file(METADATA)).ok()?;
        let described = self.source().file_size(DESCRIPTIONS).map(|_| Engine::Bp5);
        Header::read(&start).ok().map(|header| header.engine).or(described)
    }

    /// Appends some bytes of a file to its namesake.
    fn keep(&mut self, file: u32, range: ByteRange) {
        self.splice.file(file).keep(range.in_file(file));
    }

    /// Appends new words of 64 bits to a file.
    fn add_words(&mut self, file: u32, words: impl IntoIterator<Item = u64>) {
        self.splice.file(file).add(words.into_iter().flat_map(u64::to_le_bytes).collect_vec());
    }

    /// Begins `md.idx` with its own header, but for the active flag.
    fn keep_header(&mut self, header: Header) {
        let flag = header.engine.active_flag();
        self.keep(INDEX, ByteRange::new(0, flag.start));
        match header.is_active {
            true => self.splice.file(INDEX).add([0]),
            false => self.keep(INDEX, flag),
        }
        self.keep(INDEX, ByteRange::new(flag.end, header::SIZE));
    }

    /// The subfiles that are there, with their sizes.
    fn subfiles(&self) -> Vec<(u32, u64)> {
        let all = self.source().files().filter(|file| file.number >= FIRST_SUBFILE);
        all.map(|file| (file.number, file.range.len())).collect()
    }

    /// Notes the loss of the listed step at a position.
    fn lose(&mut self, position: usize, is_left_empty: bool) {
        let step = &self.output.steps[position];
        let ids = self.output.arrays_of(position);
        let fate = match (is_left_empty, step.is_damaged) {
            (false, _) => "",
            (true, false) => ", which is left empty so that the later ones keep their numbers",
            (true, true) => {
                " and any attributes set in it; it is left empty so that the later ones keep their numbers"
            }
        };
        let arrays = ids.map(|id| self.output.arrays[id].path.clone()).collect();
        self.account.lost.push(Loss {
            what: format!("step {}{fate}", step.number),
            arrays,
            boxes: Vec::new(),
        });
    }

    fn lose_unlisted(&mut self, what: String) {
        self.account.lost.push(Loss { what, ..Loss::default() });
    }

    /// Only its record in `md.idx` makes a step part of the output, so what a killed writer began
    /// after the last one is no loss. In an output that was closed, it once had that record.
    fn leave_unfinished(&mut self, number: u64) {
        let step = format!("step {number}, which was begun but never finished");
        match self.output.header.is_some_and(|header| header.is_active) {
            true => self.unfinished = Some(step),
            false => self.lose_unlisted(format!("step {number}, of which only a part is left")),
        }
    }

    fn note_gaps(&mut self, bytes: u64) {
        let words = format!(
            "the order of md.0, without {} that a killed writer left in it",
            text::size(bytes)
        );
        self.account.restored.extend((bytes > 0).then_some(words));
    }
}
