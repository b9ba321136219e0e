// Compares each name's self time in a hitch with its usual: the median over the frames before in
// which this thread lost nothing.

#include "analyze/rank.h"
#include "analyze/track.h"

enum { ROWS_AT_ONCE = 32, CAUSES_ELSEWHERE = 3 };

static lp_summary *summary_slot(const lp_analysis *analysis, const lp_track *track,
                                const lp_frame *frame) {
    return &track->history[(frame - analysis->list->frames.items) % (LP_BASELINE_FRAMES + 1)];
}

static uint32_t name_of(const lp_analysis *analysis, uint32_t site) {
    return site ? analysis->process->sites.items[site].name : 0;
}

// Leaves `name_places` pointing into the summary.
static bool summarise(lp_analysis *analysis, const lp_track *track, lp_summary *summary) {
    summary->frame = track->frame;
    summary->has_loss = track->has_loss;
    summary->in_scopes = 0;
    summary->names.count = 0;
    if (!LP_RESERVE(&summary->names, track->sightings.count)) return false;
    for (size_t i = 0; i < track->sightings.count; i++) {
        const lp_node *node = &analysis->nodes.items[track->sightings.items[i].node];
        if (node->site == 0) continue;
        const uint32_t name = name_of(analysis, node->site);
        uint32_t *place = &analysis->name_places.items[name];
        if (*place == 0) {
            summary->names.items[summary->names.count++] = (lp_name_time){.name = name};
            *place = (uint32_t)summary->names.count;
        }
        lp_name_time *row = &summary->names.items[*place - 1];
        row->self = LP_MIN(row->self + node->slice_self, LP_MAX_TIME);
        row->calls =
            (uint32_t)LP_MIN(row->calls + LP_MIN(node->slice_calls, UINT32_MAX), UINT32_MAX);
        summary->in_scopes = LP_MIN(summary->in_scopes + node->slice_self, LP_MAX_TIME);
    }
    return true;
}

typedef struct candidate {
    lp_cause cause;
    lp_sighting *main; // the one with most self time
    int64_t last_end;
} candidate;

typedef LP_ARRAY(candidate) candidates;

// One for each name in the summary, and a last one for the time outside any scope.
static bool list_candidates(const lp_analysis *analysis, const lp_track *track,
                            const lp_summary *summary, candidates *all) {
    if (!LP_EXTEND(all, summary->names.count + 1)) return false;
    const lp_node *nodes = analysis->nodes.items;
    for (lp_sighting *seen = track->sightings.items;
         seen < track->sightings.items + track->sightings.count; seen++) {
        const lp_node *node = &nodes[seen->node];
        const size_t place =
            node->site ? analysis->name_places.items[name_of(analysis, node->site)] : all->count;
        candidate *row = &all->items[place - 1];
        row->cause.self = node->site ? summary->names.items[place - 1].self : node->slice_self;
        row->cause.calls += node->slice_calls;
        row->cause.is_estimate |= node->is_hot;
        row->last_end =
            LP_MAX(row->last_end, seen->last_end + (node->is_hot ? node->slice_self : 0));
        if (row->main && nodes[row->main->node].slice_self >= node->slice_self) continue;
        row->main = seen;
        row->cause.site = node->site;
    }
    return true;
}

typedef struct baseline {
    int64_t self[ROWS_AT_ONCE][LP_BASELINE_FRAMES];
    int64_t calls[ROWS_AT_ONCE][LP_BASELINE_FRAMES];
    size_t frame_count;
} baseline;

static void gather_baseline(const lp_analysis *analysis, const lp_track *track,
                            const candidate *rows, size_t count, baseline *past) {
    uint32_t *places = analysis->name_places.items;
    memset(past->self, 0, count * sizeof *past->self);
    memset(past->calls, 0, count * sizeof *past->calls);
    for (size_t i = 0; i < count; i++)
        places[name_of(analysis, rows[i].cause.site)] = (uint32_t)i + 1;

    past->frame_count = 0;
    const size_t earlier = (size_t)(track->frame - analysis->list->frames.items);
    for (const lp_frame *frame = track->frame - LP_MIN(earlier, LP_BASELINE_FRAMES);
         frame < track->frame; frame++) {
        static const lp_summary idle;
        const lp_summary *summary = summary_slot(analysis, track, frame);
        if (summary->frame != frame) summary = &idle;
        if (summary->has_loss) continue;
        const size_t column = past->frame_count++;
        if (places[0])
            past->self[places[0] - 1][column] =
                LP_MAX(lp_frame_time(frame) - summary->in_scopes, 0);
        for (size_t i = 0; i < summary->names.count; i++) {
            const lp_name_time *name = &summary->names.items[i];
            if (places[name->name] == 0) continue;
            past->self[places[name->name] - 1][column] = name->self;
            past->calls[places[name->name] - 1][column] = name->calls;
        }
    }
    for (size_t i = 0; i < count; i++) places[name_of(analysis, rows[i].cause.site)] = 0;
}

// Of the growth in time, is more due to the number of calls or to the time of each?
static lp_cause_kind kind_of(const lp_cause *cause) {
    if (cause->site == 0 || cause->usual == LP_ABSENT) return LP_SLOWER_CALLS;
    if (cause->usual_calls == 0) return cause->usual == 0 ? LP_UNUSUAL_CALLS : LP_SLOWER_CALLS;
    const double growth_in_calls = (double)cause->calls / (double)cause->usual_calls;
    const bool is_more =
        growth_in_calls > 1 &&
        growth_in_calls * growth_in_calls * (double)cause->usual > (double)cause->self;
    return is_more ? LP_MORE_CALLS : LP_SLOWER_CALLS;
}

static void compare(const lp_track *track, candidate *row, int64_t *past_self, int64_t *past_calls,
                    size_t frame_count) {
    lp_cause *cause = &row->cause;
    const int64_t usual = lp_median(past_self, frame_count);
    cause->thread = track->thread;
    cause->usual = frame_count ? usual : LP_ABSENT;
    cause->usual_calls = (uint64_t)lp_median(past_calls, frame_count);
    cause->excess = cause->self - usual;
    cause->kind = kind_of(cause);

    const bool is_one_stretch = row->main->longest >= cause->excess / 2;
    cause->begin =
        is_one_stretch ? row->main->longest_end - row->main->longest : track->frame->begin;
    cause->end = is_one_stretch ? row->main->longest_end : row->last_end;
}

static int by_excess(const void *left, const void *right) {
    const lp_cause *a = left, *b = right;
    return a->excess != b->excess ? LP_ORDER(b->excess, a->excess) : LP_ORDER(a->site, b->site);
}

// Sorts the best `wanted` to the front. A cause must be a hundredth of the frame, and no excess is
// more than its self time, so at most a hundred rows are ever compared.
static size_t rank_candidates(const lp_analysis *analysis, const lp_track *track, candidates *all,
                              size_t wanted, baseline *past) {
    const int64_t bar = LP_MAX(lp_frame_time(track->frame) / 100, 1);
    size_t large = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].cause.self >= bar) all->items[large++] = all->items[i];
    }
    all->count = large;

    size_t kept = 0;
    for (size_t first = 0; first < all->count; first += ROWS_AT_ONCE) {
        const size_t count = LP_MIN(all->count - first, ROWS_AT_ONCE);
        gather_baseline(analysis, track, all->items + first, count, past);
        for (size_t i = 0; i < count; i++) {
            compare(track, &all->items[first + i], past->self[i], past->calls[i],
                    past->frame_count);
            if (all->items[first + i].cause.excess >= bar)
                all->items[kept++] = all->items[first + i];
        }
    }
    qsort(all->items, kept, sizeof *all->items, by_excess);
    return LP_MIN(kept, wanted);
}

static bool add_causes(const lp_analysis *analysis, const lp_track *track, candidates *all,
                       bool is_frame_thread) {
    baseline *past = malloc(sizeof *past);
    if (!past) return false;
    if (!is_frame_thread) all->count--; // outside its scopes, a worker is not known to be busy
    const size_t count = rank_candidates(analysis, track, all,
                                         is_frame_thread ? LP_MAX_CAUSES : CAUSES_ELSEWHERE, past);
    free(past);
    for (candidate *row = all->items; row < all->items + count; row++) {
        row->cause.note = row->main->note;
        if (!(is_frame_thread ? LP_PUSH(&track->hitch->causes, row->cause)
                              : lp_blame_add_suspect(track->hitch, row->cause)))
            return false;
        row->main->note.text = NULL;
    }
    return true;
}

bool lp_excess_note_frame(lp_analysis *analysis, lp_track *track) {
    const bool is_frame_thread =
        track->frame->thread == analysis->threads.items[track->thread].info.id;
    if (!is_frame_thread && track->sightings.count == 1 && !track->has_loss) return true;
    if (!track->history) track->history = calloc(LP_BASELINE_FRAMES + 1, sizeof *track->history);
    if (!track->history || !LP_EXTEND(&analysis->name_places, analysis->process->sites.count + 1))
        return false;

    lp_summary *summary = summary_slot(analysis, track, track->frame);
    const bool explains = track->hitch && !track->has_loss;
    if (track->hitch && track->has_loss && is_frame_thread) track->hitch->is_unexplained = true;

    candidates all = {0};
    bool is_fine = summarise(analysis, track, summary) &&
                   (!explains || list_candidates(analysis, track, summary, &all));
    for (size_t i = 0; i < summary->names.count; i++)
        analysis->name_places.items[summary->names.items[i].name] = 0;
    is_fine = is_fine && (!explains || add_causes(analysis, track, &all, is_frame_thread));
    LP_RELEASE(&all);
    return is_fine;
}
