//! Building programs, setting arguments and checking launches.

use crate::session::*;

#[test]
fn builds_report_in_their_status_and_log() {
    let session = Session::new();
    let program = session.program("kernel void k(global int *p) { *p = VALUE; }");
    assert_eq!(session.build(program, "-O3"), CL_INVALID_BUILD_OPTIONS);
    assert_eq!(session.build(program, ""), CL_BUILD_PROGRAM_FAILURE);
    assert!(session.log(program).contains("VALUE"));
    assert_eq!(create!(clCreateKernel(program, c"k".as_ptr())), Err(CL_INVALID_PROGRAM_EXECUTABLE));
    assert_eq!(
        (session.build(program, "-DVALUE=1"), session.log(program)),
        (CL_SUCCESS, String::new())
    );
    assert_eq!(create!(clCreateKernel(program, c"_source".as_ptr())), Err(CL_INVALID_KERNEL_NAME));
    let kernel = create!(clCreateKernel(program, c"k".as_ptr())).unwrap();
    assert_eq!(session.build(program, "-DVALUE=2"), CL_INVALID_OPERATION);
    ok!(clReleaseKernel(kernel));
    assert_eq!(session.build(program, "-DVALUE=2"), CL_SUCCESS);
}

#[test]
fn spirv_is_specialised_and_survives_in_a_binary() {
    // kernel void k(global uchar *p) { *p = <specialisation constant 9, by default 1>; }
    const MODULE: &[&[u32]] = &[
        &[0x0723_0203, 0x0001_0000, 0, 9, 0],
        &[0x2_0011, 4, 0x2_0011, 6, 0x2_0011, 39, 0x3_000e, 2, 2],
        &[0x4_000f, 6, 1, b'k' as u32, 0x4_0047, 2, 1, 9],
        &[0x4_0015, 3, 8, 0, 0x2_0013, 4, 0x4_0020, 5, 5, 3, 0x4_0021, 6, 4, 5, 0x4_0032, 3, 2, 1],
        &[0x5_0036, 4, 1, 0, 6, 0x3_0037, 5, 7, 0x2_00f8, 8, 0x3_003e, 7, 2, 0x1_00fd, 0x1_0038],
    ];
    let words = MODULE.concat();
    let value = 42u8;
    for session in Session::on_each_device() {
        let load =
            |bytes| create!(clCreateProgramWithIL(session.context, words.as_ptr().cast(), bytes));
        assert_eq!(load(18), Err(CL_INVALID_VALUE));
        let program = load(4 * words.len()).unwrap();
        let specialise = |id| {
            call!(clSetProgramSpecializationConstant(program, id, 1, (&raw const value).cast()))
        };
        assert_eq!([specialise(8), specialise(9)], [CL_INVALID_SPEC_ID, CL_SUCCESS]);
        assert_eq!(session.build(program, ""), CL_SUCCESS, "{}", session.log(program));

        let mut binary =
            vec![0u8; query!(usize, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES))];
        ok!(clGetProgramInfo(
            program,
            CL_PROGRAM_BINARIES,
            8,
            [binary.as_mut_ptr()].as_mut_ptr().cast(),
            null_mut()
        ));
        let copy = create!(clCreateProgramWithBinary(
            session.context,
            1,
            &session.device,
            &binary.len(),
            &mut binary.as_ptr(),
            null_mut()
        ))
        .unwrap();
        assert_eq!(session.build(copy, ""), CL_SUCCESS);
        let kernel = create!(clCreateKernel(copy, c"k".as_ptr())).unwrap();
        let buffer = session.buffer(&[0]);
        assert_eq!(set_arg(kernel, 0, buffer), CL_SUCCESS);
        session.launch(kernel, 1, 1, &[]).unwrap();
        assert_eq!(session.read(buffer), [42]);
    }
}

#[test]
fn a_failed_link_gives_a_program_with_a_log() {
    let session = Session::new();
    let part = session.program("void absent(void); kernel void k(void) { absent(); }");
    ok!(clCompileProgram(part, 0, null(), null(), 0, null(), null_mut(), None, null_mut()));
    let mut status = 0;
    let linked = call!(clLinkProgram(
        session.context,
        0,
        null(),
        null(),
        1,
        &part,
        None,
        null_mut(),
        &mut status
    ));
    assert_eq!(status, CL_LINK_PROGRAM_FAILURE);
    assert!(session.log(linked).contains("absent"));
}

#[test]
fn arguments_are_checked_and_each_launch_keeps_its_own() {
    for session in Session::on_each_device() {
        let buffer = session.buffer(&[0; 2]);
        let gate = create!(clCreateUserEvent(session.context)).unwrap();
        let source = "typedef struct { uchar at, value; } Change;
        kernel void k(global uchar *p, Change change, local uchar *unused) { p[change.at] = change.value; }";
        let kernel = session.kernel(source, "", buffer);
        assert_eq!(set_arg(kernel, 1, 0u32), CL_INVALID_ARG_SIZE);
        assert_eq!(set_arg(kernel, 2, 0u32), CL_INVALID_ARG_VALUE);
        assert_eq!(set_arg(kernel, 3, 0u32), CL_INVALID_ARG_INDEX);
        ok!(clSetKernelArg(kernel, 2, usize::MAX, null()));
        assert_eq!(session.launch(kernel, 1, 1, &[]), Err(CL_INVALID_KERNEL_ARGS));
        assert_eq!(set_arg(kernel, 1, [0u8, 9]), CL_SUCCESS);
        assert_eq!(session.launch(kernel, 1, 1, &[]), Err(CL_OUT_OF_RESOURCES));
        ok!(clSetKernelArg(kernel, 2, 0, null()));
        for change in [[0u8, 5], [1, 6]] {
            assert_eq!(set_arg(kernel, 1, change), CL_SUCCESS);
            session.launch(kernel, 1, 1, &[gate]).unwrap();
        }
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_eq!(session.read(buffer), [5, 6]);
    }
}

#[test]
fn groups_must_divide_the_range_only_before_opencl_c_2() {
    for session in Session::on_each_device() {
        let source = "kernel void k(global uchar *p) { p[get_global_id(0)] = get_local_size(0); }";
        let buffer = session.buffer(&[0; 6]);
        let old = session.kernel(source, "", buffer);
        let new = session.kernel(source, "-cl-std=CL3.0", buffer);
        assert_eq!(session.launch(old, 5, 3, &[]), Err(CL_INVALID_WORK_GROUP_SIZE));
        assert_eq!(session.launch(new, 5, 0, &[]), Err(CL_INVALID_WORK_GROUP_SIZE));
        session.launch(old, 0, 3, &[]).unwrap();
        session.launch(new, 5, 3, &[]).unwrap();
        assert_eq!(session.read(buffer), [3, 3, 3, 2, 2, 0]);
    }
}

#[test]
fn no_page_is_writable_and_executable() {
    let session = Session::new();
    let buffer = session.buffer(&[0]);
    session.launch(session.kernel(INCREMENT, "", buffer), 1, 1, &[]).unwrap();
    assert_eq!(session.read(buffer), [1]);
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(maps.contains(" r-xp ") && !maps.contains(" rwx"), "{maps}");
}

#[test]
fn building_and_running_need_little_of_the_callers_stack() {
    let body = || {
        let session = Session::new();
        let source = format!(
            "kernel void k(global uchar *p) {{
                uchar big[1 << 20];
                for (int n = 0; n < 1 << 20; n++) big[n] = n;
                *p = big[{}*p + 1000001{}];
            }}",
            "(".repeat(100),
            ")".repeat(100)
        );
        let buffer = session.buffer(&[0]);
        session.launch(session.kernel(&source, "", buffer), 1, 1, &[]).unwrap();
        session.read(buffer)
    };
    let result =
        std::thread::Builder::new().stack_size(64 << 10).spawn(body).unwrap().join().unwrap();
    assert_eq!(result, [(1_000_001 % 256) as u8]);
}

#[test]
fn arguments_have_their_names_and_types_without_an_option() {
    let session = Session::new();
    let source = "typedef float real; kernel void k(global const real *input, unsigned count) {}";
    let kernel = session.kernel(source, "", session.buffer(&[0; 4]));
    let ask = |query| [0, 1].map(|index| query_text!(clGetKernelArgInfo(kernel, index, query)));
    assert_eq!(ask(CL_KERNEL_ARG_NAME), ["input", "count"]);
    assert_eq!(ask(CL_KERNEL_ARG_TYPE_NAME), ["real*", "uint"]);
}

#[test]
fn a_required_sub_group_size_is_met_or_fails_the_build() {
    for session in Session::on_each_device() {
        let source = "__attribute__((intel_reqd_sub_group_size(SIZE)))
            kernel void k(global uchar *p) { *p = get_max_sub_group_size(); }";
        let is_cpu = query!(cl_device_type, clGetDeviceInfo(session.device, CL_DEVICE_TYPE))
            == CL_DEVICE_TYPE_CPU;
        let sizes = match is_cpu {
            true => {
                query!([usize; 4], clGetDeviceInfo(session.device, CL_DEVICE_SUB_GROUP_SIZES_INTEL))
                    .to_vec()
            }
            false => vec![query!(
                usize,
                clGetDeviceInfo(session.device, CL_DEVICE_SUB_GROUP_SIZES_INTEL)
            )],
        };
        assert_eq!(sizes, &[4, 8, 16, 32][if is_cpu { 0 } else { 3 }..]);
        for size in sizes {
            let buffer = session.buffer(&[0]);
            let kernel = session.kernel(source, &format!("-DSIZE={size}"), buffer);
            session.launch(kernel, 64, 64, &[]).unwrap();
            assert_eq!(session.read(buffer), [size as u8]);
            let ask = |query| {
                query!(
                    usize,
                    clGetKernelSubGroupInfo(
                        kernel,
                        session.device,
                        query,
                        8,
                        [64usize].as_ptr().cast()
                    )
                )
            };
            assert_eq!(ask(CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL), size);
            assert_eq!(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE), 64 / size);
        }
        let program = session.program(source);
        assert_eq!(session.build(program, "-DSIZE=64"), CL_BUILD_PROGRAM_FAILURE);
        assert!(session.log(program).contains("sub-groups of 64 are required"));
    }
}

/// `kernel void k(global uchar *p) {}`, with these execution modes and decorations. The kernel's id
/// is 1, and the parameter's 7.
fn empty_spirv(session: &Session, annotations: &[u32]) -> cl_program {
    let words = [
        &[0x0723_0203, 0x0001_0100, 0, 9, 0][..],
        &[0x2_0011, 4, 0x2_0011, 6, 0x2_0011, 39, 0x2_0011, 58, 0x3_000e, 2, 2],
        &[0x4_000f, 6, 1, b'k' as u32],
        annotations,
        &[0x4_0015, 3, 8, 0, 0x2_0013, 4, 0x4_0020, 5, 5, 3, 0x4_0021, 6, 4, 5],
        &[0x5_0036, 4, 1, 0, 6, 0x3_0037, 5, 7, 0x2_00f8, 8, 0x1_00fd, 0x1_0038],
    ]
    .concat();
    create!(clCreateProgramWithIL(session.context, words.as_ptr().cast(), 4 * words.len())).unwrap()
}

#[test]
fn spirv_ignores_the_language_version_and_logs_a_mode_that_the_device_lacks() {
    const SUBGROUP_SIZE: u32 = 35;
    let session = Session::new();
    let requiring = |size| empty_spirv(&session, &[0x4_0010, 1, SUBGROUP_SIZE, size]);
    assert_eq!(session.build(requiring(8), "-cl-std=CLC++2021"), CL_SUCCESS);
    let program = requiring(64);
    assert_eq!(session.build(program, ""), CL_BUILD_PROGRAM_FAILURE);
    assert!(session.log(program).contains("'k' requires sub-groups of 64"));
    assert_eq!(
        session.build(session.program(INCREMENT), "-cl-std=CLC++2021"),
        CL_INVALID_BUILD_OPTIONS
    );
}

#[test]
fn spirv_that_needs_what_is_lacking_gets_a_log() {
    const PIPE_STORAGE: u32 = 60;
    let session = Session::new();
    let program = empty_spirv(&session, &[0x2_0011, PIPE_STORAGE]);
    assert_eq!(session.build(program, ""), CL_BUILD_PROGRAM_FAILURE);
    assert!(session.log(program).contains("it needs the capability PipeStorage"));
}

#[test]
fn spirv_can_limit_the_size_of_an_argument() {
    const MAX_BYTE_OFFSET: u32 = 45;
    let session = Session::new();
    let program = empty_spirv(&session, &[0x4_0047, 7, MAX_BYTE_OFFSET, 64]);
    assert_eq!(session.build(program, ""), CL_SUCCESS);
    let kernel = create!(clCreateKernel(program, c"k".as_ptr())).unwrap();
    assert_eq!(set_arg(kernel, 0, session.buffer(&[0; 64])), CL_SUCCESS);
    assert_eq!(set_arg(kernel, 0, session.buffer(&[0; 65])), CL_MAX_SIZE_RESTRICTION_EXCEEDED);
}

#[test]
fn a_build_for_a_device_covers_its_sub_devices() {
    let whole = Session::new().device;
    if query!(u32, clGetDeviceInfo(whole, CL_DEVICE_PARTITION_MAX_SUB_DEVICES)) == 0 {
        return cruller_skip::unfit_machine("two processors");
    }
    let mut devices = [null_mut(), whole];
    let one_unit = [CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0];
    ok!(clCreateSubDevices(whole, one_unit.as_ptr(), 1, devices.as_mut_ptr(), null_mut()));
    let context = create!(clCreateContext(null(), 2, devices.as_ptr(), None, null_mut())).unwrap();
    let queue = create!(clCreateCommandQueue(context, devices[0], 0)).unwrap();
    let session = Session { device: devices[0], context, queue };
    let (program, buffer) = (session.program(INCREMENT), session.buffer(&[4]));
    ok!(clBuildProgram(program, 1, &whole, null(), None, null_mut()));
    let kernel = create!(clCreateKernel(program, c"k".as_ptr())).unwrap();
    assert_eq!(set_arg(kernel, 0, buffer), CL_SUCCESS);
    session.launch(kernel, 1, 1, &[]).unwrap();
    assert_eq!(session.read(buffer), [5]);
}
