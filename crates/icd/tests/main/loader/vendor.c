// A vendor's platform, which has GPUS devices and answers only what finding them takes.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <string.h>

static cl_icd_dispatch table;
static cl_icd_dispatch *platform = &table, *gpu = &table;

static cl_int answer(const void *data, size_t bytes, size_t room, void *value, size_t *size) {
    if (value && room < bytes) return CL_INVALID_VALUE;
    if (value) memcpy(value, data, bytes);
    if (size) *size = bytes;
    return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id _, cl_platform_info query, size_t room, void *value, size_t *size) {
    const char *text = query == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd"
                       : query == CL_PLATFORM_VERSION  ? "OpenCL 3.0"
                                                       : "Vendor";
    return answer(text, strlen(text) + 1, room, value, size);
}

static cl_int device_ids(cl_platform_id _, cl_device_type wanted, cl_uint room, cl_device_id *list, cl_uint *count) {
    cl_uint found = wanted & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT) ? GPUS : 0;
    if (count) *count = found;
    if (list && found) *list = (cl_device_id)&gpu;
    return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int device_info(cl_device_id _, cl_device_info query, size_t room, void *value, size_t *size) {
    cl_device_type type = CL_DEVICE_TYPE_GPU;
    return query == CL_DEVICE_TYPE ? answer(&type, sizeof type, room, value, size) : CL_INVALID_VALUE;
}

static cl_int list_platforms(cl_uint room, cl_platform_id *list, cl_uint *count) {
    table.clGetPlatformInfo = platform_info;
    table.clGetDeviceIDs = device_ids;
    table.clGetDeviceInfo = device_info;
    if (count) *count = 1;
    if (list) *list = (cl_platform_id)&platform;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return list_platforms;
    return strcmp(name, "clGetPlatformInfo") ? NULL : platform_info;
}
