#include "judge/evidence.h"

lp_frame_range lp_frames_of_slice(const lp_analysis *analysis, const lp_track *track) {
    const lp_frame *frames = analysis->frames;
    const size_t count = analysis->stats.count;
    if (!track->is_counted || count == 0) return (lp_frame_range){0};
    if (track->frame) {
        const size_t index = (size_t)(track->frame - frames);
        return index < count ? (lp_frame_range){index, index + 1} : (lp_frame_range){0};
    }
    const int64_t begin =
        track->now - analysis->nodes.items[LP_LAST(&track->calls).node].slice_self;
    lp_frame_range range = {lp_frame_after(frames, count, begin),
                            lp_frame_after(frames, count, track->now)};
    range.first += range.first < range.end && frames[range.first].begin < begin;
    return range;
}

// A program may well exit inside a scope, but not after a second of it.
static bool is_interrupted(const lp_run *run) {
    enum { STUCK_NS = 1000000000 };
    const lp_origin_kind kind = run->process.origin.kind;
    const lp_frame_mark *mark = &run->stream->list.last_mark;
    const lp_thread_row *thread = mark->number ? lp_run_main_thread(run) : NULL;
    const bool is_stuck = thread && thread->open.count > 0 &&
                          LP_LAST(&thread->open).begin >= mark->time &&
                          thread->end - mark->time >= LP_MAX(STUCK_NS, 2 * run->analysis.stats.p50);
    const bool reaches_the_end = run->analysis.to > run->process.end;
    return reaches_the_end && (is_stuck || run->capture->is_cut || kind == LP_ORIGIN_CRASH ||
                               kind == LP_ORIGIN_HANG || kind == LP_ORIGIN_BLACK_BOX);
}

lp_gaps lp_gaps_of(const lp_run *run) {
    const lp_analysis *analysis = &run->analysis;
    const uint64_t *refused = run->process.refused, *gpu = &refused[LP_REFUSED_GPU];
    const size_t count = analysis->stats.count;
    const bool has_lost_scopes =
        analysis->lost[LP_LOST_SCOPES] + analysis->lost[LP_LOST_HOT_CALLS] > 0;
    const uint64_t lost_marks = run->stream->list.lost_marks + refused[LP_REFUSED_ROWS];
    lp_gaps gaps = {.frames = refused[LP_REFUSED_FRAMES], .is_interrupted = is_interrupted(run)};
    if (count > 0) {
        const uint64_t numbered =
            analysis->frames[count - 1].number - analysis->frames[0].number + 1;
        gaps.frames += LP_MIN(numbered - LP_MIN(numbered, count), lost_marks);
    }
    bool has_whole = false;
    for (size_t i = 0; i < count; i++) {
        const lp_frame *frame = &analysis->frames[i];
        gaps.partial += has_whole && lp_is_comparable(frame) && frame->has_loss;
        has_whole |= lp_is_evidence(frame);
    }
    gaps.lacks_scopes =
        refused[LP_REFUSED_SCOPES] + refused[LP_REFUSED_HOT_CALLS] + refused[LP_REFUSED_RINGS] >
            0 ||
        (count == 0 && has_lost_scopes);
    gaps.lacks_passes = lp_is_too_many(
        analysis->gpu.lost + gpu[LAPSE_GPU_DROPPED] + gpu[LAPSE_GPU_INVALID], analysis->gpu.passes);
    gaps.lacks_events = analysis->lost[LP_LOST_EVENTS] + refused[LP_REFUSED_EVENTS] > 0;
    gaps.has_lost_anything =
        has_lost_scopes || gaps.lacks_scopes || gaps.frames > 0 || gaps.is_interrupted;
    return gaps;
}
