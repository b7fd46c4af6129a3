//! SWIFT's top-level cells, each of which holds consecutive particles of each type.

use super::Species;
use super::header::Header;
use crate::hdf5::codes;
use crate::hdf5::schemas::particles::{Cells, MAX_CELLS};
use crate::hdf5::schemas::{Handle, Reading};
use crate::{ArrayId, BlockKind, Finding, Partition, Severity, text};

/// The cells of this file, if they cover its particles exactly once. If not, there is a finding.
pub fn read(
    root: &Handle,
    header: &Header,
    species: &Species,
    reading: &mut Reading,
) -> Option<Cells> {
    let group = root.get("Cells")?;
    let table = |name: &str| reading.array_at(&group, &format!("{name}/{}", species.group.name));
    let counts = table("Counts")?;
    let offsets = table("OffsetsInFile").or_else(|| table("Offsets"))?;
    let mut rows: Vec<_> = (0u64..)
        .zip(column(reading, offsets)?.into_iter().zip(column(reading, counts)?))
        .map(|(cell, (offset, count))| (cell, offset..offset.saturating_add(count)))
        .collect();
    let mut writer = None;
    if header.is_one_of_several() {
        let own = header.attributes.count("ThisFile")?;
        // Each rank writes the part of its own number.
        writer = own.try_into().ok();
        let files = column(reading, table("Files")?)?;
        rows.retain(|(cell, _)| files.get(*cell as usize) == Some(&own));
    }
    rows.retain(|(_, rows)| !rows.is_empty());
    rows.sort_by_key(|(_, rows)| rows.start);

    let end = rows.iter().try_fold(0, |end, (cell, rows)| match rows.start == end {
        true => Ok(rows.end),
        false => Err(format!(
            "cell {cell} begins at row {}, not {}",
            text::count(rows.start),
            text::count(end)
        )),
    });
    let fault = end.map_or_else(Some, |end| {
        (end != species.count).then(|| format!("they end at row {}", text::count(end)))
    });
    if let Some(fault) = fault {
        let particles = text::counted(species.count, "particle");
        let name = &species.group.name;
        let message = format!("the cells do not cover the {particles} of /{name} once: {fault}");
        let paths = [counts, offsets].map(|id| &reading.array(id).path);
        let finding = Finding::new(&codes::COUNTS, reading.header_of(counts), message);
        reading.findings.push(finding.severity(Severity::Warning).hitting(paths));
        return None;
    }
    let size = group.get("Meta-data")?.attributes().numbers("size")?.try_into().ok()?;
    let rows = rows.into_iter().map(|(cell, rows)| (cell, writer, rows.end - rows.start));
    let rows = Partition::new(BlockKind::Cell, "particle", rows);
    Some(Cells { rows, centres: reading.array_at(&group, "Centres")?, size })
}

fn column(reading: &Reading, id: ArrayId) -> Option<Vec<u64>> {
    let array = reading.array(id);
    array.element.number().filter(|_| array.row_len() == 1 && array.rows() <= MAX_CELLS)?;
    Some(reading.reader().rows(id, 0..array.rows()).complete()?.integers())
}
