// Copies raw samples out of the rings, for programs that process them themselves.
//
// Each reader has its own cursors, so one never takes data from another, nor from lapse_save or
// the lapse command. A reader is safe against running writers. Use it on one thread at a time.

#ifndef LAPSE_COLLECT_H
#define LAPSE_COLLECT_H

#include "gpu_sample.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lapse_reader lapse_reader;

/// One finished scope.
typedef struct lapse_sample {
    lapse_key key;    ///< Its name; see lapse_key_name.
    uint32_t depth;   ///< How many scopes were open around it.
    int64_t begin;    ///< Nanoseconds, on the timeline of lapse_now.
    int64_t duration; ///< Nanoseconds.
    uint64_t frame;   ///< The frame index when it ended, or LAPSE_FRAME_UNKNOWN.
    bool is_part;     ///< A fiber was suspended here. Only the last part is a call.
} lapse_sample;

/// The marks of that time were overwritten before they were collected.
#define LAPSE_FRAME_UNKNOWN UINT64_MAX

typedef struct lapse_thread_samples {
    uint32_t id; ///< The system's number for the thread.
    const char *name;
    const lapse_sample *samples; ///< In the order in which they ended: children first.
    size_t count;
} lapse_thread_samples;

typedef struct lapse_collection {
    const lapse_thread_samples *threads; ///< Idle and exited threads too.
    size_t count;
    const lapse_gpu_sample *gpu_samples; ///< In the order in which they were collected.
    size_t gpu_sample_count;
    uint64_t gpu_samples_dropped; ///< Overwritten before these.
} lapse_collection;

#if LAPSE_SUPPORTED

/// Returns a reader that starts at the oldest samples still held, or NULL if out of memory.
LAPSE_API lapse_reader *lapse_reader_create(void);

/// Frees a reader and its last collection. NULL is allowed.
LAPSE_API void lapse_reader_destroy(lapse_reader *reader);

/// Copies out every sample that ended since this reader last collected or was reset. The reader
/// owns `out`'s arrays, which last until its next collect, reset or destroy. After
/// LAPSE_ERR_MEMORY, and in the child of a fork, the reader starts again as if newly created.
LAPSE_API lapse_result lapse_collect(lapse_reader *reader, lapse_collection *out);

/// Returns exactly how many scopes have been overwritten before this reader collected them.
/// Collecting does not clear it.
LAPSE_API uint64_t lapse_reader_dropped(lapse_reader *reader);

/// Skips everything recorded so far and zeroes the dropped count, for this reader only.
LAPSE_API lapse_result lapse_reader_reset(lapse_reader *reader);

#else

// clang-format off
LAPSE_INLINE_ lapse_reader *lapse_reader_create(void) { return LAPSE_NULL_; }
LAPSE_INLINE_ void lapse_reader_destroy(lapse_reader *reader) { (void)reader; }
LAPSE_INLINE_ lapse_result lapse_collect(lapse_reader *reader, lapse_collection *out) { (void)reader; out->threads = LAPSE_NULL_; out->gpu_samples = LAPSE_NULL_; out->count = out->gpu_sample_count = 0; out->gpu_samples_dropped = 0; return LAPSE_ERR_DISABLED; }
LAPSE_INLINE_ uint64_t lapse_reader_dropped(lapse_reader *reader) { (void)reader; return 0; }
LAPSE_INLINE_ lapse_result lapse_reader_reset(lapse_reader *reader) { (void)reader; return LAPSE_ERR_DISABLED; }
// clang-format on

#endif

#ifdef __cplusplus
}
#endif

#endif
