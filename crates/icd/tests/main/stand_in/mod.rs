//! The GPU's runtime against `driver.c`, a stand-in for the CUDA driver. No kernel runs there.

use crate::alone;
use crate::recordings::Recording;
use crate::session::*;
use std::ffi::{CStr, c_char, c_int};
use std::path::Path;
use std::process::Command;

pub fn build_driver(folder: &Path) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/main/stand_in/driver.c");
    let mut command = Command::new("cc");
    command.args(["-shared", "-fPIC", "-o"]).arg(folder.join("libcuda.so.1")).arg(source);
    assert!(command.status().unwrap().success());
}

/// Runs the calling test again for each card. Only those runs get a device.
fn on(cards: &[&str]) -> Option<cl_device_id> {
    if alone::case().is_some() {
        return Some(gpu().unwrap());
    }
    if Command::new("ptxas").arg("--version").output().is_err() {
        cruller_skip::missing_software("ptxas");
    } else if alone::has_llvm() {
        let folder = tempfile::tempdir().unwrap();
        build_driver(folder.path());
        for card in cards {
            alone::run(
                0,
                &[("LD_LIBRARY_PATH", folder.path().to_str().unwrap()), ("STAND_IN_CARD", card)],
            );
        }
    }
    None
}

fn is(card: &str) -> bool {
    std::env::var("STAND_IN_CARD").unwrap() == card
}

fn function<T: Copy>(name: &CStr) -> T {
    unsafe {
        let driver = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY);
        std::mem::transmute_copy(&libc::dlsym(driver, name.as_ptr()))
    }
}

fn calls(name: &CStr) -> c_int {
    function::<extern "C" fn(*const c_char) -> c_int>(c"stand_in_calls")(name.as_ptr())
}

fn fail_once(name: &CStr, status: c_int) {
    function::<extern "C" fn(*const c_char, c_int, c_int)>(c"stand_in_fail")(
        name.as_ptr(),
        1,
        status,
    )
}

fn latest_module() -> String {
    let text = function::<extern "C" fn() -> *const c_char>(c"stand_in_module")();
    unsafe { CStr::from_ptr(text) }.to_str().unwrap().to_owned()
}

/// A launch that has no event.
fn launch(session: &Session, kernel: cl_kernel, items: usize, group: usize) -> cl_int {
    call!(clEnqueueNDRangeKernel(
        session.queue,
        kernel,
        1,
        null(),
        &items,
        &group,
        0,
        null(),
        null_mut()
    ))
}

fn empty_buffer(session: &Session, bytes: usize) -> cl_mem {
    create!(clCreateBuffer(session.context, 0, bytes, null_mut())).unwrap()
}

/// The PTX of a kernel that takes a buffer.
fn compiled(session: &Session, source: &str, options: &str, items: usize, group: usize) -> String {
    let kernel = session.kernel(source, options, empty_buffer(session, 4096));
    assert_eq!(launch(session, kernel, items, group), CL_SUCCESS);
    latest_module()
}

fn image(session: &Session, channel_type: cl_channel_type) -> cl_mem {
    let format =
        cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: channel_type };
    create!(clCreateImage2D(session.context, 0, &format, 5, 4, 0, null_mut())).unwrap()
}

const OUT_OF_MEMORY: c_int = 2;

#[test]
fn launches_that_may_print_hold_a_bounded_amount_of_memory() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let session = Session::on(gpu, 0);
    let source = r#"kernel void k(global int *p) { if (*p) printf("%d", *p); }"#;
    let kernel = session.kernel(source, "", session.buffer(&[0; 4]));
    (0..1000).for_each(|_| assert_eq!(launch(&session, kernel, 1, 1), CL_SUCCESS));
    ok!(clFinish(session.queue));
    assert!(calls(c"cuMemAlloc_v2") < 20);
}

#[test]
fn released_buffers_make_room_without_a_finish() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let session = Session::on(gpu, 0);
    let kernel = session.kernel(INCREMENT, "", session.buffer(&[0; 4]));
    for round in 0..300 {
        let buffer = empty_buffer(&session, (64 + round % 7) << 20);
        assert_eq!(set_arg(kernel, 0, buffer), CL_SUCCESS);
        assert_eq!(launch(&session, kernel, 1, 1), CL_SUCCESS);
        ok!(clReleaseMemObject(buffer));
    }
    ok!(clFinish(session.queue));
}

#[test]
fn memory_is_managed_only_where_the_host_may_touch_it_meanwhile() {
    let Some(gpu) = on(&["ampere", "wsl"]) else { return };
    let session = Session::on(gpu, 0);
    assert!(!call!(clSVMAlloc(session.context, 0, 4096, 0)).is_null());
    assert_eq!(
        [calls(c"cuMemAllocManaged"), calls(c"cuMemHostAlloc")],
        [!is("wsl"), is("wsl")].map(c_int::from)
    );
}

#[test]
fn a_context_that_could_not_be_had_is_asked_for_again() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let context = create!(clCreateContext(null(), 1, &gpu, None, null_mut())).unwrap();
    fail_once(c"cuDevicePrimaryCtxRetain", OUT_OF_MEMORY);
    assert!(create!(clCreateCommandQueue(context, gpu, 0)).is_err());
    assert!(create!(clCreateCommandQueue(context, gpu, 0)).is_ok());
}

#[test]
fn any_call_of_a_launch_may_fail_and_the_next_launch_works() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let session = Session::on(gpu, 0);
    let names = [
        c"cuMemcpyAsync",
        c"cuModuleLoadDataEx",
        c"cuModuleGetFunction",
        c"cuFuncGetAttribute",
        c"cuLaunchKernel",
    ];
    for (index, name) in names.into_iter().enumerate() {
        let buffer = session.buffer(&[7; 4]);
        let kernel = session.kernel(
            &format!("kernel void k(global int *p) {{ *p += {index}; }}"),
            "",
            buffer,
        );
        fail_once(name, 999);
        assert_eq!(launch(&session, kernel, 1, 1), CL_OUT_OF_RESOURCES, "{name:?}");
        assert_eq!(launch(&session, kernel, 1, 1), CL_SUCCESS, "{name:?}");
        assert_eq!(session.read(buffer), [7; 4]);
    }
}

#[test]
fn all_the_images_and_parameter_bytes_that_are_advertised_suit_any_card() {
    let Some(gpu) = on(&["pascal", "ampere"]) else { return };
    let session = Session::on(gpu, 0);
    let count = query!(u32, clGetDeviceInfo(gpu, CL_DEVICE_MAX_READ_IMAGE_ARGS));
    let params: String = (0..count).map(|n| format!(", image2d_t i{n}")).collect();
    let sum: String = (0..count).map(|n| format!("+ get_image_width(i{n})")).collect();
    let source = format!("kernel void k(global int *p {params}) {{ *p = {sum}; }}");
    let kernel = session.kernel(&source, "", session.buffer(&[0; 4]));
    let image = image(&session, CL_FLOAT);
    (1..=count).for_each(|index| assert_eq!(set_arg(kernel, index, image), CL_SUCCESS));
    assert_eq!(launch(&session, kernel, 1, 1), CL_SUCCESS);
    assert!(!latest_module().contains(".version 8"));

    let bytes = query!(usize, clGetDeviceInfo(gpu, CL_DEVICE_MAX_PARAMETER_SIZE)) - 8;
    let source = format!(
        "struct s {{ int n[{bytes} / 4]; }}; kernel void k(global int *p, struct s s) {{ *p = s.n[9]; }}"
    );
    let kernel = session.kernel(&source, "", session.buffer(&[0; 4]));
    ok!(clSetKernelArg(kernel, 1, bytes, vec![0u8; bytes].as_ptr().cast()));
    assert_eq!(launch(&session, kernel, 1, 1), CL_SUCCESS);
    assert!(!latest_module().contains(".version 8"));
}

#[test]
fn a_pattern_lasts_until_the_driver_has_read_it() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let session = Session::on(gpu, 0);
    let buffer = empty_buffer(&session, 64);
    let patterns: [Vec<u8>; 2] = [(1..=16).collect(), (21..=36).collect()];
    for (half, pattern) in patterns.iter().enumerate() {
        ok!(clEnqueueFillBuffer(
            session.queue,
            buffer,
            pattern.as_ptr().cast(),
            16,
            32 * half,
            32,
            0,
            null(),
            null_mut()
        ));
    }
    assert_eq!(session.read(buffer), patterns.map(|pattern| pattern.repeat(2)).concat());
}

#[test]
fn rows_that_are_too_far_apart_for_the_driver_are_copied_one_by_one() {
    const PITCH: usize = 3 << 20;
    let Some(gpu) = on(&["ampere"]) else { return };
    let session = Session::on(gpu, 0);
    let mut bytes = vec![0; PITCH + 2];
    bytes[..2].copy_from_slice(&[1, 2]);
    bytes[PITCH..].copy_from_slice(&[3, 4]);
    let (from, to) = (session.buffer(&bytes), empty_buffer(&session, 4));
    let (origin, region) = ([0; 3].as_ptr(), [2, 2, 1].as_ptr());
    ok!(clEnqueueCopyBufferRect(
        session.queue,
        from,
        to,
        origin,
        origin,
        region,
        PITCH,
        0,
        2,
        0,
        0,
        null(),
        null_mut()
    ));
    assert_eq!(session.read(to), [1, 2, 3, 4]);
}

#[test]
fn a_warp_meets_after_a_branch_and_before_a_shuffle() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let source = "kernel void k(global int *p) {
        int x = get_local_id(0);
        while (p[x]) x += 3;
        p[get_local_id(0)] = sub_group_shuffle_xor(x, 1);
    }";
    let text = compiled(&Session::on(gpu, 0), source, "-cl-std=CL3.0", 32, 32);
    let [meeting, shuffle] = ["bar.warp.sync", "shfl.sync"].map(|word| text.find(word).unwrap());
    assert!(text[..meeting].contains("bra") && meeting < shuffle, "{text}");
}

#[test]
fn a_warp_that_waits_meets_after_the_unlock_and_before_a_shuffle() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let source = "kernel void k(global int *p) {
        volatile global int *lock = p + 128;
        int x = get_local_id(0);
        while (atomic_cmpxchg(lock, 0, 1)) {}
        x += p[64]++;
        atomic_xchg(lock, 0);
        p[get_local_id(0)] = sub_group_shuffle_xor(x, 1);
    }";
    let text = compiled(&Session::on(gpu, 0), source, "-cl-std=CL3.0", 32, 32);
    let places = [".exch", "bar.warp.sync", "shfl.sync"].map(|word| text.find(word).unwrap());
    assert!(places.is_sorted(), "{text}");
}

#[test]
fn before_volta_a_barrier_names_only_the_lanes_that_exist() {
    let Some(gpu) = on(&["pascal"]) else { return };
    let session = Session::on(gpu, 0);
    let source = "kernel void k(global int *p) { p[get_local_id(0)] = sub_group_reduce_add(*p); }";
    let names_all = |group| {
        let text = compiled(&session, source, "-cl-std=CL3.0", group, group);
        let meeting = text.lines().find(|line| line.contains("bar.warp.sync")).unwrap();
        let mask = meeting.trim_end_matches(';').split_whitespace().last().unwrap();
        mask == "-1" || text.contains(&format!("{mask}, -1;"))
    };
    assert!(names_all(64) && !names_all(40));
}

#[test]
fn too_much_private_memory_is_refused_before_the_launch() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let session = Session::on(gpu, 0);
    let source = "kernel void k(global int *p) { int a[1 << 18]; a[p[0]] = 1; p[2] = a[p[1]]; }";
    let kernel = session.kernel(source, "", session.buffer(&[0; 12]));
    assert_eq!(launch(&session, kernel, 1, 1), CL_OUT_OF_RESOURCES);
    assert_eq!(calls(c"cuLaunchKernel"), 0);
}

#[test]
fn a_card_is_described_as_programs_for_nvidia_expect() {
    const CAPABILITY_MAJOR: u32 = 0x4000;
    const WARP_SIZE: u32 = 0x4003;
    const HAS_TIME_LIMIT: u32 = 0x4005;
    let Some(gpu) = on(&["pascal", "ampere", "wsl"]) else { return };
    let number = |name| query!(u32, clGetDeviceInfo(gpu, name));
    assert_eq!(number(CAPABILITY_MAJOR), if is("pascal") { 6 } else { 8 });
    assert_eq!([number(WARP_SIZE), number(HAS_TIME_LIMIT)], [32, is("wsl").into()]);
    assert_eq!(query_text!(clGetDeviceInfo(gpu, CL_DEVICE_VENDOR)), "NVIDIA Corporation");
    assert_eq!(query!([u8; 16], clGetDeviceInfo(gpu, CL_DEVICE_UUID)), [2; 16]);
}

#[test]
fn a_group_can_have_all_the_shared_memory_of_its_card() {
    let Some(gpu) = on(&["pascal", "ampere"]) else { return };
    let session = Session::on(gpu, 0);
    let bytes = query!(usize, clGetDeviceInfo(gpu, CL_DEVICE_LOCAL_MEM_SIZE));
    assert_eq!(bytes, if is("pascal") { 48 << 10 } else { 99 << 10 });
    let kernel = session.kernel(
        "kernel void k(global int *p, local int *q) { *p = q[*p]; }",
        "",
        session.buffer(&[0; 4]),
    );
    ok!(clSetKernelArg(kernel, 1, bytes, null()));
    assert_eq!(launch(&session, kernel, 1, 1), CL_SUCCESS);
    assert!(latest_module().contains(if is("pascal") { ".target sm_61" } else { ".target sm_86" }));
}

#[test]
fn inline_ptx_and_nvidias_options_reach_the_driver_and_the_cpu_refuses_the_first() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let source = r#"kernel void k(global uint *p) {
        uint lane, sum = p[1];
        asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
        asm("{ lop3.b32 %[sum], %[sum], %1, %2, %3; }" : [sum] "+r"(sum) : "r"(lane), "r"(p[2]), "n"(0x96));
        *p = sum;
    }"#;
    let text =
        compiled(&Session::on(gpu, 0), source, "-cl-nv-verbose -cl-nv-maxrregcount=40", 1, 1);
    assert!(
        ["%laneid;", ", 150; }", ".maxnreg 40"].iter().all(|part| text.contains(part)),
        "{text}"
    );
    let cpu = Session::new();
    let program = cpu.program(source);
    assert_eq!(cpu.build(program, ""), CL_BUILD_PROGRAM_FAILURE);
    assert_eq!(
        cpu.log(program),
        "error: inline assembly runs only on NVIDIA's GPUs\n --> <source>:3:9\n"
    );
}

#[test]
fn only_a_linear_filter_on_a_format_that_suits_takes_textures() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let session = Session::on(gpu, 0);
    let source = "kernel void k(global float4 *p, image2d_t picture) {
        *p = read_imagef(picture, CLK_ADDRESS_CLAMP | FILTER, p->xy);
    }";
    for (filter, channel_type, textures) in
        [("NEAREST", CL_UNORM_INT8, 0), ("LINEAR", CL_SIGNED_INT8, 0), ("LINEAR", CL_UNORM_INT8, 2)]
    {
        let kernel = session.kernel(
            source,
            &format!("-DFILTER=CLK_FILTER_{filter}"),
            session.buffer(&[0; 16]),
        );
        assert_eq!(set_arg(kernel, 1, image(&session, channel_type)), CL_SUCCESS);
        (0..2).for_each(|_| assert_eq!(launch(&session, kernel, 1, 1), CL_SUCCESS));
        assert_eq!(calls(c"cuTexObjectCreate"), textures);
    }
}

#[test]
fn a_large_launch_is_coarsened_and_its_last_groups_are_not() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let session = Session::on(gpu, 0);
    let source = "kernel void k(global int *p) { p[get_global_id(0)]++; }";
    let stores = |text: String| text.matches("st.global").count();
    assert_eq!(stores(compiled(&session, source, "", 1 << 24, 256)), 4);
    assert_eq!(calls(c"cuLaunchKernel"), 1);
    assert_eq!(stores(compiled(&session, source, "", (1 << 24) + 256, 256)), 1);
    assert_eq!(calls(c"cuLaunchKernel"), 3);
}

#[test]
fn halves_and_scattered_private_arrays_get_the_cards_own_means() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let session = Session::on(gpu, 0);
    let text = compiled(
        &session,
        "kernel void k(global half *p) { p[0] = fma(p[1], p[2], p[3]); p[4] -= p[5]; }",
        "",
        1,
        1,
    );
    assert!(text.contains("fma.rn.f16") && !text.contains(".f32"), "{text}");
    let source = "kernel void k(global int *p) { int a[20] = {0}; a[p[get_local_id(0)]] = 1; p[1] = a[p[0]]; }";
    let text = compiled(&session, source, "", 64, 64);
    assert!(text.contains("ld.shared") && !text.contains("ld.local"), "{text}");
}

#[test]
fn a_recording_becomes_a_graph_at_its_second_replay_unless_that_fails() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let session = Session::on(gpu, 0);
    for fails in [true, false] {
        let buffer = session.buffer(&[1, 2, 3, 4, 5]);
        let recording = Recording::new(&session);
        let command = recording.launch(session.kernel(INCREMENT, "", buffer), 1, &[]).unwrap();
        (0..4).for_each(|at| recording.copy(buffer, buffer, [at + 1, at], 1));
        recording.finalise();
        if fails {
            fail_once(c"cuGraphInstantiateWithFlags", OUT_OF_MEMORY);
        }
        (0..3).for_each(|_| assert_eq!(recording.replay(), CL_SUCCESS));
        assert_eq!(session.read(buffer), [4, 5, 5, 5, 5]);
        assert_eq!(recording.update(&[(command, 0, buffer)]), CL_SUCCESS);
        assert_eq!(recording.replay(), CL_SUCCESS);
        let expected = if fails { [0, 0] } else { [2, 1] };
        assert_eq!([calls(c"cuGraphLaunch"), calls(c"cuGraphExecDestroy")], expected);
    }
}

#[test]
fn a_card_reports_and_builds_only_what_it_has() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let session = Session::on(gpu, 0);
    assert_eq!(query!(u32, clGetDeviceInfo(gpu, CL_DEVICE_PIPE_SUPPORT)), CL_FALSE);
    assert_eq!(query!(u64, clGetDeviceInfo(gpu, CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES)), 0);
    assert_eq!(create!(clCreatePipe(session.context, 0, 4, 4, null())), Err(CL_INVALID_OPERATION));
    let program = session.program("kernel void k(pipe int p) {}");
    assert_eq!(session.build(program, "-cl-std=CL2.0"), CL_BUILD_PROGRAM_FAILURE);
}

#[test]
fn no_loop_is_unrolled_for_an_array_that_is_too_large_for_registers() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let source = "kernel void k(global double *p) {
        double chain[256], x = *p;
        for (int i = 0; i < 256; i++) chain[i] = x = fma(x, x, 0.25);
        for (int i = 0; i < 256; i++) x = fma(x, chain[i], 0.5);
        *p = x;
    }";
    let text = compiled(&Session::on(gpu, 0), source, "", 1, 1);
    assert!(text.matches("fma.rn.f64").count() < 256, "{text}");
}

#[test]
fn a_sum_in_memory_is_stored_once_also_after_a_barrier() {
    let Some(gpu) = on(&["ampere"]) else { return };
    let source = "kernel void k(global float *p) {
        local float terms[128];
        terms[get_local_id(0)] = p[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < 100; j++) p[get_global_id(0)] += exp(terms[j]);
    }";
    let text = compiled(&Session::on(gpu, 0), source, "", 128, 128);
    assert!(text.rfind("bra") < text.find("st.global"), "{text}");
}
