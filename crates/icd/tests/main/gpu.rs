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
    let session = Session::on(gpu, 0);
    let zero = 0u8;
    let size = query!(usize, clGetDeviceInfo(gpu, CL_DEVICE_MAX_MEM_ALLOC_SIZE)) / 10 * 7;
    let buffers =
        [0; 3].map(|_| create!(clCreateBuffer(session.context, 0, size, null_mut())).unwrap());
    let statuses = buffers.map(|buffer| {
        call!(clEnqueueFillBuffer(
            session.queue,
            buffer,
            (&raw const zero).cast(),
            1,
            0,
            1,
            0,
            null(),
            null_mut()
        ))
    });
    assert_eq!(statuses[2], CL_MEM_OBJECT_ALLOCATION_FAILURE);
    ok!(clFinish(session.queue));
    buffers.into_iter().for_each(|buffer| ok!(clReleaseMemObject(buffer)));
    assert_eq!(session.read(session.buffer(&[7; 4])), [7; 4]);
}

#[test]
fn maps_and_other_queues_see_launches_that_had_no_event() {
    let Some(gpu) = gpu() else { return };
    let session = Session::on(gpu, 0);
    let one = 1;
    let buffer = session.buffer(&[0; 4]);
    let source = "kernel void k(volatile global uint *p) { for (int n = 0; n < 2000; n++) ++*p; }";
    let kernel = session.kernel(source, "", buffer);
    let launch = |_| {
        ok!(clEnqueueNDRangeKernel(
            session.queue,
            kernel,
            1,
            null(),
            &one,
            null(),
            0,
            null(),
            null_mut()
        ))
    };
    (0..5).for_each(launch);
    let mapped = create!(clEnqueueMapBuffer(
        session.queue,
        buffer,
        CL_TRUE,
        CL_MAP_READ,
        0,
        4,
        0,
        null(),
        null_mut()
    ))
    .unwrap();
    assert_eq!(unsafe { *mapped.cast::<u32>() }, 10_000);
    ok!(clEnqueueUnmapMemObject(session.queue, buffer, mapped, 0, null(), null_mut()));
    (0..600).for_each(launch);
    ok!(clFinish(session.queue));
    ok!(clRetainContext(session.context));
    let other = Session {
        queue: create!(clCreateCommandQueue(session.context, gpu, 0)).unwrap(),
        ..session
    };
    assert_eq!(other.read(buffer), 1_210_000u32.to_ne_bytes());
}
