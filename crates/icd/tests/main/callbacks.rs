//! Callbacks that lead to further callbacks, and callbacks that need much stack.

use crate::session::*;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

/// Does something whose callback is [`link`], with the chain as its data.
type Step = fn(&Session, *mut c_void);

struct Chain {
    session: Session,
    step: Step,
    remaining: AtomicUsize,
    ended: Sender<()>,
}

thread_local!(static DEPTH: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });

fn link(data: *mut c_void) {
    let chain = unsafe { &*data.cast::<Chain>() };
    assert!(DEPTH.replace(DEPTH.get() + 1) < 8, "callbacks nest deeply");
    match chain.remaining.fetch_sub(1, SeqCst) {
        0 => chain.ended.send(()).unwrap(),
        _ => (chain.step)(&chain.session, data),
    }
    DEPTH.set(DEPTH.get() - 1);
}

unsafe extern "C" fn link_object(_: Handle, data: *mut c_void) {
    link(data);
}

fn run_chain(step: Step) {
    let (ended, end) = channel();
    let chain = Chain { session: Session::new(), step, remaining: 200.into(), ended };
    link(Box::into_raw(Box::new(chain)).cast());
    end.recv_timeout(Duration::from_secs(crate::alone::PATIENCE_SECONDS.into())).unwrap();
}

#[test]
fn a_chain_of_event_callbacks_does_not_nest() {
    unsafe extern "C" fn link_event(_: cl_event, _: cl_int, data: *mut c_void) {
        link(data);
    }
    run_chain(|session, data| {
        let mut event = null_mut();
        ok!(clEnqueueMarker(session.queue, &mut event));
        ok!(clSetEventCallback(event, CL_COMPLETE, Some(link_event), data));
        ok!(clReleaseEvent(event));
    });
}

#[test]
fn a_chain_of_destructors_does_not_nest() {
    run_chain(|session, data| {
        let buffer = session.buffer(&[0]);
        ok!(clSetMemObjectDestructorCallback(buffer, Some(link_object), data));
        ok!(clReleaseMemObject(buffer));
    });
    run_chain(|session, data| {
        let other = Session::on(session.device, 0);
        ok!(clSetContextDestructorCallback(other.context, Some(link_object), data));
    });
}

#[test]
fn a_chain_of_builds_does_not_nest() {
    run_chain(|session, data| {
        let program = session.program(INCREMENT);
        ok!(clBuildProgram(program, 0, null(), null(), Some(link_object), data));
        ok!(clReleaseProgram(program));
    });
}

#[test]
fn a_chain_of_frees_does_not_nest() {
    unsafe extern "C" fn link_free(_: Handle, _: cl_uint, _: *mut Handle, data: *mut c_void) {
        link(data);
    }
    run_chain(|session, data| {
        let queue = session.queue;
        let free = Some(link_free as _);
        ok!(clEnqueueSVMFree(queue, 0, null_mut(), free, data, 0, null(), null_mut()));
    });
}

/// Sends the size of this thread's stack to the boxed sender.
unsafe extern "C" fn report_stack(_: Handle, sender: *mut c_void) {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let mut bytes = 0;
    unsafe {
        libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr());
        libc::pthread_attr_getstacksize(attributes.as_ptr(), &mut bytes);
        Box::from_raw(sender.cast::<Sender<usize>>()).send(bytes).unwrap();
    }
}

#[test]
fn callbacks_get_the_stack_of_an_ordinary_thread() {
    unsafe extern "C" fn on_event(event: cl_event, _: cl_int, sender: *mut c_void) {
        unsafe { report_stack(event, sender) };
    }
    extern "C" fn on_thread(sender: *mut c_void) -> *mut c_void {
        unsafe { report_stack(null_mut(), sender) };
        null_mut()
    }
    // The C library hands the stacks of other tests' threads on, even if they are larger.
    if crate::alone::case().is_none() {
        crate::alone::run(0, &[]);
        return;
    }
    let (sender, sizes) = channel::<usize>();
    let sender = || Box::into_raw(Box::new(sender.clone())).cast();
    assert_eq!(unsafe { libc::pthread_create(&mut 0, null(), on_thread, sender()) }, 0);
    let ordinary = sizes.recv().unwrap();

    // The launch has the buffer's last reference, so a worker calls the destructor.
    let session = Session::new();
    let buffer = session.buffer(&[0]);
    let gate = create!(clCreateUserEvent(session.context)).unwrap();
    let launch = session.launch(session.kernel(INCREMENT, "", buffer), 1, 1, &[gate]).unwrap();
    ok!(clSetEventCallback(launch, CL_COMPLETE, Some(on_event), sender()));
    ok!(clSetMemObjectDestructorCallback(buffer, Some(report_stack), sender()));
    ok!(clReleaseMemObject(buffer));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    for bytes in sizes.iter().take(2) {
        assert!(bytes >= ordinary, "{bytes} bytes, where a thread has {ordinary}");
    }
}
