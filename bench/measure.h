// The floor, and the little that the probe and the driver both need. Valid as C and as C++.

#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

/// Keeps the compiler from merging or dropping the iterations of a loop.
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static inline double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline uint64_t bare_clock(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

/// Nanoseconds for two bare clock reads.
static inline double time_floor(void) {
    enum { PAIRS = 100000 };
    const double start = now_ns();
    for (int i = 0; i < PAIRS; i++) {
        KEEP(bare_clock());
        KEEP(bare_clock());
    }
    return (now_ns() - start) / (double)PAIRS;
}

static inline int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

#endif
