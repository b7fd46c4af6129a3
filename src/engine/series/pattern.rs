//! The user's own word on how names form checkpoints: `--pattern 'dump-{number}-{part}.h5'`.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use itertools::Itertools;
use rayon::prelude::*;

use super::counters::declared_position;
use super::family::Family;
use super::name::Name;
use super::runs::{Run, role_of};
use super::{Checkpoint, Grounds, ListedFile, Standing};
use crate::shell::name_of;

/// The paths of a run's files below its folder.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    typed: String,
    tokens: Vec<Token>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Token {
    Literal(char),
    /// What tells checkpoints apart: digits, or a word such as `final`.
    Number,
    /// What tells the files of one checkpoint apart.
    Part,
    /// What tells nothing.
    Any,
}

/// What a `{number}` stands for in one name: a number, or else a word.
type Counter = Result<u64, String>;

/// The text as a pattern that matches just that text.
pub(super) fn escaped(text: &str) -> String {
    text.chars()
        .flat_map(|c| ['\\'].into_iter().filter(move |_| "\\{}*".contains(c)).chain([c]))
        .collect()
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let typed = typed.trim().trim_start_matches("./");
        let mut tokens = Vec::new();
        let mut rest = typed.chars();
        while let Some(character) = rest.next() {
            let token = match character {
                '\\' => Token::Literal(rest.next().unwrap_or('\\')),
                '*' => Token::Any,
                '{' => {
                    let (word, after) =
                        rest.as_str().split_once('}').ok_or("a `{` is never closed")?;
                    rest = after.chars();
                    match &*word.trim().to_lowercase() {
                        "number" => Token::Number,
                        "part" => Token::Part,
                        _ => {
                            return Err(format!(
                                "`{{{word}}}` means nothing; write {{number}} for the step, {{part}} for the rank, or *"
                            ));
                        }
                    }
                }
                other => Token::Literal(other),
            };
            if token.is_wild() && tokens.last().is_some_and(|last: &Token| last.is_wild()) {
                return Err("nothing tells where one placeholder ends and the next begins".into());
            }
            tokens.push(token);
        }
        if typed.starts_with('/') {
            return Err("it has to be a path below the folder, not an absolute one".into());
        }
        Ok(Pattern { typed: typed.into(), tokens })
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.typed)
    }
}

impl Token {
    fn is_wild(self) -> bool {
        !matches!(self, Token::Literal(_))
    }
}

/// What the placeholders stand for in a path, if it matches.
fn captures<'a>(tokens: &[Token], text: &'a str) -> Option<Vec<(Token, &'a str)>> {
    let (&token, tokens) = match tokens.split_first() {
        Some((Token::Literal(own), tokens)) => return captures(tokens, text.strip_prefix(*own)?),
        Some(split) => split,
        None => return text.is_empty().then(Vec::new),
    };
    let is_digits = text.starts_with(|c: char| c.is_ascii_digit());
    let fits = |c: char| match token {
        Token::Number if is_digits => c.is_ascii_digit(),
        Token::Number => c.is_alphabetic(),
        _ => c != '/',
    };
    let longest = text.len() - text.trim_start_matches(fits).len();
    let shortest = usize::from(token != Token::Any);
    (shortest..=longest).rev().filter(|&end| text.is_char_boundary(end)).find_map(|end| {
        let mut captured = captures(tokens, &text[end..])?;
        captured.insert(0, (token, &text[..end]));
        Some(captured)
    })
}

impl Pattern {
    /// How many folders deep its files lie.
    pub(super) fn depth(&self) -> usize {
        self.tokens.iter().filter(|&&token| token == Token::Literal('/')).count()
    }

    pub(super) fn matches(&self, below: &str) -> bool {
        captures(&self.tokens, below).is_some()
    }

    /// The run that these files, which all match and are of one format, make.
    pub(super) fn run(&self, families: Vec<Family>) -> Run {
        let format = families[0].format;
        let below = families[0].files[0].below.clone();
        let tries = families.iter().map(|family| family.tries).max().unwrap_or(1);
        let has_parts = self.tokens.contains(&Token::Part);
        let mut groups: BTreeMap<(Vec<Counter>, usize), Vec<ListedFile>> = BTreeMap::new();
        for (nth, numbered) in families.into_iter().flat_map(|family| family.files).enumerate() {
            let captured = captures(&self.tokens, &numbered.below).unwrap_or_default();
            let of = |wanted| {
                captured.iter().filter(move |(token, _)| *token == wanted).map(|(_, text)| *text)
            };
            let key =
                of(Token::Number).map(|text| text.parse().map_err(|_| text.to_owned())).collect();
            let part = Name::of(&of(Token::Part).join("/"));
            let mut file = numbered.file;
            file.number = part.numbers().last().copied();
            let stem = part.with(|_| Some("*".into()));
            if stem.contains(char::is_alphabetic) {
                file.stem = stem.into();
            }
            groups.entry((key, if has_parts { 0 } else { nth })).or_default().push(file);
        }

        // The last folder with a number, if no file's own name has one that could vary within it.
        let levels = self.tokens.split(|&token| token == Token::Literal('/')).rev().collect_vec();
        let height = levels
            .iter()
            .position(|level| level.contains(&Token::Number))
            .filter(|&height| height > 0);
        let checkpoints = groups.into_par_iter().map(|((key, _), mut parts)| {
            parts.sort_by(|a, b| (&a.stem, a.number).cmp(&(&b.stem, b.number)));
            let numbers: Option<Vec<u64>> = key.into_iter().map(Result::ok).collect();
            let is_set = has_parts || is_declared_part(&parts[0]);
            let mut checkpoint =
                Checkpoint::of(parts, is_set, numbers.clone().unwrap_or_default(), tries);
            checkpoint.number = numbers.as_ref().and_then(|numbers| numbers.last().copied());
            checkpoint.key = checkpoint.key.and(numbers);
            let folders = checkpoint.parts.iter().map(|part| part.path.ancestors().nth(height?));
            checkpoint.folder = folders.dedup().exactly_one().ok().flatten().map(Path::to_owned);
            if let Some(folder) = checkpoint
                .folder
                .as_ref()
                .filter(|_| checkpoint.parts.iter().any(|part| part.number.is_none()) && has_parts)
            {
                checkpoint.path = folder.clone();
            }
            checkpoint
        });
        let checkpoints: Vec<Checkpoint> = checkpoints.collect();
        let shell = self
            .tokens
            .iter()
            .map(|token| if let Token::Literal(own) = token { *own } else { '*' });
        Run {
            pattern: shell.collect(),
            template: self.typed.clone(),
            format,
            standing: Standing::of(role_of(&checkpoints, format), ""),
            grounds: Grounds::Content,
            has_counter: true,
            is_numbered: true,
            is_nested: false,
            is_comparable: true,
            checkpoints,
            below,
        }
    }
}

/// No pattern makes a whole checkpoint of a file that says that it is a part.
fn is_declared_part(file: &ListedFile) -> bool {
    let name = name_of(&file.path);
    let convention = file.presumed.and_then(|format| format.convention(&name)).unwrap_or_default();
    let part = file.glance().identity.part;
    part.is_some_and(|part| declared_position(&Name::of(&name), &name, &convention, part).is_some())
}
