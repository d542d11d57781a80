"""A thin OpenCL binding. It calls the C API directly, so mistakes reach the driver."""

from __future__ import annotations

import ctypes as ct
import re
from collections.abc import Sequence
from typing import Any

DEVICE_TYPE_ALL = 0xFFFFFFFF
DEVICE_MAX_WORK_GROUP_SIZE = 0x1004
DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010
DEVICE_SINGLE_FP_CONFIG = 0x101B
DEVICE_LOCAL_MEM_SIZE = 0x1023
FP_DENORM = 1
MEM_READ_WRITE = 1
MEM_COPY_HOST_PTR = 32
PROGRAM_BINARY_SIZES = 0x1165
PROGRAM_BINARIES = 0x1166
PROGRAM_BUILD_LOG = 0x1183
EVENT_EXECUTION_STATUS = 0x11D3

BUILD_PROGRAM_FAILURE = -11
EXEC_STATUS_ERROR_FOR_EVENTS = -14
INVALID_VALUE = -30
INVALID_DEVICE = -33
INVALID_CONTEXT = -34
INVALID_COMMAND_QUEUE = -36
INVALID_MEM_OBJECT = -38
INVALID_PROGRAM = -44
INVALID_KERNEL_NAME = -46
INVALID_KERNEL = -48
INVALID_ARG_INDEX = -49
INVALID_ARG_VALUE = -50
INVALID_ARG_SIZE = -51
INVALID_KERNEL_ARGS = -52
INVALID_WORK_DIMENSION = -53
INVALID_WORK_GROUP_SIZE = -54
INVALID_WORK_ITEM_SIZE = -55
INVALID_EVENT_WAIT_LIST = -57
INVALID_EVENT = -58
INVALID_BUFFER_SIZE = -61

# Parameter types: p pointer or handle, i int, u uint, q 64-bit flags, z size_t.
PARAMETER_TYPES = {
    "p": ct.c_void_p,
    "i": ct.c_int32,
    "u": ct.c_uint32,
    "q": ct.c_uint64,
    "z": ct.c_size_t,
}
SIGNATURES = {
    "BuildProgram": "pupppp",
    "CreateBuffer": "pqzp",
    "CreateCommandQueue": "ppq",
    "CreateContext": "puppp",
    "CreateImage": "pqppp",
    "CreateKernel": "pp",
    "CreateProgramWithBinary": "pupppp",
    "CreateProgramWithSource": "pupp",
    "CreateSubBuffer": "pqup",
    "CreateUserEvent": "p",
    "EnqueueCopyBuffer": "pppzzzupp",
    "EnqueueCopyBufferRect": "ppppppzzzzupp",
    "EnqueueCopyBufferToImage": "pppzppupp",
    "EnqueueCopyImage": "ppppppupp",
    "EnqueueCopyImageToBuffer": "pppppzupp",
    "EnqueueFillBuffer": "pppzzzupp",
    "EnqueueFillImage": "pppppupp",
    "EnqueueMapBuffer": "ppuqzzupp",
    "EnqueueMapImage": "ppuqppppupp",
    "EnqueueNDRangeKernel": "ppupppupp",
    "EnqueueReadBuffer": "ppuzzpupp",
    "EnqueueReadBufferRect": "ppupppzzzzpupp",
    "EnqueueReadImage": "ppuppzzpupp",
    "EnqueueUnmapMemObject": "pppupp",
    "EnqueueWriteBuffer": "ppuzzpupp",
    "EnqueueWriteBufferRect": "ppupppzzzzpupp",
    "EnqueueWriteImage": "ppuppzzpupp",
    "Finish": "p",
    "Flush": "p",
    "GetDeviceIDs": "pqupp",
    "GetDeviceInfo": "puzpp",
    "GetEventInfo": "puzpp",
    "GetPlatformIDs": "upp",
    "GetProgramBuildInfo": "ppuzpp",
    "GetProgramInfo": "puzpp",
    "ReleaseCommandQueue": "p",
    "ReleaseContext": "p",
    "ReleaseEvent": "p",
    "ReleaseKernel": "p",
    "ReleaseMemObject": "p",
    "ReleaseProgram": "p",
    "SetKernelArg": "puzp",
    "SetUserEventStatus": "pi",
    "WaitForEvents": "up",
}

# These take one more pointer, for the status.
GIVING_POINTERS = ("Create", "EnqueueMap")


class ClError(Exception):
    """An OpenCL call returned an error status."""

    def __init__(self, call: str, code: int, log: str = "") -> None:
        errors = [line for line in log.splitlines() if "error" in line.lower()]
        summary = re.split(r"error:|:\d+:\d+:", errors[0])[-1].strip()[:70] if errors else ""
        super().__init__(f"cl{call} returned {code}" + (f" ({summary})" if summary else ""))
        self.code = code
        self.log = log


def handles(*values: int | None) -> Any:
    return (ct.c_void_p * len(values))(*values) if values else None


def sizes(*values: int) -> Any:
    return (ct.c_size_t * len(values))(*values)


class Cl:
    """One context and one in-order queue on the first device."""

    def __init__(self) -> None:
        library = ct.CDLL("libOpenCL.so.1")
        self._functions = {name: getattr(library, "cl" + name) for name in SIGNATURES}
        for name, function in self._functions.items():
            creates = name.startswith(GIVING_POINTERS)
            function.argtypes = [PARAMETER_TYPES[c] for c in SIGNATURES[name] + "p" * creates]
            function.restype = ct.c_void_p if creates else ct.c_int32
        found = handles(None)
        self.call("GetPlatformIDs", 1, found, None)
        self.call("GetDeviceIDs", found[0], DEVICE_TYPE_ALL, 1, found, None)
        self.device: int = found[0]
        self.context = self.call("CreateContext", None, 1, found, None, None)
        self.queue = self.new_queue()

    def call(self, name: str, *args: Any) -> int:
        """Call cl<name>; return the new handle, if any; raise ClError on failure."""
        if name.startswith(GIVING_POINTERS):
            status = ct.c_int32()
            handle = self._functions[name](*args, ct.byref(status))
            code = status.value
        else:
            handle, code = 0, self._functions[name](*args)
        if code != 0:
            raise ClError(name, code)
        return int(handle or 0)

    def new_queue(self) -> int:
        return self.call("CreateCommandQueue", self.context, self.device, 0)

    def device_info(self, what: int) -> int:
        value = ct.c_uint64()
        self.call("GetDeviceInfo", self.device, what, 8, ct.byref(value), None)
        return value.value

    def build(self, *parts: str | bytes, options: str = "") -> int:
        raw = [part.encode() if isinstance(part, str) else part for part in parts]
        texts = (ct.c_char_p * len(raw))(*raw)
        lengths = sizes(*map(len, raw))
        program = self.call("CreateProgramWithSource", self.context, len(raw), texts, lengths)
        return self.finish_build(program, options)

    def load(self, binary: bytes) -> int:
        images = (ct.c_char_p * 1)(binary)
        args = (self.context, 1, handles(self.device), sizes(len(binary)), images, None)
        return self.finish_build(self.call("CreateProgramWithBinary", *args))

    def finish_build(self, program: int, options: str = "") -> int:
        try:
            self.call("BuildProgram", program, 0, None, options.encode(), None, None)
        except ClError as error:
            query, size = (program, self.device, PROGRAM_BUILD_LOG), sizes(0)
            self.call("GetProgramBuildInfo", *query, 0, None, size)
            log = ct.create_string_buffer(size[0] + 1)
            self.call("GetProgramBuildInfo", *query, len(log), log, None)
            raise ClError("BuildProgram", error.code, log.value.decode(errors="replace")) from None
        return program

    def binary(self, program: int) -> bytes:
        size = sizes(0)
        self.call("GetProgramInfo", program, PROGRAM_BINARY_SIZES, ct.sizeof(size), size, None)
        image = ct.create_string_buffer(size[0])
        table = handles(ct.addressof(image))
        self.call("GetProgramInfo", program, PROGRAM_BINARIES, ct.sizeof(table), table, None)
        return image.raw

    def buffer(self, words: Sequence[int]) -> int:
        data = (ct.c_uint32 * len(words))(*words)
        flags = MEM_READ_WRITE | MEM_COPY_HOST_PTR
        return self.call("CreateBuffer", self.context, flags, ct.sizeof(data), data)

    def kernel(self, program: int, buffer: int) -> int:
        """Create the kernel named k, with `buffer` as its first argument."""
        kernel = self.call("CreateKernel", program, b"k")
        self.call("SetKernelArg", kernel, 0, ct.sizeof(ct.c_void_p), handles(buffer))
        return kernel

    def launch(
        self,
        kernel: int | None,
        items: int,
        *,
        group: int = 0,
        queue: int = 0,
        after: Sequence[int | None] = (),
    ) -> int:
        event = handles(None)
        shape = (1, None, sizes(items), sizes(group) if group else None)
        waits = (len(after), handles(*after), event)
        self.call("EnqueueNDRangeKernel", queue or self.queue, kernel, *shape, *waits)
        return int(event[0])

    def wait(self, event: int) -> None:
        self.call("WaitForEvents", 1, handles(event))
        self.call("ReleaseEvent", event)

    def read(self, buffer: int | None, count: int, queue: int = 0) -> list[int]:
        data = (ct.c_uint32 * count)()
        region = (0, ct.sizeof(data), data)
        self.call("EnqueueReadBuffer", queue or self.queue, buffer, 1, *region, 0, None, None)
        return list(data)

    def run(self, program: int, words: Sequence[int], items: int = 0, queue: int = 0) -> list[int]:
        """Run kernel k over a buffer holding `words`; return the buffer's new content."""
        buffer = self.buffer(words)
        kernel = self.kernel(program, buffer)
        self.wait(self.launch(kernel, items or len(words), queue=queue))
        result = self.read(buffer, len(words), queue)
        self.call("ReleaseKernel", kernel)
        self.call("ReleaseMemObject", buffer)
        return result
