//! Command buffers.

use crate::session::*;

const FLAGS: u64 = 0x1293;
const MUTABLE: u64 = 1 << 1;
const INVALID_SYNC_POINT_WAIT_LIST: cl_int = -1139;

pub struct Recording(Handle);

/// `cl_mutable_dispatch_arg_khr`
#[repr(C)]
struct NewArgument(u32, usize, *const cl_mem);

/// `cl_mutable_dispatch_config_khr`
#[repr(C)]
struct Change {
    command: Handle,
    counts: [u32; 4],
    lists: [*const NewArgument; 3],
    range: [*const usize; 3],
}

impl Recording {
    pub fn new(session: &Session) -> Recording {
        let properties = [FLAGS, MUTABLE, 0];
        Recording(call_extension!(Handle, clCreateCommandBufferKHR(
            1 => u32, &session.queue => *const Handle, properties.as_ptr() => *const u64, 0 => usize
        )))
    }

    /// Gives the command's handle.
    pub fn launch(&self, kernel: cl_kernel, items: usize, after: &[u32]) -> Result<Handle, cl_int> {
        let mut command = null_mut();
        let list = if after.is_empty() { null() } else { after.as_ptr() };
        let status = call_extension!(cl_int, clCommandNDRangeKernelKHR(
            self.0 => Handle, 0 => usize, 0 => usize, kernel => Handle, 1 => u32, 0 => usize, &items => *const usize,
            0 => usize, after.len() as u32 => u32, list => *const u32, 0 => usize, &mut command => *mut Handle
        ));
        if status == CL_SUCCESS { Ok(command) } else { Err(status) }
    }

    pub fn copy(&self, from: cl_mem, to: cl_mem, offsets: [usize; 2], size: usize) {
        let status = call_extension!(cl_int, clCommandCopyBufferKHR(
            self.0 => Handle, 0 => usize, 0 => usize, from => Handle, to => Handle, offsets[0] => usize,
            offsets[1] => usize, size => usize, 0 => u32, 0 => usize, 0 => usize, 0 => usize
        ));
        assert_eq!(status, CL_SUCCESS);
    }

    pub fn finalise(&self) {
        assert_eq!(
            call_extension!(cl_int, clFinalizeCommandBufferKHR(self.0 => Handle)),
            CL_SUCCESS
        );
    }

    pub fn replay(&self) -> cl_int {
        call_extension!(cl_int, clEnqueueCommandBufferKHR(
            0 => u32, 0 => usize, self.0 => Handle, 0 => u32, 0 => usize, 0 => usize
        ))
    }

    /// Gives each command another buffer for the argument with an index.
    pub fn update(&self, changes: &[(Handle, u32, cl_mem)]) -> cl_int {
        let arguments: Vec<_> =
            changes.iter().map(|(_, index, buffer)| NewArgument(*index, 8, buffer)).collect();
        let change = |(change, argument): (&(Handle, u32, cl_mem), &NewArgument)| Change {
            command: change.0,
            counts: [1, 0, 0, 0],
            lists: [argument, null(), null()],
            range: [null(); 3],
        };
        let changes: Vec<_> = changes.iter().zip(&arguments).map(change).collect();
        let (kinds, pointers): (Vec<u32>, Vec<_>) =
            changes.iter().map(|change| (0, &raw const *change)).unzip();
        call_extension!(cl_int, clUpdateMutableCommandsKHR(
            self.0 => Handle, kinds.len() as u32 => u32, kinds.as_ptr() => *const u32, pointers.as_ptr() => *const *const Change
        ))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        call_extension!(cl_int, clReleaseCommandBufferKHR(self.0 => Handle));
    }
}

#[test]
fn each_replay_runs_the_commands_as_they_were_recorded() {
    for session in Session::on_each_device() {
        let [first, second] = [[1; 4], [0; 4]].map(|bytes| session.buffer(&bytes));
        let kernel = session.kernel(INCREMENT, "", first);
        let recording = Recording::new(&session);
        recording.launch(kernel, 2, &[]).unwrap();
        recording.copy(first, second, [1, 0], 3);
        assert_eq!(set_arg(kernel, 0, second), CL_SUCCESS);
        assert_eq!(recording.launch(kernel, 4, &[3]), Err(INVALID_SYNC_POINT_WAIT_LIST));
        recording.launch(kernel, 4, &[2]).unwrap();
        ok!(clReleaseKernel(kernel));
        assert_eq!(recording.replay(), CL_INVALID_OPERATION);
        recording.finalise();
        (0..5).for_each(|_| assert_eq!(recording.replay(), CL_SUCCESS));
        drop(recording);
        assert_eq!([session.read(first), session.read(second)], [[6, 6, 1, 1], [7, 2, 2, 5]]);
    }
}

#[test]
fn a_change_is_whole_or_not_at_all_and_a_released_buffer_is_refused() {
    for session in Session::on_each_device() {
        let [old, new, kept] = [0; 3].map(|_| session.buffer(&[0]));
        let recording = Recording::new(&session);
        let [steady, changing] = [kept, old]
            .map(|buffer| recording.launch(session.kernel(INCREMENT, "", buffer), 1, &[]).unwrap());
        recording.finalise();
        assert_eq!(recording.update(&[(changing, 0, new), (steady, 1, new)]), CL_INVALID_ARG_INDEX);
        (0..3).for_each(|_| assert_eq!(recording.replay(), CL_SUCCESS));
        assert_eq!(session.read(old), [3]);
        ok!(clFinish(session.queue));
        ok!(clReleaseMemObject(old));
        assert_eq!(recording.replay(), CL_INVALID_KERNEL_ARGS);
        assert_eq!(recording.update(&[(changing, 0, new)]), CL_SUCCESS);
        (0..3).for_each(|_| assert_eq!(recording.replay(), CL_SUCCESS));
        assert_eq!([session.read(kept), session.read(new)], [[6], [3]]);
    }
}
