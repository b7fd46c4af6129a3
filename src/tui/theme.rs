//! Colours and symbols, and what becomes of them on a plainer terminal.
//!
//! Text keeps to the terminal's own foreground and named colours, which suit its background,
//! light or dark. Only filled areas have colours of ours, and they set the ink on them too.

use dumpview_engine::Verdict;
use dumpview_formats::{Kind, Severity};
use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier, Style};

/// How many colours a terminal shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Colours {
    /// None; bold, underlined and reversed text remain.
    None,
    /// The 16 named ones.
    Named,
    /// The palette of 256.
    Indexed,
    /// Any.
    True,
}

/// What the terminal can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Theme {
    /// Its colours.
    pub colours: Colours,
    /// Whether to keep to ASCII.
    pub ascii: bool,
}

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);
pub const DIM: Style = Style::new().add_modifier(Modifier::DIM);
pub const REVERSED: Style = Style::new().add_modifier(Modifier::REVERSED);
pub const UNDERLINED: Style = Style::new().add_modifier(Modifier::UNDERLINED);
pub const ACCENT: Style = BOLD.fg(Color::Cyan);
pub const BAD: Style = BOLD.fg(Color::Red);
pub const GOOD: Style = BOLD.fg(Color::Green);

/// Each symbol that the inspector draws, with its stand-in.
const ASCII: &[(&str, char)] = &[
    ("─━", '-'),
    ("│▕", '|'),
    ("┌┐└┘├┬", '+'),
    ("▸→", '>'),
    ("←", '<'),
    ("▾↓", 'v'),
    ("↑▴", '^'),
    ("…", '~'),
    ("·▁▂", '.'),
    ("░▃▄", ':'),
    ("▒≡▅▆", '='),
    ("▓", '%'),
    ("█▇▀", '#'),
    ("◆", '@'),
    ("★", '*'),
    ("╱", '/'),
];

/// Far apart from each other, and from the red and yellow of damage.
const CATEGORIES: [(u8, u8, u8); 10] = [
    (78, 137, 199),
    (92, 176, 122),
    (156, 122, 204),
    (72, 182, 190),
    (168, 146, 112),
    (112, 112, 208),
    (150, 180, 88),
    (200, 138, 186),
    (56, 138, 130),
    (140, 174, 222),
];
const NAMED_CATEGORIES: [Color; 6] =
    [Color::Blue, Color::Green, Color::Magenta, Color::Cyan, Color::LightBlue, Color::LightGreen];

/// From dark to light, so that it reads without telling hues apart.
const RAMP: [[f64; 3]; 5] =
    [[52., 30., 104.], [54., 92., 150.], [36., 148., 142.], [104., 200., 98.], [248., 232., 60.]];
const NAMED_RAMP: [Color; 6] =
    [Color::Blue, Color::LightBlue, Color::Cyan, Color::Green, Color::Yellow, Color::LightYellow];

impl Theme {
    /// What the environment says of the terminal: `NO_COLOR`, `COLORTERM`, `TERM` and the locale.
    pub fn detect() -> Self {
        let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let term = set("TERM").unwrap_or_default();
        let colours = match set("COLORTERM").as_deref() {
            _ if set("NO_COLOR").is_some() || term.starts_with("vt") => Colours::None,
            Some("truecolor" | "24bit") => Colours::True,
            _ if term.ends_with("direct") => Colours::True,
            _ if term.contains("256") || term.contains("kitty") => Colours::Indexed,
            _ => Colours::Named,
        };
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set);
        let ascii = locale.is_some_and(|locale| !locale.to_lowercase().contains("utf"));
        Theme { colours, ascii }
    }

    pub(crate) fn has_colour(self) -> bool {
        self.colours > Colours::None
    }

    /// The colour of one among like things: an array, a rank.
    pub(crate) fn category(self, number: usize) -> Color {
        let (red, green, blue) = CATEGORIES[number % CATEGORIES.len()];
        self.either(Color::Rgb(red, green, blue), NAMED_CATEGORIES[number % NAMED_CATEGORIES.len()])
    }

    /// The colour of a fraction between 0 and 1.
    pub(crate) fn ramp(self, fraction: f64) -> Color {
        let along = fraction.clamp(0.0, 1.0) * (RAMP.len() - 1) as f64;
        let low = (along as usize).min(RAMP.len() - 2);
        let mix =
            |c: usize| RAMP[low][c] + (RAMP[low + 1][c] - RAMP[low][c]) * (along - low as f64);
        self.either(
            Color::Rgb(mix(0) as u8, mix(1) as u8, mix(2) as u8),
            pick(&NAMED_RAMP, fraction),
        )
    }

    /// The symbol of a fraction between 0 and 1, where there are no colours.
    pub(crate) fn shade(self, fraction: f64) -> char {
        match self.ascii {
            true => pick(&['.', ':', '-', '=', '+', '%', '#'], fraction),
            false => pick(&['·', '░', '▒', '▓', '█'], fraction),
        }
    }

    /// The fill of what is sound, or has a finding of this severity.
    pub(crate) fn health(self, severity: Option<Severity>) -> Color {
        match severity {
            None | Some(Severity::Note) => self.either(Color::Rgb(84, 158, 112), Color::Green),
            Some(Severity::Warning) => self.either(Color::Rgb(236, 190, 60), Color::Yellow),
            Some(Severity::Error) => self.either(Color::Rgb(208, 48, 52), Color::Red),
        }
    }

    /// The fill of metadata, and of whatever has no colour of its own.
    pub(crate) fn neutral(self) -> Color {
        self.either(Color::Rgb(142, 146, 156), Color::Gray)
    }

    /// Legible ink on a fill; plain text where there are no colours.
    pub(crate) fn on(self, fill: Color) -> Style {
        let dark = match fill {
            Color::Rgb(r, g, b) => 3 * u32::from(r) + 6 * u32::from(g) + u32::from(b) < 1150,
            named => matches!(named, Color::Red | Color::Blue | Color::Magenta),
        };
        let ink = match dark {
            true => self.either(Color::Rgb(255, 255, 255), Color::White),
            false => self.either(Color::Rgb(0, 0, 0), Color::Black),
        };
        if self.has_colour() { PLAIN.fg(ink).bg(fill) } else { PLAIN }
    }

    pub(crate) fn badge(self, severity: Option<Severity>) -> Style {
        match severity {
            Some(Severity::Note) => DIM,
            _ if self.has_colour() => self.on(self.health(severity)).patch(BOLD),
            _ => REVERSED.patch(BOLD),
        }
    }

    pub(crate) fn verdict(self, verdict: Verdict) -> Style {
        self.badge(match verdict {
            Verdict::Ok => None,
            Verdict::Suspect | Verdict::Inconclusive => Some(Severity::Warning),
            Verdict::Damaged => Some(Severity::Error),
        })
    }

    fn either(self, fine: Color, named: Color) -> Color {
        if self.colours >= Colours::Indexed { fine } else { named }
    }

    /// Brings a finished frame down to what the terminal can show.
    pub(crate) fn reduce(self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            (cell.fg, cell.bg) = (self.reduced(cell.fg), self.reduced(cell.bg));
            if self.ascii && !cell.symbol().is_ascii() {
                let known = ASCII.iter().find(|(symbols, _)| symbols.contains(cell.symbol()));
                cell.set_char(known.map_or('?', |&(_, plain)| plain));
            }
        }
    }

    fn reduced(self, colour: Color) -> Color {
        // The six levels of the palette's cube are 0, 95, 135, 175, 215 and 255.
        let level = |value: u8| if value < 48 { 0 } else { (value.max(75) - 35) / 40 };
        match (self.colours, colour) {
            (Colours::None, _) => Color::Reset,
            (Colours::Indexed, Color::Rgb(r, g, b)) => {
                Color::Indexed(16 + 36 * level(r) + 6 * level(g) + level(b))
            }
            _ => colour,
        }
    }
}

/// The entry at a fraction of the way through a list.
pub fn pick<T: Copy>(list: &[T], fraction: f64) -> T {
    list[((fraction * list.len() as f64) as usize).min(list.len() - 1)]
}

/// The symbol that says a severity without colour.
pub fn mark(severity: Severity) -> char {
    match severity {
        Severity::Note => 'i',
        Severity::Warning => '!',
        Severity::Error => 'X',
    }
}

/// The style of names and bytes of a kind.
pub fn of_kind(kind: Kind) -> Style {
    match kind {
        Kind::Group => PLAIN,
        Kind::Header => PLAIN.fg(Color::Cyan),
        Kind::Index => PLAIN.fg(Color::Magenta),
        Kind::Data => PLAIN.fg(Color::Green),
        Kind::Padding | Kind::Gap => DIM,
    }
}

/// What bytes of a kind are, in a word or two.
pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Group => "group",
        Kind::Header => "header",
        Kind::Index => "index",
        Kind::Data => "data",
        Kind::Padding => "padding",
        Kind::Gap => "unclaimed bytes",
    }
}
