//! Unified shared memory, buffers with addresses, and the host's access to variables.

use crate::alone;
use crate::session::*;
use std::sync::atomic::{AtomicBool, Ordering};

/// Calls a function of an extension. Its parameters have the types of these arguments.
macro_rules! extension {
    ($name:ident($($argument:expr),*) -> $result:ty) => {{
        let name = concat!(stringify!($name), "\0").as_ptr().cast();
        let address = call!(clGetExtensionFunctionAddressForPlatform(platform(), name));
        assert!(!address.is_null());
        #[allow(clippy::missing_transmute_annotations, reason = "the arguments decide")]
        let function: extern "C" fn($(extension!(@infer $argument)),*) -> $result = unsafe { std::mem::transmute(address) };
        function($($argument),*)
    }};
    ($name:ident($($argument:expr),*)) => { extension!($name($($argument),*) -> cl_int) };
    (@infer $argument:expr) => { _ };
}

const NONE: usize = 0;
const KINDS: [cl_uint; 3] =
    [CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_DEVICE_INTEL, CL_MEM_TYPE_SHARED_INTEL];

const HAS_ADDRESS: u64 = 0x5000;
const ADDRESSES: cl_mem_info = 0x5001;
const REACHED_ADDRESSES: cl_kernel_exec_info = 0x5002;

impl Session {
    fn try_allocate(
        &self,
        kind: cl_uint,
        size: usize,
        alignment: u32,
        flags: u64,
    ) -> Result<usize, cl_int> {
        let mut status = 1;
        let (context, device, list, out) =
            (self.context, self.device, [CL_MEM_ALLOC_FLAGS_INTEL, flags, 0], &raw mut status);
        let list = list.as_ptr();
        let address = match kind {
            CL_MEM_TYPE_HOST_INTEL => {
                extension!(clHostMemAllocINTEL(context, list, size, alignment, out) -> usize)
            }
            CL_MEM_TYPE_DEVICE_INTEL => {
                extension!(clDeviceMemAllocINTEL(context, device, list, size, alignment, out) -> usize)
            }
            _ => {
                extension!(clSharedMemAllocINTEL(context, device, list, size, alignment, out) -> usize)
            }
        };
        if status == CL_SUCCESS { Ok(address) } else { Err(status) }
    }

    fn allocate(&self, kind: cl_uint, words: &[u32]) -> usize {
        let address = self.try_allocate(kind, size_of_val(words), 0, 0).unwrap();
        assert_eq!(self.copy(address, words.as_ptr() as usize, size_of_val(words)), CL_SUCCESS);
        address
    }

    fn copy(&self, to: usize, from: usize, size: usize) -> cl_int {
        extension!(clEnqueueMemcpyINTEL(self.queue, CL_TRUE, to, from, size, 0u32, NONE, NONE))
    }

    fn words(&self, address: usize, count: usize) -> Vec<u32> {
        let mut words = vec![0; count];
        assert_eq!(self.copy(words.as_mut_ptr() as usize, address, 4 * count), CL_SUCCESS);
        words
    }

    fn about(&self, address: usize, query: cl_uint) -> usize {
        let mut value = 0usize;
        let status = extension!(clGetMemAllocInfoINTEL(
            self.context,
            address,
            query,
            8usize,
            &raw mut value,
            NONE
        ));
        assert_eq!(status, CL_SUCCESS);
        value
    }

    fn pointer_kernel(&self, source: &str, address: usize) -> cl_kernel {
        let kernel = self.kernel(source, "-cl-std=CL3.0", null_mut());
        assert_eq!(extension!(clSetKernelArgMemPointerINTEL(kernel, 0u32, address)), CL_SUCCESS);
        kernel
    }
}

fn set_exec_info<T>(kernel: cl_kernel, name: cl_kernel_exec_info, value: T) {
    ok!(clSetKernelExecInfo(kernel, name, size_of::<T>(), (&raw const value).cast()));
}

#[test]
fn each_kind_is_filled_computed_on_and_described() {
    for (session, kind) in
        KINDS.into_iter().flat_map(|kind| Session::on_each_device().map(move |own| (own, kind)))
    {
        let address =
            session.try_allocate(kind, 16, 4096, CL_MEM_ALLOC_WRITE_COMBINED_INTEL).unwrap();
        assert!(address.is_multiple_of(4096));
        let pattern = [5u32, 9];
        let fill = extension!(clEnqueueMemFillINTEL(
            session.queue,
            address,
            pattern.as_ptr(),
            8usize,
            16usize,
            0u32,
            NONE,
            NONE
        ));
        assert_eq!(fill, CL_SUCCESS);
        let kernel = session.pointer_kernel(
            "kernel void k(global uint *p) { p[get_global_id(0)]++; }",
            address + 4,
        );
        session.launch(kernel, 2, 1, &[]).unwrap();
        assert_eq!(session.words(address, 4), [5, 10, 6, 9]);

        let queries = [
            CL_MEM_ALLOC_TYPE_INTEL,
            CL_MEM_ALLOC_BASE_PTR_INTEL,
            CL_MEM_ALLOC_SIZE_INTEL,
            CL_MEM_ALLOC_DEVICE_INTEL,
            CL_MEM_ALLOC_FLAGS_INTEL as u32,
        ];
        let device = if kind == CL_MEM_TYPE_HOST_INTEL { 0 } else { session.device as usize };
        let unknown = [CL_MEM_TYPE_UNKNOWN_INTEL as usize, 0, 0, 0, 0];
        assert_eq!(
            queries.map(|query| session.about(address + 15, query)),
            [kind as usize, address, 16, device, 1]
        );
        assert_eq!(queries.map(|query| session.about(address + 16, query)), unknown);
        assert_eq!(extension!(clMemFreeINTEL(session.context, address + 4)), CL_INVALID_VALUE);
        assert_eq!(extension!(clMemBlockingFreeINTEL(session.context, address)), CL_SUCCESS);
        assert_eq!(queries.map(|query| session.about(address, query)), unknown);
    }
}

#[test]
fn bad_requests_get_their_errors() {
    let session = Session::new();
    let [on_device, on_host] =
        [CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL];
    for kind in KINDS {
        assert_eq!(session.try_allocate(kind, 0, 0, 0), Err(CL_INVALID_BUFFER_SIZE));
        assert_eq!(session.try_allocate(kind, usize::MAX, 0, 0), Err(CL_INVALID_BUFFER_SIZE));
        assert_eq!(session.try_allocate(kind, 4, 24, 0), Err(CL_INVALID_VALUE));
        assert_eq!(session.try_allocate(kind, 4, 0, on_device | on_host), Err(CL_INVALID_PROPERTY));
        assert_eq!(
            session.try_allocate(kind, 4, 0, on_host).is_ok(),
            kind == CL_MEM_TYPE_SHARED_INTEL
        );
    }
    let address = session.allocate(CL_MEM_TYPE_DEVICE_INTEL, &[0; 4]);
    assert_eq!(session.copy(address, address + 4, 8), CL_MEM_COPY_OVERLAP);
    assert_eq!(session.copy(address + 12, address, 8), CL_INVALID_VALUE);
    assert_eq!(session.copy(NONE, address, 4), CL_INVALID_VALUE);
    assert_eq!(extension!(clMemFreeINTEL(session.context, NONE)), CL_SUCCESS);
}

#[test]
fn a_blocking_free_waits_for_just_the_commands_that_may_use_it() {
    for (session, is_indirect) in [false, true]
        .into_iter()
        .flat_map(|way| Session::on_each_device().map(move |own| (own, way)))
    {
        let [used, unused] = [(); 2].map(|()| session.allocate(CL_MEM_TYPE_DEVICE_INTEL, &[0]));
        let kernel = session.pointer_kernel(INCREMENT, used);
        set_exec_info(
            kernel,
            CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
            u32::from(is_indirect),
        );
        let gate = create!(clCreateUserEvent(session.context)).unwrap();
        session.launch(kernel, 1, 1, &[gate]).unwrap();
        let (context, gate) = (session.context as usize, gate as usize);
        let free = |address: usize| {
            assert_eq!(extension!(clMemBlockingFreeINTEL(context, address)), CL_SUCCESS)
        };
        if !is_indirect {
            free(unused);
        }
        let is_open = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                free(if is_indirect { unused } else { used });
                assert!(is_open.load(Ordering::SeqCst));
            });
            std::thread::sleep(std::time::Duration::from_millis(30));
            is_open.store(true, Ordering::SeqCst);
            ok!(clSetUserEventStatus(gate as cl_event, CL_COMPLETE));
        });
    }
}

/// With one allocation behind both pointers, the store of 0 is seen by the load.
#[test]
fn pointers_within_a_struct_have_facts_only_while_those_hold() {
    if alone::case().is_none() {
        let log = alone::run(0, &[("CRULLER_TIER", "opt"), ("CRULLER_LOG", "info")]).errors;
        let variants: Vec<_> = log.lines().filter(|line| line.contains("optimised `k`")).collect();
        assert!(variants[0].contains("Some(30), args: [Distinct, Unknown, Distinct]"), "{log}");
        assert!(variants[1].contains("Some(30), args: [Unknown, Unknown, Unknown]"), "{log}");
        assert!(variants[2].contains("object_bits: None"), "{log}");
        return;
    }
    let source = "typedef struct { int amount; global const uint *from; } Source;
        kernel void k(global uint *to, Source source) {
            size_t i = get_global_id(0);
            to[i] = 0;
            to[i] += source.from[i] + source.amount;
        }";
    for session in Session::on_each_device() {
        let [to, other] =
            [3, 7].map(|word| session.allocate(CL_MEM_TYPE_SHARED_INTEL, &[word; 64]));
        let kernel = session.pointer_kernel(source, to);
        assert_eq!(query!(cl_uint, clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS)), 2);
        assert_eq!(set_arg(kernel, 2, 0usize), CL_INVALID_ARG_INDEX);
        let own = [20u32; 64];
        let is_cpu = query!(cl_device_type, clGetDeviceInfo(session.device, CL_DEVICE_TYPE))
            == CL_DEVICE_TYPE_CPU;
        for (from, sum) in
            [(other, 8), (to, 1)].into_iter().chain(is_cpu.then_some((own.as_ptr() as usize, 21)))
        {
            assert_eq!(set_arg(kernel, 1, [1, from]), CL_SUCCESS);
            session.launch(kernel, 64, 32, &[]).unwrap();
            assert_eq!(session.words(to, 64), [sum; 64]);
        }
    }
}

#[test]
fn a_buffer_is_reached_by_its_address() {
    for session in Session::on_each_device() {
        let with_address = |bytes: &[u8]| {
            let list = [HAS_ADDRESS, 1, 0];
            let buffer = create!(clCreateBufferWithProperties(
                session.context,
                list.as_ptr(),
                CL_MEM_COPY_HOST_PTR,
                bytes.len(),
                bytes.as_ptr() as _
            ));
            (buffer.unwrap(), query!(u64, clGetMemObjectInfo(buffer.unwrap(), ADDRESSES)))
        };
        let (target, address) = with_address(&[1, 2, 3]);
        let (_, link) = with_address(&[[0; 8], (address + 1).to_ne_bytes()].concat());
        let source = "kernel void k(global ulong *link) { *(global uchar *)*link += 10; }";
        let kernel = session.kernel(source, "", null_mut());
        assert_eq!(extension!(clSetKernelArgDevicePointerEXT(kernel, 0u32, link + 8)), CL_SUCCESS);
        set_exec_info(kernel, REACHED_ADDRESSES, address);
        session.launch(kernel, 1, 1, &[]).unwrap();
        assert_eq!(session.read(target), [1, 12, 3]);
        assert_eq!(
            call!(clGetMemObjectInfo(session.buffer(&[0]), ADDRESSES, 0, null_mut(), null_mut())),
            CL_INVALID_OPERATION
        );
    }
}

#[test]
fn the_host_reads_and_writes_a_variable() {
    for session in Session::on_each_device() {
        let source = "global uchar first = 1, table[3] = {2, 3, 4};
            kernel void k(global uchar *p) { table[0] += table[2] + first; }";
        let kernel = session.kernel(source, "-cl-std=CL3.0", null_mut());
        let program = query!(cl_program, clGetKernelInfo(kernel, CL_KERNEL_PROGRAM));
        let write = |name: &std::ffi::CStr, offset: usize| {
            extension!(clEnqueueWriteGlobalVariableINTEL(
                session.queue,
                program,
                name.as_ptr(),
                CL_TRUE,
                1usize,
                offset,
                [50u8].as_ptr(),
                0u32,
                NONE,
                NONE
            ))
        };
        assert_eq!(
            [write(c"table", 2), write(c"table", 3), write(c"other", 0)],
            [CL_SUCCESS, CL_INVALID_VALUE, CL_INVALID_ARG_VALUE]
        );
        session.launch(kernel, 1, 1, &[]).unwrap();
        let mut table = [0u8; 3];
        let status = extension!(clEnqueueReadGlobalVariableINTEL(
            session.queue,
            program,
            c"table".as_ptr(),
            CL_TRUE,
            3usize,
            0usize,
            table.as_mut_ptr(),
            0u32,
            NONE,
            NONE
        ));
        assert_eq!((status, table), (CL_SUCCESS, [53, 3, 50]));
    }
}
