//! Constants that are made from the addresses of variables.

use crate::instructions::assert_gives;

const TABLE: &str = "%4 = Constant %int 4
    %array = TypeArray %int %4
    %to_array = TypePointer StorageClass.CrossWorkgroup %array
    %to_char = TypePointer StorageClass.CrossWorkgroup %char
    %values = ConstantComposite %array %0 %1 %2 %3
    %table = Variable %to_array StorageClass.CrossWorkgroup %values
    %long0 = Constant %long 0 0
    %long2 = Constant %long 2 0
    %long8 = Constant %long 8 0";

#[test]
fn an_initial_value_can_point_at_an_element() {
    for third in [
        "%third = SpecConstantOp %to_int Op.InBoundsPtrAccessChain %table %long0 %long2",
        // As Clang 22 writes it.
        "%byte = SpecConstantOp %to_char Op.InBoundsPtrAccessChain %table %0 %long8
        %third = SpecConstantOp %to_int Op.Bitcast %byte",
        "%start = SpecConstantOp %long Op.ConvertPtrToU %table
        %sum = SpecConstantOp %long Op.IAdd %start %long8
        %third = SpecConstantOp %to_int Op.ConvertUToPtr %sum",
    ] {
        let declarations = format!(
            "{TABLE}\n{third}
            %to_pointer = TypePointer StorageClass.CrossWorkgroup %to_int
            %pointer = Variable %to_pointer StorageClass.CrossWorkgroup %third"
        );
        assert_gives([2; 4], &declarations, "%at = Load %to_int %pointer\n%result = Load %int %at");
    }
}

#[test]
fn any_arithmetic_on_an_address_is_a_constant() {
    let declarations = format!(
        "{TABLE}
        %int2 = TypeVector %int 2
        %low = SpecConstantOp %int Op.ConvertPtrToU %table
        %misalignment = SpecConstantOp %int Op.BitwiseAnd %low %3
        %both = SpecConstantComposite %int2 %low %misalignment"
    );
    // The first use is in a block that does not dominate the second.
    let body = "%is_first = IEqual %bool %id %0
        BranchConditional %is_first %first %rest
        %first = Label
        %unused = IAdd %int %low %1
        Branch %rest
        %rest = Label
        %element = AccessChain %to_int %table %id
        %address = ConvertPtrToU %int %element
        %distance = ISub %int %address %low
        %zero = CompositeExtract %int %both 1
        %result = IAdd %int %distance %zero";
    assert_gives([0, 4, 8, 12], &declarations, body);
}
