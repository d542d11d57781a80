//! Makes [further arguments](Embedded) of the pointers within a kernel's structs. That is how SYCL passes much
//! of what a lambda captures.

use cruller_ir::*;

/// A larger struct is a table rather than a few pointers, and may leave no room for more arguments.
pub const LARGEST_SEARCHED: u64 = 1024;

const MOST_POINTERS: usize = 32;

/// A GPU takes twice as many bytes of arguments.
const MOST_ARGUMENT_BYTES: u64 = 2048;

/// Gives `kernel` a function with a parameter for each of these pointers, which the optimiser then uses.
pub fn expose_pointers(module: &mut Module, kernel: &mut Kernel, pointers: &[Embedded]) {
    let size = |arg: &KernelArg| if let ArgKind::Bytes { size, .. } = arg.kind { size } else { 8 };
    if pointers.is_empty() || kernel.args.iter().map(size).sum::<u64>() > MOST_ARGUMENT_BYTES {
        return;
    }
    let declared = kernel.args.len();
    for &place in pointers.iter().take(MOST_POINTERS) {
        kernel.args.push(KernelArg {
            kind: ArgKind::Pointer(Space::Global),
            name: format!("{}+{}", kernel.args[place.arg].name, place.offset),
            type_name: "void*".into(),
            is_const: false,
            is_restrict: false,
            is_volatile: false,
            embedded: Some(place),
            object: None,
        });
    }
    let mut params = module.functions[kernel.func].params.clone();
    params.resize(kernel.args.len(), Type::PTR);
    let name = format!("{}.pointers", kernel.name);
    let mut b = Builder::new(Function::define(&name, &params, &[], Linkage::Internal));
    let args: Values = (0..declared).map(|index| b.func.param(index)).collect();
    b.call(kernel.func, &args, &[]);
    kernel.func = module.functions.push(b.func);
}
