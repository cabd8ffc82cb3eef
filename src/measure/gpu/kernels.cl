/* Each kernel for each width of vector. All write a, and read b and c, whose whole numbers keep every result exact. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define ARRAYS(type) global type *restrict a, global const type *restrict b, global const type *restrict c
#define PLAIN(value, to) *(to) = (value)
#if defined(__has_builtin) && !defined(NONTEMPORAL)
#if __has_builtin(__builtin_nontemporal_store)
#define NONTEMPORAL __builtin_nontemporal_store
#endif
#endif
#ifndef NONTEMPORAL
#define NONTEMPORAL PLAIN
#endif

kernel void nothing(global double *a) {}

kernel void fill(global double *a, global double *b, global double *c) {
    size_t i = get_global_id(0);
    a[i] = -1.0;
    b[i] = (double)(i % 1024 + 1);
    c[i] = (double)(i / 1024 % 509 + 1);
}

#define STORING(type, suffix, store)                      \
    kernel void copy_##suffix(ARRAYS(type)) {             \
        size_t i = get_global_id(0);                      \
        store(b[i], a + i);                               \
    }                                                     \
    kernel void triad_##suffix(ARRAYS(type)) {            \
        size_t i = get_global_id(0);                      \
        store(b[i] + 3.0 * c[i], a + i);                  \
    }

/* A work item leaves one sum of DOT_TERMS products in a, for the host to add up. */
#define KERNELS(type, width)                                                                \
    STORING(type, width, PLAIN)                                                             \
    STORING(type, width##_nontemporal, NONTEMPORAL)                                         \
    kernel void dot_##width(global double *restrict a, global const type *restrict b,       \
                            global const type *restrict c) {                                \
        size_t step = get_local_size(0);                                                    \
        size_t first = get_group_id(0) * step * (DOT_TERMS / width) + get_local_id(0);      \
        union { type all; double each[width]; } sum = { (type)0.0 };                        \
        _Pragma("unroll") for (int turn = 0; turn < DOT_TERMS / width; turn++)              \
            sum.all += b[first + turn * step] * c[first + turn * step];                     \
        for (int lane = 1; lane < width; lane++)                                            \
            sum.each[0] += sum.each[lane];                                                  \
        a[get_global_id(0)] = sum.each[0];                                                  \
    }

KERNELS(double, 1)
KERNELS(double2, 2)
KERNELS(double4, 4)
KERNELS(double8, 8)
