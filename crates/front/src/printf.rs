//! Lowers `printf` to the library's `__printf`, which takes a list of tagged arguments.

use crate::{Emitter, Num};
use cruller_ir::{FuncId, Mem, Space, Type, Value};

/// An argument of `printf`, or one component of a vector.
#[derive(Clone, Copy, Debug)]
pub enum PrintfArg {
    Number(Num, Value),
    Pointer(Value),
    /// A pointer that is a string if the format says so.
    String(Value),
}

const INTEGER_TAG: u64 = 0;
const DOUBLE_TAG: u64 = 1;
const STRING_TAG: u64 = 2;

impl PrintfArg {
    /// The built-in function that [`Emitter::printf`] calls.
    pub const FUNCTION: &str = "__printf";
}

impl Emitter {
    /// Calls `callee`, which is [`PrintfArg::FUNCTION`], and gives its result.
    pub fn printf(&mut self, callee: FuncId, format: Value, args: &[PrintfArg]) -> Value {
        let list = self.slot("", 16 * args.len().max(1) as u64, 8);
        for (offset, &arg) in (0..).step_by(16).zip(args) {
            let (tag, value) = match arg {
                PrintfArg::Number(num, value) if num.is_float() => {
                    (DOUBLE_TAG, self.convert(value, num, Num::Double))
                }
                PrintfArg::Number(num, value) => (INTEGER_TAG, self.convert(value, num, Num::Long)),
                PrintfArg::Pointer(value) => (INTEGER_TAG, value),
                PrintfArg::String(value) => (STRING_TAG, value),
            };
            let pair = [self.constant(Type::I64, tag), self.reinterpret(value, Type::I64)];
            for (word, at) in pair.into_iter().zip([offset, offset + 8]) {
                let address = self.ptr_offset(list, at);
                self.store(address, word, Mem::new(Space::Private, 8));
            }
        }
        let count = self.constant(Type::I32, args.len() as u64);
        self.call(callee, &[format, list, count], &[Type::I32])[0]
    }
}
