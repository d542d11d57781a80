//! What only a GPU can show. Other tests run on it through `Session::on_each_device`.

use crate::session::*;

#[test]
fn a_buffer_follows_its_use_between_the_cpu_and_the_gpu() {
    let Some(gpu) = gpu() else { return };
    let devices = [Session::new().device, gpu];
    let context = create!(clCreateContext(null(), 2, devices.as_ptr(), None, null_mut())).unwrap();
    let sessions = devices.map(|device| {
        ok!(clRetainContext(context));
        Session {
            device,
            context,
            queue: create!(clCreateCommandQueue(context, device, 0)).unwrap(),
        }
    });
    let buffer = sessions[0].buffer(&[0; 512]);
    let kernel = sessions[0].kernel(INCREMENT, "", buffer);
    let mut after = Vec::new();
    for turn in 0..9 {
        after = vec![sessions[turn % 2].launch(kernel, 512, 64, &after).unwrap()];
    }
    // Then each device works on its own half at the same time.
    for (half, session) in sessions.iter().enumerate() {
        let region = cl_buffer_region { origin: 256 * half, size: 256 };
        let part = create!(clCreateSubBuffer(
            buffer,
            0,
            CL_BUFFER_CREATE_TYPE_REGION,
            (&raw const region).cast()
        ))
        .unwrap();
        assert_eq!(set_arg(kernel, 0, part), CL_SUCCESS);
        (0..=half).for_each(|_| _ = session.launch(kernel, 256, 64, &after).unwrap());
    }
    sessions.iter().for_each(|session| ok!(clFinish(session.queue)));
    for session in &sessions {
        assert_eq!(session.read(buffer), [[10; 256], [11; 256]].concat());
    }
}

#[test]
fn running_out_of_memory_is_an_error_that_passes() {
    let Some(gpu) = gpu() else { return };
    let (session, zero) = (Session::on(gpu, 0), 0u8);
    let size = query!(usize, clGetDeviceInfo(gpu, CL_DEVICE_MAX_MEM_ALLOC_SIZE)) / 10 * 7;
    let buffers =
        [0; 3].map(|_| create!(clCreateBuffer(session.context, 0, size, null_mut())).unwrap());
    let statuses = buffers.map(|buffer| {
        ok!(clEnqueueFillBuffer(
            session.queue,
            buffer,
            (&raw const zero).cast(),
            1,
            0,
            1,
            0,
            null(),
            null_mut()
        ));
        call!(clFinish(session.queue))
    });
    assert_eq!(statuses[2], CL_MEM_OBJECT_ALLOCATION_FAILURE);
    buffers.into_iter().for_each(|buffer| ok!(clReleaseMemObject(buffer)));
    assert_eq!(session.read(session.buffer(&[7; 4])), [7; 4]);
}
