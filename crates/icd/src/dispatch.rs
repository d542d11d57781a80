//! The dispatch table that every handle points to, and the functions that a loader looks up.

use crate::ffi::{Address, Out, OutArray, Size, Text};
use crate::handle::Handle;
use crate::platform::Platform;
use crate::*;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{cl_int, cl_platform_id, cl_platform_info, cl_uint};
use std::mem::{transmute, zeroed};

/// Fills each slot with the function of that name in a module, or with the function that is named.
macro_rules! table {
    ($($module:ident: [$($name:ident,)*])* ; $($($slot:ident)|* => $function:path,)*) => {
        /// The table. Its Direct3D slots, which no loader on Linux calls, are empty.
        #[allow(clippy::missing_transmute_annotations)]
        // SAFETY: An empty slot is all zero. Each function's parameters are transparent wrappers of
        // those in its slot's signature.
        pub static TABLE: cl_icd_dispatch = unsafe {
            let mut table: cl_icd_dispatch = zeroed();
            $($(table.$name = transmute($module::$name as *const ());)*)*
            $(
                let function = $function as *const ();
                $(table.$slot = transmute(function);)*
            )*
            table
        };
    };
}

table! {
    absent: [
        clCreateProgramWithBuiltInKernels, clSetProgramReleaseCallback, clCreateFromGLBuffer, clCreateFromGLTexture,
        clCreateEventFromGLsyncKHR, clCreateFromEGLImageKHR, clCreateEventFromEGLSyncKHR,
    ]
    context: [
        clCreateContext, clCreateContextFromType, clRetainContext, clReleaseContext,
        clGetContextInfo, clSetContextDestructorCallback,
    ]
    device: [
        clCreateSubDevices, clRetainDevice, clReleaseDevice, clGetDeviceAndHostTimer,
        clGetHostTimer,
    ]
    device_info: [
        clGetDeviceInfo,
    ]
    event: [
        clCreateUserEvent, clSetUserEventStatus, clRetainEvent, clReleaseEvent, clWaitForEvents,
        clSetEventCallback, clGetEventInfo, clGetEventProfilingInfo,
    ]
    image: [
        clCreateImageWithProperties, clCreateImage, clCreateImage2D, clCreateImage3D,
        clGetSupportedImageFormats, clGetImageInfo, clEnqueueReadImage, clEnqueueWriteImage,
        clEnqueueCopyImage, clEnqueueCopyImageToBuffer, clEnqueueCopyBufferToImage,
        clEnqueueFillImage, clEnqueueMapImage,
    ]
    kernel: [
        clCreateKernel, clCreateKernelsInProgram, clCloneKernel, clRetainKernel, clReleaseKernel,
        clSetKernelArg, clSetKernelArgSVMPointer, clSetKernelExecInfo, clGetKernelInfo,
        clGetKernelArgInfo, clGetKernelWorkGroupInfo, clGetKernelSubGroupInfo,
    ]
    launch: [
        clEnqueueNDRangeKernel, clEnqueueTask, clGetKernelSuggestedLocalWorkSize,
    ]
    memory: [
        clCreateBuffer, clCreateBufferWithProperties, clCreateSubBuffer, clRetainMemObject,
        clReleaseMemObject, clSetMemObjectDestructorCallback, clGetMemObjectInfo,
        clEnqueueMapBuffer, clEnqueueUnmapMemObject, clEnqueueMigrateMemObjects,
    ]
    native: [
        clEnqueueNativeKernel,
    ]
    pipe: [
        clCreatePipe, clGetPipeInfo,
    ]
    platform: [
        clGetPlatformIDs, clGetPlatformInfo, clGetDeviceIDs, clUnloadPlatformCompiler,
        clUnloadCompiler,
    ]
    program: [
        clCreateProgramWithIL, clSetProgramSpecializationConstant,
        clCreateProgramWithSource, clCreateProgramWithBinary, clRetainProgram, clReleaseProgram,
        clBuildProgram, clCompileProgram, clLinkProgram, clGetProgramInfo, clGetProgramBuildInfo,
    ]
    queue: [
        clCreateCommandQueue, clCreateCommandQueueWithProperties, clRetainCommandQueue,
        clReleaseCommandQueue, clGetCommandQueueInfo, clSetCommandQueueProperty, clFlush, clFinish,
        clEnqueueMarkerWithWaitList, clEnqueueBarrierWithWaitList, clEnqueueMarker,
        clEnqueueBarrier, clEnqueueWaitForEvents, clSetDefaultDeviceCommandQueue,
    ]
    sampler: [
        clCreateSampler, clCreateSamplerWithProperties, clRetainSampler, clReleaseSampler,
        clGetSamplerInfo,
    ]
    svm: [
        clSVMAlloc, clSVMFree, clEnqueueSVMFree, clEnqueueSVMMemcpy, clEnqueueSVMMemFill,
        clEnqueueSVMMap, clEnqueueSVMUnmap, clEnqueueSVMMigrateMem,
    ]
    transfer: [
        clEnqueueReadBuffer, clEnqueueWriteBuffer, clEnqueueCopyBuffer, clEnqueueFillBuffer,
        clEnqueueReadBufferRect, clEnqueueWriteBufferRect, clEnqueueCopyBufferRect,
    ]
    ;
    clGetExtensionFunctionAddress => extension_function,
    clGetExtensionFunctionAddressForPlatform => platform_extension_function,
    clGetKernelSubGroupInfoKHR => kernel::clGetKernelSubGroupInfo,
    clCreateFromGLRenderbuffer => absent::clCreateFromGLBuffer,
    clCreateFromGLTexture2D | clCreateFromGLTexture3D => absent::clCreateFromGLTexture,
    clGetGLObjectInfo | clGetGLTextureInfo | clGetGLContextInfoKHR | clEnqueueAcquireGLObjects
        | clEnqueueReleaseGLObjects | clEnqueueAcquireEGLObjectsKHR | clEnqueueReleaseEGLObjectsKHR
        | clCreateSubDevicesEXT | clRetainDeviceEXT | clReleaseDeviceEXT => absent::unsupported,
}

extern "C" fn extension_function(name: Text) -> Address {
    let function = match name.bytes().unwrap_or_default() {
        b"clIcdGetPlatformIDsKHR" => platform::clGetPlatformIDs as *const (),
        // The ocl-icd loader asks for this one before it has a platform.
        b"clGetPlatformInfo" => platform::clGetPlatformInfo as _,
        b"clCreateCommandQueueWithPropertiesKHR" => queue::clCreateCommandQueueWithProperties as _,
        b"clCreateProgramWithILKHR" => program::clCreateProgramWithIL as _,
        b"clGetKernelSubGroupInfoKHR" => kernel::clGetKernelSubGroupInfo as _,
        b"clGetKernelSuggestedLocalWorkSizeKHR" => launch::clGetKernelSuggestedLocalWorkSize as _,
        b"clSetKernelArgDevicePointerEXT" => {
            crate::device_address::clSetKernelArgDevicePointerEXT as _
        }
        b"clCreateCommandBufferKHR" => command_buffer::clCreateCommandBufferKHR as _,
        b"clRetainCommandBufferKHR" => command_buffer::clRetainCommandBufferKHR as _,
        b"clReleaseCommandBufferKHR" => command_buffer::clReleaseCommandBufferKHR as _,
        b"clFinalizeCommandBufferKHR" => command_buffer::clFinalizeCommandBufferKHR as _,
        b"clEnqueueCommandBufferKHR" => command_buffer::clEnqueueCommandBufferKHR as _,
        b"clGetCommandBufferInfoKHR" => command_buffer::clGetCommandBufferInfoKHR as _,
        b"clCommandBarrierWithWaitListKHR" => record::clCommandBarrierWithWaitListKHR as _,
        b"clCommandCopyBufferKHR" => record::clCommandCopyBufferKHR as _,
        b"clCommandCopyBufferRectKHR" => record::clCommandCopyBufferRectKHR as _,
        b"clCommandCopyBufferToImageKHR" => record::clCommandCopyBufferToImageKHR as _,
        b"clCommandCopyImageKHR" => record::clCommandCopyImageKHR as _,
        b"clCommandCopyImageToBufferKHR" => record::clCommandCopyImageToBufferKHR as _,
        b"clCommandFillBufferKHR" => record::clCommandFillBufferKHR as _,
        b"clCommandFillImageKHR" => record::clCommandFillImageKHR as _,
        b"clCommandNDRangeKernelKHR" => record::clCommandNDRangeKernelKHR as _,
        b"clCommandSVMMemcpyKHR" => record::clCommandSVMMemcpyKHR as _,
        b"clCommandSVMMemFillKHR" => record::clCommandSVMMemFillKHR as _,
        b"clUpdateMutableCommandsKHR" => mutable_dispatch::clUpdateMutableCommandsKHR as _,
        b"clGetMutableCommandInfoKHR" => mutable_dispatch::clGetMutableCommandInfoKHR as _,
        b"clHostMemAllocINTEL" => usm::clHostMemAllocINTEL as _,
        b"clDeviceMemAllocINTEL" => usm::clDeviceMemAllocINTEL as _,
        b"clSharedMemAllocINTEL" => usm::clSharedMemAllocINTEL as _,
        b"clMemFreeINTEL" => usm::clMemFreeINTEL as _,
        b"clMemBlockingFreeINTEL" => usm::clMemBlockingFreeINTEL as _,
        b"clGetMemAllocInfoINTEL" => usm::clGetMemAllocInfoINTEL as _,
        b"clSetKernelArgMemPointerINTEL" => usm::clSetKernelArgMemPointerINTEL as _,
        b"clEnqueueMemFillINTEL" => usm::clEnqueueMemFillINTEL as _,
        b"clEnqueueMemsetINTEL" => usm::clEnqueueMemsetINTEL as _,
        b"clEnqueueMemcpyINTEL" => usm::clEnqueueMemcpyINTEL as _,
        b"clEnqueueMigrateMemINTEL" => usm::clEnqueueMigrateMemINTEL as _,
        b"clEnqueueMemAdviseINTEL" => usm::clEnqueueMemAdviseINTEL as _,
        b"clEnqueueReadGlobalVariableINTEL" => variable::clEnqueueReadGlobalVariableINTEL as _,
        b"clEnqueueWriteGlobalVariableINTEL" => variable::clEnqueueWriteGlobalVariableINTEL as _,
        b"clGetDeviceGlobalVariablePointerINTEL" => {
            variable::clGetDeviceGlobalVariablePointerINTEL as _
        }
        b"clCountReportsCRULLER" if platform::is_checked() => count_reports as _,
        _ => std::ptr::null(),
    };
    function as Address
}

/// Lets a test runner ask how many reports the checker has made.
extern "C" fn count_reports() -> u64 {
    cruller_check::reports()
}

extern "C" fn platform_extension_function(platform: Handle<Platform>, name: Text) -> Address {
    platform.get().map_or(0, |_| extension_function(name))
}

// `cl_khr_icd` has a loader look for the three functions below. The table holds none of them: the
// dynamic linker could bind their names to the loader's functions, which would call the table again.

#[unsafe(no_mangle)]
extern "C" fn clGetExtensionFunctionAddress(name: Text) -> Address {
    extension_function(name)
}

#[unsafe(no_mangle)]
extern "C" fn clGetPlatformInfo<'v>(
    platform: Handle<Platform>,
    query: cl_platform_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    platform::clGetPlatformInfo(platform, query, room, value, size)
}

/// Gives Cruller's platform, through whose dispatch table the rest of the API is reached.
///
/// # Safety
/// `platforms` is null or has room for `room` handles, and `count` is null or valid for writing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: This function's contract is the one that both wrappers need.
    unsafe {
        let (room, platforms) = OutArray::new(room, platforms.cast());
        platform::clGetPlatformIDs(room, platforms, Out::new(count))
    }
}
