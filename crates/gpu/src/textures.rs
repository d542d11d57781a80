//! Gives the built-in library the texture units. On other devices, these two functions of it do nothing.

use cruller_ir::*;

pub const INSTRUCTION: &str = "tex.2d.v4.f32.f32";

pub fn provide(module: &mut Module) {
    let mut replace = |name: &str, body: &dyn Fn(&mut Builder, &mut Module) -> Values| {
        let found =
            module.functions.iter().find(|(_, func)| func.origin() == Origin::BuiltIn(name));
        if let Some((id, old)) = found {
            let mut b =
                Builder::new(Function::define(&old.name, &old.params, &old.results, old.linkage));
            let results = body(&mut b, module);
            b.ret(&results);
            module.functions[id] = b.func;
        }
    };
    replace("__has_textures", &|b, _| Values::from_slice(&[b.constant(Type::I32, 1)]));
    replace("__filter_texture", &|b, module| {
        let template = &format!("{INSTRUCTION} {{$0, $1, $2, $3}}, [$4, {{$5, $6}}];");
        let statement = Assembly { template, constraints: "=f,=f,=f,=f,l,f,f", has_effects: false };
        let (args, results) = (b.func.blocks[b.block].params.clone(), b.func.results.clone());
        let callee = module.functions.push(statement.declare(&b.func.params, &results));
        b.call(callee, &args, &results)
    });
}
