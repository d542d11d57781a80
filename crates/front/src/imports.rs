//! Declares each built-in function that a module calls, once.

use crate::Signature;
use cruller_ir::{FuncId, Function, Linkage, Module};
use rustc_hash::FxHashMap;

/// The built-in functions that a module has declared so far.
#[derive(Debug, Default)]
pub struct Imports(FxHashMap<String, FuncId>);

impl Imports {
    /// The function for this overload of `name`.
    pub fn get(&mut self, module: &mut Module, name: &str, signature: &Signature) -> FuncId {
        *self.0.entry(signature.link_name(name)).or_insert_with_key(|link_name| {
            let (params, results) = signature.ir();
            let declaration = Function::declare(link_name, &params, &results, Linkage::Imported);
            module.functions.push(declaration)
        })
    }
}
