//! Paths taken apart at their numbers, and what the words in them usually mean.

use std::ops::Range;

use dumpview_formats::FORMATS;
use itertools::Itertools;

/// Words before a number that counts the writers of one checkpoint.
const RANK_WORDS: &[&str] = &["rank", "proc", "processor", "cpu"];
/// Words that do so only in a name with another number.
const WRITER_WORDS: &[&str] = &["process", "pe", "task", "node"];
/// Words before a number that tells simulations apart.
const SIMULATION_WORDS: &[&str] = &["run", "sim", "case", "seed", "test", "exp"];
/// Words before a number that tells the jobs or the outputs of one simulation apart.
const JOB_WORDS: &[&str] = &["job", "out", "output"];
/// Words that stand where other checkpoints of the same run have another such word, or a number.
const SLOT_WORDS: &[&str] = &[
    "", "*", "old", "new", "prev", "previous", "bak", "backup", "final", "last", "latest", "now",
    "current", "ping", "pong", "even", "odd",
];
const MONTHS: &[&str] =
    &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// A path taken apart at its numbers: there is one more text than there are numbers.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Name {
    pub texts: Vec<String>,
    pub digits: Vec<String>,
}

impl Name {
    /// Digits in the extension of a format, as in `.h5`, are no number.
    pub fn of(path: &str) -> Self {
        let mut name = Name { texts: vec![String::new()], digits: Vec::new() };
        for (position, field) in path.split_inclusive('.').enumerate() {
            let is_known = |known: &&str| field.trim_end_matches('.').eq_ignore_ascii_case(known);
            let is_extension = position > 0
                && FORMATS.iter().any(|format| format.extensions().iter().any(is_known));
            for (is_number, run) in &field.chars().chunk_by(|c| c.is_ascii_digit() && !is_extension)
            {
                if is_number {
                    name.digits.push(run.collect());
                    name.texts.push(String::new());
                } else if let Some(text) = name.texts.last_mut() {
                    text.extend(run);
                }
            }
        }
        name
    }

    pub fn numbers(&self) -> Vec<u64> {
        self.digits.iter().map(|digits| digits.parse().unwrap_or(u64::MAX)).collect()
    }

    /// The path again, with what `replace` gives in the place of the number at a position.
    pub fn with(&self, replace: impl Fn(usize) -> Option<String>) -> String {
        let numbers = self.digits.iter().enumerate();
        let numbers = numbers.map(|(position, digits)| replace(position).unwrap_or(digits.clone()));
        self.texts.iter().cloned().interleave(numbers).collect()
    }

    /// Whether a number could as well be part of a word, as in `test2` or `bulk.1d`.
    pub fn is_incidental(&self, position: usize) -> bool {
        self.digits[position].len() < 3
            && (self.texts[position].ends_with(char::is_alphabetic)
                || self.texts[position + 1].starts_with(char::is_alphabetic))
    }

    /// Whether it has a number that is not incidental.
    pub fn has_counter(&self) -> bool {
        (0..self.digits.len()).any(|position| !self.is_incidental(position))
    }

    /// How many folders up from the file's name a number stands; 0 if it is in that name.
    pub fn height(&self, position: usize) -> usize {
        self.texts[position + 1..].iter().map(|text| text.matches('/').count()).sum()
    }

    /// The position of the number whose digits are these bytes of the file's name.
    pub fn position_of(&self, digits: &Range<usize>, file_name: &str) -> Option<usize> {
        let later = Name::of(file_name.get(digits.end..)?).digits.len();
        self.digits.len().checked_sub(later + 1)
    }

    /// The word before a number, in lower case: `rank` for `dump.rank_7.h5`.
    pub fn word_before(&self, position: usize) -> String {
        let text = self.texts[position].trim_end_matches(['_', '-', '.', '=']);
        text[text.trim_end_matches(char::is_alphabetic).len()..].to_lowercase()
    }

    /// In `rank_7` the word names the number after it, but in `64cpu_0007` the one before.
    pub fn names_a_writer(&self, position: usize) -> bool {
        let word = self.word_before(position);
        let is_a_unit = position > 0 && self.texts[position].to_lowercase().starts_with(&word);
        let is_for_writers =
            RANK_WORDS.contains(&&*word) || WRITER_WORDS.contains(&&*word) && self.digits.len() > 1;
        is_for_writers && !is_a_unit
    }

    /// In `run1` the number is the run's. In `run_0001` it is mostly that of the run's step.
    pub fn names_a_run(&self, position: usize) -> bool {
        ends_in_run_word(&self.word_before(position))
            && (self.is_incidental(position) || self.height(position) > 0)
    }

    /// Whether a number is that of a simulation's own folder, as in `case3/`.
    pub fn names_a_simulation(&self, position: usize) -> bool {
        self.height(position) > 0 && SIMULATION_WORDS.contains(&&*self.word_before(position))
    }

    /// Whether the numbers at these positions are one time with a decimal point, as in `t0.25`.
    pub fn is_decimal(&self, positions: &[usize]) -> bool {
        matches!(*positions, [whole, fraction] if fraction == whole + 1
            && self.texts[fraction] == "."
            && ["t", "time"].contains(&&*self.word_before(whole)))
    }

    /// Whether it has a date such as `2026-12-28` or `20261228`.
    pub fn has_date(&self) -> bool {
        let is_date = |digits: &str| {
            let field =
                |bytes: Range<usize>| digits.get(bytes).and_then(|field| field.parse().ok());
            matches!(
                (field(0..4), field(4..6), field(6..8)),
                (Some(1990..2100), Some(1..=12), Some(1..=31))
            )
        };
        let is_spread = |fields: &[String]| {
            fields.iter().map(String::len).eq([4, 2, 2]) && is_date(&fields.concat())
        };
        self.digits.iter().any(|digits| is_date(digits)) || self.digits.windows(3).any(is_spread)
    }
}

/// Whether a text ends in a word that tells runs apart.
pub(super) fn ends_in_run_word(text: &str) -> bool {
    words(text)
        .last()
        .is_some_and(|word| SIMULATION_WORDS.contains(&&*word) || JOB_WORDS.contains(&&*word))
}

/// The words of a path, in lower case.
pub(super) fn words(path: &str) -> impl Iterator<Item = String> {
    path.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// Two texts as what they begin with, what each has then, and what they end with. A word is never
/// cut, unless they differ in one letter only.
pub(super) fn difference<'a>(a: &'a str, b: &'a str) -> (&'a str, [&'a str; 2], &'a str) {
    fn common(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    }
    let mut start = common(a.chars(), b.chars());
    let mut end = common(a[start..].chars().rev(), b[start..].chars().rev());
    if a.len() != b.len() || a.len() - start - end > 1 {
        start = a[..start].trim_end_matches(char::is_alphabetic).len();
        end = a[a.len() - end..].trim_start_matches(char::is_alphabetic).len();
    }
    (&a[..start], [a, b].map(|text| &text[start..text.len() - end]), &a[a.len() - end..])
}

/// Whether a word may stand where another checkpoint of the same run has a number, or another letter.
pub(super) fn is_slot_word(word: &str) -> bool {
    SLOT_WORDS.contains(&word) || word.len() == 1 && word.chars().all(char::is_alphabetic)
}

/// How two shell patterns are related.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kinship {
    /// They differ in the name of a month.
    Months,
    /// They differ in a letter, in a word such as `old`, or in a word where one has its counter.
    Slots,
    None,
}

pub(super) fn kinship(a: &str, b: &str) -> Kinship {
    let (_, differing, _) = difference(a, b);
    let differing = differing.map(|text| text.trim_matches(['_', '-', '.', '~']).to_lowercase());
    let is_one_word = |text: &String| text.chars().all(char::is_alphabetic);
    match &differing {
        _ if differing.iter().all(|text| MONTHS.contains(&&**text)) => Kinship::Months,
        _ if differing.iter().all(|text| is_slot_word(text)) => Kinship::Slots,
        [counter, word] | [word, counter] if counter == "*" && is_one_word(word) => Kinship::Slots,
        _ => Kinship::None,
    }
}
