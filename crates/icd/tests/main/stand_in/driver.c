// A stand-in for libcuda.so.1. It counts memory, copies, and has `ptxas` judge each module, but runs no kernel.
//
// A stream does its work as late as the real one may: only when something waits for it.
// STAND_IN_CARD is `pascal`, `ampere` or `wsl`.

#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_PTX = 218, NOT_READY = 600 };
enum { MAX_PITCH = 1 << 20, MOST_BLOCKS = 4096 };
static const size_t MEMORY_BYTES = 4ul << 30;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void unlock(int *unused) { pthread_mutex_unlock(&lock); }

// ---- What a test may ask and set.

static struct { const char *name; int calls, failures, status; } functions[64];
static char *latest_module;

static int entry_of(const char *name) {
    int at = 0;
    while (functions[at].name && strcmp(functions[at].name, name)) at++;
    if (!functions[at].name) functions[at].name = strdup(name);
    return at;
}

int stand_in_calls(const char *name) { return functions[entry_of(name)].calls; }
const char *stand_in_module(void) { return latest_module; }

void stand_in_fail(const char *name, int times, int status) {
    functions[entry_of(name)].failures = times;
    functions[entry_of(name)].status = status;
}

#define ENTER                                                                        \
    __attribute__((cleanup(unlock))) int held = pthread_mutex_lock(&lock);           \
    int own = entry_of(__func__);                                                    \
    functions[own].calls++;                                                          \
    if (functions[own].failures && functions[own].failures--) return functions[own].status

// ---- The card.

static int is(const char *card) { return getenv("STAND_IN_CARD") && !strcmp(getenv("STAND_IN_CARD"), card); }
static int capability(void) { return is("pascal") ? 61 : 86; }
static int most_shared_bytes(void) { return is("pascal") ? 48 << 10 : 99 << 10; }

int cuInit(unsigned flags) { return puts("CUDA starts"), SUCCESS; }
int cuGetErrorString(int status, const char **text) { return *text = "as the stand-in says", SUCCESS; }
int cuDeviceGetCount(int *count) { return *count = 1, SUCCESS; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, SUCCESS; }
int cuDeviceGetName(char *name, int room, int device) { return snprintf(name, room, "Card"), SUCCESS; }
int cuDeviceGetUuid_v2(char *uuid, int device) { return memset(uuid, 2, 16), SUCCESS; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { return *bytes = MEMORY_BYTES, SUCCESS; }
int cuDevicePrimaryCtxRetain(uintptr_t *context, int device) { ENTER; return *context = 1, SUCCESS; }
int cuCtxPushCurrent_v2(uintptr_t context) { return context ? SUCCESS : INVALID_VALUE; }
int cuCtxPopCurrent_v2(uintptr_t *context) { return SUCCESS; }

int cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
    switch (attribute) {
    case 8: *value = 48 << 10; break;
    case 10: *value = 32; break;
    case 16: *value = 28; break;
    case 17: *value = is("wsl"); break; // Kernels have a time limit.
    case 32: *value = 1; break;         // It corrects errors.
    case 75: *value = capability() / 10; break;
    case 76: *value = capability() % 10; break;
    case 89: *value = !is("wsl"); break; // The host may touch managed memory while a kernel runs.
    case 97: *value = most_shared_bytes(); break;
    default: *value = 1024;
    }
    return SUCCESS;
}

// ---- Memory.

static struct { void *start; size_t bytes; } blocks[MOST_BLOCKS];
static size_t used_bytes;

static int allocate(void **start, size_t bytes) {
    if (used_bytes + bytes > MEMORY_BYTES) return OUT_OF_MEMORY;
    int at = 0;
    while (blocks[at].start) at++;
    *start = mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    blocks[at].start = *start, blocks[at].bytes = bytes, used_bytes += bytes;
    return SUCCESS;
}

int cuMemAlloc_v2(void **start, size_t bytes) { ENTER; return allocate(start, bytes); }
int cuMemAllocManaged(void **start, size_t bytes, unsigned flags) { ENTER; return allocate(start, bytes); }
int cuMemHostAlloc(void **start, size_t bytes, unsigned flags) { ENTER; return posix_memalign(start, 4096, bytes); }
int cuMemFreeHost(void *start) { return free(start), SUCCESS; }
int cuMemHostRegister_v2(void *start, size_t bytes, unsigned flags) { ENTER; return SUCCESS; }
int cuMemHostUnregister(void *start) { return SUCCESS; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { return *free = MEMORY_BYTES - used_bytes, *total = MEMORY_BYTES, SUCCESS; }

int cuMemFree_v2(void *start) {
    ENTER;
    int at = 0;
    while (blocks[at].start != start) at++;
    munmap(start, blocks[at].bytes);
    blocks[at].start = 0, used_bytes -= blocks[at].bytes;
    return SUCCESS;
}

// ---- Streams. An operation copies `bytes`, repeats `word`, or does neither.

typedef struct { char *to; const char *from; size_t bytes; uint32_t word; } Operation;
typedef struct { Operation *operations; size_t added, done, before_capture; } Stream;
typedef struct { Stream *stream; size_t end; } Event;

static Stream *stream_of(Stream *handle) {
    static __thread Stream own;
    return (uintptr_t)handle == 2 ? &own : handle;
}

static int add(Stream *handle, Operation operation) {
    Stream *stream = stream_of(handle);
    stream->operations = realloc(stream->operations, (stream->added + 1) * sizeof operation);
    stream->operations[stream->added++] = operation;
    return SUCCESS;
}

static int run(Stream *stream, size_t end) {
    for (; stream->done < end; stream->done++) {
        Operation next = stream->operations[stream->done];
        for (size_t at = 0; at < next.bytes; at++) next.to[at] = next.from ? next.from[at] : next.word >> at % 4 * 8;
    }
    return SUCCESS;
}

int cuStreamCreate(Stream **stream, unsigned flags) { ENTER; return *stream = calloc(1, sizeof **stream), SUCCESS; }
int cuStreamDestroy_v2(Stream *stream) { return SUCCESS; }
int cuStreamQuery(Stream *stream) { ENTER; return stream->done < stream->added ? NOT_READY : SUCCESS; }
int cuStreamSynchronize(Stream *stream) { ENTER; return run(stream_of(stream), stream_of(stream)->added); }
int cuEventCreate(Event **event, unsigned flags) { ENTER; return *event = malloc(sizeof **event), SUCCESS; }
int cuEventRecord(Event *event, Stream *stream) { ENTER; return *event = (Event){stream, stream->added}, SUCCESS; }
int cuEventQuery(Event *event) { ENTER; return event->stream->done < event->end ? NOT_READY : SUCCESS; }
int cuEventSynchronize(Event *event) { ENTER; return run(event->stream, event->end); }
int cuEventElapsedTime(float *milliseconds, Event *start, Event *end) { return *milliseconds = 0, SUCCESS; }
int cuMemcpyAsync(char *to, char *from, size_t bytes, Stream *stream) { ENTER; return add(stream, (Operation){to, from, bytes}); }
int cuMemsetD8Async(char *to, uint8_t byte, size_t count, Stream *stream) { ENTER; return add(stream, (Operation){to, 0, count, byte * 0x1010101u}); }
int cuMemsetD32Async(char *to, uint32_t word, size_t count, Stream *stream) { ENTER; return add(stream, (Operation){to, 0, 4 * count, word}); }

// A graph is the operations that a stream got while it was captured.
int cuStreamBeginCapture_v2(Stream *stream, unsigned mode) { ENTER; return stream_of(stream)->before_capture = stream_of(stream)->added, SUCCESS; }
int cuGraphInstantiateWithFlags(Stream **executable, Stream *graph, uint64_t flags) { ENTER; return *executable = graph, SUCCESS; }
int cuGraphDestroy(Stream *graph) { return SUCCESS; }
int cuGraphExecDestroy(Stream *executable) { ENTER; return free(executable->operations), free(executable), SUCCESS; }

int cuStreamEndCapture(Stream *handle, Stream **graph) {
    ENTER;
    Stream *stream = stream_of(handle);
    *graph = calloc(1, sizeof **graph);
    for (size_t at = stream->before_capture; at < stream->added; at++) add(*graph, stream->operations[at]);
    return stream->added = stream->before_capture, SUCCESS;
}

int cuGraphLaunch(Stream *executable, Stream *stream) {
    ENTER;
    for (size_t at = 0; at < executable->added; at++) add(stream, executable->operations[at]);
    return SUCCESS;
}

typedef struct { size_t origin[2], kind, host; char *start; size_t array, pitch; } Rows;
typedef struct { Rows from, to; size_t row_bytes, rows; } Copy2d;

int cuMemcpy2DAsync_v2(const Copy2d *copy, Stream *stream) {
    ENTER;
    if (copy->from.pitch > MAX_PITCH || copy->to.pitch > MAX_PITCH) return INVALID_VALUE;
    for (size_t row = 0; row < copy->rows; row++)
        add(stream, (Operation){copy->to.start + row * copy->to.pitch, copy->from.start + row * copy->from.pitch, copy->row_bytes});
    return SUCCESS;
}

// ---- Code.

typedef struct { int private_bytes, most_shared_bytes; } Function;

int cuModuleLoadDataEx(Function **module, const char *text, unsigned count, unsigned *options, void **values) {
    ENTER;
    char command[100];
    snprintf(command, sizeof command, "ptxas --gpu-name sm_%d --output-file /dev/null -", capability());
    FILE *assembler = popen(command, "w");
    fputs(text, assembler);
    if (pclose(assembler)) return INVALID_PTX;
    const char *frame = strstr(text, "__local_depot0[");
    *module = malloc(sizeof **module);
    **module = (Function){frame ? atoi(strchr(frame, '[') + 1) : 0, 48 << 10};
    latest_module = strdup(text);
    return SUCCESS;
}

int cuModuleUnload(Function *module) { return free(module), SUCCESS; }
int cuModuleGetFunction(Function **function, Function *module, const char *name) { ENTER; return *function = module, SUCCESS; }
int cuFuncGetAttribute(int *value, unsigned attribute, Function *function) { ENTER; return *value = function->private_bytes, SUCCESS; }
int cuTexObjectCreate(uint64_t *texture, const void *pixels, const void *sampling, const void *view) { ENTER; return *texture = 1, SUCCESS; }
int cuTexObjectDestroy(uint64_t texture) { ENTER; return SUCCESS; }

int cuFuncSetAttribute(Function *function, unsigned attribute, int value) {
    ENTER;
    return value > most_shared_bytes() ? INVALID_VALUE : (function->most_shared_bytes = value, SUCCESS);
}

int cuLaunchKernel(Function *function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height, unsigned depth,
                   unsigned shared_bytes, Stream *stream, void **parameters, void **extra) {
    ENTER;
    return shared_bytes > function->most_shared_bytes ? INVALID_VALUE : add(stream, (Operation){0});
}
