// A stand-in for libcuda.so.1 that describes one card and can do nothing with it.

#include <stdio.h>
#include <string.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 801 };
enum { ECC_ENABLED = 32, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

int cuInit(unsigned flags) { return puts("CUDA starts"), SUCCESS; }
int cuDeviceGetCount(int *count) { return *count = 1, SUCCESS; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, SUCCESS; }
int cuDeviceGetName(char *name, int room, int device) { return snprintf(name, room, "Card"), SUCCESS; }
int cuDeviceGetUuid(char *uuid, int device) { return memset(uuid, 1, 16), SUCCESS; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { return *bytes = 1ul << 32, SUCCESS; }

int cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
    switch (attribute) {
    case ECC_ENABLED: *value = 1; break;
    case CAPABILITY_MAJOR: *value = 8; break;
    case CAPABILITY_MINOR: *value = 0; break;
    default: *value = 1024;
    }
    return SUCCESS;
}

// The test gives this to each other function that Cruller looks for.
int unsupported(void) { return NOT_SUPPORTED; }
