//! Pipes, queues on the device and native kernels. `tests/kernels` has what needs no more than a default queue.

use crate::alone;
use crate::session::*;
use std::process::Command;

const CLANG: &str = "clang-22";

/// The case in which kernels that take a pipe come as SPIR-V.
const FROM_SPIRV: u64 = 1;

const ON_DEVICE: u64 = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

const MODES: [(&str, &str); 3] =
    [("CRULLER_TIER", "fast"), ("CRULLER_TIER", "opt"), ("CRULLER_CHECK", "1")];

/// Runs the calling test again on each tier and under the checker. Only those runs get a session.
fn in_each_mode() -> Option<Session> {
    if alone::case().is_some() {
        return Some(Session::new());
    }
    for setting in MODES {
        alone::run(0, &[setting]);
    }
    None
}

fn in_each_mode_and_language() -> Option<Session> {
    if alone::case().is_none()
        && cruller_skip::loaded(CLANG, Command::new(CLANG).arg("--version").output()).is_some()
    {
        MODES.iter().for_each(|&setting| drop(alone::run(FROM_SPIRV, &[setting])));
    }
    in_each_mode()
}

fn assert_nothing_reported() {
    if std::env::var("CRULLER_CHECK").is_ok() {
        assert_eq!(call_extension!(u64, clCountReportsCRULLER()), 0);
    }
}

fn run(session: &Session, kernel: cl_kernel, items: usize, group: usize) -> cl_event {
    let event = session.launch(kernel, items, group, &[]).unwrap();
    ok!(clWaitForEvents(1, &event));
    event
}

fn pipe(session: &Session, packet_bytes: u32, capacity: u32) -> Result<cl_mem, cl_int> {
    create!(clCreatePipe(session.context, 0, packet_bytes, capacity, null()))
}

fn through_clang(session: &Session, source: &str) -> cl_kernel {
    let file = tempfile::Builder::new().suffix(".cl").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    let arguments = ["--target=spirv64", "-c", "-O2", "-cl-std=CL2.0", "-o", "-"];
    let module = Command::new(CLANG).args(arguments).arg(file.path()).output().unwrap().stdout;
    let program =
        create!(clCreateProgramWithIL(session.context, module.as_ptr().cast(), module.len()))
            .unwrap();
    assert_eq!(session.build(program, ""), CL_SUCCESS, "{}", session.log(program));
    create!(clCreateKernel(program, c"k".as_ptr())).unwrap()
}

fn with_pipe(session: &Session, source: &str, buffer: cl_mem, pipe: cl_mem) -> cl_kernel {
    let kernel = match alone::case() {
        Some(FROM_SPIRV) => through_clang(session, source),
        _ => session.kernel(source, "-cl-std=CL2.0", buffer),
    };
    assert_eq!(set_arg(kernel, 0, buffer), CL_SUCCESS);
    assert_eq!(set_arg(kernel, 1, pipe), CL_SUCCESS);
    kernel
}

fn device_queue(session: &Session, flags: u64, bytes: u64) -> Result<cl_command_queue, cl_int> {
    let properties = [CL_QUEUE_PROPERTIES.into(), flags, CL_QUEUE_SIZE.into(), bytes, 0];
    create!(clCreateCommandQueueWithProperties(
        session.context,
        session.device,
        properties.as_ptr()
    ))
}

#[test]
fn a_full_or_empty_pipe_refuses_and_loses_nothing() {
    let Some(session) = in_each_mode_and_language() else { return };
    let (pipe, out) = (pipe(&session, 4, 5).unwrap(), session.buffer(&[0; 32]));
    let writes = "kernel void k(global int *out, write_only pipe int p) {
        for (int n = 0; n < 7; n++) out[n] = write_pipe(p, &n) < 0;
        out[7] = get_pipe_num_packets(p) * 10 + get_pipe_max_packets(p);
    }";
    let reads = "kernel void k(global int *out, read_only pipe int p) {
        out[0] = is_valid_reserve_id(reserve_read_pipe(p, 6));
        for (int n = 1; n < 4; n++) if (read_pipe(p, out + n)) out[n] = -1;
    }";
    let [writes, reads] = [writes, reads].map(|source| with_pipe(&session, source, out, pipe));
    let result = |kernel| {
        run(&session, kernel, 1, 1);
        session.read_ints(out)
    };
    assert_eq!(result(writes), [0, 0, 0, 0, 0, 1, 1, 55]);
    assert_eq!(result(reads)[..4], [0, 0, 1, 2]);
    assert_eq!(result(writes), [0, 0, 0, 1, 1, 1, 1, 55]);
    assert_eq!(result(reads)[..4], [0, 3, 4, 0]);
    assert_eq!(result(reads)[..4], [0, 1, 2, -1]);
    assert_nothing_reported();
}

#[test]
fn each_form_of_reservation_keeps_its_packets_together() {
    let Some(session) = in_each_mode_and_language() else { return };
    let (pipe, out) = (pipe(&session, 8, 1030).unwrap(), session.buffer(&[0; 4096]));
    for (scope, count, index) in [
        ("", "1", "0"),
        ("sub_group_", "get_sub_group_size()", "get_sub_group_local_id()"),
        ("work_group_", "get_local_size(0)", "get_local_id(0)"),
    ] {
        let writes = format!(
            "kernel void k(global int *out, write_only pipe int2 p) {{
                reserve_id_t id = {scope}reserve_write_pipe(p, {count});
                int2 packet = (int2)(get_global_id(0), {index});
                write_pipe(p, id, {index}, &packet);
                {scope}commit_write_pipe(p, id);
            }}"
        );
        let reads = format!(
            "kernel void k(global int *out, read_only pipe int2 p) {{
                reserve_id_t id = {scope}reserve_read_pipe(p, {count});
                int2 packet;
                if (!read_pipe(p, id, {index}, &packet) && packet.y == {index}) atomic_inc(out + packet.x);
                {scope}commit_read_pipe(p, id);
            }}"
        );
        for source in [writes, reads] {
            run(&session, with_pipe(&session, &source, out, pipe), 1024, 64);
        }
    }
    assert_eq!(session.read_ints(out), [3; 1024]);
    assert_nothing_reported();
}

#[test]
fn a_pipe_is_no_buffer() {
    let session = Session::new();
    assert_eq!([pipe(&session, 0, 1), pipe(&session, 4, 0)], [Err(CL_INVALID_PIPE_SIZE); 2]);
    let (pipe, buffer) = (pipe(&session, 4, 9).unwrap(), session.buffer(&[0; 4]));
    assert_eq!(query!(u32, clGetPipeInfo(pipe, CL_PIPE_MAX_PACKETS)), 9);
    let kernel = with_pipe(&session, "kernel void k(global int *out, pipe int p) {}", buffer, pipe);
    assert_eq!([set_arg(kernel, 0, pipe), set_arg(kernel, 1, buffer)], [CL_INVALID_MEM_OBJECT; 2]);
    let copied =
        call!(clEnqueueCopyBuffer(session.queue, buffer, pipe, 0, 0, 4, 0, null(), null_mut()));
    assert_eq!(copied, CL_INVALID_MEM_OBJECT);
}

#[test]
fn a_full_queue_refuses_and_what_it_took_still_runs() {
    let Some(session) = in_each_mode() else { return };
    let source = "kernel void k(global int *out, queue_t queue) {
        int status = enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ atomic_inc(out); });
        atomic_inc(out + (status == CLK_SUCCESS ? 1 : status == REFUSAL ? 2 : 3));
    }";
    let queue = device_queue(&session, ON_DEVICE, 1000).unwrap();
    for options in ["-DREFUSAL=CLK_ENQUEUE_FAILURE", "-DREFUSAL=CLK_DEVICE_QUEUE_FULL -g"] {
        let out = session.buffer(&[0; 16]);
        let kernel = session.kernel(source, &format!("-cl-std=CL2.0 {options}"), out);
        assert_eq!(set_arg(kernel, 1, queue), CL_SUCCESS);
        run(&session, kernel, 200, 20);
        let [ran, taken, refused, others] = session.read_ints(out)[..] else { unreachable!() };
        assert!(taken > 0 && refused > 0);
        assert_eq!([ran, taken + refused, others], [taken, 200, 0]);
    }
    assert_nothing_reported();
}

#[test]
fn a_queue_on_the_device_takes_no_command_of_the_hosts() {
    let session = Session::new();
    let default = device_queue(&session, ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, 4096).unwrap();
    assert_eq!(device_queue(&session, ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, 4096), Ok(default));
    assert_eq!(call!(clEnqueueBarrier(default)), CL_INVALID_COMMAND_QUEUE);
    let other = device_queue(&session, ON_DEVICE, 4096).unwrap();
    ok!(clSetDefaultDeviceCommandQueue(session.context, session.device, other));
    assert_eq!(
        query!(Handle, clGetCommandQueueInfo(session.queue, CL_QUEUE_DEVICE_DEFAULT)),
        other
    );
    let source =
        "kernel void k(global int *out, queue_t q) { enqueue_kernel(q, 0, ndrange_1D(1), ^{}); }";
    let kernel = session.kernel(source, "-cl-std=CL2.0", session.buffer(&[0; 4]));
    assert_eq!(set_arg(kernel, 1, session.queue), CL_INVALID_DEVICE_QUEUE);
    let program = query!(Handle, clGetKernelInfo(kernel, CL_KERNEL_PROGRAM));
    assert_eq!(query_text!(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES)), "k");
}

#[test]
fn a_launch_ends_before_its_children_and_completes_after_them() {
    let Some(session) = in_each_mode() else { return };
    device_queue(
        &session,
        ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_PROFILING_ENABLE,
        4096,
    )
    .unwrap();
    let source = "kernel void k(global ulong *times) {
        clk_event_t event;
        enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), 0, NULL, &event, ^{
            for (ulong start = clock_read_device(); clock_read_device() - start < 2000000;) {}
        });
        capture_event_profiling_info(event, CLK_PROFILING_COMMAND_EXEC_TIME, times);
        release_event(event);
    }";
    let times = session.buffer(&[0; 16]);
    let event = run(&session, session.kernel(source, "-cl-std=CL3.0", times), 1, 1);
    let [ended, completed] = [CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_COMPLETE]
        .map(|name| query!(u64, clGetEventProfilingInfo(event, name)));
    let child = u64::from_ne_bytes(session.read(times)[..8].try_into().unwrap());
    assert!((2_000_000..=completed - ended).contains(&child));
    assert_nothing_reported();
}

#[test]
fn a_child_that_can_never_start_fails_the_launch() {
    let session = Session::new();
    device_queue(&session, ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, 4096).unwrap();
    let source = "kernel void k(global int *out) {
        clk_event_t never = create_user_event();
        enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), 1, &never, NULL, ^{ *out = 1; });
    }";
    let out = session.buffer(&[0; 4]);
    session.launch(session.kernel(source, "-cl-std=CL2.0", out), 1, 1, &[]).unwrap();
    assert_eq!(call!(clFinish(session.queue)), CL_OUT_OF_RESOURCES);
    assert_eq!(session.read_ints(out), [0]);
}

#[test]
fn misuse_of_pipes_and_blocks_is_refused() {
    let session = Session::new();
    for (body, words) in [
        ("int x; write_pipe(p, &x);", "'write_pipe' cannot take"),
        ("int x = 0; ^{ x++; }();", "'const'"),
        ("^(int x) {}();", "takes 1 arguments"),
        (
            "enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ return 1; });",
            "must return 'void'",
        ),
        (
            "enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^(local void *a) {});",
            "1 local pointers",
        ),
    ] {
        let program = session.program(&format!("kernel void k(read_only pipe int p) {{ {body} }}"));
        assert_eq!(session.build(program, "-cl-std=CL2.0"), CL_BUILD_PROGRAM_FAILURE, "{body}");
        assert!(session.log(program).contains(words), "{}", session.log(program));
    }
}

#[test]
fn a_native_kernel_gets_a_copy_of_its_arguments_with_addresses() {
    #[repr(C)]
    struct Arguments {
        factor: u8,
        bytes: *mut c_void,
    }
    unsafe extern "C" fn scale(arguments: *mut c_void) {
        let Arguments { factor, bytes } = unsafe { arguments.cast::<Arguments>().read() };
        unsafe { *bytes.cast::<u8>() *= factor };
    }
    let session = Session::new();
    let buffer = session.buffer(&[2]);
    let gate = create!(clCreateUserEvent(session.context)).unwrap();
    session.launch(session.kernel(INCREMENT, "", buffer), 1, 1, &[gate]).unwrap();
    let mut arguments = Arguments { factor: 5, bytes: buffer };
    let (start, size) = (&raw mut arguments, size_of::<Arguments>());
    let mut place = unsafe { &raw const (*start).bytes }.cast::<c_void>();
    ok!(clEnqueueNativeKernel(
        session.queue,
        Some(scale),
        start.cast(),
        size,
        1,
        &buffer,
        &mut place,
        0,
        null(),
        null_mut()
    ));
    unsafe { (*start).factor = 0 };
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(session.read(buffer), [15]);
}
