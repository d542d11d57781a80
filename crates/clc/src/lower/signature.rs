//! The table of the built-in library's signatures.

use crate::ast::Func;
use crate::diagnostics::{Diagnostics, Result};
use cruller_front::{Param, Signature};
use std::collections::BTreeMap;

/// The table's entry for each name among the functions that are not static.
pub fn signatures(
    functions: &[&Func],
    diagnostics: &mut Diagnostics,
) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut overloads = BTreeMap::<&str, Vec<Signature>>::new();
    for func in functions.iter().filter(|func| !func.is_static) {
        let Some(signature) = signature(func) else {
            let text = format!("'{}' must be static, because of its type", func.name);
            return Err(diagnostics.error(func.span, text));
        };
        overloads.entry(func.name).or_default().push(signature);
    }
    let entries = overloads.into_iter();
    Ok(entries.map(|(name, all)| (name.to_owned(), Signature::encode(&all))).collect())
}

fn signature(func: &Func) -> Option<Signature> {
    let prototype = func.prototype.get();
    let attributes = func.attributes.get();
    let params = prototype
        .params
        .iter()
        .map(|param| Some(Param { shape: param.ty.shape()?, broadcast: param.broadcast }));
    let params = params.collect::<Option<_>>()?;
    let result = prototype.result.shape()?;
    Some(Signature { params, result, form: attributes.form, since: attributes.since })
}
