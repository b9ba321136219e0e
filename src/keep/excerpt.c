// Writing a window as a capture.

#include "keep/window.h"

enum { EDGES_BETWEEN_COLLECTS = 1 << 16 };

typedef struct excerpt {
    lp_window *window;
    lp_sink sink;
    int64_t end;
    size_t edges; // since the last collect
} excerpt;

static uint64_t lost_within(const excerpt *out, lp_gap gap) {
    return gap.time > out->window->complete_from ? gap.count : 0;
}

static bool write_marks(const excerpt *out) {
    const lp_window *window = out->window;
    const lp_frame_mark *marks = window->marks.items;
    size_t first = 0, end = window->marks.count;
    while (end > 0 && marks[end - 1].time > out->end) end--;
    while (first + LP_WINDOW_FRAMES + 1 < end &&
           marks[first + LP_WINDOW_FRAMES + 1].time <= window->detail_from)
        first++;
    return first == end ||
           out->sink.frames(out->sink.self,
                            &(lp_frame_batch){window->stream, lost_within(out, window->lost_marks),
                                              marks + first, end - first});
}

static bool write_kept_gpu_samples(const excerpt *out) {
    const lp_window *window = out->window;
    bool is_fine = out->sink.gpu(
        out->sink.self, &(lp_gpu_batch){.lost = lost_within(out, window->lost_gpu_samples)});
    for (size_t i = 0; is_fine && i < window->gpu_samples.count; i++) {
        const lp_gpu_sample *sample = &window->gpu_samples.items[i];
        if (sample->submitted >= window->complete_from && sample->submitted <= out->end)
            is_fine = out->sink.gpu(out->sink.self, &(lp_gpu_batch){0, sample, 1});
    }
    return is_fine;
}

static bool write_events(const excerpt *out, const lp_lane *lane, const lp_event *events,
                         size_t count) {
    lp_batch batch = lp_lane_start(lane);
    batch.events = events;
    batch.event_count = count;
    return out->sink.timeline(out->sink.self, &batch);
}

static bool write_digest(const excerpt *out, const lp_lane *lane, const lp_digest *digest) {
    lp_events *events = &out->window->events;
    if (!LP_RESERVE(events, digest->count + 1)) return false;
    events->items[0] = (lp_event){digest->time, .kind = LP_EVENT_SUMMARY,
                                  .summary = {digest->outside, 0, digest->loss}};
    for (size_t i = 0; i < digest->count; i++) {
        const lp_name_time *row = &digest->names[i];
        events->items[i + 1] = (lp_event){digest->time, .site = row->name, .kind = LP_EVENT_SUMMARY,
                                          .summary = {row->self, row->calls, 0}};
    }
    return write_events(out, lane, events->items, digest->count + 1);
}

static bool write_lane(excerpt *out, size_t index) {
    lp_window *window = out->window;
    const lp_lane *lane = &window->lanes.items[index];
    for (const lp_digest *digest = lane->digests; digest; digest = digest->next) {
        if (!write_digest(out, lane, digest)) return false;
    }
    lp_event events[LP_LOSS_KINDS + 1];
    size_t count = lp_lane_losses(lane, window->detail_from, events);
    if (lane->has_exited) events[count++] = (lp_event){window->detail_from, .kind = LP_EVENT_EXIT};
    if ((count > 0 || lane->open.count > 0) && !write_events(out, lane, events, count))
        return false;

    for (const lp_chunk *chunk = lane->chunks; chunk; chunk = chunk->next) {
        lp_batch part;
        if (!lp_window_part(window, &window->lanes.items[index], chunk, out->end, &part))
            return false;
        if (part.edge_count + part.event_count > 0 && !out->sink.timeline(out->sink.self, &part))
            return false;
        if (!lp_is_rest_of(&part, chunk)) break;

        // The rings would not outlast a large file. Collecting only appends, but it can move the
        // lanes.
        if ((out->edges += part.edge_count) < EDGES_BETWEEN_COLLECTS) continue;
        out->edges = 0;
        if (!lp_window_collect(window)) return false;
    }
    return true;
}

lapse_result lp_window_write(lp_window *window, lp_output *output, int64_t end, lp_origin origin) {
    lp_block_writer *blocks = lp_block_writer_create(output);
    if (!blocks) return LAPSE_ERR_MEMORY;
    origin.complete_from = window->complete_from;
    origin.detail_from = window->detail_from;
    lp_process_writer writer = {blocks, &window->collector->view.process, .origin = &origin};
    excerpt out = {window, lp_process_writer_sink(&writer), .end = end};
    bool is_fine = write_marks(&out) && write_kept_gpu_samples(&out);
    for (size_t i = 0; is_fine && i < window->lanes.count; i++) is_fine = write_lane(&out, i);
    is_fine = is_fine && lp_process_writer_flush_until(&writer, LP_MIN(end, lp_window_end(window)));
    lp_process_writer_release(&writer);
    const lapse_result result = lp_block_writer_finish(blocks);
    return is_fine || result != LAPSE_OK ? result : LAPSE_ERR_MEMORY;
}
