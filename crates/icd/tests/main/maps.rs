//! Which mappings may be live at once.

use crate::session::*;

fn map(
    session: &Session,
    buffer: cl_mem,
    flags: cl_map_flags,
    at: usize,
    size: usize,
) -> Result<Handle, cl_int> {
    create!(clEnqueueMapBuffer(
        session.queue,
        buffer,
        CL_TRUE,
        flags,
        at,
        size,
        0,
        null(),
        null_mut()
    ))
}

fn unmap(session: &Session, object: cl_mem, pointer: Handle) {
    ok!(clEnqueueUnmapMemObject(session.queue, object, pointer, 0, null(), null_mut()));
}

#[test]
fn maps_for_writing_may_touch_but_not_overlap() {
    for session in Session::on_each_device() {
        let buffer = session.buffer(&[0; 512]);
        let map = |flags, at, size| map(&session, buffer, flags, at, size);
        let middle = map(CL_MAP_WRITE, 100, 100).unwrap();
        for flags in [CL_MAP_WRITE, CL_MAP_READ | CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION] {
            for (at, size) in [(0, 101), (199, 1), (120, 10), (100, 100), (0, 512)] {
                assert_eq!(map(flags, at, size), Err(CL_INVALID_OPERATION), "{size} at {at}");
            }
        }
        map(CL_MAP_WRITE, 0, 100).unwrap();
        map(CL_MAP_WRITE, 200, 100).unwrap();
        assert_eq!(query!(cl_uint, clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT)), 3);
        unmap(&session, buffer, middle);
        assert_eq!(map(CL_MAP_WRITE, 100, 100), Ok(middle));
    }
}

#[test]
fn maps_for_reading_never_stand_in_the_way() {
    let session = Session::new();
    let buffer = session.buffer(&[0; 64]);
    let map = |flags| map(&session, buffer, flags, 0, 64).unwrap();
    let pointer = [CL_MAP_READ, CL_MAP_WRITE, CL_MAP_READ].map(map)[1];
    unmap(&session, buffer, pointer);
    map(CL_MAP_WRITE);
    (0..3).for_each(|_| unmap(&session, buffer, pointer));
    assert_eq!(query!(cl_uint, clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT)), 0);
}

#[test]
fn a_sub_buffer_shares_its_bytes_until_it_is_released() {
    let session = Session::new();
    let buffer = session.buffer(&[0; 512]);
    let region = cl_buffer_region { origin: 256, size: 128 };
    let kind = CL_BUFFER_CREATE_TYPE_REGION;
    let part = create!(clCreateSubBuffer(buffer, 0, kind, (&raw const region).cast())).unwrap();
    map(&session, part, CL_MAP_WRITE, 0, 128).unwrap();
    map(&session, buffer, CL_MAP_WRITE, 0, 256).unwrap();
    assert_eq!(map(&session, buffer, CL_MAP_WRITE, 383, 2), Err(CL_INVALID_OPERATION));
    ok!(clReleaseMemObject(part));
    map(&session, buffer, CL_MAP_WRITE, 383, 2).unwrap();
}

#[test]
fn a_map_that_is_refused_or_has_its_unmap_enqueued_holds_nothing() {
    let session = Session::new();
    let buffer = session.buffer(&[0; 64]);
    let queue = session.queue;
    let map_after = |count, list| {
        create!(clEnqueueMapBuffer(
            queue,
            buffer,
            CL_FALSE,
            CL_MAP_WRITE,
            0,
            64,
            count,
            list,
            null_mut()
        ))
    };
    assert_eq!(map_after(1, null()), Err(CL_INVALID_EVENT_WAIT_LIST));
    let gate = create!(clCreateUserEvent(session.context)).unwrap();
    for _ in 0..3 {
        unmap(&session, buffer, map_after(1, &raw const gate).unwrap());
    }
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(queue));
}

#[test]
fn tiles_of_an_image_may_lie_side_by_side() {
    let session = Session::new();
    let format =
        cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
    let image = create!(clCreateImage2D(session.context, 0, &format, 8, 8, 0, null_mut())).unwrap();
    let map_tile = |x: usize, y: usize| {
        let origin = [x, y, 0];
        let extent = [4, 4, 1];
        let mut pitch = 0;
        create!(clEnqueueMapImage(
            session.queue,
            image,
            CL_TRUE,
            CL_MAP_WRITE,
            origin.as_ptr(),
            extent.as_ptr(),
            &mut pitch,
            null_mut(),
            0,
            null(),
            null_mut()
        ))
    };
    let tiles = [(0, 0), (4, 0), (0, 4), (4, 4)].map(|(x, y)| map_tile(x, y).unwrap());
    tiles[1..].iter().for_each(|&tile| unmap(&session, image, tile));
    assert_eq!(map_tile(3, 3), Err(CL_INVALID_OPERATION));
    map_tile(4, 3).unwrap();
}
