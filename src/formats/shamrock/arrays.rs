//! Each field as one array, whose blocks are the patches' shares.

use std::collections::HashMap;
use std::sync::Arc;

use super::dump::Dump;
use super::fields::Field;
use crate::{Array, BlockKind, Dims, NonFinite, Partition, Severity, Storage};

/// The fields that a restart continues from. The others are recomputed, or not known to us.
const EVOLVED: &[&str] = &[
    "vxyz",
    "axyz",
    "axyz_ext",
    "hpart",
    "uint",
    "duint",
    "alpha_AV",
    "s_j",
    "ds_j_dt",
    "epsilon",
    "dtepsilon",
    "deltav",
    "dtdeltav",
    "B/rho",
    "dB/rho",
    "psi/ch",
    "dpsi/ch",
    "rho",
    "rhovel",
    "rhoetot",
    "rho_dust",
    "rhovel_dust",
    "rho_gas_pscal",
];

pub fn of(dump: &Dump) -> Arc<[Array]> {
    if dump.payloads.is_empty() {
        return Arc::default();
    }
    let blocks = dump.payloads.iter().map(|payload| (payload.id, payload.owner, payload.objects));
    let mut partition = Partition::new(BlockKind::Patch, dump.object_noun(), blocks);
    let mut offsets = vec![Vec::with_capacity(dump.payloads.len()); dump.fields.0.len()];
    for (block, payload) in partition.blocks.iter_mut().zip(&dump.payloads) {
        block.lost = payload.is_lost();
        let starts = dump.fields.array_starts(payload.bytes.start, payload.objects);
        offsets.iter_mut().zip(starts).for_each(|(offsets, start)| offsets.push(start));
    }
    let partition = Arc::new(partition);
    let mut uses: HashMap<&str, u32> = HashMap::new();
    let fields = dump.fields.0.iter().zip(offsets).enumerate();
    let arrays = fields.map(|(position, (field, offsets))| {
        let path = match *uses.entry(&field.name).and_modify(|uses| *uses += 1).or_insert(1) {
            1 => format!("/{}", field.name),
            repeat => format!("/{}#{repeat}", field.name),
        };
        let mut shape = Dims::from_slice(&[partition.rows()]);
        shape.extend([field.nvar, field.components].into_iter().filter(|&extent| extent > 1));
        let storage = Storage::Scattered { offsets, partition: partition.clone() };
        Array {
            non_finite: non_finite(dump, position, field),
            ..Array::new(path, field.number.into(), shape, storage)
        }
    });
    arrays.collect()
}

fn non_finite(dump: &Dump, position: usize, field: &Field) -> NonFinite {
    if position == 0 || dump.solver.model.is_some() && EVOLVED.contains(&field.name.as_str()) {
        NonFinite::FATAL
    } else if field.name == "dt_part" {
        NonFinite { infinity: Severity::Note, ..NonFinite::SUSPECT }
    } else {
        NonFinite::SUSPECT
    }
}
