use anstyle::Style;
use dumpview_formats::text;
use unicode_width::UnicodeWidthStr;

/// The styles of the command line. Words always say what a colour says.
pub mod style {
    use anstyle::{AnsiColor, Style};
    use dumpview_engine::Verdict;
    use dumpview_formats::Severity;

    /// Headings and paths.
    pub const STRONG: Style = Style::new().bold();
    /// Labels.
    pub const FAINT: Style = Style::new().dimmed();

    /// The colour of a severity.
    pub fn of_severity(severity: Severity) -> Style {
        match severity {
            Severity::Error => of_verdict(Verdict::Damaged),
            Severity::Warning => of_verdict(Verdict::Suspect),
            Severity::Note => AnsiColor::Cyan.on_default(),
        }
    }

    /// The colour of a verdict.
    pub fn of_verdict(verdict: Verdict) -> Style {
        let colour = match verdict {
            Verdict::Ok => AnsiColor::Green,
            Verdict::Suspect => AnsiColor::Yellow,
            Verdict::Inconclusive => AnsiColor::Magenta,
            Verdict::Damaged => AnsiColor::Red,
        };
        colour.on_default().bold()
    }
}

/// The text, or so many of its characters and three dots.
pub fn abridged(text: String, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// One line of styled text, in which no character can act on a terminal.
#[derive(Clone, Default)]
pub struct Line(Vec<(Style, String)>);

impl Line {
    /// A line that begins with styled text.
    pub fn of(style: Style, text: impl AsRef<str>) -> Self {
        Line::default().styled(style, text)
    }

    /// Appends styled text.
    pub fn styled(mut self, style: Style, text: impl AsRef<str>) -> Self {
        // Most lines are one cell of a table, which may have a million of them.
        self.0.reserve_exact(1);
        self.0.push((style, text::printable(text.as_ref()).into_owned()));
        self
    }

    /// Appends plain text.
    pub fn plain(self, text: impl AsRef<str>) -> Self {
        self.styled(Style::new(), text)
    }

    /// Appends another line's text.
    pub fn then(mut self, more: Line) -> Self {
        self.0.extend(more.0);
        self
    }

    /// The columns that it takes.
    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }

    pub(super) fn render(&self, coloured: bool) -> String {
        let spans = self.0.iter().map(|(style, text)| {
            if coloured { format!("{style}{text}{style:#}") } else { text.clone() }
        });
        spans.collect::<String>().trim_end().into()
    }
}

impl From<String> for Line {
    fn from(text: String) -> Self {
        Line::default().plain(text)
    }
}

impl From<&str> for Line {
    fn from(text: &str) -> Self {
        Line::default().plain(text)
    }
}
