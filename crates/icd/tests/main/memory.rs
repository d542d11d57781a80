//! Buffers, images and shared virtual memory.

use crate::session::*;

#[test]
fn bad_buffers_are_refused() {
    let session = Session::new();
    let mut byte = 0u8;
    let make =
        |flags, size, host| create!(clCreateBuffer(session.context, flags, size, host)).err();
    assert_eq!(make(0, 0, null_mut()), Some(CL_INVALID_BUFFER_SIZE));
    assert_eq!(make(0, usize::MAX, null_mut()), Some(CL_INVALID_BUFFER_SIZE));
    assert_eq!(make(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 1, null_mut()), Some(CL_INVALID_VALUE));
    assert_eq!(make(CL_MEM_USE_HOST_PTR, 1, null_mut()), Some(CL_INVALID_HOST_PTR));
    assert_eq!(make(0, 1, (&raw mut byte).cast()), Some(CL_INVALID_HOST_PTR));
}

#[test]
fn rectangles_may_interleave_but_not_overlap_or_wrap() {
    for session in Session::on_each_device() {
        let buffer = session.buffer(b"ab..cd..ef..");
        let copy = |to: [usize; 3]| {
            let from = [0; 3];
            let extent = [2, 3, 1];
            call!(clEnqueueCopyBufferRect(
                session.queue,
                buffer,
                buffer,
                from.as_ptr(),
                to.as_ptr(),
                extent.as_ptr(),
                4,
                0,
                4,
                0,
                0,
                null(),
                null_mut()
            ))
        };
        assert_eq!(copy([1, 0, 0]), CL_MEM_COPY_OVERLAP);
        assert_eq!(copy([3, 0, 0]), CL_INVALID_VALUE);
        assert_eq!(copy([0, 1 << 62, 0]), CL_INVALID_VALUE);
        assert_eq!(copy([2, 0, 0]), CL_SUCCESS);
        assert_eq!(session.read(buffer), b"ababcdcdefef");
    }
}

#[test]
fn a_large_fill_touches_exactly_its_range() {
    for session in Session::on_each_device() {
        let size = (5 << 20) + 48;
        let buffer = session.buffer(&vec![0xff; size + 32]);
        let pattern = *b"0123456789abcdef";
        ok!(clEnqueueFillBuffer(
            session.queue,
            buffer,
            pattern.as_ptr().cast(),
            16,
            16,
            size,
            0,
            null(),
            null_mut()
        ));
        assert!(
            session.read(buffer)
                == [&[0xff; 16], &pattern.repeat(size / 16)[..], &[0xff; 16]].concat()
        );
    }
}

#[test]
fn an_unaligned_host_pointer_is_mapped_in_place() {
    for session in Session::on_each_device() {
        let mut host = [1u8; 9];
        let start = host[1..].as_mut_ptr();
        let buffer =
            create!(clCreateBuffer(session.context, CL_MEM_USE_HOST_PTR, 8, start.cast())).unwrap();
        session.launch(session.kernel(INCREMENT, "", buffer), 8, 8, &[]).unwrap();
        let mapped = create!(clEnqueueMapBuffer(
            session.queue,
            buffer,
            CL_TRUE,
            CL_MAP_READ,
            2,
            4,
            0,
            null(),
            null_mut()
        ));
        assert_eq!(mapped, Ok(start.wrapping_add(2).cast()));
        assert_eq!((host[0], &host[3..7]), (1, &[2; 4][..]));
        let unmap = || {
            call!(clEnqueueUnmapMemObject(
                session.queue,
                buffer,
                mapped.unwrap(),
                0,
                null(),
                null_mut()
            ))
        };
        assert_eq!([unmap(), unmap()], [CL_SUCCESS, CL_INVALID_VALUE]);
    }
}

#[test]
fn a_filled_image_is_seen_by_the_host_and_by_kernels() {
    for session in Session::on_each_device() {
        let format = cl_image_format {
            image_channel_order: CL_BGRA,
            image_channel_data_type: CL_UNORM_INT8,
        };
        let mut padded = [9u8; 24];
        let image = create!(clCreateImage2D(
            session.context,
            CL_MEM_COPY_HOST_PTR,
            &format,
            2,
            2,
            12,
            padded.as_mut_ptr().cast()
        ))
        .unwrap();
        let colour = [2.0f32, 0.2, -1.0, 0.6];
        let corner = [1, 1, 0];
        let one = [1; 3];
        ok!(clEnqueueFillImage(
            session.queue,
            image,
            colour.as_ptr().cast(),
            corner.as_ptr(),
            one.as_ptr(),
            0,
            null(),
            null_mut()
        ));
        let buffer = session.buffer(&[0; 16]);
        let origin = [0; 3];
        let all = [2, 2, 1];
        ok!(clEnqueueCopyImageToBuffer(
            session.queue,
            image,
            buffer,
            origin.as_ptr(),
            all.as_ptr(),
            0,
            0,
            null(),
            null_mut()
        ));
        assert_eq!(session.read(buffer)[8..], [9, 9, 9, 9, 0, 51, 255, 153]);

        let source = "kernel void k(global uchar4 *p, image2d_t image) {
        *p = convert_uchar4_rte(255 * read_imagef(image, (int2)(1, 1)));
    }";
        let kernel = session.kernel(source, "", buffer);
        assert_eq!(
            [set_arg(kernel, 1, buffer), set_arg(kernel, 1, image)],
            [CL_INVALID_MEM_OBJECT, CL_SUCCESS]
        );
        session.launch(kernel, 1, 1, &[]).unwrap();
        assert_eq!(session.read(buffer)[..4], [255, 51, 0, 153]);
    }
}

#[test]
fn kernels_follow_pointers_through_shared_memory() {
    let session = Session::new();
    let kernel = session.kernel(
        "kernel void k(global ulong *p) { *(global int *)*p += 5; }",
        "",
        null_mut(),
    );
    let shared = call!(clSVMAlloc(session.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 8, 4096));
    assert!(shared.addr().is_multiple_of(4096));
    let mut on_stack = 1;
    unsafe { shared.cast::<*mut i32>().write(&raw mut on_stack) };
    ok!(clSetKernelArgSVMPointer(kernel, 0, shared));
    ok!(clWaitForEvents(1, &session.launch(kernel, 1, 1, &[]).unwrap()));
    call!(clSVMFree(session.context, shared));
    assert_eq!(on_stack, 6);
}
