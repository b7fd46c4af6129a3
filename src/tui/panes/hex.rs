//! The bytes, coloured by structure, with the field or element under the cursor decoded.

use dumpview_engine::explain;
use dumpview_formats::{ArrayId, ByteRange, Kind, Layout, Owner, text};
use itertools::Itertools;
use ratatui::style::Style;

use super::{Pane, Room, words};
use crate::areas::{PaneId, View};
use crate::canvas::{Canvas, scrolled, tail};
use crate::command::{Command, Outcome, Spot};
use crate::selection::Subject;
use crate::shared::{Message, Shared};
use crate::theme::{self, BAD, BOLD, DIM, PLAIN, REVERSED, UNDERLINED};
use crate::worker::Slot;

/// Bytes are fetched from a multiple of this on.
const PAGE: u64 = 1024;
/// The rows that name and decode what is under the cursor.
const READOUT: usize = 2;
/// A structure longer than this is not shown as one field.
const LONGEST_FIELD: u64 = 64;

/// What is under the cursor.
#[derive(Default)]
struct Readout {
    name: String,
    value: String,
    field: Option<ByteRange>,
    /// If so, the name is its row's identity, and the path stands before the value.
    is_element: bool,
    number: Option<(ArrayId, f64)>,
}

#[derive(Default)]
pub struct Hex {
    /// The offset of the first row in view.
    top: u64,
    /// Where a selection began, and the selection's count of moves while it is being made.
    anchor: Option<(u64, u64)>,
    marking: bool,
    page: Slot<ByteRange, Vec<(u8, Style)>>,
    readout: Slot<u64, Readout>,
}

/// The columns of a row: the offset's digits, and how many bytes fit.
fn measures(shared: &Shared, width: usize) -> (usize, u64) {
    let digits = format!("{:x}", shared.file().len()).len().max(6);
    let fits = |&bytes: &usize| digits + 4 + 4 * bytes + bytes / 8 <= width;
    (digits, [32, 16, 8].into_iter().find(fits).unwrap_or(4) as u64)
}

/// Where a byte's digits begin.
fn column_of(digits: usize, byte: usize) -> usize {
    digits + 4 + 3 * byte + byte / 8
}

/// Where the letters begin, after the digits of a whole row.
fn first_letter(digits: usize, per_row: u64) -> usize {
    column_of(digits, per_row as usize) - 1
}

impl Hex {
    fn move_to(&mut self, shared: &mut Shared, offset: u64, extend: bool) {
        let anchor = self.anchor.map(|(anchor, _)| anchor).filter(|_| extend).unwrap_or(offset);
        shared.select(|selection, layout| selection.point_at(layout, offset));
        shared.selection.bytes = Some(ByteRange::at(anchor, 1).hull(ByteRange::at(offset, 1)));
        self.anchor = Some((anchor, shared.selection.moves));
    }

    fn offset_at(&self, shared: &Shared, spot: Spot, room: Room) -> Option<u64> {
        let (digits, per_row) = measures(shared, room.width);
        let byte = match spot.column.checked_sub(first_letter(digits, per_row)) {
            Some(letter) => letter.min(per_row as usize - 1),
            None => (0..per_row as usize).rfind(|&byte| column_of(digits, byte) <= spot.column)?,
        };
        let offset = self.top.saturating_add(spot.row as u64 * per_row + byte as u64);
        (shared.file().contains(offset) && spot.row + READOUT < room.height).then_some(offset)
    }

    fn look(&self, shared: &Shared, offset: u64, base: Style, focused: bool) -> Style {
        let (selection, theme) = (&shared.selection, shared.theme);
        let field = self.readout.latest().and_then(|readout| readout.field);
        let marked = selection.bytes.filter(|bytes| bytes.len() > 1);
        let by_hand = marked.filter(|_| self.anchor.is_some());
        let severity = shared.assessment.damage.of_bytes(ByteRange::at(offset, 1)).severity();
        let mut style = severity.map_or(base, |severity| match theme.has_colour() {
            true => theme.on(theme.health(Some(severity))),
            false => BOLD,
        });
        if offset == selection.cursor && focused
            || by_hand.is_some_and(|bytes| bytes.contains(offset))
        {
            style = style.patch(REVERSED);
        }
        if field.is_some_and(|field| field.contains(offset)) || offset == selection.cursor {
            style.patch(BOLD).patch(UNDERLINED)
        } else if marked.is_some_and(|bytes| !bytes.contains(offset)) && by_hand.is_none() {
            style.patch(DIM)
        } else {
            style
        }
    }
}

impl Pane for Hex {
    fn title(&self, shared: &Shared) -> String {
        match shared.selection.bytes.filter(|bytes| self.anchor.is_some() && bytes.len() > 1) {
            Some(bytes) => format!("Selected: {}", words::sized(bytes, shared.layout())),
            None if self.marking => "Move to select".into(),
            None => {
                let of = shared.file_name().map(|name| format!(" of {name}")).unwrap_or_default();
                format!("Byte {}{of}", text::count(shared.selection.cursor - shared.file().start))
            }
        }
    }

    fn refresh(&mut self, shared: &mut Shared, room: Room) {
        let (cursor, rows) = (shared.selection.cursor, room.height.saturating_sub(READOUT));
        let (_, per_row) = measures(shared, room.width);
        self.anchor.take_if(|(_, moves)| *moves != shared.selection.moves);
        self.marking &= self.anchor.is_some();
        let file = shared.file();
        let [row, mut top] =
            [cursor, self.top].map(|at| (at.saturating_sub(file.start) / per_row) as usize);
        if self.anchor.is_none() && !(top..top + rows.saturating_sub(2)).contains(&row) {
            top = row.saturating_sub(rows / 5);
        }
        let all = file.len().div_ceil(per_row) as usize;
        self.top = file.start + scrolled(top, row, all, rows) as u64 * per_row;

        let wanted = ByteRange::at(self.top / PAGE * PAGE, PAGE + rows as u64 * per_row);
        let document = shared.document.clone();
        self.page
            .want(&shared.workers, wanted, move |range, _| Some(read(document.layout(), range)));
        let document = shared.document.clone();
        self.readout
            .want(&shared.workers, cursor, move |at, _| Some(decode(document.layout(), at)));
        if let Some((id, number)) = self.readout.latest().and_then(|readout| readout.number) {
            shared.saw(id, [number]);
        }
    }

    fn command(&mut self, command: Command, shared: &mut Shared, room: Room) -> Outcome {
        if shared.node_is_behind() && matches!(shared.selection.subject, Subject::Node(_)) {
            return Outcome::Wait;
        }
        let (cursor, (_, per_row)) = (shared.selection.cursor, measures(shared, room.width));
        match command {
            Command::Move(way) => {
                let (file, rows) = (shared.file(), room.height.saturating_sub(READOUT));
                self.move_to(
                    shared,
                    file.start + way.in_grid(cursor - file.start, file.len(), per_row, rows as u64),
                    self.marking,
                );
            }
            Command::Depth(way) => shared.step_to_file(way),
            Command::Mark if self.marking => self.marking = false,
            Command::Mark => {
                self.move_to(shared, cursor, false);
                self.marking = true;
            }
            Command::Click(spot) | Command::Drag(spot) => {
                if let Some(offset) = self.offset_at(shared, spot, room) {
                    self.move_to(shared, offset, matches!(command, Command::Drag(_)));
                }
            }
            Command::Enter if shared.selection.is_in_data(shared.layout()) => {
                shared.show(View::Values, PaneId::Values)
            }
            Command::Enter => shared.message = Message::plain("this byte is not part of an array"),
            _ => {}
        }
        Outcome::Done
    }

    fn draw(&self, shared: &Shared, canvas: &mut Canvas) {
        let (digits, per_row) = measures(shared, canvas.width());
        let (rows, file) = (canvas.height().saturating_sub(READOUT), shared.file());
        let Some((fetched, page)) = self.page.answered() else { return };
        let shown = ByteRange::at(self.top, rows as u64 * per_row).clipped_to(file.end);
        for offset in shown.start..shown.end {
            let (row, byte) =
                (((offset - self.top) / per_row) as usize, (offset % per_row) as usize);
            if byte == 0 {
                canvas.mark(
                    0,
                    row,
                    shared
                        .assessment
                        .damage
                        .of_bytes(ByteRange::at(offset, per_row).clipped_to(shown.end))
                        .severity(),
                );
                canvas.text(
                    2,
                    row,
                    &format!("{:0digits$x}", offset.saturating_sub(file.start)),
                    DIM,
                );
            }
            let (hex, letter) = (column_of(digits, byte), first_letter(digits, per_row) + byte);
            match offset.checked_sub(fetched.start).and_then(|at| page.get(at as usize)) {
                Some(&(value, base)) => {
                    let style = self.look(shared, offset, base, canvas.focused);
                    canvas.text(hex, row, &format!("{value:02x}"), style);
                    let printable = value.is_ascii_graphic() || value == b' ';
                    canvas.put(letter, row, if printable { value.into() } else { '·' }, style);
                }
                None if fetched.contains(offset) => {
                    let style =
                        if offset == shared.selection.cursor { BAD.patch(REVERSED) } else { BAD };
                    canvas.text(hex, row, "--", style);
                }
                None => {}
            }
        }
        if let Some(readout) = self.readout.latest() {
            let shortened = |words| tail(words, canvas.width().saturating_sub(1));
            let (upper, lower) = match readout.is_element {
                true => (readout.name.clone(), shortened(&readout.value)),
                false => (shortened(&readout.name), readout.value.clone()),
            };
            canvas.text(1, rows, &upper, PLAIN);
            canvas.text(1, rows + 1, &lower, BOLD);
        }
    }
}

/// The bytes of a range that the file has, each in the style of its owner.
fn read(layout: &Layout, range: ByteRange) -> Vec<(u8, Style)> {
    let range = layout.source.clip(range);
    let bytes = layout.source.read_vec(range).unwrap_or_default();
    let mut page = bytes.into_iter().map(|byte| (byte, PLAIN)).collect_vec();
    let spans = layout.byte_map().overlapping(range);
    for span in spans.sorted_by_key(|span| std::cmp::Reverse(span.range.len())) {
        let shared = span.range.intersection(range).unwrap_or_default();
        for (offset, (_, style)) in
            (shared.start..).zip(page.get_mut(shared.indices_from(range.start)).unwrap_or_default())
        {
            *style = match span.owner {
                Owner::Structure(kind) => theme::of_kind(kind),
                Owner::Block { array, .. } => {
                    // Elements alternate, so that their edges show.
                    let array = &layout.arrays[array as usize];
                    let odd = (offset - span.range.start) / array.element.size() % 2 == 1;
                    if odd && array.filters().is_empty() {
                        PLAIN
                    } else {
                        theme::of_kind(Kind::Data)
                    }
                }
            };
        }
    }
    page
}

fn decode(layout: &Layout, offset: u64) -> Readout {
    let found = explain(layout, offset);
    let names = || found.place.nodes.iter().map(|node| &node.name).join(" / ");
    let absent = (!layout.source.holds(ByteRange::at(offset, 1)))
        .then(|| "is past the end of the file".to_owned());
    match (&found.block, &found.element, found.place.nodes.last()) {
        (Some((id, _)), Some(element), _) => {
            let array = &layout.arrays[*id];
            let value =
                element.value.as_ref().map(|value| format!("= {}", words::exact(value, array)));
            let name = format!("{}{}", array.path, words::index_text(&element.description.index));
            let number = element.value.as_ref().and_then(|value| Some((*id, value.as_f64()?)));
            let identity = element.description.identity.join(", ");
            let value = format!("{name} {}", absent.or(value).unwrap_or("is lost".into()));
            Readout { name: identity, value, field: Some(element.bytes), is_element: true, number }
        }
        (Some((id, block)), None, _) => {
            let array = &layout.arrays[*id];
            let name = format!("{}, {}", array.path, array.block_name(block));
            let what = if block.filtered {
                "filtered bytes; Enter shows the values"
            } else {
                "beyond the array's edge"
            };
            Readout { name, value: absent.unwrap_or(what.into()), ..Readout::default() }
        }
        (.., Some(node)) => {
            let value = absent.unwrap_or_else(|| words::summary_of(node));
            Readout {
                name: names(),
                value,
                field: node.range.filter(|range| range.len() <= LONGEST_FIELD),
                ..Readout::default()
            }
        }
        _ => {
            let kind = found.span.and_then(|span| match span.owner {
                Owner::Structure(kind) => Some(theme::kind_name(kind)),
                Owner::Block { .. } => None,
            });
            Readout {
                name: kind.unwrap_or_default().into(),
                value: absent.unwrap_or_default(),
                ..Readout::default()
            }
        }
    }
}
