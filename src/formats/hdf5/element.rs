//! A datatype in the terms of the shared model: its name, its floats and its NumPy spelling.

use std::sync::Arc;

use itertools::Itertools;

use super::disk::message::datatype::{self, Class, Datatype, Reference};
use crate::{
    ByteOrder, Composite, CompositeMember, Dims, ElementType, FloatRun, Makeup, Number, text,
};

/// The most runs of floats within one element that a deep check searches.
const MAX_FLOAT_RUNS: usize = 1 << 12;

impl Datatype {
    pub fn element_type(&self) -> ElementType {
        if let Class::Number(number) = self.class {
            return number.into();
        }
        ElementType::Composite(Arc::new(Composite {
            name: self.name(),
            size: self.size,
            floats: self.floats().unwrap_or_default(),
            numpy: self.numpy(),
            has_enum: self.any(&|class| matches!(class, Class::Enum { .. }) && !class.is_bool()),
            makeup: self.makeup(),
        }))
    }

    fn makeup(&self) -> Makeup {
        let repeated = |base: &Datatype, dims: &[u64]| match base.class {
            Class::Number(number) => Makeup::Numbers(number, Dims::from_slice(dims)),
            _ => Makeup::Sequence(base.element_type()),
        };
        let member = |member: &datatype::Member| CompositeMember {
            name: member.name.clone(),
            offset: member.offset,
            element: member.datatype.element_type(),
        };
        match &self.class {
            Class::String { space_padded } => {
                Makeup::Text { padding: if *space_padded { b' ' } else { 0 } }
            }
            Class::Array { dims, base } => repeated(base, dims),
            Class::Complex(base) => repeated(base, &[2]),
            Class::Sequence(base) => Makeup::Sequence(base.element_type()),
            Class::Enum { members, .. } => Makeup::Names(members.clone()),
            Class::Compound(members) => Makeup::Members(members.iter().map(member).collect()),
            _ => Makeup::Other,
        }
    }

    pub fn name(&self) -> String {
        let size = self.size;
        match &self.class {
            Class::Number(number) => number.name(),
            Class::Wide { is_float } => {
                format!("{}({size})", if *is_float { "float" } else { "integer" })
            }
            Class::Bitfield(_) => format!("bitfield({size})"),
            Class::Time(_) => format!("time({size})"),
            Class::String { .. } => format!("string({size})"),
            Class::Opaque => format!("opaque({size})"),
            Class::Compound(members) => {
                let members = members.iter().map(|m| format!("{}: {}", m.name, m.datatype.name()));
                format!("{{{}}}", text::some_of(members, 6))
            }
            Class::Reference(Reference::Region) => "region reference".into(),
            Class::Reference(_) => "reference".into(),
            Class::Enum { .. } if self.class.is_bool() => "bool".into(),
            Class::Enum { base, .. } => format!("enum({})", base.name()),
            Class::Sequence(base) => format!("vlen({})", base.name()),
            Class::Text => "string".into(),
            Class::Array { dims, base } => format!("{}[{}]", base.name(), dims.iter().format(", ")),
            Class::Complex(base) => format!("complex({})", base.name()),
        }
    }

    /// The runs of floats within an element, unless there are too many or they are too wide.
    pub fn floats(&self) -> Option<Vec<FloatRun>> {
        let mut runs = Vec::new();
        self.add_floats(0, 1, &mut runs).map(|()| runs)
    }

    /// Adds the floats of `count` elements that follow each other from `offset`.
    fn add_floats(&self, offset: u64, count: u64, runs: &mut Vec<FloatRun>) -> Option<()> {
        match &self.class {
            Class::Number(number) if number.is_float() => {
                runs.push(FloatRun { offset, count, number: *number })
            }
            Class::Wide { is_float: true } => return None,
            Class::Array { base, .. } | Class::Complex(base) => {
                base.add_floats(offset, count * (self.size / base.size), runs)?;
            }
            Class::Compound(members) => {
                for start in (0..count).map(|step| offset + step * self.size) {
                    let before = runs.len();
                    members
                        .iter()
                        .try_for_each(|m| m.datatype.add_floats(start + m.offset, 1, runs))?;
                    if runs.len() == before {
                        break;
                    }
                }
            }
            _ => {}
        }
        (runs.len() <= MAX_FLOAT_RUNS).then_some(())
    }

    /// The `descr` of a `.npy` header.
    fn numpy(&self) -> Option<String> {
        let size = self.size;
        match &self.class {
            Class::Number(number) | Class::Bitfield(number) | Class::Time(number) => number.numpy(),
            Class::String { .. } => Some(format!("'|S{size}'")),
            Class::Opaque => Some(format!("'|V{size}'")),
            Class::Enum { .. } if self.class.is_bool() => Some("'|b1'".into()),
            Class::Enum { base, .. } => base.numpy(),
            Class::Complex(base) => numpy_complex(base),
            Class::Compound(members) => match &members[..] {
                [r, i]
                    if (&*r.name, &*i.name, r.offset, i.offset) == ("r", "i", 0, size / 2)
                        && r.datatype == i.datatype
                        && 2 * r.datatype.size == size =>
                {
                    numpy_complex(&r.datatype).or_else(|| numpy_record(members, size))
                }
                _ => numpy_record(members, size),
            },
            Class::Array { dims, base } => {
                Some(format!("({}, ({},))", base.numpy()?, dims.iter().format(", ")))
            }
            Class::Wide { .. } | Class::Reference(_) | Class::Sequence(_) | Class::Text => None,
        }
    }
}

impl Class {
    /// Whether it is the enum by which h5py and openPMD store truth values.
    fn is_bool(&self) -> bool {
        let Class::Enum { members, .. } = self else { return false };
        let members = members.iter().map(|(name, value)| (name.as_str(), &value[..])).sorted();
        members.eq([("FALSE", &[0][..]), ("TRUE", &[1])])
    }
}

fn numpy_complex(part: &Datatype) -> Option<String> {
    let Class::Number(number) = part.class else { return None };
    let (order, _) =
        [('<', ByteOrder::Little), ('>', ByteOrder::Big)].into_iter().find(|&(_, order)| {
            [Number::F32, Number::F64].map(|float| float.in_order(order)).contains(&number)
        })?;
    Some(format!("'{order}c{}'", 2 * number.size))
}

fn numpy_record(members: &[datatype::Member], size: u64) -> Option<String> {
    let fields =
        members.iter().map(|it| (&*it.name, it.offset, it.datatype.size, it.datatype.numpy()));
    ElementType::numpy_record(fields, size)
}
