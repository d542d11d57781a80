//! What instructions compute, and what a module says of its kernels.

use crate::assembler::assemble;
use crate::clang::assert_passes;
use cruller_ir::{ArgKind, Op, Space};
use cruller_spirv::{spec_constants, translate};

/// A kernel of four work-items, each of which stores `%result`, an `%int` computed from `%id`.
pub fn kernel(declarations: &str, body: &str) -> Vec<u8> {
    assemble(&format!(
        "EntryPoint ExecutionModel.Kernel %k \"k\"
        Decorate %ids Decoration.BuiltIn BuiltIn.GlobalInvocationId
        %long3 = TypeVector %long 3
        %to_ids = TypePointer StorageClass.Input %long3
        %to_int = TypePointer StorageClass.CrossWorkgroup %int
        %signature = TypeFunction %void %to_int
        %ids = Variable %to_ids StorageClass.Input
        %0 = Constant %int 0
        %1 = Constant %int 1
        %2 = Constant %int 2
        %3 = Constant %int 3
        {declarations}
        %k = Function %void 0 %signature
        %out = FunctionParameter %to_int
        %entry = Label
        %all_ids = Load %long3 %ids
        %wide_id = CompositeExtract %long %all_ids 0
        %id = UConvert %int %wide_id
        {body}
        %own = InBoundsPtrAccessChain %to_int %out %id
        Store %own %result
        Return
        FunctionEnd"
    ))
}

#[track_caller]
pub fn assert_gives(expected: [i32; 4], declarations: &str, body: &str) {
    let values = expected.map(|value| value.to_string()).join(" ");
    let test = format!(
        "[config]\n[test]\nkernel_name: k\nglobal_size: 4 0 0\nlocal_size: 4 0 0\narg_out: 0 buffer int[4] {values}\n"
    );
    assert_passes(&kernel(declarations, body), &test);
}

#[test]
fn shifts_that_spell_an_extension_keep_their_meaning() {
    // A half of `((id << 33) + addend) >> 30`. A `long` constant is its low and its high word.
    let assert_half = |expected, addend: &str, shift: u32| {
        let constants = format!(
            "%33 = Constant %long 33 0
            %30 = Constant %long 30 0
            %addend = Constant %long {addend}
            %shift = Constant %long {shift} 0"
        );
        let body = "%raised = ShiftLeftLogical %long %wide_id %33
            %sum = IAdd %long %raised %addend
            %lowered = ShiftRightArithmetic %long %sum %30
            %half = ShiftRightLogical %long %lowered %shift
            %result = UConvert %int %half";
        assert_gives(expected, &constants, body);
    };
    assert_half([-12, -4, 4, 12], "0 -3", 0);
    assert_half([-1, -1, 0, 0], "0 -3", 32);
    assert_half([1, 1, -2, -2], "0 2147483645", 32);
    assert_half([1, 9, 17, 25], "1073741824 0", 0);
}

#[test]
fn a_signed_modulus_has_the_sign_of_the_divisor() {
    assert_gives([0, -2, -1, 0], "%minus3 = Constant %int -3", "%result = SMod %int %id %minus3");
}

#[test]
fn a_float_modulus_has_the_sign_of_the_divisor() {
    // The dividends are -4, -3, -2 and -1, or their opposites.
    let assert_modulus = |expected, sign: &str, divisor: &str| {
        let constants = format!(
            "%4 = Constant %int 4\n%sign = Constant %float {sign}\n%divisor = Constant %float {divisor}"
        );
        let body = "%n = ISub %int %4 %id
            %x = ConvertSToF %float %n
            %dividend = FMul %float %x %sign
            %modulus = FMod %float %dividend %divisor
            %result = ConvertFToS %int %modulus";
        assert_gives(expected, &constants, body);
    };
    assert_modulus([2, 0, 1, 2], "-1.0", "3.0");
    assert_modulus([-1, 0, -2, -1], "-1.0", "-3.0");
    assert_modulus([1, 0, 2, 1], "1.0", "3.0");
    assert_modulus([-2, 0, -1, -2], "1.0", "-3.0");
}

#[test]
fn a_fourth_dimension_has_one_work_item() {
    let declarations = "Decorate %sizes Decoration.BuiltIn BuiltIn.GlobalSize
        %sizes = Variable %to_ids StorageClass.Input";
    let assert_query = |expected, extraction| {
        let body = format!(
            "%all_sizes = Load %long3 %sizes\n%wide = {extraction}\n%result = UConvert %int %wide"
        );
        assert_gives(expected, declarations, &body);
    };
    assert_query([1; 4], "CompositeExtract %long %all_sizes 3");
    assert_query([0; 4], "CompositeExtract %long %all_ids 3");
    assert_query([4, 1, 1, 1], "VectorExtractDynamic %long %all_sizes %id");
    assert_query([0; 4], "VectorExtractDynamic %long %all_ids %id");
}

#[test]
fn decorations_of_variables_are_honoured() {
    let declarations = "DecorateId %flags Decoration.AlignmentId %4096
        Decorate %flags Decoration.Volatile
        Decorate %flags Decoration.LinkageAttributes \"flags\" 2147483646
        %4096 = Constant %int 4096
        %array = TypeArray %int %3
        %to_array = TypePointer StorageClass.CrossWorkgroup %array
        %flags = Variable %to_array StorageClass.CrossWorkgroup";
    let body = "%flag = AccessChain %to_int %flags %1\n%result = Load %int %flag";
    let module = translate(&kernel(declarations, body), &[], &[8]).unwrap();
    let variable = module.globals.values().next().unwrap();
    assert_eq!((variable.align, variable.linkage), (4096, cruller_ir::Linkage::Internal));
    let func = &module.functions[module.kernels[0].func];
    assert!(func.insts().any(|inst| matches!(func.op(inst), Op::Load(mem) if mem.volatile)));
}

#[test]
fn unordered_comparisons_are_true_of_nan() {
    let body = "%x = ConvertSToF %float %id
        %ratio = FDiv %float %x %x
        %same = FUnordEqual %bool %ratio %x
        %differs = FOrdNotEqual %bool %ratio %x
        %low = Select %int %same %1 %0
        %result = Select %int %differs %2 %low";
    assert_gives([1, 1, 2, 2], "", body);
}

#[test]
fn the_instruction_decides_the_sign_of_a_built_in_function() {
    let body = "%x = ISub %int %id %2
        %signed = ExtInst %int %std Std.s_max %x %0
        %unsigned = ExtInst %int %std Std.u_max %x %0
        %result = IAdd %int %signed %unsigned";
    assert_gives([-2, -1, 0, 2], "", body);
}

#[test]
fn conversions_follow_their_decorations() {
    let declarations = "Decorate %narrow Decoration.SaturatedConversion
        Decorate %narrow Decoration.FPRoundingMode 2
        %scale = Constant %float 50.25";
    let body = "%x = ConvertUToF %float %id
        %scaled = FMul %float %x %scale
        %narrow = ConvertFToS %char %scaled
        %result = SConvert %int %narrow";
    assert_gives([0, 51, 101, 127], declarations, body);
}

/// Two values that swap places in each round of a loop, whose blocks are out of order.
pub const SWAPPING_LOOP: &str = "Branch %header
    %done = Label
    Branch %last
    %header = Label
    %a = Phi %int %1 %entry %b %latch
    %b = Phi %int %2 %entry %a %latch
    %n = Phi %int %0 %entry %next %latch
    %left = ISub %int %id %n
    Switch %left %latch 0 %done
    %latch = Label
    %next = IAdd %int %n %1
    Branch %header
    %last = Label
    %result = CopyObject %int %a";

#[test]
fn phis_take_their_values_at_once() {
    assert_gives([1, 2, 1, 2], "", SWAPPING_LOOP);
}

#[test]
fn composites_are_values() {
    let declarations = "%int2 = TypeVector %int 2
        %pair = TypeStruct %int %int
        %array = TypeArray %int2 %2
        %nested = TypeStruct %char %array
        %to_nested = TypePointer StorageClass.Function %nested
        %to_own = TypePointer StorageClass.Function %int
        %zeros = ConstantNull %nested
        %most = Constant %int -2";
    let body = "%variable = Variable %to_nested StorageClass.Function
        %sum = IAddCarry %pair %id %most
        %carry = CompositeExtract %int %sum 1
        %filled = CompositeInsert %nested %carry %zeros 1 1 0
        Store %variable %filled
        %element = AccessChain %to_own %variable %1 %1 %0
        %result = Load %int %element";
    assert_gives([0, 0, 1, 1], declarations, body);
}

#[test]
fn sub_groups_reduce_scan_and_vote() {
    let declarations = "%int4 = TypeVector %int 4";
    let body = "%is_late = UGreaterThan %bool %id %0
        %ballot = GroupNonUniformBallot %int4 %3 %is_late
        %before = GroupNonUniformBallotBitCount %int %3 GroupOperation.ExclusiveScan %ballot
        %pairs = GroupNonUniformIAdd %int %3 GroupOperation.ClusteredReduce %id %2
        %next = GroupNonUniformShuffleXor %int %3 %before %1
        %product = IMul %int %pairs %next
        %result = GroupIAdd %int %2 GroupOperation.InclusiveScan %product";
    assert_gives([0, 0, 10, 15], declarations, body);
}

#[test]
fn packed_dot_products_saturate() {
    let declarations = "%bytes = Constant %int -1\n%near_least = Constant %int -2147483647";
    assert_gives(
        [-2147483647, i32::MIN, i32::MIN, i32::MIN],
        declarations,
        "%result = SUDotAccSat %int %bytes %id %near_least 0",
    );
}

#[test]
fn specialisation_constants_reach_types_and_initial_values() {
    let module = assemble(
        "Decorate %count Decoration.SpecId 7
        Decorate %flag Decoration.SpecId 9
        %count = SpecConstant %int 2
        %flag = SpecConstantFalse %bool
        %square = SpecConstantOp %int Op.IMul %count %count
        %chosen = SpecConstantOp %int Op.Select %flag %square %count
        %array = TypeArray %char %square
        %to_array = TypePointer StorageClass.Workgroup %array
        %to_int = TypePointer StorageClass.UniformConstant %int
        %tile = Variable %to_array StorageClass.Workgroup
        %value = Variable %to_int StorageClass.UniformConstant %chosen",
    );
    assert_eq!(spec_constants(&module).unwrap(), [(7, 4), (9, 1)]);
    let outcome = |values: &[(u32, u64)]| {
        let globals: Vec<_> =
            translate(&module, values, &[8]).unwrap().globals.values().cloned().collect();
        (globals[0].size, globals[1].init[0])
    };
    assert_eq!(outcome(&[]), (4, 2));
    assert_eq!(outcome(&[(7, 5), (9, 255)]), (25, 25));
}

#[test]
fn kernels_are_described_in_either_byte_order() {
    let little = kernel(
        "ExecutionMode %k ExecutionMode.LocalSize 4 2 1\nName %out \"out\"",
        "%result = CopyObject %int %id",
    );
    let big: Vec<u8> = little.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    for bytes in [little, big] {
        let kernel = translate(&bytes, &[], &[8]).unwrap().kernels.remove(0);
        assert_eq!(kernel.required_group_size, Some([4, 2, 1]));
        let arg = &kernel.args[0];
        assert_eq!(
            (arg.kind, &*arg.name, &*arg.type_name),
            (ArgKind::Pointer(Space::Global), "out", "uint*")
        );
    }
}
