//! Which rank wrote which cells of a mesh.

use std::ops::Range;

use crate::vlsv::breach_log::BreachLog;
use crate::vlsv::codes::DOMAINS;
use crate::vlsv::container::Container;
use crate::vlsv::numbers::Numbers;
use crate::{BlockKind, Partition, text};

const MOST_RANKS: u64 = 1 << 20;

/// One rank's share of a mesh.
#[derive(Clone, Debug)]
pub struct Domain {
    /// The rows of its own cells in every variable.
    pub cells: Range<u64>,
    /// Its rows in the ghost tables.
    pub ghosts: Range<u64>,
}

impl Domain {
    pub fn cell_count(&self) -> u64 {
        self.cells.end - self.cells.start
    }

    /// Its rows in `MESH`: its own cells, then its ghosts.
    pub fn mesh_rows(&self) -> Range<u64> {
        self.cells.start + self.ghosts.start..self.cells.end + self.ghosts.end
    }
}

/// The domains of a mesh, by rank.
#[derive(Clone, Debug)]
pub struct Domains {
    pub table: Numbers,
    pub ranks: Vec<Domain>,
}

impl Domains {
    /// The domains of a mesh of `cells` cells, if they are there and add up.
    pub fn read(
        container: &Container,
        mesh: &str,
        cells: u64,
        report: &mut BreachLog,
    ) -> Option<Self> {
        let table = container.numbers(&format!("/MESH_DOMAIN_SIZES/{mesh}"))?;
        if table.count() / 2 > MOST_RANKS {
            let (path, limit) = (report.path(table), text::count(MOST_RANKS));
            report.leave_unchecked(format!("{path}: it has more ranks than the limit of {limit}"));
            return None;
        }
        let sizes = table.integers(report.source, 0..table.count())?;
        let (mut ranks, mut own_end, mut ghost_end) = (Vec::new(), 0u64, 0u64);
        for (rank, &[all, ghosts]) in (0..).zip(sizes.as_chunks().0) {
            if ghosts > all || (own_end + ghost_end).checked_add(all).is_none() {
                let fault = format!("gives rank {rank} {all} cells, of which {ghosts} are ghosts");
                let at = table.bytes_of(2 * rank..2 * rank + 2);
                report.push(report.about(&DOMAINS, table, at, &fault));
                return None;
            }
            let (own, shared) = (own_end..own_end + (all - ghosts), ghost_end..ghost_end + ghosts);
            (own_end, ghost_end) = (own.end, shared.end);
            ranks.push(Domain { cells: own, ghosts: shared });
        }
        let listed = container.numbers(&format!("/MESH/{mesh}")).map(Numbers::count);
        let fault = if own_end != cells {
            format!(
                "adds up to {}, but the mesh has {}",
                text::counted(own_end, "cell"),
                text::count(cells)
            )
        } else if let Some(listed) = listed.filter(|&listed| listed != own_end + ghost_end) {
            let (all, listed) = (text::count(own_end + ghost_end), text::count(listed));
            format!("adds up to {all} cells and ghosts, but /MESH/{mesh} lists {listed}")
        } else {
            return Some(Domains { table, ranks });
        };
        let finding = report.about(&DOMAINS, table, table.range(), &fault);
        report.push(finding.hitting((own_end == cells).then(|| format!("/MESH/{mesh}"))));
        None
    }

    pub fn ghost_count(&self) -> u64 {
        self.ranks.last().map_or(0, |domain| domain.ghosts.end)
    }

    /// The division of an array in which each rank has these rows.
    pub fn partition(&self, row_noun: &str, rows_of: impl Fn(&Domain) -> Range<u64>) -> Partition {
        by_rank(row_noun, self.ranks.iter().map(rows_of).map(|rows| rows.end - rows.start))
    }
}

/// The division of an array, given how many rows each rank has.
pub fn by_rank(row_noun: &str, rows: impl Iterator<Item = u64>) -> Partition {
    let blocks = (0u32..).zip(rows).map(|(rank, rows)| (rank.into(), Some(rank), rows));
    Partition::new(BlockKind::Rank, row_noun, blocks)
}
