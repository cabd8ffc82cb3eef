/* Stands between memsat and the real OpenCL library, and makes its device show the faults that $FAULTS names. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static int has(const char *fault) {
    const char *faults = getenv("FAULTS");
    return faults && strstr(faults, fault);
}

cl_int clGetPlatformIDs(cl_uint most, cl_platform_id *list, cl_uint *count) {
    while (has("hang_at_start"))
        pause();
    return REAL(clGetPlatformIDs)(most, list, count);
}

/* As AMD's driver does, it shows device 0 only if the job's list has it. */
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint most, cl_device_id *list, cl_uint *count) {
    const char *given = getenv("GPU_DEVICE_ORDINAL");
    return given && !strchr(given, '0') ? CL_DEVICE_NOT_FOUND : REAL(clGetDeviceIDs)(platform, type, most, list, count);
}

/* A caller may ask for the length alone. */
static cl_int answer(const void *known, size_t bytes, void *value, size_t *length) {
    if (value)
        memcpy(value, known, bytes);
    if (length)
        *length = bytes;
    return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void *value, size_t *length) {
    /* The GPU is at 0000:c1:00.0, which AMD's driver tells in a structure of its own. */
    if (what == CL_DEVICE_PCI_BUS_INFO_KHR && has("standard_address")) {
        const cl_device_pci_bus_info_khr address = {.pci_bus = 0xc1};
        return answer(&address, sizeof address, value, length);
    }
    if (what == CL_DEVICE_TOPOLOGY_AMD && has("amd")) {
        const struct {
            cl_uint type;
            cl_uchar unused[17], bus, device, function;
        } topology = {.type = 1, .bus = 0xc1};
        return answer(&topology, sizeof topology, value, length);
    }
    if (what == CL_DEVICE_BOARD_NAME_AMD && has("amd")) {
        const char name[] = "AMD Instinct MI210";
        return answer(name, sizeof name, value, length);
    }
    cl_int code = REAL(clGetDeviceInfo)(device, what, size, value, length);
    if (!value)
        return code;
    if (what == CL_DEVICE_TYPE)
        *(cl_ulong *)value = CL_DEVICE_TYPE_GPU;
    if (what == CL_DEVICE_DOUBLE_FP_CONFIG && has("no_doubles"))
        *(cl_ulong *)value = 0;
    if (what == CL_DEVICE_GLOBAL_MEM_SIZE)
        *(cl_ulong *)value = has("small") ? 64 << 20 : 512 << 20;
    if (what == CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)
        *(cl_ulong *)value = 4 << 20;
    return code;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code) {
    if (!has("taken"))
        return REAL(clCreateBuffer)(context, flags, size, host, code);
    *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts, const size_t *lengths,
                                     cl_int *code) {
    static char source[1 << 16];
    const char *changed = source;
    cpu_set_t cpus;
    if (has("tell_cpus") && sched_getaffinity(0, sizeof cpus, &cpus) == 0) {
        fprintf(stderr, "on %d CPUs, now on CPU %d\n", CPU_COUNT(&cpus), sched_getcpu());
        exit(1);
    }
    while (has("hang_at_work"))
        pause();
    if (has("crash")) {
        fputs("fell off the bus\n", stderr);
        abort();
    }
    memcpy(source, texts[0], lengths[0]);
    if (has("broken"))
        strstr(source, "3.0 * c[i]")[0] = '2';
    return REAL(clCreateProgramWithSource)(context, count, &changed, lengths, code);
}
