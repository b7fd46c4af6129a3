//! Pages that hold the same bytes as others of the file, as a write to the wrong place leaves them.

use std::collections::HashMap;

use dumpview_formats::{ByteRange, Finding, Findings, PAGE, Source, codes};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Judge, LINE, Match, fingerprint};
use crate::evidence::{Case, Evidence, Stored, is_explained};

/// Small files have all their pages noted, up to this many.
const FEW_PAGES: u64 = 1 << 15;
/// Larger ones have one in so many, which meets 99% of all stripes of 64 KiB.
const THINNING: u64 = 4;
/// Very large ones have about this many, which take 8 MiB.
const MOST_PAGES: u64 = 1 << 19;
/// Two noted pages of one copy are hardly ever further apart than so many times the average.
const WIDEST_GAP: u64 = 24;

/// One page in so many is noted. The fingerprint decides which, so a page and its copy go together.
fn thinning(file_size: u64) -> u64 {
    let pages = file_size / PAGE;
    pages.div_ceil(FEW_PAGES).clamp(1, THINNING).max(pages.div_ceil(MOST_PAGES))
}

/// The fingerprint and the position of each page noted.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Repeated(Vec<(u64, u64)>);

impl Evidence for Repeated {
    fn see_stored(&mut self, stored: &Stored) {
        let thinning = thinning(stored.file_size);
        let prints = stored.probes(PAGE).filter_map(|(at, line)| Some((fingerprint(line)?, at)));
        let noted = prints.filter(|(print, _)| *print <= u64::MAX / thinning);
        // Periodic data could have all its pages chosen.
        self.0.extend(noted.take((4 * stored.range.len() / PAGE / thinning + 4) as usize));
    }

    fn append(&mut self, next: Self) {
        let room = (2 * MOST_PAGES as usize).saturating_sub(self.0.len());
        self.0.extend(next.0.into_iter().take(room));
    }

    fn report(mut self, case: &Case, findings: &mut Findings) {
        self.0.sort_unstable();
        let (mut pairs, mut further) = (Vec::new(), HashMap::new());
        for alike in self.0.chunk_by(|one, next| one.0 == next.0) {
            match *alike {
                [_] => {}
                [(_, first), (_, second)] => {
                    pairs.extend((first < second).then_some((second - first, first)))
                }
                _ => {
                    let owners = alike.iter().filter_map(|&(_, at)| case.owner(at));
                    owners.for_each(|(id, _)| *further.entry(id).or_default() += 1);
                }
            }
        }
        pairs.sort_unstable();
        let reach = WIDEST_GAP * PAGE * thinning(case.layout.source.size());
        let copies = pairs.chunk_by(|one, next| one.0 == next.0 && next.1 - one.1 <= reach);
        let leads = copies.map(|pairs| {
            let ((shift, first), (_, last)) = (pairs[0], pairs[pairs.len() - 1]);
            Match { own: ByteRange::new(first, last + LINE as u64), twin_start: first + shift }
        });
        let judge = Judge { case, other: None, reach, further };
        for copy in judge.suspects(&leads.collect_vec()) {
            let places = [copy.own, copy.twin()];
            let was_there_before =
                || case.previous.open().is_some_and(|it| is_repeated(&it.layout.source, places));
            if places.iter().any(|&place| is_explained(place, findings)) || was_there_before() {
                continue;
            }
            let [own, twin] = places.map(|place| {
                format!("{} in {}", case.amount(&[place]), case.layout.source.describe(place))
            });
            let message =
                format!("{own} are the same as {twin}, from one 4 KiB boundary to another");
            let [one, other] = places.map(|place| case.rows(&[place]));
            let finding = Finding::new(&codes::REPEATED_BYTES, places[0], message)
                .at_spots(places)
                .hitting(case.paths(&places))
                .losing(format!("probably {one}, or else {other}"));
            findings.push(finding);
        }
    }
}

/// Whether two places of a file begin with the same page.
fn is_repeated(source: &Source, places: [ByteRange; 2]) -> bool {
    let pages = places.map(|place| ByteRange::at(place.start, PAGE));
    let [one, other] =
        pages.map(|page| source.holds(page).then(|| source.read_vec(page).ok()).flatten());
    one.is_some_and(|one| one.iter().any(|&byte| byte != 0) && Some(one) == other)
}
