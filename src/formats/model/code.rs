//! The kinds of finding.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Severity;

/// A kind of finding. The manual's list of findings is generated from these.
#[derive(Debug, PartialEq, Eq)]
pub struct Code {
    /// The stable name that scripts rely on, such as `shamrock.truncated`.
    pub id: &'static str,
    /// What such a finding rests on.
    pub basis: Basis,
    /// Its usual severity; `cause` says when it has another.
    pub severity: Severity,
    /// What it means and how it comes about.
    pub cause: &'static str,
    /// What to do next.
    pub remedy: Remedy,
}

/// What a finding rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The rules of the file's format, or the mark of a rescue.
    Format,
    /// The rules of a standard or a code that builds on the format, such as openPMD.
    Schema,
    /// What is suspect in the values of any format.
    Values,
    /// The file's seal.
    Seal,
    /// The comparison with the file's predecessor.
    Predecessor,
    /// The other files of its checkpoint and its series.
    Series,
}

/// What to do about a finding. In its words, `{file}` and `{dir}` stand for the file's path and
/// its folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remedy<Words = &'static str> {
    /// Nothing needs doing.
    Nothing(Words),
    /// `dumpview rescue` can help.
    Rescue(Words),
    /// It is often harmless, and `--ignore` then accepts it.
    Ignorable(Words),
    /// The code still restarts from the file, unless something else is wrong with it.
    Usable(Words),
    /// Anything else.
    Advice(Words),
}

impl<Words: AsRef<str>> Remedy<Words> {
    /// How it reads.
    pub fn words(&self) -> &str {
        let (Remedy::Nothing(words)
        | Remedy::Rescue(words)
        | Remedy::Ignorable(words)
        | Remedy::Usable(words)
        | Remedy::Advice(words)) = self;
        words.as_ref()
    }

    /// The same remedy in other words.
    pub fn reworded(&self, reword: impl FnOnce(&str) -> String) -> Remedy<String> {
        let words = reword(self.words());
        match self {
            Remedy::Nothing(_) => Remedy::Nothing(words),
            Remedy::Rescue(_) => Remedy::Rescue(words),
            Remedy::Ignorable(_) => Remedy::Ignorable(words),
            Remedy::Usable(_) => Remedy::Usable(words),
            Remedy::Advice(_) => Remedy::Advice(words),
        }
    }
}

/// Declares [`Code`]s as statics, in groups under their [`Basis`], and `ALL`, which lists them.
macro_rules! declare_codes {
    ($([$basis:ident] $($name:ident: $severity:ident $id:literal, $cause:expr, $remedy:expr;)+)+) => {
        $($(
            #[doc = concat!("The finding `", $id, "`.")]
            pub static $name: $crate::Code = $crate::Code {
                id: $id,
                basis: $crate::Basis::$basis,
                severity: $crate::Severity::$severity,
                cause: $cause,
                remedy: $remedy,
            };
        )+)+
        /// Every code of this module.
        pub static ALL: &[&$crate::Code] = &[$($(&$name,)+)+];
    };
}
pub(crate) use declare_codes;

// A code travels between processes by its id.
impl Serialize for Code {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.id.serialize(to)
    }
}

impl<'a> Deserialize<'a> for &'static Code {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        let id = String::deserialize(from)?;
        crate::codes::code_named(&id).ok_or_else(|| D::Error::custom("unknown code"))
    }
}
