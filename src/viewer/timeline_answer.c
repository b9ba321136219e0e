// The timeline of a range, with a bar or two for each column.

#include "formats/buffer.h"
#include "formats/words.h"
#include "viewer/viewer.h"

enum {
    MAX_COLUMNS = 4096,
    MAX_LANES = 16, // for what overlaps; the last takes all the rest
    MAX_GROUPS = 4000,
    MAX_FRAME_EDGES = 400,
    MAX_BARS = 200000,
    GPU_LEAD_NS = 200000000, // a pass may run this long after its submission, and still be found
};

typedef struct painter {
    const lp_asking *asking;
    lp_sketch sketch;
    int64_t from, to;
    lp_map name_places;
    LP_ARRAY(uint32_t) names, notes;
    lp_bytes text;
    size_t bars_left;
} painter;

static bool take_earlier_values(void *user, const lp_batch *batch) {
    painter *self = user;
    for (const lp_event *event = batch->events; event < batch->events + batch->event_count;
         event++) {
        if (event->kind == LP_EVENT_COUNTER && event->time <= self->from &&
            !lp_sketch_start_counter(&self->sketch, event->site, event->time, event->value))
            return false;
    }
    return true;
}

// A counter's value holds until the next, however long ago it was set. Until the eras have got as
// far as the range, only values near it are known.
static bool start_counters(painter *self) {
    lp_atlas *atlas = self->asking->atlas;
    size_t before = 0;
    while (before < atlas->eras.count && atlas->eras.items[before].to <= self->from) before++;
    const bool is_known = before < atlas->eras.count || atlas->plans.count == 0 ||
                          LP_LAST(&atlas->plans).to > self->from;
    for (size_t i = 0; is_known && i < before; i++) {
        const lp_analysis *totals = &atlas->eras.items[i].totals;
        for (size_t at = 0; at < totals->series.count; at++) {
            const lp_series_row *row = &totals->series.items[at];
            if (!row->is_mark &&
                !lp_sketch_start_counter(&self->sketch, row->site, row->last_time, row->last))
                return lp_run_out_of_memory(&atlas->run);
        }
    }
    if (before < atlas->eras.count && atlas->eras.items[before].totals.series.count == 0)
        return true;
    const int64_t from = !is_known ? self->from : before > 0 ? atlas->eras.items[before - 1].to : 0;
    return lp_capture_read(atlas->run.capture, atlas->run.number, &atlas->run.process, from,
                           self->from, &(lp_sink){self, .timeline = take_earlier_values});
}

// An era's own sketch will do if it is not much coarser than a column.
static bool sketch_range(painter *self) {
    lp_atlas *atlas = self->asking->atlas;
    lp_sketch *sketch = &self->sketch;
    lp_pieces pieces = {0};
    const bool has_gpu = lp_capture_count(atlas->run.capture, atlas->run.number, LP_BLOCK_GPU) > 0;
    bool is_fine = lp_atlas_pieces(atlas, self->from, self->to, &pieces) &&
                   (self->from == 0 || start_counters(self));
    if (is_fine && has_gpu && self->from > 0) {
        sketch->from = LP_MAX(self->from - GPU_LEAD_NS, 1), sketch->to = self->from;
        lp_sink only_gpu = lp_sketch_sink(sketch);
        only_gpu.timeline = NULL;
        is_fine = lp_capture_read(atlas->run.capture, atlas->run.number, &atlas->run.process,
                                  sketch->from, sketch->to, &only_gpu);
    }
    for (size_t i = 0; is_fine && i < pieces.count; i++) {
        const lp_piece *piece = &pieces.items[i];
        if (piece->era && piece->era->sketch.resolution <= sketch->resolution) {
            is_fine =
                lp_sketch_absorb(sketch, &piece->era->sketch) || lp_run_out_of_memory(&atlas->run);
            continue;
        }
        sketch->from = piece->from, sketch->to = piece->to;
        sketch->takes_open = i + 1 == pieces.count;
        is_fine = lp_atlas_read(atlas, NULL, sketch);
    }
    LP_RELEASE(&pieces);
    return is_fine && (lp_sketch_tidy(sketch) || lp_run_out_of_memory(&atlas->run));
}

// ---- Bars ----

static bool is_visible(const painter *self, const lp_bar *bar) {
    return bar->end >= self->from && bar->begin <= self->to;
}

static uint32_t place_of_name(painter *self, uint32_t site) {
    const uint32_t place = lp_map_get(&self->name_places, site);
    if (place != 0) return place - 1;
    const bool has_memory = LP_PUSH(&self->names, site) &&
                            lp_map_put(&self->name_places, site, (uint32_t)self->names.count);
    return has_memory ? (uint32_t)self->names.count - 1 : 0;
}

static uint8_t *put_cell(uint8_t *at, int64_t value) {
    *at++ = ',';
    if (value < 0) *at++ = '-';
    return lp_put_count(at, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

// Greedily, and so a pass inside another is below it.
static uint32_t lane_for(int64_t free_at[MAX_LANES], const lp_bar *bar) {
    uint32_t lane = 0;
    while (lane + 1 < MAX_LANES && free_at[lane] > bar->begin) lane++;
    free_at[lane] = LP_MAX(free_at[lane], bar->end);
    return lane;
}

// There are too many numbers to hand to the JSON library one by one. Returns how many rows they
// take.
static uint32_t write_bars(painter *self, const lp_strip *strip, bool is_wanted) {
    enum { BAR_BYTES = 8 * 22 + 20 };
    const bool overlaps = strip->kind == LP_STRIP_GPU || strip->kind == LP_STRIP_SPANS;
    int64_t free_at[MAX_LANES] = {0}, last = self->asking->atlas->run.process.begin;
    uint32_t rows = 1;
    self->text.count = 0;
    for (size_t i = 0; i < strip->bars.count && (is_wanted || overlaps); i++) {
        const lp_bar *bar = &strip->bars.items[i];
        if (strip->kind != LP_STRIP_COUNTER && !is_visible(self, bar)) continue;
        const uint32_t lane = overlaps ? lane_for(free_at, bar) : 0;
        rows = LP_MAX(rows, lane + 1);
        if (!is_wanted || self->bars_left == 0 ||
            !LP_RESERVE(&self->text, self->text.count + BAR_BYTES))
            continue;
        self->bars_left--;
        uint8_t *at = put_cell(put_cell(self->text.items + self->text.count, bar->begin - last),
                               bar->end - bar->begin);
        at = put_cell(at, bar->count);
        last = bar->begin;
        if (strip->kind == LP_STRIP_COUNTER) {
            at = lp_put_text(lp_put_text(at, ","), lp_exact_double(bar->low).text);
            at = lp_put_text(lp_put_text(at, ","), lp_exact_double(bar->high).text);
            at = lp_put_text(lp_put_text(at, ","), lp_exact_double(bar->last).text);
        } else {
            const bool has_note =
                bar->count == 1 && bar->note != 0 && LP_PUSH(&self->notes, bar->note);
            at = put_cell(put_cell(at, place_of_name(self, bar->site)), lane);
            at = put_cell(at, bar->count > 1 ? (int64_t)LP_MIN(bar->busy, 4e18F) : bar->is_open);
            at = put_cell(at, has_note ? (int64_t)self->notes.count : 0);
        }
        self->text.count = (size_t)(at - self->text.items);
    }
    if (!is_wanted) return rows;
    lp_json_array(self->asking->json, "bars");
    if (self->text.count > 0)
        yajl_gen_number(self->asking->json, (const char *)self->text.items + 1,
                        self->text.count - 1);
    yajl_gen_array_close(self->asking->json);
    return rows;
}

// ---- Groups of strips ----

static uint32_t family_of(const lp_strip *strip) {
    return LP_MAX(strip->kind, LP_STRIP_SCOPES);
}

static bool is_in_group(const lp_strip *a, const lp_strip *b) {
    return family_of(a) == family_of(b) && a->owner == b->owner &&
           (family_of(a) == LP_STRIP_SCOPES || a->level == b->level);
}

lp_number lp_group_key_of(const lp_strip *strip) {
    lp_number key;
    snprintf(key.text, sizeof key.text, "%u.%u.%u", (unsigned)family_of(strip),
             (unsigned)strip->owner,
             family_of(strip) == LP_STRIP_SCOPES ? 0 : (unsigned)strip->level);
    return key;
}

static int by_place(const void *left, const void *right, void *main_thread) {
    const lp_strip *a = left, *b = right;
    const uint32_t first = family_of(a) == LP_STRIP_SCOPES ? *(uint32_t *)main_thread : 0;
    if (family_of(a) != family_of(b)) return LP_ORDER(family_of(a), family_of(b));
    if (a->owner != b->owner)
        return a->owner == first || b->owner == first
                   ? LP_ORDER(b->owner == first, a->owner == first)
                   : LP_ORDER(a->owner, b->owner);
    return a->kind != b->kind ? LP_ORDER(a->kind, b->kind) : LP_ORDER(a->level, b->level);
}

static void write_group(painter *self, const lp_strip *first, const lp_strip *end, bool is_wanted) {
    static const char *const kinds[] = {"losses",      "marks", "scopes", "gpu",
                                        "submissions", "spans", "counter"};
    yajl_gen json = self->asking->json;
    const char *owner = lp_process_text(&self->asking->atlas->run.process,
                                        family_of(first) == LP_STRIP_SCOPES ? 0 : first->owner);
    yajl_gen_map_open(json);
    lp_json_text(json, "key", lp_group_key_of(first).text);
    lp_json_text(json, "kind", kinds[family_of(first)]);
    lp_json_text(json, "name", family_of(first) == LP_STRIP_SCOPES ? end[-1].thread : owner);
    lp_json_array(json, "strips");
    for (const lp_strip *strip = first; strip < end; strip++) {
        yajl_gen_map_open(json);
        lp_json_text(json, "kind", kinds[strip->kind]);
        if (strip->kind == LP_STRIP_SCOPES) lp_json_count(json, "depth", strip->level);
        lp_json_count(
            json, "rows",
            write_bars(self, strip, is_wanted && lp_sketch_has_bars(&self->sketch, strip)));
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
}

// All groups have their shape, for the page's layout. Only those that it can see have bars.
static void write_groups(painter *self) {
    const lp_asking *asking = self->asking;
    lp_strip *strips = self->sketch.strips.items;
    const size_t count = self->sketch.strips.count;
    const int64_t first = lp_asked_number(asking, "group", 0, 0, MAX_GROUPS),
                  end = first + lp_asked_number(asking, "groups", MAX_GROUPS, 0, MAX_GROUPS);
    if (count > 1)
        qsort_r(strips, count, sizeof *strips, by_place,
                &asking->atlas->run.stream->list.last_mark.thread);
    int64_t group = 0;
    lp_json_array(asking->json, "groups");
    for (size_t at = 0, next = 0; at < count; at = next, group++) {
        while (next < count && is_in_group(&strips[at], &strips[next])) next++;
        if (group < MAX_GROUPS)
            write_group(self, &strips[at], &strips[next], group >= first && group < end);
    }
    yajl_gen_array_close(asking->json);
    lp_json_count(asking->json, "groups_left_out", (uint64_t)LP_MAX(group - MAX_GROUPS, 0));
}

static void write_texts(const painter *self) {
    yajl_gen json = self->asking->json;
    lp_json_array(json, "names");
    for (size_t i = 0; i < self->names.count; i++)
        lp_json_site(json, self->sketch.process, self->names.items[i]), yajl_gen_map_close(json);
    yajl_gen_array_close(json);
    lp_json_array(json, "notes");
    for (size_t i = 0; i < self->notes.count; i++)
        lp_json_put(json, (const char *)self->sketch.notes.items + self->notes.items[i]);
    yajl_gen_array_close(json);
}

// Where there are too many to draw, only hitches.
static void write_frames(const painter *self) {
    const lp_atlas *atlas = self->asking->atlas;
    const lp_frame *frames = lp_atlas_frames(atlas);
    const size_t first = lp_frame_after(frames, atlas->frame_count, self->from);
    const size_t end =
        LP_MIN(lp_frame_after(frames, atlas->frame_count, self->to) + 1, atlas->frame_count);
    yajl_gen json = self->asking->json;
    int64_t last = LP_ABSENT;
    lp_json_array(json, "frames");
    for (size_t i = first; i < end; i++) {
        if (end - first > MAX_FRAME_EDGES &&
            (!frames[i].is_hitch || frames[i].begin - self->sketch.resolution < last))
            continue;
        last = frames[i].begin;
        yajl_gen_map_open(json);
        lp_json_count(json, "frame", frames[i].number);
        lp_answer_time(self->asking, "begin", frames[i].begin);
        lp_answer_time(self->asking, "end", frames[i].end);
        if (frames[i].is_hitch) lp_json_flag(json, "hitch", true);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

bool lp_answer_timeline(const lp_asking *asking) {
    const lp_atlas *atlas = asking->atlas;
    painter self = {asking,
                    .bars_left = (size_t)lp_asked_number(asking, "bars", MAX_BARS, 0, MAX_BARS)};
    lp_asked_range(asking, &self.from, &self.to);
    const int64_t length = LP_MIN(self.to, atlas->end) - LP_MAX(self.from, atlas->begin);
    self.sketch = (lp_sketch){
        &atlas->run.process,
        .resolution =
            LP_MAX(length, 0) / lp_asked_number(asking, "columns", 1000, 1, MAX_COLUMNS) + 1,
        .max_depth = (uint32_t)lp_asked_number(asking, "depth", LP_MAX_DEPTH, 1, LP_MAX_DEPTH),
        .draws = true, .takes_notes = true};
    const bool is_fine = sketch_range(&self);
    if (is_fine) {
        write_groups(&self);
        write_texts(&self);
        write_frames(&self);
        lp_json_flag(asking->json, "is_whole", self.bars_left > 0 && !self.sketch.lacks_depth);
    }
    lp_sketch_release(&self.sketch);
    lp_map_release(&self.name_places);
    LP_RELEASE(&self.names);
    LP_RELEASE(&self.notes);
    LP_RELEASE(&self.text);
    return is_fine;
}
