//! Order, failure, callbacks and profiling.

use crate::session::*;
use std::sync::mpsc::{Sender, channel};

fn status(event: cl_event) -> cl_int {
    query!(cl_int, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS))
}

#[test]
fn a_failure_reaches_its_dependants_and_spares_the_queue() {
    for session in Session::on_each_device() {
        let buffer = session.buffer(&[0]);
        let gate = create!(clCreateUserEvent(session.context)).unwrap();
        let kernel = session.kernel(INCREMENT, "", buffer);
        let direct = session.launch(kernel, 1, 1, &[gate]).unwrap();
        let indirect = session.launch(kernel, 1, 1, &[direct]).unwrap();
        let unrelated = session.launch(kernel, 1, 1, &[]).unwrap();
        assert_eq!(status(unrelated), CL_QUEUED);
        ok!(clSetUserEventStatus(gate, -7));
        assert_eq!(call!(clSetUserEventStatus(gate, 0)), CL_INVALID_OPERATION);
        assert_eq!(
            call!(clWaitForEvents(1, &indirect)),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        );
        assert_eq!(session.read(buffer), [1]);
        assert_eq!((status(gate), status(unrelated)), (-7, CL_COMPLETE));
    }
}

#[test]
fn an_out_of_order_queue_overtakes_all_but_barriers() {
    for session in Session::on_each_device() {
        let session = Session::on(session.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let buffer = session.buffer(&[0]);
        let gate = create!(clCreateUserEvent(session.context)).unwrap();
        let kernel = session.kernel(INCREMENT, "", buffer);
        session.launch(kernel, 1, 1, &[gate]).unwrap();
        ok!(clWaitForEvents(1, &session.launch(kernel, 1, 1, &[]).unwrap()));
        ok!(clEnqueueBarrier(session.queue));
        let held = session.launch(kernel, 1, 1, &[]).unwrap();
        assert_eq!(status(held), CL_QUEUED);
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        ok!(clFinish(session.queue));
        assert_eq!(session.read(buffer), [3]);
    }
}

#[test]
fn callbacks_come_in_order_and_may_call_the_api() {
    unsafe extern "C" fn report(event: cl_event, status: cl_int, sender: *mut c_void) {
        let sender = unsafe { Box::from_raw(sender.cast::<Sender<_>>()) };
        sender.send((status, call!(clReleaseEvent(event)))).unwrap();
    }
    for session in Session::on_each_device() {
        let (sender, calls) = channel::<(cl_int, cl_int)>();
        let gate = create!(clCreateUserEvent(session.context)).unwrap();
        let buffer = session.buffer(&[0]);
        let event = session.launch(session.kernel(INCREMENT, "", buffer), 1, 1, &[gate]).unwrap();
        for trigger in [CL_COMPLETE, CL_SUBMITTED, CL_RUNNING] {
            ok!(clRetainEvent(event));
            ok!(clSetEventCallback(
                event,
                trigger,
                Some(report),
                Box::into_raw(Box::new(sender.clone())).cast()
            ));
        }
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        let expected = [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE].map(|status| (status, CL_SUCCESS));
        assert_eq!(calls.iter().take(3).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn profiling_times_ascend_on_the_hosts_clock() {
    for session in Session::on_each_device() {
        let buffer = session.buffer(&[0]);
        let kernel = session.kernel(INCREMENT, "", buffer);
        // The first launch goes to the pool, and later ones run on this thread.
        for _ in 0..5 {
            let mut times = vec![0; 2];
            ok!(clGetHostTimer(session.device, &mut times[0]));
            let event = session.launch(kernel, 1, 1, &[]).unwrap();
            ok!(clFinish(session.queue));
            ok!(clGetHostTimer(session.device, &mut times[1]));
            let stages = CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE;
            times.splice(
                1..1,
                stages.map(|stage| query!(u64, clGetEventProfilingInfo(event, stage))),
            );
            assert!(times.is_sorted(), "{times:?}");
        }
    }
}
