// Whether the CPU or the GPU held up a hitch. docs/report.md states this rule for users.
//
// A slow frame on the GPU stalls the CPU a frame or two later, when it runs out of frames to have
// in flight. So every frame whose results were still out during the hitch is a suspect.

#include "analyze/rank.h"
#include "analyze/track.h"

static int64_t usual_gpu_time(const lp_analysis *analysis, const lp_frame *frame) {
    int64_t times[LP_BASELINE_FRAMES];
    size_t count = 0;
    for (const lp_frame *past = lp_first_baseline_frame(analysis, frame); past < frame; past++) {
        times[count] = lp_gpu_time_of(analysis, past).time;
        count += times[count] != LP_ABSENT;
    }
    return count > 0 ? lp_median(times, count) : LP_ABSENT;
}

static const lp_frame *slowest_in_flight(const lp_analysis *analysis, const lp_hitch *hitch) {
    const lp_frame *frame = hitch->frame, *slowest = NULL;
    const ptrdiff_t before = LP_MIN(frame - analysis->list->frames.items, LP_FRAMES_IN_FLIGHT);
    int64_t longest = LP_ABSENT;

    // Where commands go straight to the GPU, its timers also run while the CPU dawdles in a pass.
    const bool has_own_excuse = hitch->causes.count > 0 && hitch->causes.items[0].is_in_gpu_pass;
    for (const lp_frame *suspect = frame - before; suspect <= frame - has_own_excuse; suspect++) {
        const lp_gpu_time gpu = lp_gpu_time_of(analysis, suspect);
        if (gpu.time <= longest || gpu.collected < frame->begin) continue;
        slowest = suspect;
        longest = gpu.time;
    }
    return slowest;
}

static bool is_named_like_gpu_wait(const lp_analysis *analysis, uint32_t site) {
    static const char *const words[] = {"present", "swap",   "acquire", "fence",
                                        "sync",    "finish", NULL};
    return lp_is_named_like_waiting(analysis, site) || lp_name_has_word(analysis, site, words);
}

static bool was_gpu_bound(const lp_analysis *analysis, const lp_hitch *hitch, int64_t gpu) {
    const int64_t time = lp_frame_time(hitch->frame);
    const int64_t target =
        analysis->query.budget ? analysis->query.budget : LP_MAX(hitch->usual, 0);
    const bool has_cause = hitch->causes.count > 0;
    const bool is_waiting =
        has_cause && is_named_like_gpu_wait(analysis, hitch->causes.items[0].site);
    if (hitch->was_waited_for || (has_cause && !is_waiting && hitch->state == LP_STATE_BUSY))
        return false;

    // With vsync, a GPU that is only a little late costs a whole interval.
    if (time <= target) return gpu >= time - time / 10;
    return gpu > target && (gpu - target >= (time - target) / 2 || (is_waiting && gpu >= time / 2));
}

void lp_limit_find(const lp_analysis *analysis, lp_hitch *hitch) {
    if (analysis->gpu.frames.count == 0) return;
    const lp_frame *frame = hitch->frame, *slowest = slowest_in_flight(analysis, hitch);
    if (slowest && was_gpu_bound(analysis, hitch, lp_gpu_time_of(analysis, slowest).time)) {
        hitch->limit = LP_LIMIT_GPU;
        hitch->gpu_frame = slowest;
        hitch->usual_gpu = usual_gpu_time(analysis, slowest);
        const lp_gpu_time gpu = lp_gpu_time_of(analysis, slowest);
        const lp_gpu_cause *causes = analysis->gpu.causes.items[gpu.causes - 1].items;
        hitch->gpu_causes = causes;
        while (hitch->gpu_cause_count < LP_MAX_GPU_CAUSES &&
               causes[hitch->gpu_cause_count].excess > gpu.time / 100)
            hitch->gpu_cause_count++;
        return;
    }

    // Not knowing what the GPU did matters only if the CPU may have been waiting for it.
    bool is_known = true;
    for (const lp_frame *suspect = frame - LP_MIN(frame - analysis->list->frames.items, 2);
         suspect <= frame; suspect++)
        is_known &= lp_gpu_time_of(analysis, suspect).time != LP_ABSENT;
    if (is_known || !was_gpu_bound(analysis, hitch, LP_MAX_TIME)) hitch->limit = LP_LIMIT_CPU;
}
