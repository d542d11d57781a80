//! A lack of memory gives an error or slower code, and the process goes on.

use crate::alone;
use crate::session::*;

/// Lets the process's data grow by so many MiB, or by any amount.
fn allow_growth(mebibytes: Option<u64>) {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    unsafe { libc::getrlimit(libc::RLIMIT_DATA, &mut limit) };
    limit.rlim_cur = mebibytes.map_or(limit.rlim_max, |growth| {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let kibibytes = status.split_once("VmData:").unwrap().1.split_whitespace().next().unwrap();
        (kibibytes.parse::<u64>().unwrap() << 10) + (growth << 20)
    });
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) }, 0);
}

fn enqueue(session: &Session, kernel: cl_kernel, after: &[cl_event]) -> cl_int {
    let count = after.len() as u32;
    let list = if after.is_empty() { null() } else { after.as_ptr() };
    call!(clEnqueueTask(session.queue, kernel, count, list, null_mut()))
}

const COUNT: &str = "kernel void k(global uint *p) { atomic_inc(p); }";

#[test]
fn an_enqueue_is_refused_and_the_earlier_ones_run_or_say_that_they_failed() {
    const OUT_OF_ORDER: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    const STAYS_SHORT: u64 = OUT_OF_ORDER << 1;
    let Some(case) = alone::case() else {
        for case in [0, OUT_OF_ORDER, STAYS_SHORT, STAYS_SHORT | OUT_OF_ORDER] {
            alone::run(case, &[("CRULLER_TIER", "fast")]);
        }
        return;
    };
    let session = Session::on(Session::new().device, case & OUT_OF_ORDER);
    let counter = session.buffer(&[0; 4]);
    let kernel = session.kernel(COUNT, "", counter);
    ok!(clWaitForEvents(1, &session.launch(kernel, 1, 1, &[]).unwrap()));
    let gate = create!(clCreateUserEvent(session.context)).unwrap();

    allow_growth(Some(24));
    let accepted = (0u32..).take_while(|_| enqueue(&session, kernel, &[gate]) == 0).count() as u32;
    let refusals = (0..1000).map(|_| enqueue(&session, kernel, &[gate]));
    let (late, refused): (Vec<_>, Vec<_>) = refusals.partition(|&status| status == 0);
    if case & STAYS_SHORT == 0 {
        allow_growth(None);
    }
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    let status = call!(clFinish(session.queue));
    allow_growth(None);

    assert!(!refused.is_empty() && refused.iter().all(|&status| status == CL_OUT_OF_HOST_MEMORY));
    let all_ran = session.read(counter) == (1 + accepted + late.len() as u32).to_le_bytes();
    assert_eq!(status, if all_ran { CL_SUCCESS } else { CL_OUT_OF_HOST_MEMORY });
    assert!(all_ran || case & STAYS_SHORT != 0);
}

#[test]
fn calls_fail_while_the_host_has_all_memory_and_work_afterwards() {
    if alone::case().is_none() {
        alone::run(0, &[]);
        return;
    }
    let session = Session::new();
    let counter = session.buffer(&[0; 4]);
    let kernel = session.kernel(COUNT, "", counter);

    allow_growth(Some(1));
    for size in (3..=20).rev().map(|bits| 1 << bits).chain((8..1024).step_by(16)) {
        while !std::hint::black_box(unsafe { libc::malloc(size) }).is_null() {}
    }
    let failure = [enqueue(&session, kernel, &[]), call!(clFinish(session.queue))];
    let refusal = create!(clCreateUserEvent(session.context));
    allow_growth(None);

    assert_ne!(failure, [CL_SUCCESS; 2]);
    assert_eq!(refusal, Err(CL_OUT_OF_HOST_MEMORY));
    assert_eq!(enqueue(&session, kernel, &[]), CL_SUCCESS);
    assert_eq!(session.read(counter), [1, 0, 0, 0]);
}

/// The stack of a compiler, which is mapped before it starts.
const COMPILER_STACK_MEBIBYTES: u64 = 64;

#[test]
fn a_build_that_runs_out_fails_and_gives_its_memory_back() {
    if alone::case().is_none() {
        alone::run(0, &[]);
        return;
    }
    let session = Session::new();
    let doublings = (1..=21).map(|n| format!("#define S{n} S{0} S{0}\n", n - 1));
    let source = doublings.collect::<String>() + "#define S0 ++*p;\nvoid f(int *p) { S21 }";
    let program = session.program(&source);
    let counter = session.buffer(&[0; 4]);
    allow_growth(Some(COMPILER_STACK_MEBIBYTES + 24));
    for _ in 0..3 {
        assert_ne!(session.build(program, ""), CL_SUCCESS);
        assert_eq!(session.log(program), "the compiler ran out of memory");
    }
    session.kernel(COUNT, "", counter);
}

/// With more and more room, memory runs out in our passes, then in LLVM, and at last not at all. Odd amounts of room
/// go with a kernel that is large enough for the first, and even ones with one that is small enough for the others.
#[test]
fn the_optimising_tier_may_run_out_anywhere() {
    let Some(room) = alone::case() else {
        if alone::has_llvm() {
            let settings = [("CRULLER_TIER", "opt"), ("CRULLER_THREADS", "1")];
            let errors = [1, 5]
                .into_iter()
                .chain((0..16).step_by(2))
                .map(|room| alone::run(room, &settings).errors);
            let errors: String = errors.collect();
            assert!(errors.contains("the compiler ran out of memory"), "{errors}");
            assert!(errors.contains("LLVM ran out of memory"), "{errors}");
        }
        return;
    };
    let session = Session::new();
    let buffer = session.buffer(&[0; 256]);
    ok!(clWaitForEvents(1, &session.launch(session.kernel(COUNT, "", buffer), 1, 1, &[]).unwrap()));
    let source = format!(
        "kernel void k(global float *p) {{ float x = p[get_global_id(0)]; {} p[get_global_id(0)] = x; }}",
        if room % 2 == 1 { "x = x * x + 1;".repeat(4000) } else { "x = sin(x) + 1;".repeat(100) }
    );
    let kernel = session.kernel(&source, "", buffer);
    allow_growth(Some(COMPILER_STACK_MEBIBYTES + 1 + room));
    let status = [session.launch(kernel, 64, 64, &[]).err(), Some(call!(clFinish(session.queue)))];
    allow_growth(None);
    let allowed = [CL_SUCCESS, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES];
    assert!(status.iter().flatten().all(|status| allowed.contains(status)), "{status:?}");
}
