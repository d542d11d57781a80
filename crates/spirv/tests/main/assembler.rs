//! Just enough of an assembler. A line is `[%id =] Name operands`, and an operand is an id, a
//! number, a string without spaces, or an enumerant as `Kind.Name`.

use spirv::*;
use std::collections::HashMap;
use std::fmt::Debug;

const PRELUDE: &str = "Capability Capability.Kernel
    %std = ExtInstImport \"OpenCL.std\"
    MemoryModel AddressingModel.Physical64 MemoryModel.OpenCL
    %void = TypeVoid
    %bool = TypeBool
    %char = TypeInt 8 0
    %int = TypeInt 32 0
    %long = TypeInt 64 0
    %float = TypeFloat 32";

fn find<T: Debug>(name: &str, from_word: fn(u32) -> Option<T>) -> u32 {
    let is_it = |&word: &u32| from_word(word).is_some_and(|value| format!("{value:?}") == name);
    (0..7000).find(is_it).unwrap_or_else(|| panic!("nothing is called {name}"))
}

fn enumerant(kind: &str, name: &str) -> u32 {
    match kind {
        "AddressingModel" => find(name, AddressingModel::from_u32),
        "BuiltIn" => find(name, BuiltIn::from_u32),
        "Capability" => find(name, Capability::from_u32),
        "Decoration" => find(name, Decoration::from_u32),
        "ExecutionMode" => find(name, ExecutionMode::from_u32),
        "ExecutionModel" => find(name, ExecutionModel::from_u32),
        "GroupOperation" => find(name, GroupOperation::from_u32),
        "MemoryModel" => find(name, MemoryModel::from_u32),
        "Op" => find(name, Op::from_u32),
        "Std" => find(name, OpenclStd100Op::from_u32),
        "StorageClass" => find(name, StorageClass::from_u32),
        _ => panic!("there is no kind {kind}"),
    }
}

/// A number or an enumerant.
fn word(operand: &str) -> u32 {
    if let Ok(integer) = operand.parse::<i64>() {
        return integer as u32;
    }
    operand.parse().map(f32::to_bits).unwrap_or_else(|_| {
        let (kind, name) = operand.split_once('.').unwrap();
        enumerant(kind, name)
    })
}

/// A module with the memory model, `%std` and the scalar types, and then `text`.
pub fn assemble(text: &str) -> Vec<u8> {
    let mut words = vec![MAGIC_NUMBER, 0x0001_0400, 0, 1000, 0];
    let mut ids = HashMap::new();
    for line in PRELUDE.lines().chain(text.lines()) {
        let mut tokens: Vec<&str> = line.split_whitespace().collect();
        if let [id, "=", name, ..] = tokens[..] {
            // The result comes after its type, if it has one.
            let has_type = !name.starts_with("Type")
                && !name.starts_with("Alias")
                && !matches!(name, "Label" | "ExtInstImport" | "String");
            tokens.drain(..2);
            tokens.insert(1 + usize::from(has_type), id);
        }
        let Some((name, operands)) = tokens.split_first() else { continue };
        let start = words.len();
        words.push(find(name, Op::from_u32));
        for &operand in operands {
            if operand.starts_with('%') {
                let next = ids.len() as u32 + 1;
                words.push(*ids.entry(operand).or_insert(next));
            } else if let Some(text) = operand.strip_prefix('"') {
                let bytes = [text.trim_end_matches('"').as_bytes(), &[0; 4]].concat();
                words.extend(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
            } else {
                words.push(word(operand));
            }
        }
        words[start] |= ((words.len() - start) as u32) << 16;
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
