//! What the readers of BP4 and BP5 share: the files, the findings, and the order of steps in `md.0`.

use super::codes;
use super::cursor::{Fault, Read};
use super::files::{self, METADATA, MetadataFile};
use super::header::{Engine, Header};
use crate::codec::{Filter, adios2};
use crate::{ByteRange, Code, Finding, Findings, Severity, Source, text};

/// How much of the metadata is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    All,
    /// The attributes, and the variables that the first rank has in the last step.
    Identity,
}

pub struct Reading<'a> {
    pub folder: &'a Source,
    pub header: Header,
    pub metadata: &'a MetadataFile,
    pub scope: Scope,
    pub findings: &'a mut Findings,
    /// A small `md.0` can use a long name without end, so the bytes of names are counted against this.
    allowance: u64,
}

/// Reports damage to a part of a file, or leaves the part unchecked if it only exceeds a limit.
pub fn report(findings: &mut Findings, code: &'static Code, file: u32, part: &str, fault: Fault) {
    let message = format!("{part}: {}", fault.what);
    if !fault.is_limit {
        findings.push(Finding::new(code, fault.range.in_file(file), message));
    } else if findings.unchecked().len() < Findings::MAX_PER_CODE {
        findings.leave_unchecked(message);
    }
}

impl<'a> Reading<'a> {
    pub fn new(
        folder: &'a Source,
        header: Header,
        metadata: &'a MetadataFile,
        scope: Scope,
        findings: &'a mut Findings,
    ) -> Self {
        let allowance = (64 << 20) + 32 * metadata.size();
        Reading { folder, header, metadata, scope, findings, allowance }
    }

    /// Accounts for one more use of a name, by the metadata in `range`.
    pub fn spend_on(&mut self, name: &str, range: ByteRange) -> Read<()> {
        self.allowance = self.allowance.saturating_sub(name.len() as u64);
        match self.allowance {
            0 => Err(Fault::limit(range, "the names unfold to far more than the size of md.0")),
            _ => Ok(()),
        }
    }

    /// The filter of a block that begins by naming its operator.
    pub fn operator(&self) -> Filter {
        let zfp_axes = if self.header.library < [2, 11, 0] { 3 } else { 4 };
        Filter::of_adios2(adios2::OPERATOR, "", &[zfp_axes])
    }

    /// Reports a fault in the metadata of a step.
    pub fn blame_step(&mut self, step: u64, fault: Fault) {
        report(self.findings, &codes::METADATA, METADATA, &format!("step {step} in md.0"), fault);
    }

    /// Checks that the listed steps fill `md.0` from `start` on, and returns the size it should have.
    /// Each is given by its number and its bytes in that file.
    pub fn check_succession(&mut self, start: u64, steps: &[(u64, ByteRange)]) -> u64 {
        let mut end = start;
        for &(number, range) in steps {
            if range.start != end {
                self.report_gap(number, end, range.start);
            }
            end = range.end;
        }
        let end = steps.iter().map(|(_, range)| range.end).fold(start, u64::max);
        let size = self.metadata.size();
        if size < end {
            let cut = steps.iter().filter(|(_, range)| range.end > size);
            let lost = text::numbered("step", cut.map(|&(number, _)| number));
            let state = match self.metadata.is_present() {
                true => format!("has {}", text::counted(size, "byte")),
                false => "is missing".into(),
            };
            let name = files::name_of(METADATA);
            let message =
                format!("{name} {state}, but md.idx expects {}", text::counted(end, "byte"));
            let missing = ByteRange::new(size, end).in_file(METADATA);
            let finding = Finding::new(&codes::METADATA_CUT, missing, message);
            self.findings.push(finding.losing(format!("the metadata of {lost}")));
        } else if size > end {
            self.report_surplus(ByteRange::new(end, size), steps.len());
        }
        end
    }

    fn report_gap(&mut self, step: u64, expected: u64, found: u64) {
        let message = format!(
            "step {step} begins at byte {} of md.0, but what precedes it ends at {}",
            text::count(found),
            text::count(expected)
        );
        let between = ByteRange::new(expected.min(found), expected.max(found));
        let finding = Finding::new(&codes::METADATA_GAP, between.in_file(METADATA), message);
        self.findings.push(match self.header.engine {
            Engine::Bp4 => finding.severity(Severity::Warning),
            Engine::Bp5 => finding,
        });
    }

    fn report_surplus(&mut self, surplus: ByteRange, listed: usize) {
        let message = format!(
            "md.0 has {} beyond the {} that md.idx lists",
            text::counted(surplus.len(), "byte"),
            text::counted(listed, "step")
        );
        let surplus = surplus.in_file(METADATA);
        self.findings.push(match self.header.is_active {
            true => Finding::new(&codes::UNFINISHED_STEP, surplus, message),
            false => {
                Finding::new(&codes::UNLISTED_STEPS, surplus, message + ", though it was closed")
                    .losing("the last steps, unless the index is rebuilt")
            }
        });
    }
}
