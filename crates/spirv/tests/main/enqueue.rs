//! Device-side enqueue, which Clang cannot write as SPIR-V by itself.

use crate::assembler::assemble;
use crate::clang::assert_passes;

/// `%k` enqueues `%child` twice over three work-items, the second time after an event. Each appends a digit to its own
/// element, by way of local memory. The last element says whether Clang's null event is valid.
const MODULE: &str = "Capability Capability.DeviceEnqueue
    EntryPoint ExecutionModel.Kernel %k \"k\"
    Decorate %ids Decoration.BuiltIn BuiltIn.GlobalInvocationId
    %long3 = TypeVector %long 3
    %0 = Constant %int 0
    %1 = Constant %int 1
    %2 = Constant %int 2
    %3 = Constant %int 3
    %8 = Constant %int 8
    %10 = Constant %int 10
    %16 = Constant %int 16
    %none = Constant %long 0 0
    %three = Constant %long 3 0
    %ones = Constant %long -1 -1
    %sizes = TypeArray %long %3
    %range = TypeStruct %int %sizes %sizes %sizes
    %queue = TypeQueue
    %event = TypeDeviceEvent
    %to_ids = TypePointer StorageClass.Input %long3
    %to_int = TypePointer StorageClass.CrossWorkgroup %int
    %to_local = TypePointer StorageClass.Workgroup %int
    %to_event = TypePointer StorageClass.Function %event
    %captures = TypeStruct %to_int %int
    %to_captures = TypePointer StorageClass.Function %captures
    %to_any_captures = TypePointer StorageClass.Generic %captures
    %to_any_event = TypePointer StorageClass.Generic %event
    %no_events = ConstantNull %to_any_event
    %ids = Variable %to_ids StorageClass.Input
    %child_type = TypeFunction %void %to_any_captures %to_local
    %k_type = TypeFunction %void %to_int

    %child = Function %void 0 %child_type
    %given = FunctionParameter %to_any_captures
    %memory = FunctionParameter %to_local
    %child_entry = Label
    %all_ids = Load %long3 %ids
    %id = CompositeExtract %long %all_ids 0
    %captured = Load %captures %given
    %base = CompositeExtract %to_int %captured 0
    %digit = CompositeExtract %int %captured 1
    %own = InBoundsPtrAccessChain %to_int %base %id
    %slot = InBoundsPtrAccessChain %to_local %memory %id
    Store %slot %digit
    %old = Load %int %own
    %kept = Load %int %slot
    %shifted = IMul %int %old %10
    %new = IAdd %int %shifted %kept
    Store %own %new
    Return
    FunctionEnd

    %k = Function %void 0 %k_type
    %out = FunctionParameter %to_int
    %entry = Label
    %record = Variable %to_captures StorageClass.Function
    %done = Variable %to_event StorageClass.Function
    %any_record = PtrCastToGeneric %to_any_captures %record
    %any_done = PtrCastToGeneric %to_any_event %done
    %default = GetDefaultQueue %queue
    %items = BuildNDRange %range %three %three %none
    %first = CompositeConstruct %captures %out %1
    Store %record %first
    %a = EnqueueKernel %int %default %0 %items %0 %no_events %any_done %child %any_record %16 %8 %16
    %second = CompositeConstruct %captures %out %2
    Store %record %second
    %b = EnqueueKernel %int %default %0 %items %1 %any_done %no_events %child %any_record %16 %8 %16
    %held = Load %event %done
    ReleaseEvent %held
    %null = ConvertUToPtr %event %ones
    %is_valid = IsValidEvent %bool %null
    %flag = Select %int %is_valid %1 %0
    %last = InBoundsPtrAccessChain %to_int %out %3
    Store %last %flag
    Return
    FunctionEnd";

#[test]
fn children_get_their_captures_local_memory_and_order() {
    let test = "[config]\nkernel_name: k\n[test]\narg_in: 0 buffer int[4] 4 5 6 7\narg_out: 0 buffer int[4] 412 512 612 0\n";
    assert_passes(&assemble(MODULE), test);
}
