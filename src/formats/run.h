// One process of a capture, read and analysed: what every report and export starts from.

#ifndef LP_RUN_H
#define LP_RUN_H

#include "analyze/analysis.h"
#include "capture/reader.h"

typedef struct lp_frame_stream {
    uint32_t name; ///< Zero for the default stream.
    lp_frame_list list;
} lp_frame_stream;

/// Set `capture` and `number`, and zero the rest. On failure, `capture->error` says why.
typedef struct lp_run {
    lp_capture *capture;
    uint32_t number;
    lp_process process;
    LP_ARRAY(lp_frame_stream) streams;
    lp_frame_stream *stream; ///< The one to analyse. It may have no frames.
    lp_analysis analysis;
} lp_run;

/// Reads the process and its frames. Chooses the default stream if it has frames, or else the
/// one that has most.
bool lp_run_load(lp_run *run);

/// Adds and chooses a stream whose frames run from each start of the scope or mark `name` to the
/// next.
bool lp_run_frame_by_scope(lp_run *run, uint32_t name);

bool lp_run_analyse(lp_run *run, lp_query query);
void lp_run_release(lp_run *run);

#endif
