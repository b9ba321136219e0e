// A GPU that runs on the fake clock, with the faults that software drivers never have. It fails the
// test if a query is written without having been reset, or is destroyed while in use.

#ifndef TEST_SIMULATED_GPU_H
#define TEST_SIMULATED_GPU_H

#include "support/support.h"

#include <lapse/gpu_back_end.h>

enum { SIM_MAX_STEPS = 2048 };

/// A step is a timestamp, a reset of its block, some work, or another command buffer.
typedef struct sim_step {
    struct sim_block *block;
    int32_t query; ///< Negative for a reset.
    int64_t work;
    uint64_t jump; ///< Of the counter.
    const struct sim_commands *secondary;
} sim_step;

typedef struct sim_commands {
    size_t count;
    sim_step steps[SIM_MAX_STEPS];
} sim_commands;

typedef struct sim_queue {
    int64_t busy_until;
} sim_queue;

/// Set what matters, and call sim_start. The faults may be changed at any time.
typedef struct sim_gpu {
    double period;       ///< Zero for 1 ns.
    uint32_t valid_bits; ///< Zero for 64.
    bool has_no_timestamps, has_no_clock, is_immediate;
    lapse_gpu_limits limits;

    uint64_t offset;      ///< The counter's value at the start.
    double drift;         ///< How much too fast it runs, as a share.
    int64_t clock_error;  ///< Of the clock that calibration reads, against the queries'.
    uint32_t clock_noise; ///< Reading it takes up to this long on each side.
    int64_t latency;      ///< From a submission until the GPU starts on it.
    bool is_disjoint, is_lost, reads_fail, clock_fails;

    lapse_gpu *gpu;
    int64_t origin;
    sim_queue queue; ///< For those that need only one.
    _Atomic int blocks, blocks_made, reads, clock_reads, open_labels;
} sim_gpu;

/// Also switches to the fake clock, the first time.
lapse_gpu *sim_start(sim_gpu *sim);

sim_commands *sim_make_commands(void);
sim_commands *sim_record(sim_gpu *sim, sim_commands *commands, uint32_t flags);

/// With NULL `commands`, for an immediate device.
void sim_work(sim_gpu *sim, sim_commands *commands, int64_t ns);
void sim_pass(sim_gpu *sim, lapse_gpu_context parent, const char *name, sim_commands *commands,
              int64_t ns);

/// Tells lapse, and runs it. Returns when the GPU starts on it.
int64_t sim_submit(sim_gpu *sim, sim_queue *queue, sim_commands *commands);
int64_t sim_submit_all(sim_gpu *sim, sim_queue *queue, sim_commands **all, size_t count);

/// Lets time pass until the queue is idle.
void sim_wait(const sim_queue *queue);

/// The samples since the last call, until the next.
typedef struct sim_samples {
    const lapse_gpu_sample *all;
    size_t count;
} sim_samples;

sim_samples take_samples(void);
/// The `n`th of that name, or with NULL, the `n`th probe. Null if there is none.
const lapse_gpu_sample *find_sample(sim_samples samples, const char *name, size_t n);
/// The same, but fails the test if there is none.
lapse_gpu_sample sample_of(sim_samples samples, const char *name, size_t n);

#define assert_missing(gpu, dropped, invalid, unresolved, unsupported)             \
    assert_memory_equal(((uint64_t[]){dropped, invalid, unresolved, unsupported}), \
                        missing_of(gpu), sizeof(uint64_t[LAPSE_GPU_GAPS]))
const uint64_t *missing_of(lapse_gpu *gpu);

#endif
