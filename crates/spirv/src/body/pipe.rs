//! Pipes. Each instruction ends with the size and the alignment of a packet.

use super::Body;
use super::call::Arg;
use crate::binary::Inst;
use crate::types::Ty;
use crate::{Result, require};
use cruller_front::{Base, Shape};
use cruller_ir::{Space, Values};
use spirv::Op;

impl Body<'_, '_> {
    pub(super) fn pipe(&mut self, mut inst: Inst, ty: &Ty) -> Result<Option<Values>> {
        use Op::*;
        let name = match inst.op {
            IsValidReserveId => {
                return self.forward("is_valid_reserve_id", &mut inst, ty, false).map(Some);
            }
            ReadPipe | ReservedReadPipe => "read_pipe",
            WritePipe | ReservedWritePipe => "write_pipe",
            ReserveReadPipePackets | GroupReserveReadPipePackets => "reserve_read_pipe",
            ReserveWritePipePackets | GroupReserveWritePipePackets => "reserve_write_pipe",
            GetNumPipePackets => "get_pipe_num_packets",
            GetMaxPipePackets => "get_pipe_max_packets",
            _ => return Ok(None),
        };
        self.call_for_pipe(name, inst, self.shape(ty)?).map(Some)
    }

    pub(super) fn commit_pipe(&mut self, inst: Inst) -> Result {
        let reads = matches!(inst.op, Op::CommitReadPipe | Op::GroupCommitReadPipe);
        let name = if reads { "commit_read_pipe" } else { "commit_write_pipe" };
        self.call_for_pipe(name, inst, Shape::of(Base::Void)).map(drop)
    }

    fn call_for_pipe(&mut self, name: &str, mut inst: Inst, result: Shape) -> Result<Values> {
        use Op::*;
        let is_collective = matches!(
            inst.op,
            GroupReserveReadPipePackets
                | GroupReserveWritePipePackets
                | GroupCommitReadPipe
                | GroupCommitWritePipe
        );
        let scope = match is_collective {
            true if self.is_work_group(&mut inst)? => "work_group_",
            true => "sub_group_",
            false => "",
        };
        let mut args: Vec<Arg> = self.args(&mut inst)?;
        let moves_packet = matches!(name, "read_pipe" | "write_pipe");
        require(args.len() > 2, "it lacks operands")?;
        args.truncate(args.len() - if moves_packet { 1 } else { 2 });
        for packet in args.iter_mut().filter(|arg| arg.shape.pointer.is_some()) {
            packet.shape = Shape::pointer_to(Base::Void, Space::Generic);
        }
        self.builtin(&format!("__{scope}{name}"), &args, result, false)
    }
}
