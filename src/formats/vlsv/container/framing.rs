//! What is wrong with the header, and with the footer as a whole.

use super::footer::{self, CLOSING, Footer, OPENING};
use super::header::{HEADER, Header, OFFSET_BYTES, ORDER_BYTE, UNUSED_BYTES};
use crate::vlsv::breach_log::{BreachLog, Hole};
use crate::vlsv::codes::{self, FOOTER_ELEMENT, FOOTER_MISSING, FOOTER_OFFSET, NEVER_CLOSED};
use crate::vlsv::codes::{TRAILING, TRUNCATED};
use crate::{ByteRange, Finding, Remedy, Severity, Source, text};

const NO_CONTENTS: &str = "the footer, which alone says what arrays there are and where they lie";
const SHORTEST_FOOTER: u64 = (OPENING.len() + CLOSING.len()) as u64;

/// The least size that the file should have.
pub fn expected_size(source: &Source, header: Option<&Header>, footer: Option<&Footer>) -> u64 {
    let least = match (header, footer) {
        (None, _) => HEADER.end + SHORTEST_FOOTER,
        (Some(header), None) if is_cut(source, header) => {
            header.footer_offset().saturating_add(SHORTEST_FOOTER)
        }
        _ => 0,
    };
    least.max(source.size())
}

fn is_cut(source: &Source, header: &Header) -> bool {
    let offset = header.footer_offset();
    offset >= HEADER.end && !source.holds(ByteRange::at(offset, OPENING.len() as u64))
}

pub fn check(header: Option<&Header>, footer: Option<&Footer>, report: &mut BreachLog) {
    let size = report.source.size();
    let Some(header) = header else {
        let message =
            format!("the file has {}, but its header alone takes 16", text::counted(size, "byte"));
        let finding = Finding::new(&TRUNCATED, ByteRange::new(size, HEADER.end), message);
        return report.push_plain(finding.losing("everything").remedy(codes::GO_BACK));
    };
    match footer {
        Some(footer) if footer.range.start == 0 => {
            let message = "the footer was written at the start of the file instead of its end";
            let finding = Finding::new(&FOOTER_OFFSET, footer.range, message);
            let finding = finding.losing("the header, and the arrays under the footer");
            report.push_plain(finding.remedy(codes::SAVE_THE_REST));
        }
        Some(footer) => {
            if footer.range.start == header.footer_offset() {
                check_order(header, report);
            } else {
                report.push_plain(wrong_offset(header, footer));
            }
            check_text(footer, report);
        }
        None => explain_absence(header, report),
    }
}

fn check_order(header: &Header, report: &mut BreachLog) {
    let (found, expected, order) = (header.bytes[0], header.order_byte(), header.order_name());
    if found != expected {
        let message =
            format!("byte 0 is {found}, but the file is {order}, for which it is {expected}");
        report.push_plain(Finding::new(&codes::HEADER, ORDER_BYTE, message));
    } else if header.bytes[UNUSED_BYTES.indices()] != [0; 7] {
        let finding = Finding::new(&codes::HEADER, UNUSED_BYTES, "bytes 1-7 are not all zero");
        report.push_plain(finding.severity(Severity::Warning));
    }
}

fn wrong_offset(header: &Header, footer: &Footer) -> Finding {
    let (stated, found) = (header.footer_offset(), footer.range.start);
    let (code, claim) = match stated {
        0 => (&NEVER_CLOSED, "the file was never closed: the footer offset is still 0".into()),
        _ => (&FOOTER_OFFSET, format!("the footer offset is {}", text::count(stated))),
    };
    let message = format!("{claim}, but the footer begins at byte {}", text::count(found));
    let is_all_wrong = header.bytes[..8] != u64::from(header.order_byte()).to_le_bytes();
    let finding = Finding::new(code, if is_all_wrong { HEADER } else { OFFSET_BYTES }, message);
    if footer.is_whole() {
        finding.remedy(FOOTER_OFFSET.remedy)
    } else {
        finding.remedy(NEVER_CLOSED.remedy)
    }
}

fn explain_absence(header: &Header, report: &mut BreachLog) {
    let (offset, size) = (header.footer_offset(), report.source.size());
    let (at, end) = (text::count(offset), text::count(size));
    let finding = if offset == 0 {
        let data = text::size(size - HEADER.end);
        let message = format!(
            "the file was never closed: the footer offset is still 0, and no footer follows its \
             {data} of data"
        );
        Finding::new(&NEVER_CLOSED, OFFSET_BYTES, message)
    } else if is_cut(report.source, header) {
        let message = match offset.saturating_sub(size) {
            0 => format!("the file ends at byte {end}, where its footer only begins"),
            missing => format!(
                "the file ends at byte {end}, {} before its footer at byte {at}",
                text::size(missing)
            ),
        };
        let missing = ByteRange::new(size, offset.saturating_add(SHORTEST_FOOTER));
        Finding::new(&TRUNCATED, missing, message)
    } else if let Some(range) = zeros_at(offset, report).filter(|_| offset >= HEADER.end) {
        let evidence = format!("the footer should begin at byte {at}");
        let lost = Some(NO_CONTENTS.into());
        return report.push_hole(Hole { range, severity: Severity::Error, evidence, lost });
    } else {
        let message = format!(
            "`{OPENING}` is neither at byte {at}, where the header points, nor near the end"
        );
        let range = if offset < HEADER.end { OFFSET_BYTES } else { ByteRange::new(offset, size) };
        Finding::new(&FOOTER_MISSING, range, message)
    };
    let finding = finding.losing(NO_CONTENTS);
    report.push_plain(if size == HEADER.end { finding.remedy(codes::GO_BACK) } else { finding });
}

/// The zeros around an offset at which there should be text.
fn zeros_at(offset: u64, report: &BreachLog) -> Option<ByteRange> {
    let range = report.zeros.widen(ByteRange::at(offset, 0));
    (range.end >= offset + OPENING.len() as u64).then_some(range)
}

fn check_text(footer: &Footer, report: &mut BreachLog) {
    let (source, end) = (report.source, footer.range.end);
    let mut unreadable = &footer.unreadable[..];
    if !footer.closed && footer.range.len() == footer::LONGEST {
        let limit = text::size(footer::LONGEST);
        report.leave_unchecked(format!(
            "the arrays listed after the footer's first {limit}, which is the limit"
        ));
        unreadable = without_last_at(unreadable, end);
    } else if !footer.closed && !ends_in_damage(footer, source) {
        let read = text::counted(footer.elements.len(), "element");
        let message = format!(
            "the file ends at byte {}, within its footer: {read} but no `{CLOSING}`",
            text::count(end)
        );
        let finding = Finding::new(&TRUNCATED, ByteRange::at(end, 1), message);
        report
            .push_plain(finding.losing("the arrays listed after that; variables are listed last"));
        unreadable = without_last_at(unreadable, end);
    } else if end < source.size() {
        let rest = ByteRange::new(end, source.size());
        let message = format!("{} follow the end of the footer", text::size(rest.len()));
        report.push_plain(Finding::new(&TRAILING, rest, message));
    } else if footer.is_from_libvlsv() && source.array(end - 8) == Ok(*b"\n</VLSV>") {
        let message = "the line end that libvlsv writes last is missing";
        let finding = Finding::new(&TRUNCATED, ByteRange::at(end, 1), message);
        report.push_plain(finding.severity(Severity::Warning).remedy(Remedy::Nothing(
            "nothing is lost, but whatever cut this file may have cut others",
        )));
    }
    unreadable.iter().for_each(|&stretch| report_unreadable(stretch, report));
}

/// Whether a footer without `</VLSV>` was overwritten at its end, rather than cut.
fn ends_in_damage(footer: &Footer, source: &Source) -> bool {
    let last = footer.unreadable.last().filter(|last| last.end + 1 >= footer.range.end);
    last.is_some() && matches!(source.array(footer.range.end - 1), Ok([0 | b'\n']))
}

/// The stretches without the element in which the text breaks off, perhaps after a space.
fn without_last_at(stretches: &[ByteRange], end: u64) -> &[ByteRange] {
    match stretches {
        [rest @ .., last] if last.end + 1 >= end => rest,
        all => all,
    }
}

fn report_unreadable(stretch: ByteRange, report: &mut BreachLog) {
    const QUOTED: u64 = 160;
    let lost = "the arrays that this part of the footer lists";
    let zeros = report.zeros.longest_in(stretch);
    if zeros.len() >= OPENING.len() as u64 {
        let (range, evidence) = (report.zeros.widen(zeros), "the footer is text".into());
        let lost = Some(lost.into());
        return report.push_hole(Hole { range, severity: Severity::Error, evidence, lost });
    }
    let start = ByteRange::at(stretch.start, stretch.len().min(QUOTED));
    let quote = report.source.bytes(start).unwrap_or_default();
    let more = if start == stretch { "" } else { "..." };
    let quote = String::from_utf8_lossy(&quote);
    let message = format!("the footer cannot be read at {stretch}: {quote}{more}");
    report.push_plain(Finding::new(&FOOTER_ELEMENT, stretch, message).losing(lost));
}
