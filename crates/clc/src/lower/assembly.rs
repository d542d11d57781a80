//! An `asm` statement as a call.

use super::function::Lowering;
use crate::ast::{Asm, AsmOperand};
use cruller_ir::*;

impl<'a> Lowering<'_, '_, 'a> {
    pub fn assembly(&mut self, asm: &Asm<'a>) {
        let places: Vec<_> = asm.outputs.iter().map(|output| self.place(output.value)).collect();
        let mut inputs: Vec<_> =
            asm.inputs.iter().map(|&input| (input, self.values(input.value))).collect();
        self.locate(asm.span);
        // Programs write this to hold back an optimiser that changes results, which ours does not.
        if asm.template.trim().is_empty() {
            for (input, values) in &inputs {
                let tied =
                    input.tie().filter(|&at| asm.outputs[at].value.ty.ir() == input.value.ty.ir());
                tied.inspect(|&at| self.store(places[at], values));
            }
            return;
        }
        let results: Vec<_> = asm.outputs.iter().map(register).collect();
        let mut constraints: Vec<_> =
            asm.outputs.iter().map(|output| output.constraint.replace('+', "=")).collect();
        let mut args = Values::new();
        for (input, values) in inputs.drain(..) {
            constraints.push(input.constraint.to_owned());
            let value = self.address_in_its_space(input, values[0]);
            let to = input.tie().map_or_else(|| register(&input), |at| results[at]);
            args.push(self.fit(value, to, input));
        }
        for (at, output) in asm.outputs.iter().enumerate() {
            if output.constraint.starts_with('+') {
                constraints.push(at.to_string());
                let old = self.load(places[at], output.value.ty)[0];
                args.push(self.fit(old, results[at], *output));
            }
        }
        let constraints = &constraints.join(",");
        let statement =
            Assembly { template: asm.template, constraints, has_effects: asm.has_effects };
        let values = self.call_assembly(statement, &args, &results);
        for ((&output, place), value) in asm.outputs.iter().zip(places).zip(values) {
            let value = self.fit(value, output.value.ty.ir().0, output);
            self.store(place, &[value]);
        }
    }

    fn call_assembly(&mut self, statement: Assembly, args: &[Value], results: &[Type]) -> Values {
        let params: Vec<_> = args.iter().map(|&arg| self.emit.ty(arg)).collect();
        let callee = self.module.functions.push(statement.declare(&params, results));
        self.emit.call(callee, args, results)
    }

    /// PTX takes a pointer to local memory as an offset within that memory.
    fn address_in_its_space(&mut self, input: AsmOperand, value: Value) -> Value {
        if input.value.ty.pointee().is_none_or(|pointee| pointee.space() != Space::Local) {
            return value;
        }
        let template = "cvta.to.shared.u64 $0, $1;";
        let address = self.emit.reinterpret(value, Type::I64);
        let statement = Assembly { template, constraints: "=l,l", has_effects: false };
        self.call_assembly(statement, &[address], &[Type::I64])[0]
    }

    /// The same bits in another type, cut or extended as the operand's sign says.
    fn fit(&mut self, value: Value, to: Type, operand: AsmOperand) -> Value {
        let from = self.emit.ty(value);
        let bits = self.emit.reinterpret(value, Type::int_of_size(from.size()));
        let is_signed = operand.value.ty.integer().is_some_and(|num| num.is_signed());
        let resized = self.emit.resize(bits, Type::int_of_size(to.size()), is_signed);
        self.emit.reinterpret(resized, to)
    }
}

fn register(operand: &AsmOperand) -> Type {
    let letter = operand.constraint.trim_start_matches(['=', '+', '&']);
    Assembly::register(letter).unwrap_or(operand.value.ty.ir().0)
}
