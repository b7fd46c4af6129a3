//! The header's counts against the arrays.

use itertools::Itertools;

use super::header::{Header, Writer};
use super::{IDS, MASSES, POSITIONS, Species, VELOCITIES, group_name};
use crate::hdf5::codes;
use crate::hdf5::schemas::{Handle, Reading};
use crate::{Finding, Role, Severity, ShareOfTotal, text};

pub fn check(root: &Handle, header: &Header, all: &[Species], reading: &mut Reading) {
    for species in all {
        check_lengths(header, species, reading);
        check_presence(header, species, reading);
    }
    let species_of = |number| all.iter().find(|species| species.number == number);
    let found = |number| species_of(number).map_or(0, |species| species.count);
    let numbers = || 0..header.here.len();
    // No writer leaves totals that are right beside counts that are wrong.
    let is_trimmed = header.parts == Some(1)
        && numbers().all(|number| header.whole.get(number) == Some(&found(number)))
        && numbers().all(|number| [0, header.here[number]].contains(&found(number)));
    for (number, &here) in header.here.iter().enumerate() {
        let group = group_name(number);
        // SWIFT keeps the total of a type for which no field was selected.
        let is_left_out = header.writer == Writer::Swift && here == 0 && !root.has(&group);
        let whole = header.whole.get(number).copied().filter(|_| !is_left_out);
        if header.is_one_of_several() {
            let name = format!("particles of type {number}");
            let share = whole.filter(|&whole| whole > 0 || here > 0);
            reading.summary.shares.extend(share.map(|whole| ShareOfTotal { name, here, whole }));
        }
        // What is lost has its own finding, and what is linked to lies in another file.
        let is_unseen = match species_of(number) {
            Some(species) => species.arrays.is_empty() && species.group.member_count() > 0,
            None => root.has(&group),
        };
        let (key, declared) = match whole {
            _ if is_unseen || !reading.is_whole => continue,
            _ if found(number) != here => ("NumPart_ThisFile", here),
            Some(whole) if header.parts == Some(1) && whole != here => ("NumPart_Total", whole),
            _ => continue,
        };
        let declared = text::counted(declared, "particle");
        let found = text::count(found(number));
        let message = format!("{key} counts {declared} of type {number}, but the file has {found}");
        let range = header.attributes.get(key).map(|attribute| attribute.range);
        let finding = Finding::new(&codes::COUNTS, range.unwrap_or_default(), message);
        reading.findings.push(match is_trimmed {
            true => finding.severity(Severity::Note).remedy(codes::TRIMMED),
            false => finding.severity(Severity::Warning),
        });
    }
}

fn check_lengths(header: &Header, species: &Species, reading: &mut Reading) {
    let declared_by = match species.count == header.here[species.number] {
        true => "NumPart_ThisFile",
        false => "the rest of its group",
    };
    reading.expect_rows(&species.standard, species.count, declared_by, Severity::Error);
    // Users add arrays of their own.
    let is_other = |&id: &usize| !species.standard.contains(&id);
    let others = species.arrays.iter().copied().filter(is_other);
    let others = others.filter(|&id| !reading.array(id).shape.is_empty()).collect_vec();
    reading.expect_rows(&others, species.count, declared_by, Severity::Warning);
}

/// SWIFT writes whichever fields are selected, and AREPO's tracers have only ids of their own.
fn check_presence(header: &Header, species: &Species, reading: &mut Reading) {
    let group = &species.group;
    let is_exempt = header.writer == Writer::Swift || group.has("TracerID");
    if is_exempt || species.count == 0 || !reading.is_whole {
        return;
    }
    let needed = [
        (POSITIONS[0], POSITIONS.iter().any(|name| group.has(name))),
        (VELOCITIES, group.has(VELOCITIES)),
        (IDS, group.has(IDS)),
        (MASSES[0], group.has(MASSES[0]) || header.common_mass(species.number).is_some()),
    ];
    let absent = needed.iter().filter(|(_, is_there)| !is_there).map(|(name, _)| name).join(", ");
    if !absent.is_empty() {
        let message = format!("/{} lacks {absent}, which a restart needs", group.name);
        let finding = Finding::nowhere(&codes::INCOMPLETE, message);
        let is_own_restart =
            header.writer != Writer::Unknown && reading.summary.identity.role == Role::Restart;
        reading.findings.push(match is_own_restart {
            true => finding,
            false => finding.severity(Severity::Note).remedy(codes::TRIMMED),
        });
    }
}
