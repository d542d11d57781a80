//! Writes the types of variables as DWARF.

use cruller_ir::debug::{Encoding, SourceType};
use gimli::constants::*;
use gimli::write::AttributeValue::{self, Flag, Udata, UnitRef};
use gimli::write::{Unit, UnitEntryId};
use std::collections::HashMap;

/// The entry for each table of types that has been written.
#[derive(Default)]
pub struct Types<'a>(HashMap<&'a [SourceType], UnitEntryId>);

pub fn text(name: &str) -> AttributeValue {
    AttributeValue::String(name.bytes().filter(|&byte| byte != 0).collect())
}

pub fn add(
    unit: &mut Unit,
    parent: UnitEntryId,
    tag: DwTag,
    attributes: impl IntoIterator<Item = (DwAt, AttributeValue)>,
) -> UnitEntryId {
    let id = unit.add(parent, tag);
    attributes.into_iter().for_each(|(name, value)| unit.get_mut(id).set(name, value));
    id
}

/// Anonymous things have no attribute for a name.
fn named(name: &str) -> Option<(DwAt, AttributeValue)> {
    (!name.is_empty()).then(|| (DW_AT_name, text(name)))
}

impl<'a> Types<'a> {
    /// The entry for the first type of a table.
    pub fn entry(&mut self, unit: &mut Unit, table: &'a [SourceType]) -> UnitEntryId {
        *self.0.entry(table).or_insert_with(|| {
            let ids: Vec<_> = table.iter().map(|ty| unit.add(unit.root(), tag(ty))).collect();
            for (ty, &id) in table.iter().zip(&ids) {
                for (name, value) in attributes(unit, ty, id, &ids) {
                    unit.get_mut(id).set(name, value);
                }
            }
            ids[0]
        })
    }
}

fn tag(ty: &SourceType) -> DwTag {
    match ty {
        SourceType::Void => DW_TAG_unspecified_type,
        SourceType::Number { .. } => DW_TAG_base_type,
        SourceType::Pointer(_) => DW_TAG_pointer_type,
        SourceType::Array { .. } => DW_TAG_array_type,
        SourceType::Vector { .. } => DW_TAG_typedef,
        SourceType::Record { is_union: true, .. } => DW_TAG_union_type,
        SourceType::Record { is_union: false, .. } => DW_TAG_structure_type,
    }
}

/// Also adds the children of `id`. `ids` has the entries of the whole table.
fn attributes(
    unit: &mut Unit,
    ty: &SourceType,
    id: UnitEntryId,
    ids: &[UnitEntryId],
) -> Vec<(DwAt, AttributeValue)> {
    let of_type = |index: usize| (DW_AT_type, UnitRef(ids[index]));
    let sized = |size| (DW_AT_byte_size, Udata(size));
    match *ty {
        SourceType::Void => named("void").into_iter().collect(),
        SourceType::Number { ref name, size, encoding } => {
            let encoding = AttributeValue::Encoding(match encoding {
                Encoding::Boolean => DW_ATE_boolean,
                Encoding::Signed => DW_ATE_signed,
                Encoding::Unsigned => DW_ATE_unsigned,
                Encoding::Float => DW_ATE_float,
            });
            [sized(size), (DW_AT_encoding, encoding)].into_iter().chain(named(name)).collect()
        }
        SourceType::Pointer(pointee) => vec![sized(8), of_type(pointee)],
        SourceType::Array { element, length } => {
            add(unit, id, DW_TAG_subrange_type, [(DW_AT_count, Udata(length))]);
            vec![of_type(element)]
        }
        SourceType::Vector { ref name, element, lanes, size } => {
            let vector = [of_type(element), sized(size), (DW_AT_GNU_vector, Flag(true))];
            let array = add(unit, unit.root(), DW_TAG_array_type, vector);
            add(unit, array, DW_TAG_subrange_type, [(DW_AT_count, Udata(lanes))]);
            [(DW_AT_type, UnitRef(array))].into_iter().chain(named(name)).collect()
        }
        SourceType::Record { ref name, size, ref members, .. } => {
            for member in members {
                let own = [of_type(member.ty), (DW_AT_data_member_location, Udata(member.offset))];
                add(unit, id, DW_TAG_member, own.into_iter().chain(named(&member.name)));
            }
            [sized(size)].into_iter().chain(named(name)).collect()
        }
    }
}
