// The passes that a program has open, by its debug labels. Timestamps are not allowed everywhere,
// so their timers are started and stopped apart from that.

#ifndef LP_PASSES_H
#define LP_PASSES_H

#include <lapse/gpu.h>

enum { LP_MAX_OPEN_PASSES = 24 };

typedef struct lp_open_pass {
    lapse_gpu_context context;
    lapse_gpu_timer timer;
    bool has_render_pass;
} lp_open_pass;

/// The first stands for all the commands.
typedef struct lp_passes {
    lapse_gpu_kind kind;
    uint32_t count;
    uint32_t running;  ///< How many of them, from the first, are being timed.
    uint32_t too_deep; ///< How many more are open.
    lp_open_pass open[LP_MAX_OPEN_PASSES];
} lp_passes;

void lp_passes_reset(lp_passes *passes, lapse_gpu_context all, lapse_gpu_kind kind);

/// False if there is no room. It must be popped all the same.
bool lp_passes_push(lp_passes *passes, const char *name);

/// Never takes the first.
void lp_passes_pop(lp_passes *passes);

/// Takes out those from `first` up to `end`, and stops all after them.
void lp_passes_remove(lp_passes *passes, uint32_t first, uint32_t end);

/// Starts the timers that are not running. Returns whether there were any.
bool lp_passes_start(lp_passes *passes, void *commands);

/// Stops all timers but the first `count`.
void lp_passes_stop(lp_passes *passes, uint32_t count);

#endif
