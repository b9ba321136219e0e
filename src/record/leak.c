// Noticing ends that the program keeps forgetting.
//
// A scope may stay open for many frames, and recursion may mark frames, so one look at the stack
// proves nothing. But left alone, a leak sinks the thread until nothing more can be recorded.

#include "record/clock.h"
#include "record/names.h"
#include "record/writer.h"

enum { DEEPER_FRAMES = 32, STUCK_FRAMES = 8, REPEATS = 16 };

// Ends the outermost scope whose site is open many times over, with all inside it.
static bool unwind_repeated_site(lp_writer *writer, uint64_t ticks) {
    const uint32_t depth = lp_writer_depth(writer);
    for (uint32_t first = 0; first < depth; first++) {
        const uint32_t site = lp_writer_site(writer, first);
        if (lp_name_site(site).flags & LP_SITE_BLOCK) continue;
        uint32_t repeats = 0;
        for (uint32_t inner = first; inner < depth; inner++)
            repeats += lp_writer_site(writer, inner) == site;
        if (repeats < REPEATS) continue;
        lp_writer_unwind(writer, first, ticks);
        return true;
    }
    return false;
}

void lp_leaks_check_at_frame(lp_writer *writer, uint64_t ticks) {
    lp_leak_watch *watch = &writer->leaks;
    const uint32_t depth = lp_writer_depth(writer);
    if (depth > watch->depth_at_mark) watch->deeper_frames++;
    if (depth < watch->depth_at_mark) watch->deeper_frames = 0;
    if (watch->deeper_frames == DEEPER_FRAMES) {
        unwind_repeated_site(writer, ticks);
        watch->deeper_frames = 0;
    }
    watch->depth_at_mark = lp_writer_depth(writer);
}

bool lp_leaks_check_at_limit(lp_writer *writer) {
    lp_leak_watch *watch = &writer->leaks;
    const uint64_t state = LP_PEEK(&writer->shared.scopes.head), epoch = LP_PEEK(&lp_joined->epoch);
    const bool is_stuck = state == watch->stuck_state;
    if (is_stuck && epoch - watch->stuck_since < STUCK_FRAMES) return false;
    watch->stuck_state = state;
    watch->stuck_since = epoch;
    return is_stuck && unwind_repeated_site(writer, lp_clock_ticks());
}
