// Busy or blocked, and on whose work. docs/report.md states these rules for users.
//
// Only the frame's thread has a CPU time. For the others the evidence is timing: the job that was
// waited for finishes before the wait does, while an idle worker's scope runs on past it.

#include "analyze/rank.h"
#include "analyze/track.h"

enum { MAX_SUSPECTS = 64, MAX_NAMED = 3 };

void lp_causes_truncate(lp_causes *causes, size_t count) {
    while (causes->count > count) free(causes->items[--causes->count].note.text);
}

// How much more of the frame it took than its usual share. Work that never stops, and idling
// that fills the frame, both grow with a long frame and yet score nothing here.
static double surprise(const lp_hitch *hitch, const lp_cause *cause) {
    if (cause->usual == LP_ABSENT || hitch->usual <= 0) return (double)cause->self;
    return (double)cause->self -
           (double)cause->usual / (double)hitch->usual * (double)lp_frame_time(hitch->frame);
}

bool lp_blame_add_suspect(lp_hitch *hitch, lp_cause cause) {
    if (hitch->others.count < MAX_SUSPECTS) return LP_PUSH(&hitch->others, cause);
    lp_cause *least = &cause;
    for (size_t i = 0; i < hitch->others.count; i++) {
        if (surprise(hitch, &hitch->others.items[i]) < surprise(hitch, least))
            least = &hitch->others.items[i];
    }
    free(least->note.text);
    *least = cause;
    return true;
}

static lp_frame_state find_state(const lp_analysis *analysis, const lp_hitch *hitch) {
    const lp_frame *frame = hitch->frame;
    if (frame->cpu == LP_ABSENT) return LP_STATE_UNKNOWN;
    int64_t off_core[LP_BASELINE_FRAMES];
    size_t count = 0;
    const size_t earlier = (size_t)(frame - analysis->list->frames.items);
    for (const lp_frame *past = frame - LP_MIN(earlier, LP_BASELINE_FRAMES); past < frame; past++) {
        if (past->cpu != LP_ABSENT) off_core[count++] = lp_frame_time(past) - past->cpu;
    }

    // Judge the excess, since every paced frame sleeps. With no excess to speak of, judge it all.
    int64_t time = lp_frame_time(frame), off = time - frame->cpu;
    if (count > 0 && time - hitch->usual > time / 10) {
        time -= hitch->usual;
        off -= lp_median(off_core, count);
    }
    if (off <= time / 2) return LP_STATE_BUSY;
    return frame->waits == 0 && frame->preemptions > 0 ? LP_STATE_PREEMPTED : LP_STATE_BLOCKED;
}

static bool is_named_like_waiting(const lp_analysis *analysis, uint32_t site) {
    static const char *const words[] = {"wait", "idle", "sleep", "barrier"};
    char name[LP_MAX_TEXT_BYTES + 1];
    size_t length = 0;
    for (const char *text = lp_process_text(analysis->process, site); *text; text++) {
        name[length++] = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
    }
    name[length] = '\0';
    for (size_t i = 0; i < LP_COUNT(words); i++) {
        if (strstr(name, words[i])) return true;
    }
    return false;
}

typedef enum evidence { NONE, WAITED_TOO, RAN_MEANWHILE, ENDED_THE_WAIT } evidence;

static evidence weigh(const lp_analysis *analysis, const lp_hitch *hitch, const lp_cause *other,
                      bool is_waiting) {
    const lp_cause *stall = &hitch->causes.items[0];
    const int64_t overlap = LP_MIN(other->end, stall->end) - LP_MAX(other->begin, stall->begin);
    if (LP_MIN(overlap, other->excess) < stall->excess / 10) return NONE;
    const bool has_finished = other->end <= stall->end;
    const bool stands_out = surprise(hitch, other) > (double)other->self / 3;
    const bool is_idle = is_named_like_waiting(analysis, other->site);
    if (is_waiting && is_idle) return has_finished && stands_out ? WAITED_TOO : NONE;
    if (is_waiting) return has_finished ? ENDED_THE_WAIT : stands_out ? RAN_MEANWHILE : NONE;

    // A thread that spins looks busy. Then the two must be all but the same stretch of time.
    const lp_site *sites = analysis->process->sites.items;
    const int64_t length = stall->end - stall->begin;
    const bool coincides =
        has_finished && stall->end - other->end <= length / 50 && overlap >= length / 2;
    const bool is_same_work = sites[other->site].name == sites[stall->site].name;
    return coincides && stands_out && !is_idle && !is_same_work ? ENDED_THE_WAIT : NONE;
}

// Leaves in `others` only the most surprising few of those with the best evidence.
static void name_the_awaited(const lp_analysis *analysis, lp_hitch *hitch, bool is_waiting) {
    lp_cause *others = hitch->others.items;
    evidence best = NONE;
    for (size_t i = 0; i < hitch->others.count; i++) {
        const evidence found = weigh(analysis, hitch, &others[i], is_waiting);
        best = LP_MAX(best, found);
    }
    size_t named = 0;
    for (; best != NONE && named < MAX_NAMED; named++) {
        lp_cause *next = NULL;
        for (lp_cause *other = others + named; other < others + hitch->others.count; other++) {
            if (weigh(analysis, hitch, other, is_waiting) != best) continue;
            if (!next || surprise(hitch, other) > surprise(hitch, next)) next = other;
        }
        if (!next || (named > 0 && surprise(hitch, next) < surprise(hitch, others) / 4)) break;
        const lp_cause swapped = others[named];
        others[named] = *next;
        *next = swapped;
    }
    lp_causes_truncate(&hitch->others, named);
    hitch->was_waited_for = named > 0 && best != RAN_MEANWHILE;
}

void lp_blame(const lp_analysis *analysis, lp_hitch *hitch) {
    hitch->state = find_state(analysis, hitch);
    const bool is_off_core = hitch->state == LP_STATE_BLOCKED || hitch->state == LP_STATE_PREEMPTED;
    const bool is_waiting =
        hitch->causes.count > 0 &&
        (is_off_core || is_named_like_waiting(analysis, hitch->causes.items[0].site));

    // Another thread's loss does not matter to a frame that was busy with its own work.
    if (is_waiting && hitch->frame->has_loss) hitch->is_unexplained = true;
    if (hitch->is_unexplained) lp_causes_truncate(&hitch->causes, 0);
    if (hitch->causes.count == 0) lp_causes_truncate(&hitch->others, 0);
    name_the_awaited(analysis, hitch, is_waiting);
}
