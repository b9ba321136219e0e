// From records, which are in the order that scopes finished, to edges in program order.
//
// Read backwards, every record comes before its children, so one pass with a stack does it.

#include "collect/builder.h"

// Fills the arrays from the back, with ticks for times. Returns the first record used.
static uint64_t unfold_records(lp_builder *builder, uint64_t first, uint64_t end, size_t *edge_at) {
    const lp_snapshot *snapshot = builder->snapshot;
    const uint64_t recent_ticks = snapshot->recent_ticks;
    lp_raw_scope *open = builder->open_after_lead.scopes;
    uint32_t *edge = builder->edges.items + *edge_at;
    int64_t *time = builder->times.items + *edge_at;
    uint32_t depth = builder->open_after_lead.depth;
    if (first == end) return first;

    const uint64_t *record = lp_record(&snapshot->scopes, end);
    for (; end > first; end--) {
        record -= LP_SCOPE_WORDS;
        const uint64_t word = record[1], ticks = lp_timebase_unpack(recent_ticks, record[0]);
        const uint32_t own_depth = lp_state_depth(record[0]);
        uint64_t begin;
        if (LP_UNLIKELY(!lp_snapshot_begin(snapshot, ticks, word, &begin) || own_depth > depth ||
                        own_depth == LP_MAX_DEPTH)) {
            break; // what cannot be placed counts as lost, with all before it
        }
        while (depth > own_depth) {
            depth--;
            *--edge = open[depth].site;
            *--time = (int64_t)open[depth].begin;
        }
        *--edge = LP_EDGE_END | (word >> LP_SITE_BITS & LP_END_UNWOUND);
        *--time = (int64_t)ticks;
        open[depth++] = (lp_raw_scope){begin, lp_view_site(builder->view, word)};
    }
    builder->open_after_lead.depth = depth;
    *edge_at = (size_t)(edge - builder->edges.items);
    return end;
}

static void convert_times(const lp_timebase *timebase, int64_t *times, size_t count,
                          int64_t earliest) {
    for (const int64_t *end = times + count; times < end;) {
        const lp_line line = lp_timebase_line(timebase, (uint64_t)*times);
        do {
            const int64_t time = lp_line_convert(&line, (uint64_t)*times);
            *times++ = earliest = LP_MAX(time, earliest);
        } while (times < end && lp_line_covers(&line, (uint64_t)*times));
    }
}

// How many of the scopes that were open before are still those at the bottom of `stack`.
static uint32_t count_still_open(const lp_view *view, const lp_cursor *cursor,
                                 const lp_raw_stack *stack) {
    uint32_t depth = 0;
    while (depth < LP_MIN(cursor->open.count, stack->depth) &&
           cursor->open_ticks.items[depth] == stack->scopes[depth].begin &&
           cursor->open.items[depth].site == lp_view_site(view, stack->scopes[depth].site)) {
        depth++;
    }
    return depth;
}

// The last lost record's slot holds its end, or a later one if the slot was used again.
static int64_t find_gap_end(const lp_builder *builder, const lp_cursor *cursor,
                            uint64_t first_kept) {
    const lp_ring_view *ring = &builder->snapshot->scope_ring;
    const uint64_t word = LP_GET(&ring->words[(first_kept - 1) % ring->slots * LP_SCOPE_WORDS]);
    int64_t end = lp_timebase_ns(builder->timebase,
                                 lp_timebase_unpack(builder->snapshot->recent_ticks, word));
    if (builder->leading_edges < builder->batch.edge_count) {
        end = LP_MIN(end, builder->batch.times[builder->leading_edges]);
    }
    return LP_MAX(end, cursor->time);
}

bool lp_build_edges(lp_builder *builder, const lp_cursor *cursor, const lp_stretch *stretch) {
    const uint64_t end = stretch->scope_end;
    const uint64_t oldest =
        LP_MIN(LP_MAX(builder->snapshot->scopes.first, cursor->next.scope), end);
    const size_t room = 2 * (end - oldest + LP_MAX_DEPTH);
    if (!LP_RESERVE(&builder->edges, room) || !LP_RESERVE(&builder->times, room)) return false;

    lp_raw_stack *stack = &builder->open_after_lead;
    stack->depth = stretch->open_at_end->depth;
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        stack->scopes[depth] = stretch->open_at_end->scopes[depth];
        stack->scopes[depth].site = lp_view_site(builder->view, stack->scopes[depth].site);
    }
    size_t at = room;
    const uint64_t first_kept = unfold_records(builder, oldest, end, &at);
    const size_t first_end = at;

    const uint32_t still_open = count_still_open(builder->view, cursor, stack);
    for (uint32_t depth = stack->depth; depth-- > still_open;) {
        builder->edges.items[--at] = stack->scopes[depth].site;
        builder->times.items[at] = (int64_t)stack->scopes[depth].begin;
    }
    convert_times(builder->timebase, builder->times.items + at, room - at, cursor->time);
    builder->lost_ends = (uint32_t)cursor->open.count - still_open;
    for (uint32_t i = 0; i < builder->lost_ends; i++) {
        builder->edges.items[--at] = LP_EDGE_END | LP_END_LOST;
        builder->times.items[at] = cursor->time;
    }

    builder->batch = (lp_batch){.thread = cursor->owner,
                                .open = cursor->open.items,
                                .open_count = (uint32_t)cursor->open.count,
                                .edges = builder->edges.items + at,
                                .times = builder->times.items + at,
                                .edge_count = room - at};
    builder->leading_edges = (uint32_t)(first_end - at);
    builder->lost_scopes = first_kept - cursor->next.scope;
    builder->gap_end = builder->lost_scopes ? find_gap_end(builder, cursor, first_kept) : 0;
    return true;
}

bool lp_build_advance(const lp_builder *builder, lp_cursor *cursor, const lp_stretch *stretch) {
    const lp_raw_stack *stack = stretch->open_at_end;
    const lp_batch *batch = &builder->batch;
    const uint32_t still_open = count_still_open(builder->view, cursor, stack);
    if (!LP_RESERVE(&cursor->open, stack->depth) || !LP_RESERVE(&cursor->open_ticks, stack->depth))
        return false;

    const int64_t earliest = cursor->time;
    if (batch->edge_count > 0) cursor->time = batch->times[batch->edge_count - 1];
    for (uint32_t depth = still_open; depth < stack->depth; depth++) {
        const lp_raw_scope *scope = &stack->scopes[depth];
        const int64_t begin = lp_timebase_ns(builder->timebase, scope->begin);
        cursor->open_ticks.items[depth] = scope->begin;
        cursor->open.items[depth] = (lp_open_scope){LP_MIN(LP_MAX(begin, earliest), cursor->time),
                                                    lp_view_site(builder->view, scope->site)};
    }
    cursor->open.count = cursor->open_ticks.count = stack->depth;
    cursor->next.scope = stretch->scope_end;
    return true;
}

void lp_builder_release(lp_builder *builder) {
    LP_RELEASE(&builder->edges);
    LP_RELEASE(&builder->times);
    LP_RELEASE(&builder->events);
    LP_RELEASE(&builder->tallies);
    LP_RELEASE(&builder->merged);
}
