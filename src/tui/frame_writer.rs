//! Sending a frame at once, in the colour codes that the terminal knows.

use std::io::{self, Write};

use itertools::Itertools;

use crate::theme::Colours;

/// Holds what is written until it is flushed.
pub struct FrameWriter {
    frame: Vec<u8>,
    colours: Colours,
}

impl FrameWriter {
    pub fn new(colours: Colours) -> Self {
        FrameWriter { frame: Vec::new(), colours }
    }
}

impl Write for FrameWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.frame.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut frame = std::mem::take(&mut self.frame);
        if self.colours == Colours::Named {
            let text = String::from_utf8_lossy(&frame);
            frame =
                text.split_inclusive('\x1b').map(with_classic_colours).collect::<String>().into();
        }
        io::stdout().write_all(&frame).and_then(|()| io::stdout().flush())
    }
}

/// Rewrites what follows an escape. crossterm sends even the named colours by their numbers in the
/// palette of 256, which a terminal of 16 may not know.
fn with_classic_colours(sequence: &str) -> String {
    let style = sequence.strip_prefix('[').and_then(|rest| rest.split_once('m'));
    let numbers = |(codes, text): (&str, _)| {
        Some((codes.split(';').map(str::parse).collect::<Result<Vec<u8>, _>>().ok()?, text))
    };
    let Some((mut codes, text)) = style.and_then(numbers) else { return sequence.into() };
    while let Some(at) = codes.windows(3).position(|three| matches!(three, [38 | 48, 5, ..16])) {
        let (layer, colour) = (codes[at], codes[at + 2]);
        codes.splice(at..at + 3, [layer - 8 + colour % 8 + colour / 8 * 60]);
    }
    format!("[{}m{text}", codes.iter().format(";"))
}
