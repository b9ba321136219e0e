// From a device's ticks to the CPU's timeline, with a bound on the error.
//
// Each reading of both clocks must agree with what the readings before it predict. A pass is placed
// only if it was submitted during such an unbroken run.

#ifndef LP_CALIBRATION_H
#define LP_CALIBRATION_H

#include "model/gpu_sample.h"

#include <lapse/gpu_back_end.h>

typedef struct lp_gpu_reading {
    uint64_t ticks; ///< Carried on past the counter's wrap.
    int64_t time;
    double error;
} lp_gpu_reading;

/// Zeroed, it has had no reading.
typedef struct lp_calibration {
    uint64_t readings; ///< In the unbroken run.
    int64_t since;     ///< When that began.
    lp_gpu_reading newest, base, next_base;
    double ns_per_tick, rate_error; ///< The second is a share of the first.
    int64_t next_attempt, retry_interval;
    int64_t voided_at, void_until;
} lp_calibration;

LP_INLINE uint64_t lp_tick_mask(uint32_t valid_bits) {
    return valid_bits >= 64 ? UINT64_MAX : (UINT64_C(1) << valid_bits) - 1;
}

/// The shorter way round the counter.
LP_INLINE int64_t lp_tick_difference(uint64_t to, uint64_t from, uint64_t mask) {
    const uint64_t ahead = (to - from) & mask;
    return (int64_t)(ahead > mask >> 1 ? ahead | ~mask : ahead);
}

/// Reads the device's clock, if it is time to. `now` is lapse_now.
void lp_calibration_update(lp_calibration *calibration, const lapse_gpu_desc *device, int64_t now);

/// For when the device says that its clock was disturbed.
void lp_calibration_break(lp_calibration *calibration);

/// Places `sample`, which began at `ticks` and took `length` of them, if that can be done. Should
/// it seem to have run before its submission or after its collection, voids the calibration.
void lp_calibration_place(lp_calibration *calibration, uint64_t mask, uint64_t ticks,
                          uint64_t length, lp_gpu_sample *sample);

/// Whether what lp_calibration_place gives can be believed.
bool lp_calibration_is_valid(const lp_calibration *calibration, int64_t now);

#endif
