// A dot product from C: cc dot.c -lOpenCL -o dot && cruller run -- ./dot

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static const char *source =
    "kernel void dot_product(global const int *a, global const int *b, global int *sum) {\n"
    "    int part = work_group_reduce_add(a[get_global_id(0)] * b[get_global_id(0)]);\n"
    "    if (get_local_id(0) == 0) atomic_add(sum, part);\n"
    "}\n";

static void check(cl_int status, const char *step) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s failed with error %d\n", step, status);
    exit(EXIT_FAILURE);
}

static cl_mem buffer_of(cl_context context, void *data, size_t size) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, data, &status);
    check(status, "making a buffer");
    return buffer;
}

int main(void) {
    enum { COUNT = 1024 };
    cl_int a[COUNT], b[COUNT], sum = 0, status;
    for (int i = 0; i < COUNT; i++) a[i] = i, b[i] = 2;

    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "making a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "making a queue");

    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "making a program");
    check(clBuildProgram(program, 0, NULL, "-cl-std=CL3.0", NULL, NULL), "building");
    cl_kernel kernel = clCreateKernel(program, "dot_product", &status);
    check(status, "making a kernel");

    cl_mem buffers[] = {buffer_of(context, a, sizeof a), buffer_of(context, b, sizeof b),
                        buffer_of(context, &sum, sizeof sum)};
    for (cl_uint i = 0; i < 3; i++)
        check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "setting an argument");
    size_t items = COUNT;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL), "launching");
    check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, sizeof sum, &sum, 0, NULL, NULL),
          "reading");
    printf("%d\n", sum);

    for (int i = 0; i < 3; i++) clReleaseMemObject(buffers[i]);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return EXIT_SUCCESS;
}
