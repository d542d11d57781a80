// Answers the questions in its arguments through the ICD loader, a line for each.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

static cl_platform_id platforms[8];

static const char *name_of(cl_platform_id platform) {
    static char name[64];
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    return name;
}

static cl_ulong ask(cl_device_id device, cl_device_info query) {
    cl_ulong value = 0;
    clGetDeviceInfo(device, query, sizeof value, &value, NULL);
    return value;
}

// Asks for the number first, as most programs do.
static void print_devices(const char *title, cl_platform_id platform, cl_device_type wanted) {
    cl_device_id devices[8];
    cl_uint count = 0;
    clGetDeviceIDs(platform, wanted, 0, NULL, &count);
    clGetDeviceIDs(platform, wanted, count, devices, NULL);
    printf("%s:", title);
    for (cl_uint n = 0; n < count; n++)
        printf(ask(devices[n], CL_DEVICE_TYPE) == CL_DEVICE_TYPE_GPU ? " GPU" : " CPU");
    puts("");
}

static void describe(cl_platform_id platform, cl_device_type wanted) {
    cl_device_id device;
    clGetDeviceIDs(platform, wanted, 1, &device, NULL);
    printf("vendor %lx, timer %lu, ECC %lu, FMA %d\n", ask(device, CL_DEVICE_VENDOR_ID),
           ask(device, CL_DEVICE_PROFILING_TIMER_RESOLUTION), ask(device, CL_DEVICE_ERROR_CORRECTION_SUPPORT),
           !!(ask(device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_FMA));
}

int main(int count, char **questions) {
    cl_platform_id platform = NULL;
    for (char **next = questions + 1, *question; (question = *next++);) {
        if (!strcmp(question, "first")) {
            clGetPlatformIDs(1, &platform, NULL);
            puts(name_of(platform));
        } else if (!strcmp(question, "Cruller")) {
            clGetPlatformIDs(8, platforms, NULL);
            for (cl_platform_id *each = platforms; *each; each++)
                if (!strcmp(name_of(*each), question)) platform = *each;
        }
        if (!strcmp(question, "all")) print_devices(question, platform, CL_DEVICE_TYPE_ALL);
        if (!strcmp(question, "default")) print_devices(question, platform, CL_DEVICE_TYPE_DEFAULT);
        if (!strcmp(question, "cpus")) print_devices(question, platform, CL_DEVICE_TYPE_CPU);
        if (!strcmp(question, "gpus")) print_devices(question, platform, CL_DEVICE_TYPE_GPU);
        if (!strcmp(question, "cpu")) describe(platform, CL_DEVICE_TYPE_CPU);
        if (!strcmp(question, "gpu")) describe(platform, CL_DEVICE_TYPE_GPU);
    }
}
