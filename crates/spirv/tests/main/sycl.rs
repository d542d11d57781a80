//! What DPC++ and its kin write beyond the Khronos environment.

use crate::instructions::{assert_gives, kernel};
use cruller_ir::{LinkError, Op};
use cruller_spirv::translate;

#[test]
fn hints_change_nothing() {
    let declarations = "Capability Capability.MemoryAccessAliasingINTEL
        Capability Capability.FPFastMathModeINTEL
        Capability Capability.OptNoneEXT
        Extension \"SPV_INTEL_memory_access_aliasing\"
        %domain = AliasDomainDeclINTEL
        %scope = AliasScopeDeclINTEL %domain
        %list = AliasScopeListDeclINTEL %scope
        DecorateId %result Decoration.NoAliasINTEL %list
        %to_own = TypePointer StorageClass.Function %int";
    // The operand 196610 is `Aligned` with both lists, and what follows them is the source's.
    let body = "%a = Variable %to_own StorageClass.Function
        %b = Variable %to_own StorageClass.Function
        Store %a %id
        CopyMemory %b %a 196610 4 %list %list 2 4
        %result = Load %int %b 65538 4 %list";
    assert_gives([0, 1, 2, 3], declarations, body);
}

#[test]
fn intel_shuffles_and_blocks() {
    assert_gives([3, 2, 1, 0], "", "%result = SubgroupShuffleXorINTEL %int %id %3");
    assert_gives([2; 4], "", "%result = SubgroupShuffleINTEL %int %id %2");
    let down = "%distance = BitwiseXor %int %id %3
        %low = BitwiseAnd %int %distance %1
        %result = SubgroupShuffleDownINTEL %int %id %0 %low";
    assert_gives([1, 1, 3, 3], "", down);
    let up = "%low = BitwiseAnd %int %id %1\n%result = SubgroupShuffleUpINTEL %int %0 %id %low";
    assert_gives([0, 0, 2, 2], "", up);
    let blocks = "%x = ConvertSToF %float %id
        SubgroupBlockWriteINTEL %out %x
        %back = SubgroupBlockReadINTEL %float %out
        %result = ConvertFToS %int %back";
    assert_gives([0, 1, 2, 3], "", blocks);
}

#[test]
fn uniform_group_instructions() {
    // The scope 2 is the work-group, and 3 the sub-group.
    for scope in ["%2", "%3"] {
        let product = format!(
            "%factor = IAdd %int %id %2
            %result = GroupIMulKHR %int {scope} GroupOperation.InclusiveScan %factor"
        );
        assert_gives([2, 6, 24, 120], "", &product);
        let any_before = format!(
            "%is_second = IEqual %bool %id %1
            %any = GroupLogicalOrKHR %bool {scope} GroupOperation.ExclusiveScan %is_second
            %result = Select %int %any %1 %0"
        );
        assert_gives([0, 0, 1, 1], "", &any_before);
    }
}

/// `plus_one(x)`, and `twice(x)`, which calls what `%inner` points to twice. They have one signature.
fn with_pointers(inner: &str) -> String {
    format!(
        "%unary = TypeFunction %int %int
        %to_unary = TypePointer StorageClass.CodeSectionINTEL %unary
        %to_plus_one = ConstantFunctionPointerINTEL %to_unary %plus_one
        %to_twice = ConstantFunctionPointerINTEL %to_unary %twice
        %to_pointer = TypePointer StorageClass.CrossWorkgroup %to_unary
        %inner = Variable %to_pointer StorageClass.CrossWorkgroup %to_plus_one
        %plus_one = Function %int 0 %unary
        %x = FunctionParameter %int
        %first = Label
        %sum = IAdd %int %x %1
        ReturnValue %sum
        FunctionEnd
        %twice = Function %int 0 %unary
        %y = FunctionParameter %int
        %second = Label
        %callee = Load %to_unary %inner
        %once = FunctionPointerCallINTEL %int %callee %y
        %again = {inner} %once
        ReturnValue %again
        FunctionEnd"
    )
}

const CHOICE: &str = "%is_low = ULessThan %bool %id %2
    %chosen = Select %to_unary %is_low %to_plus_one %to_twice
    %result = FunctionPointerCallINTEL %int %chosen %id";

#[test]
fn a_function_that_is_called_through_a_pointer_may_call_through_one() {
    assert_gives([1, 2, 4, 5], &with_pointers("FunctionPointerCallINTEL %int %callee"), CHOICE);
}

#[test]
fn recursion_behind_a_pointer_is_refused() {
    let bytes = kernel(&with_pointers("FunctionCall %int %twice"), CHOICE);
    let mut module = translate(&bytes, &[], &[8]).unwrap();
    assert!(matches!(cruller_builtins::link(&mut module, 1024, 8), Err(LinkError::Recursion(_))));
}

#[test]
fn a_variable_of_the_hosts_stays_though_no_kernel_uses_it() {
    for decoration in ["6147", "Decoration.HostAccessINTEL"] {
        let declarations = format!(
            "Decorate %counter {decoration} 2 \"outer\"
            %counter = Variable %to_int StorageClass.CrossWorkgroup %3"
        );
        let bytes = kernel(&declarations, "%result = CopyObject %int %id");
        let mut module = translate(&bytes, &[], &[8]).unwrap();
        cruller_builtins::link(&mut module, 1024, 8).unwrap();
        let [(name, id)] = &module.host_variables[..] else { panic!("{module}") };
        assert_eq!((&**name, &module.globals[*id].init[..]), ("outer", &[3, 0, 0, 0][..]));
    }
}

#[test]
fn debug_information_gives_lines() {
    let declarations = "%debug = ExtInstImport \"NonSemantic.Shader.DebugInfo.200\"
        %name = String \"app.cpp\"
        %source = ExtInst %void %debug 35 %name
        %40 = Constant %int 40";
    let body =
        "%line = ExtInst %void %debug 103 %source %40 %40 %3 %3\n%result = CopyObject %int %id";
    let module = translate(&kernel(declarations, body), &[], &[8]).unwrap();
    let func = &module.functions[module.kernels[0].func];
    let store = func.insts().filter(|&inst| matches!(func.op(inst), Op::Store(_))).last().unwrap();
    let loc = func.values[store].loc;
    assert_eq!(
        (&*module.files[usize::from(loc.file)].name, loc.line, loc.column),
        ("app.cpp", 40, 3)
    );
}
