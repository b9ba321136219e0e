#include "judge/budgets.h"

#include "analyze/rank.h"
#include "formats/text.h"
#include "formats/words.h"
#include "judge/evidence.h"

#include <inttypes.h>
#include <stdarg.h>

// What one scope or pass took in each frame. Budgets that differ only in their statistic share it.
typedef struct series {
    lp_subject subject;
    uint32_t name, next; // the second is another of that name, plus one
    LP_ARRAY(int64_t) values;
} series;

typedef struct inspector {
    const lp_run *run;
    const lp_analysis *analysis;
    LP_ARRAY(series) series;
    lp_map first_of_name;        // plus one
    LP_ARRAY(uint32_t) watchers; // by node: the nearest one, itself or around it, that has a series
    lp_bytes has_passes;         // by frame
    LP_ARRAY(int64_t) sorted;
    lp_gaps gaps;
} inspector;

// ---- Following names through the frames ----

static series *find_series(const inspector *self, uint32_t name, lp_subject subject) {
    uint32_t place = lp_map_get(&self->first_of_name, name);
    while (place != 0 && self->series.items[place - 1].subject != subject)
        place = self->series.items[place - 1].next;
    return place ? &self->series.items[place - 1] : NULL;
}

static bool follow(inspector *self, const lp_budget *budget) {
    const uint32_t name = budget->subject >= LP_OF_SCOPE
                              ? lp_process_find_name(&self->run->process, budget->name)
                              : 0;
    if (name == 0 || budget->subject == LP_OF_COUNTER || find_series(self, name, budget->subject))
        return true;
    return LP_PUSH(&self->series, (series){budget->subject, name,
                                           .next = lp_map_get(&self->first_of_name, name)}) &&
           LP_EXTEND(&LP_LAST(&self->series).values, self->run->stream->list.frames.count) &&
           lp_map_put(&self->first_of_name, name, (uint32_t)self->series.count);
}

static void add(const inspector *self, uint32_t site, lp_subject subject, size_t frame,
                int64_t amount) {
    const series *own = find_series(self, lp_name_of(self->analysis, site), subject);
    if (own) own->values.items[frame] = lp_add_times(own->values.items[frame], amount);
}

static bool learn_new_nodes(inspector *self) {
    const lp_analysis *analysis = self->analysis;
    size_t index = LP_MAX(self->watchers.count, 1);
    if (!LP_EXTEND(&self->watchers, analysis->nodes.count)) return false;
    for (; index < analysis->nodes.count; index++) {
        const lp_node *node = &analysis->nodes.items[index];
        const bool is_watched = lp_map_get(&self->first_of_name, lp_name_of(analysis, node->site));
        self->watchers.items[index] = is_watched   ? (uint32_t)index
                                      : node->site ? self->watchers.items[node->parent]
                                                   : 0;
    }
    return true;
}

static void take_node(const inspector *self, uint32_t index, size_t frame, int64_t time,
                      uint64_t calls) {
    const lp_node *nodes = self->analysis->nodes.items;
    if (self->watchers.items[index] == index) {
        add(self, nodes[index].site, LP_OF_SCOPE_SELF, frame, time);
        add(self, nodes[index].site, LP_OF_SCOPE_CALLS, frame, (int64_t)LP_MIN(calls, LP_MAX_TIME));
    }
    for (uint32_t around = self->watchers.items[index]; around != 0;
         around = self->watchers.items[nodes[around].parent]) {
        if (nodes[around].is_outermost) add(self, nodes[around].site, LP_OF_SCOPE, frame, time);
    }
}

static bool take_slice(void *user, const lp_analysis *analysis, const lp_track *track) {
    inspector *self = user;
    const lp_frame_range range = lp_frames_of_slice(analysis, track);
    if (range.first == range.end) return true;
    if (!learn_new_nodes(self)) return false;
    for (size_t i = 0; track->frame && i < track->sightings.count; i++) {
        const uint32_t index = track->sightings.items[i].node;
        const lp_node *node = &analysis->nodes.items[index];
        if (!node->is_summary)
            take_node(self, index, range.first, node->slice_self, node->slice_calls);
    }
    const uint32_t innermost = LP_LAST(&track->calls).node;
    for (size_t frame = range.first;
         !track->frame && self->watchers.items[innermost] && frame < range.end; frame++)
        take_node(self, innermost, frame, lp_frame_time(&analysis->frames[frame]), 0);
    return true;
}

static bool take_pass(void *user, const lp_gpu_sample *pass, size_t frame) {
    inspector *self = user;
    if (frame >= self->analysis->stats.count) return true;
    self->has_passes.items[frame] = true;
    if (!(pass->flags & LP_GPU_REPEATED)) add(self, pass->site, LP_OF_PASS, frame, pass->duration);
    return true;
}

// ---- Each budget ----

LP_PRINTF(3)
static void conclude(lp_budget *budget, lp_budget_outcome outcome, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    budget->outcome = outcome;
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it is.
    vsnprintf(budget->remark, sizeof budget->remark, format, arguments);
    va_end(arguments);
}

static bool is_kept(const lp_budget *budget, double value) {
    return value == budget->limit ? !budget->is_strict
                                  : (value > budget->limit) == budget->is_minimum;
}

// Sets the value for the whole run, which stands unless there are frames to go by.
static bool look_up_name(const inspector *self, lp_budget *budget) {
    const lp_analysis *analysis = self->analysis;
    const lp_subject subject = budget->subject;
    const size_t count = subject == LP_OF_COUNTER ? analysis->series.count
                         : subject == LP_OF_PASS  ? analysis->gpu.rows.count
                                                  : analysis->scopes.count;
    lp_suggestion nearest = {.typed = budget->name};
    for (int is_suggesting = 0; is_suggesting < 2; is_suggesting++) {
        for (size_t i = 0; i < count; i++) {
            uint32_t site;
            double value;
            if (subject == LP_OF_COUNTER) {
                const lp_series_row *row = &analysis->series.items[i];
                if (row->is_mark) continue;
                site = row->site;
                value = budget->statistic == LP_MEAN         ? row->sum / (double)row->count
                        : budget->statistic == LP_LAST_VALUE ? row->last
                        : budget->statistic == LP_LEAST      ? row->min
                                                             : row->max;
            } else if (subject == LP_OF_PASS) {
                site = analysis->gpu.rows.items[i].name;
                value = (double)analysis->gpu.rows.items[i].total;
            } else {
                const lp_scope_row *row = &analysis->scopes.items[i];
                site = row->site;
                value = subject == LP_OF_SCOPE_CALLS
                            ? (double)row->calls
                            : (double)(subject == LP_OF_SCOPE ? row->total : row->self);
            }
            const char *name = lp_process_text(analysis->process, site);
            if (strcmp(name, budget->name) == 0) return budget->value = value, true;
            if (is_suggesting) lp_suggest(&nearest, name);
        }
    }
    conclude(budget, LP_NO_SUCH_NAME, "there is no %s \"%s\".%.150s",
             subject == LP_OF_COUNTER ? "counter"
             : subject == LP_OF_PASS  ? "GPU pass"
                                      : "scope",
             lp_fitted(budget->name, 20).text,
             nearest.nearest ? lp_did_you_mean(&nearest).text : " The run has none.");
    return false;
}

// Absent if that frame does not count for this subject.
static int64_t value_in(const inspector *self, lp_subject subject, const series *own,
                        size_t index) {
    const lp_frame *frame = &self->analysis->frames[index];
    if (frame->is_loading) return LP_ABSENT;
    if (subject == LP_OF_GPU_TIME) return lp_gpu_time_of(self->analysis, frame).time;
    if (subject == LP_OF_PASS)
        return self->has_passes.items[index] ? own->values.items[index] : LP_ABSENT;
    if (own) return lp_is_evidence(frame) ? own->values.items[index] : LP_ABSENT;
    return lp_frame_time(frame);
}

static void name_worst_frame(const inspector *self, lp_budget *budget, const lp_frame *frame) {
    lp_cause cause = {.excess = LP_ABSENT};
    for (size_t i = 0; i < self->analysis->hitches.count && budget->subject < LP_OF_SCOPE; i++) {
        const lp_hitch *hitch = &self->analysis->hitches.items[i];
        if (budget->subject == LP_OF_HITCHES && i == 0) frame = hitch->frame;
        if (hitch->frame == frame) cause = lp_main_cause(hitch);
    }
    if (cause.excess == LP_ABSENT) {
        conclude(budget, LP_BROKEN, "worst in frame %" PRIu64, frame->number);
    } else {
        conclude(budget, LP_BROKEN, "worst in frame %" PRIu64 ": %.160s, +%s", frame->number,
                 lp_fitted(lp_scope_name(&self->run->process, cause.site), 30).text,
                 lp_with_unit((double)cause.excess).text);
    }
}

static void check_by_frame(inspector *self, lp_budget *budget) {
    const lp_analysis *analysis = self->analysis;
    const lp_subject subject = budget->subject;
    const series *own =
        subject >= LP_OF_SCOPE
            ? find_series(self, lp_process_find_name(analysis->process, budget->name), subject)
            : NULL;
    size_t count = 0, worst = 0;
    int64_t most = -1;
    double sum = 0;
    for (size_t i = 0; i < analysis->stats.count; i++) {
        const int64_t value = value_in(self, subject, own, i);
        if (value == LP_ABSENT) continue;
        if (value > most) most = value, worst = i;
        self->sorted.items[count++] = value;
        sum += (double)value;
    }
    const int tail = LP_MIN(budget->statistic, LP_MOST - budget->statistic);
    const size_t needed = tail > 0 ? (size_t)((LP_MOST + tail - 1) / tail) : 1;
    budget->value = NAN;
    if (count < needed) {
        conclude(budget, LP_NOT_KNOWN, "it takes %s frame%s%s, and there are %s",
                 lp_grouped(needed).text, lp_plural(needed),
                 subject == LP_OF_GPU_TIME || subject == LP_OF_PASS ? " with GPU times"
                 : own                                              ? " without loss"
                                                                    : "",
                 lp_grouped(count).text);
        return;
    }
    budget->value = subject == LP_OF_HITCHES ? (double)analysis->hitch_count
                    : subject == LP_OF_FPS   ? 1e9 * (double)count / sum
                    : budget->statistic == LP_MEAN
                        ? sum / (double)count
                        : (double)lp_select(self->sorted.items, count,
                                            lp_rank(count, (size_t)budget->statistic));
    if (!is_kept(budget, budget->value) && budget->is_minimum == (subject == LP_OF_FPS))
        name_worst_frame(self, budget, &analysis->frames[worst]);
}

// Whether what is missing could have broken it.
static bool is_in_doubt(const inspector *self, const lp_budget *budget) {
    const lp_gaps *gaps = &self->gaps;
    const lp_subject subject = budget->subject;
    const bool is_of_scope = subject >= LP_OF_SCOPE && subject <= LP_OF_SCOPE_CALLS;
    const uint64_t missing = gaps->frames + (is_of_scope ? gaps->partial : 0);
    const bool needs_all = subject == LP_OF_HITCHES || budget->statistic == LP_MOST;
    if (gaps->is_interrupted) return true;
    if (subject == LP_OF_COUNTER) return gaps->lacks_events && budget->statistic != LP_LAST_VALUE;
    if ((is_of_scope && gaps->lacks_scopes) ||
        ((subject == LP_OF_PASS || subject == LP_OF_GPU_TIME) && gaps->lacks_passes))
        return true;
    return needs_all ? missing > 0 : lp_is_too_many(missing, self->analysis->stats.count);
}

static void check(inspector *self, lp_budget *budget) {
    const bool has_name = budget->subject >= LP_OF_SCOPE;
    budget->value = NAN;
    if (has_name && !look_up_name(self, budget)) return;
    const bool is_for_whole_run =
        budget->subject == LP_OF_COUNTER ||
        (has_name && self->analysis->stats.count == 0 && budget->statistic == LP_MEAN);
    if (!is_for_whole_run) check_by_frame(self, budget);
    if (budget->outcome != LP_KEPT) return;
    if (isnan(budget->value)) {
        conclude(budget, LP_NOT_KNOWN, "its value is not a number");
    } else if (!is_kept(budget, budget->value)) {
        budget->outcome = LP_BROKEN;
    } else if (is_in_doubt(self, budget)) {
        conclude(budget, LP_NOT_KNOWN,
                 self->gaps.is_interrupted ? "the run crashed, hung or was cut short"
                                           : "the run lost data");
    }
}

bool lp_budgets_check(lp_budgets *budgets, lp_run *run, lp_query query) {
    inspector self = {run, .analysis = &run->analysis};
    const size_t frames = run->stream->list.frames.count;
    bool is_fine = LP_EXTEND(&self.has_passes, frames) && LP_RESERVE(&self.sorted, frames);
    for (size_t i = 0; is_fine && i < budgets->count; i++)
        is_fine = follow(&self, &budgets->items[i]);
    if (self.series.count > 0)
        run->analysis =
            (lp_analysis){.on_slice = take_slice, .on_pass = take_pass, .slice_user = &self};
    is_fine = (is_fine || lp_run_out_of_memory(run)) && lp_run_analyse(run, query);
    if (is_fine) self.gaps = lp_gaps_of(run);
    for (size_t i = 0; is_fine && i < budgets->count; i++) check(&self, &budgets->items[i]);

    for (size_t i = 0; i < self.series.count; i++) LP_RELEASE(&self.series.items[i].values);
    LP_RELEASE(&self.series);
    LP_RELEASE(&self.watchers);
    LP_RELEASE(&self.has_passes);
    LP_RELEASE(&self.sorted);
    lp_map_release(&self.first_of_name);
    return is_fine;
}

lp_budget_outcome lp_budgets_outcome(const lp_budgets *budgets) {
    lp_budget_outcome worst = LP_KEPT;
    for (size_t i = 0; i < budgets->count; i++) worst = LP_MAX(worst, budgets->items[i].outcome);
    return worst;
}
