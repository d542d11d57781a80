//! Handles, reference counts, queries and sub-devices.

use crate::session::*;
use std::sync::mpsc::{Sender, channel};

#[test]
fn null_and_mistyped_handles_get_their_types_error() {
    let session = Session::new();
    for wrong in [null_mut(), session.device, 8 as Handle] {
        assert_eq!(call!(clFinish(wrong)), CL_INVALID_COMMAND_QUEUE);
        assert_eq!(call!(clRetainContext(wrong)), CL_INVALID_CONTEXT);
        assert_eq!(call!(clReleaseMemObject(wrong)), CL_INVALID_MEM_OBJECT);
        assert_eq!(call!(clWaitForEvents(1, &wrong)), CL_INVALID_EVENT);
        assert_eq!(
            call!(clEnqueueBarrierWithWaitList(session.queue, 1, &wrong, null_mut())),
            CL_INVALID_EVENT_WAIT_LIST
        );
    }
}

#[test]
fn queries_check_their_name_and_their_room() {
    let device = Session::new().device;
    let mut small = 0u16;
    assert_eq!(query_text!(clGetPlatformInfo(platform(), CL_PLATFORM_NAME)), "Cruller");
    assert!(query_text!(clGetDeviceInfo(device, CL_DEVICE_VERSION)).starts_with("OpenCL 3.1 C"));
    assert_eq!(query!(usize, clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)), 4096);
    assert_eq!(call!(clGetDeviceInfo(device, 0x4038, 0, null_mut(), null_mut())), CL_INVALID_VALUE);
    let status =
        call!(clGetDeviceInfo(device, CL_DEVICE_TYPE, 2, (&raw mut small).cast(), null_mut()));
    assert_eq!((status, small), (CL_INVALID_VALUE, 0));
}

#[test]
fn an_object_outlives_its_last_release_while_others_need_it() {
    unsafe extern "C" fn report(object: Handle, sender: *mut c_void) {
        unsafe { &*sender.cast::<Sender<Handle>>() }.send(object).unwrap();
    }
    let (mut sender, ended) = channel();
    let session = Session::new();
    let context = session.context;
    let buffer = session.buffer(&[0; 256]);
    let region = cl_buffer_region { origin: 128, size: 8 };
    let part = create!(clCreateSubBuffer(
        buffer,
        0,
        CL_BUFFER_CREATE_TYPE_REGION,
        (&raw const region).cast()
    ))
    .unwrap();
    ok!(clSetContextDestructorCallback(context, Some(report), (&raw mut sender).cast()));
    for object in [buffer, part] {
        ok!(clSetMemObjectDestructorCallback(object, Some(report), (&raw mut sender).cast()));
    }
    drop(session);
    ok!(clReleaseMemObject(buffer));
    assert_eq!(call!(clReleaseMemObject(buffer)), CL_INVALID_MEM_OBJECT);
    assert_eq!(query!(Handle, clGetMemObjectInfo(part, CL_MEM_ASSOCIATED_MEMOBJECT)), buffer);
    assert!(ended.try_recv().is_err());
    ok!(clReleaseMemObject(part));
    assert_eq!(ended.try_iter().collect::<Vec<Handle>>(), [part, buffer, context]);
}

#[test]
fn sub_devices_share_out_the_compute_units() {
    let device = Session::new().device;
    let units = query!(u32, clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS));
    let properties = [CL_DEVICE_PARTITION_EQUALLY, 1, 0];
    let mut parts = vec![null_mut(); units as usize];
    let mut count = 0;
    let status = call!(clCreateSubDevices(
        device,
        properties.as_ptr(),
        units,
        parts.as_mut_ptr(),
        &mut count
    ));
    if units == 1 {
        return assert_eq!(status, CL_INVALID_VALUE);
    }
    assert_eq!((status, count), (CL_SUCCESS, units));
    assert_eq!(query!(Handle, clGetDeviceInfo(parts[1], CL_DEVICE_PARENT_DEVICE)), device);
    assert_eq!(query!([isize; 3], clGetDeviceInfo(parts[1], CL_DEVICE_PARTITION_TYPE)), properties);
    let session = Session::on(parts[1], 0);
    let buffer = session.buffer(&[1; 64]);
    session.launch(session.kernel(INCREMENT, "", buffer), 64, 4, &[]).unwrap();
    assert_eq!(session.read(buffer), [2; 64]);

    let too_many = [CL_DEVICE_PARTITION_BY_COUNTS, units as isize, 1, 0, 0];
    assert_eq!(
        call!(clCreateSubDevices(device, too_many.as_ptr(), 0, null_mut(), &mut count)),
        CL_INVALID_DEVICE_PARTITION_COUNT
    );
}
