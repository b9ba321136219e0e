// Seeded random numbers, cheap enough for the loops that are timed. Valid as C and as C++.

#ifndef BENCH_RANDOM_H
#define BENCH_RANDOM_H

#include <stdint.h>

static uint64_t state = 1;

static inline uint32_t random_below(uint32_t limit) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((state >> 32) * limit >> 32);
}

#endif
