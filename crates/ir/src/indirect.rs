//! Function pointers, which linking turns into direct calls. So every later stage sees the whole call graph.
//!
//! A function's address is that of a variable of one byte. A call through a pointer is a call of an import,
//! which is named after the signature and takes the pointer first. It becomes a *dispatcher*:
//!
//! ```text
//! indirect(p, x):  if p == &f: return f(x)
//!                  if p == &g: return g(x)
//! ```
//!
//! Trap: if `f` itself calls through a pointer, that dispatcher would seem to call `f` again. No kernel recurses,
//! so a function is copied for each set of callers that may be running, and its dispatchers leave those out.

use crate::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// No source can spell it.
const PREFIX: &str = "indirect#";

/// The most copies that are made beyond one for each function. Their number can be exponential.
const MOST_FURTHER_COPIES: usize = 4096;

/// The functions with an address that are running.
type Running = BTreeSet<FuncId>;

impl Module {
    /// The import to call, with a pointer and then the arguments, for a function of this signature.
    pub fn indirect_callee(&mut self, params: &[Type], results: &[Type]) -> FuncId {
        let name = format!("{PREFIX}{params:?}{results:?}");
        self.find_function(&name).unwrap_or_else(|| {
            let params = [&[Type::PTR], params].concat();
            self.functions.push(Function::declare(&name, &params, results, Linkage::Imported))
        })
    }

    /// Gives the kernels functions that make no indirect call. A pointer to no function of the call's signature
    /// calls nothing, and gives zeros.
    pub fn resolve_indirect_calls(&mut self) -> Result<(), LinkError> {
        let mut addresses = std::mem::take(&mut self.function_addresses);
        addresses.sort();
        addresses.dedup();
        let affected = self.indirect_callers();
        let most = self.functions.len() + affected.len() + MOST_FURTHER_COPIES;
        let mut resolver = Resolver {
            module: self,
            addresses,
            affected,
            copies: FxHashMap::default(),
            waiting: Vec::new(),
        };
        for index in 0..resolver.module.kernels.len() {
            let func = resolver.module.kernels[index].func;
            resolver.module.kernels[index].func = resolver.copy(func, &Running::new());
        }
        while let Some((copy, original, running)) = resolver.waiting.pop() {
            if resolver.module.functions.len() > most {
                return Err(LinkError::TooIndirect);
            }
            resolver.module.functions[copy] = resolver.body(original, &running);
        }
        Ok(())
    }

    /// The imports for indirect calls, and the functions that lead to one.
    fn indirect_callers(&self) -> FxHashSet<FuncId> {
        let imports = self.functions.iter().filter(|(_, func)| is_indirect(func));
        let mut waiting: Vec<_> = imports.map(|(id, _)| id).collect();
        let mut callers = SecondaryMap::<FuncId, Vec<FuncId>>::new();
        for (id, func) in self.functions.iter().filter(|_| !waiting.is_empty()) {
            func.callees().for_each(|callee| callers[callee].push(id));
        }
        let mut found = FxHashSet::default();
        while let Some(id) = waiting.pop() {
            if found.insert(id) {
                waiting.extend(&callers[id]);
            }
        }
        found
    }
}

fn is_indirect(func: &Function) -> bool {
    !func.is_defined() && func.name.starts_with(PREFIX) && func.params.first() == Some(&Type::PTR)
}

struct Resolver<'a> {
    module: &'a mut Module,
    addresses: Vec<(GlobalId, FuncId)>,
    /// The functions that need copies.
    affected: FxHashSet<FuncId>,
    copies: FxHashMap<(FuncId, Running), FuncId>,
    /// The copies that have no body yet.
    waiting: Vec<(FuncId, FuncId, Running)>,
}

impl Resolver<'_> {
    /// What to call for `id` while these others are running.
    fn copy(&mut self, id: FuncId, running: &Running) -> FuncId {
        if !self.affected.contains(&id) {
            return id;
        }
        let mut running = running.clone();
        running.extend(self.addresses.iter().map(|&(_, func)| func).find(|&func| func == id));
        *self.copies.entry((id, running.clone())).or_insert_with(|| {
            let copy = self.module.functions.push(Function::default());
            self.waiting.push((copy, id, running));
            copy
        })
    }

    fn body(&mut self, original: FuncId, running: &Running) -> Function {
        let mut func = self.module.functions[original].clone();
        if is_indirect(&func) {
            func = self.dispatcher(&func, running);
        }
        func.linkage = Linkage::Internal;
        for inst in func.values.values_mut() {
            if let Op::Call(callee) = &mut inst.op {
                *callee = self.copy(*callee, running);
            }
        }
        func
    }

    fn dispatcher(&self, import: &Function, running: &Running) -> Function {
        let Function { params, results, .. } = import;
        let mut b =
            Builder::new(Function::define("indirect call", params, results, Linkage::Internal));
        let args = b.func.blocks[b.func.entry()].params.clone();
        for &(global, id) in self.addresses.iter().filter(|(_, id)| !running.contains(id)) {
            let callee = &self.module.functions[id];
            if callee.params == params[1..] && callee.results == *results {
                let [call, next] = [(); 2].map(|()| b.func.add_block());
                let address =
                    b.func.add_value(Op::GlobalAddr(global), Type::PTR, &[], Loc::default());
                let is_meant = b.compare(CompareOp::Eq, args[0], address);
                b.branch(is_meant, call, next);
                b.block = call;
                let values = b.call(id, &args[1..], results);
                b.ret(&values);
                b.block = next;
            }
        }
        let zeros: Values = results.iter().map(|&ty| b.constant(ty, 0)).collect();
        b.ret(&zeros);
        b.func
    }
}
