// The probe's GPU cases. The driver does nothing, so what is left is lapse's own cost: beginning,
// ending, submitting, polling, placing and recording each pass, with its scope on the CPU.

#ifndef BENCH_GPU_PROBE_H
#define BENCH_GPU_PROBE_H

#include "measure.h"

#include <lapse/gpu_back_end.h>

static void *create_nothing(void *self) {
    return self;
}

static void destroy_nothing(void *self, void *block) {
    (void)self, (void)block;
}

static void stamp_nothing(void *self, void *commands, void *block, uint32_t query) {
    (void)self, (void)commands, (void)block, (void)query;
}

static lapse_gpu_readiness read_the_time(void *self, void *block, uint32_t count, uint64_t *ticks) {
    const uint64_t now = (uint64_t)lapse_now();
    (void)self, (void)block;
    while (count > 0) ticks[--count] = now;
    return LAPSE_GPU_READY;
}

static bool read_cpu_clock(void *self, lapse_gpu_clock *clock) {
    (void)self;
    clock->ticks = (uint64_t)lapse_now();
    return true;
}

static lapse_gpu *create_idle_gpu(bool is_immediate) {
    static lapse_gpu_desc desc;
    desc.api = "none";
    desc.ops.create_block = create_nothing;
    desc.ops.destroy_block = destroy_nothing;
    desc.ops.stamp = stamp_nothing;
    desc.ops.read = read_the_time;
    desc.ops.read_clock = read_cpu_clock;
    desc.self = &desc;
    desc.period = 1;
    desc.valid_bits = 64;
    desc.is_immediate = is_immediate;
    lapse_gpu *gpu;
    if (lapse_gpu_create(&desc, &gpu) != LAPSE_OK) exit(1);
    return gpu;
}

// One frame, in one command buffer. Every fifth pass holds the four after it.
static void run_gpu_frame(lapse_gpu *gpu, const lapse_gpu_context *contexts, int passes) {
    void *commands = &gpu;
    lapse_gpu_start_frame(gpu);
    lapse_gpu_begin_commands(gpu, commands, 64, LAPSE_GPU_ONCE);
    for (int i = 0; i < passes; i += 5) {
        LAPSE_GPU_PASS(contexts[i], LAPSE_GPU_RASTER, commands);
        for (int inner = 1; inner < 5; inner++) {
            LAPSE_GPU_PASS(contexts[i + inner], LAPSE_GPU_COMPUTE, commands);
        }
    }
    lapse_gpu_end_commands(gpu, commands);
    lapse_gpu_submit(gpu, gpu, &commands, 1);
}

#endif
