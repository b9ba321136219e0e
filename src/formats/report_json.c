// docs/report.md lists the keys. What was not measured has no key.

#include "analyze/outline.h"
#include "formats/report.h"
#include "formats/text.h"
#include "formats/words.h"

#include <inttypes.h>
#include <math.h>
#include <yajl/yajl_gen.h>

typedef struct writer {
    yajl_gen json;
    const lp_run *run;
    const lp_process *process;
    const lp_analysis *analysis;
} writer;

static void put_text(const writer *out, const char *text) {
    const lp_text valid = lp_valid_utf8(text, strlen(text));
    yajl_gen_string(out->json, (const unsigned char *)valid.text, strlen(valid.text));
}

static void text_at(const writer *out, const char *key, const char *text) {
    put_text(out, key);
    put_text(out, text);
}

static void digits_at(const writer *out, const char *key, const char *digits) {
    put_text(out, key);
    yajl_gen_number(out->json, digits, strlen(digits));
}

static void count_at(const writer *out, const char *key, uint64_t count) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, count);
    digits_at(out, key, digits);
}

static void ms_at(const writer *out, const char *key, int64_t ns) {
    if (ns != LP_ABSENT) digits_at(out, key, lp_exact_ms(ns).text);
}

static void real_at(const writer *out, const char *key, double value) {
    if (isfinite(value)) digits_at(out, key, lp_exact_double(value).text);
}

static void flag_at(const writer *out, const char *key, bool flag) {
    put_text(out, key);
    yajl_gen_bool(out->json, flag);
}

static void object_at(const writer *out, const char *key) {
    put_text(out, key);
    yajl_gen_map_open(out->json);
}

static void array_at(const writer *out, const char *key) {
    put_text(out, key);
    yajl_gen_array_open(out->json);
}

// Opens an object for a site.
static void open_site(const writer *out, uint32_t id) {
    yajl_gen_map_open(out->json);
    text_at(out, "name", lp_scope_name(out->process, id));
    if (id == 0 || !lp_site_has_place(&out->process->sites.items[id])) return;
    text_at(out, "file", lp_process_text(out->process, out->process->sites.items[id].file));
    count_at(out, "line", out->process->sites.items[id].line);
}

static void write_process(const writer *out) {
    const lp_process *process = out->process;
    object_at(out, "process");
    text_at(out, "name", process->name);
    count_at(out, "pid", process->system_id);
    count_at(out, "others", out->run->capture->process_count - 1);
    text_at(out, "clock", lp_clock_terms[process->clock].key);
    ms_at(out, "started_unix_ms", process->unix_begin);
    ms_at(out, "ms", out->analysis->end - LP_MAX(out->analysis->from, process->begin));
    object_at(out, "labels");
    for (const lp_label *label = process->labels; label < process->labels + process->label_count;
         label++) {
        text_at(out, lp_process_text(process, label->name), lp_process_text(process, label->value));
    }
    yajl_gen_map_close(out->json);
    yajl_gen_map_close(out->json);
    flag_at(out, "cut", out->run->capture->is_cut);
}

static void write_lows(const writer *out, const char *key, const lp_lows *lows) {
    if (lows->percentile_fps == 0) return;
    object_at(out, key);
    real_at(out, "percentile", lows->percentile_fps);
    real_at(out, "tail_mean", lows->tail_mean_fps);
    real_at(out, "time_weighted", lows->time_weighted_fps);
    yajl_gen_map_close(out->json);
}

// Leaves the object open.
static void open_times(const writer *out, const char *key, const lp_frame_stats *stats) {
    object_at(out, key);
    real_at(out, "avg", stats->mean / 1e6);
    ms_at(out, "min", stats->min);
    ms_at(out, "p50", stats->p50);
    ms_at(out, "p95", stats->p95);
    ms_at(out, "p99", stats->p99);
    ms_at(out, "max", stats->max);
}

static void write_frames(const writer *out) {
    const lp_analysis *analysis = out->analysis;
    const lp_frame_stats *stats = &analysis->stats;
    object_at(out, "frames");
    count_at(out, "count", stats->count);
    if (stats->count > 0) {
        text_at(out, "stream", lp_stream_name(out->process, out->run->stream->name));
        count_at(out, "first", analysis->frames[0].number);
        count_at(out, "last", analysis->frames[stats->count - 1].number);
        if (stats->fps > 0) real_at(out, "fps", stats->fps);
        open_times(out, "ms", stats);
        if (stats->count > 1) real_at(out, "mean_change", stats->mean_change / 1e6);
        yajl_gen_map_close(out->json);
        if (analysis->gpu.stats.count > 0) {
            open_times(out, "gpu_ms", &analysis->gpu.stats);
            real_at(out, "latency", analysis->gpu.mean_latency / 1e6);
            yajl_gen_map_close(out->json);
        }
        write_lows(out, "low_1_percent_fps", &stats->low_1);
        write_lows(out, "low_01_percent_fps", &stats->low_01);
        count_at(out, "hitches", analysis->hitch_count);
        text_at(out, "hitch_rule", lp_hitch_rule(analysis->query.budget).text);
        if (analysis->query.budget) ms_at(out, "budget_ms", analysis->query.budget);
        ms_at(out, "over_ms", analysis->time_over);
        count_at(out, "with_loss", analysis->frames_with_loss);
    }
    yajl_gen_map_close(out->json);

    array_at(out, "streams");
    for (size_t i = 0; i < out->run->streams.count; i++) {
        const lp_frame_stream *stream = &out->run->streams.items[i];
        if (stream->list.frames.count == 0) continue;
        yajl_gen_map_open(out->json);
        text_at(out, "name", lp_stream_name(out->process, stream->name));
        count_at(out, "frames", stream->list.frames.count);
        yajl_gen_map_close(out->json);
    }
    yajl_gen_array_close(out->json);
}

static void write_cause(const writer *out, const lp_cause *cause, const char *role) {
    open_site(out, cause->site);
    ms_at(out, "excess_ms", cause->excess);
    ms_at(out, "self_ms", cause->self);
    ms_at(out, "usual_ms", cause->usual);
    text_at(out, "thread", out->analysis->threads.items[cause->thread].info.name);
    if (role) text_at(out, "role", role);
    if (cause->site) count_at(out, "calls", cause->calls);
    if (cause->site && cause->usual != LP_ABSENT) {
        count_at(out, "usual_calls", cause->usual_calls);
        text_at(out, "change", lp_cause_words[cause->kind]);
    }
    if (cause->is_estimate) flag_at(out, "estimate", true);
    if (cause->note.text) text_at(out, "text", cause->note.text);
    if (cause->note.has_number) real_at(out, "number", cause->note.number);
    if (cause->note.flow) {
        put_text(out, "queued_by");
        open_site(out, lp_flow_site(cause->note.flow));
        yajl_gen_map_close(out->json);
    }
    yajl_gen_map_close(out->json);
}

static void write_limit(const writer *out, const lp_hitch *hitch) {
    ms_at(out, "gpu_ms", lp_gpu_time_of(out->analysis, hitch->frame).time);
    if (hitch->limit != LP_LIMIT_UNKNOWN) text_at(out, "limit", lp_limit_words[hitch->limit]);
    if (hitch->limit != LP_LIMIT_GPU) return;
    object_at(out, "gpu");
    count_at(out, "frame", hitch->gpu_frame->number);
    ms_at(out, "ms", lp_gpu_time_of(out->analysis, hitch->gpu_frame).time);
    ms_at(out, "usual_ms", hitch->usual_gpu);
    array_at(out, "causes");
    for (const lp_gpu_cause *cause = hitch->gpu_causes;
         cause < hitch->gpu_causes + hitch->gpu_cause_count; cause++) {
        open_site(out, cause->site);
        ms_at(out, "excess_ms", cause->excess);
        ms_at(out, "self_ms", cause->self);
        ms_at(out, "usual_ms", cause->usual);
        yajl_gen_map_close(out->json);
    }
    yajl_gen_array_close(out->json);
    yajl_gen_map_close(out->json);
}

static void write_hitch(const writer *out, const lp_hitch *hitch) {
    const lp_frame *frame = hitch->frame;
    yajl_gen_map_open(out->json);
    count_at(out, "frame", frame->number);
    ms_at(out, "ms", lp_frame_time(frame));
    ms_at(out, "usual_ms", hitch->usual);
    ms_at(out, "start_ms", frame->begin - out->process->begin);
    flag_at(out, "lost_data", frame->has_loss);
    if (hitch->is_spread)
        text_at(out, "spread_inside", lp_scope_name(out->process, hitch->spread_inside));
    if (hitch->state != LP_STATE_UNKNOWN) {
        text_at(out, "state", lp_state_words[hitch->state]);
        ms_at(out, "cpu_ms", frame->cpu);
        count_at(out, "minor_faults", frame->minor_faults);
        count_at(out, "major_faults", frame->major_faults);
        count_at(out, "waits", frame->waits);
        count_at(out, "preemptions", frame->preemptions);
    }
    write_limit(out, hitch);
    array_at(out, "causes");
    for (size_t i = 0; i < hitch->causes.count; i++) {
        write_cause(out, &hitch->causes.items[i], NULL);
        for (size_t j = 0; i == 0 && j < hitch->others.count; j++) {
            write_cause(out, &hitch->others.items[j],
                        hitch->was_waited_for ? "waited for" : "ran meanwhile");
        }
    }
    yajl_gen_array_close(out->json);
    yajl_gen_map_close(out->json);
}

static void write_hitches(const writer *out) {
    const lp_analysis *analysis = out->analysis;
    array_at(out, "hitches");
    for (size_t i = 0; i < analysis->hitches.count; i++) {
        if (analysis->hitches.items[i].frame->is_hitch)
            write_hitch(out, &analysis->hitches.items[i]);
    }
    yajl_gen_array_close(out->json);
    if (!analysis->query.explains_every_frame || analysis->hitches.count == 0) return;
    put_text(out, "frame");
    write_hitch(out, &analysis->hitches.items[0]);
}

static void write_scopes(const writer *out) {
    array_at(out, "scopes");
    for (size_t i = 0; i < out->analysis->scopes.count; i++) {
        const lp_scope_row *row = &out->analysis->scopes.items[i];
        open_site(out, row->site);
        count_at(out, "calls", row->calls);
        ms_at(out, "total_ms", row->total);
        ms_at(out, "self_ms", row->self);
        if (row->has_mean) real_at(out, "mean_ms", row->mean / 1e6);
        if (row->has_max) ms_at(out, "max_ms", row->max);
        if (row->open) count_at(out, "open", row->open);
        if (row->is_estimate) flag_at(out, "estimate", true);
        if (row->should_be_hot) flag_at(out, "should_be_hot", true);
        yajl_gen_map_close(out->json);
    }
    yajl_gen_array_close(out->json);
}

static void write_series(const writer *out, const char *key, bool wants_marks) {
    array_at(out, key);
    for (size_t i = 0; i < out->analysis->series.count; i++) {
        const lp_series_row *row = &out->analysis->series.items[i];
        if (row->is_mark != wants_marks) continue;
        open_site(out, row->site);
        count_at(out, "count", row->count);
        if (!row->is_mark) {
            real_at(out, "min", row->min);
            real_at(out, "avg", row->sum / (double)row->count);
            real_at(out, "max", row->max);
            real_at(out, "last", row->last);
        }
        yajl_gen_map_close(out->json);
    }
    yajl_gen_array_close(out->json);
}

static void write_spans(const writer *out) {
    array_at(out, "spans");
    for (size_t i = 0; i < out->analysis->spans.count; i++) {
        const lp_span_row *row = &out->analysis->spans.items[i];
        open_site(out, row->site);
        text_at(out, "tree", lp_process_text(out->process, row->tree));
        if (row->site != row->tree)
            text_at(out, "parent",
                    lp_process_text(out->process, out->process->sites.items[row->site].line));
        count_at(out, "count", row->count);
        ms_at(out, "total_ms", row->total);
        ms_at(out, "max_ms", row->max);
        yajl_gen_map_close(out->json);
    }
    yajl_gen_array_close(out->json);
}

static void write_gpu(const writer *out) {
    const lp_gpu_analysis *gpu = &out->analysis->gpu;
    array_at(out, "gpu");
    for (size_t i = 0; i < gpu->rows.count; i++) {
        const lp_gpu_row *row = &gpu->rows.items[i];
        open_site(out, row->name);
        text_at(out, "kind", lp_gpu_kind_terms[row->kind].key);
        count_at(out, "count", row->count);
        ms_at(out, "total_ms", row->total);
        ms_at(out, "self_ms", row->self);
        real_at(out, "mean_ms", lp_gpu_mean(row) / 1e6);
        ms_at(out, "max_ms", row->max);
        ms_at(out, "cpu_ms", row->cpu);
        yajl_gen_map_close(out->json);
    }
    yajl_gen_array_close(out->json);
    if (!lp_gpu_was_used(out->analysis)) return;

    const lp_gpu_coverage coverage = lp_gpu_coverage_of(out->analysis);
    object_at(out, "gpu_coverage");
    for (size_t i = 0; i < LP_GPU_COVERAGE_COUNTS; i++)
        count_at(out, coverage.rows[i].key, coverage.rows[i].count);
    if (gpu->placed > 0) ms_at(out, "max_uncertainty_ms", gpu->max_uncertainty);
    yajl_gen_map_close(out->json);
}

static void write_threads(const writer *out) {
    array_at(out, "threads");
    for (size_t i = 0; i < out->analysis->threads.count; i++) {
        const lp_thread_row *thread = &out->analysis->threads.items[i];
        yajl_gen_map_open(out->json);
        text_at(out, "name", thread->info.name);
        if (thread->info.system_id) count_at(out, "tid", thread->info.system_id);
        count_at(out, "scopes", thread->scopes);
        count_at(out, "lost_scopes", thread->lost[LP_LOST_SCOPES]);
        array_at(out, "open");
        for (size_t depth = 0; depth < thread->open.count; depth++)
            put_text(out, lp_process_text(out->process, thread->open.items[depth].site));
        yajl_gen_array_close(out->json);
        yajl_gen_map_close(out->json);
    }
    yajl_gen_array_close(out->json);
}

static void write_losses(const writer *out) {
    _Static_assert((int)LP_LOST_SCOPES == LP_REFUSED_SCOPES &&
                       (int)LP_LOST_EVENTS == LP_REFUSED_EVENTS &&
                       (int)LP_LOST_HOT_CALLS == LP_REFUSED_HOT_CALLS,
                   "each loss has a matching refusal");
    const uint64_t *refused = out->process->refused;
    object_at(out, "lost");
    for (size_t i = 0; i < LP_LOSS_KINDS; i++)
        count_at(out, lp_loss_terms[i].key, out->analysis->lost[i] + refused[i]);
    count_at(out, "frames", out->run->stream->list.lost_marks + refused[LP_REFUSED_FRAMES]);
    uint64_t gpu = out->analysis->gpu.lost;
    for (size_t i = 0; i < LAPSE_GPU_GAPS; i++) gpu += refused[LP_REFUSED_GPU + i];
    count_at(out, "gpu", gpu);
    object_at(out, "refused");
    for (size_t i = 0; i < LP_REFUSALS; i++) count_at(out, lp_refusal_terms[i].key, refused[i]);
    yajl_gen_map_close(out->json);
    yajl_gen_map_close(out->json);

    array_at(out, "misuse");
    for (const lp_misuse *misuse = out->process->misuses;
         misuse < out->process->misuses + out->process->misuse_count; misuse++) {
        if (misuse->site) open_site(out, misuse->site);
        if (!misuse->site) yajl_gen_map_open(out->json);
        text_at(out, "kind", lp_misuse_terms[misuse->kind].key);
        count_at(out, "count", misuse->count);
        yajl_gen_map_close(out->json);
    }
    yajl_gen_array_close(out->json);
}

// Flat, since many JSON readers refuse the nesting that a deep tree would need.
static bool write_tree(const writer *out) {
    lp_outline outline = {0};
    const bool has_memory = lp_outline_of(out->analysis, &outline);
    array_at(out, "tree");
    for (size_t i = 0; i < outline.count; i++) {
        const lp_node *node = outline.items[i].node;
        if (node->site == 0) continue;
        open_site(out, node->site);
        text_at(out, "thread", out->analysis->threads.items[node->thread].info.name);
        count_at(out, "depth", outline.items[i].depth - 1);
        count_at(out, "calls", node->calls);
        ms_at(out, "total_ms", node->total);
        ms_at(out, "self_ms", node->self);
        if (node->is_hot) flag_at(out, "estimate", true);
        if (node->is_merged) flag_at(out, "merged", true);
        yajl_gen_map_close(out->json);
    }
    yajl_gen_array_close(out->json);
    LP_RELEASE(&outline);
    return has_memory;
}

static void print(void *file, const char *text, size_t length) {
    fwrite_unlocked(text, 1, length, file);
}

bool lp_report_json(FILE *file, const lp_run *run, lp_report_options options) {
    const writer out = {yajl_gen_alloc(NULL), run, &run->process, &run->analysis};
    if (!out.json) return false;
    yajl_gen_config(out.json, yajl_gen_print_callback, print, file);
    yajl_gen_config(out.json, yajl_gen_beautify, 1);
    yajl_gen_config(out.json, yajl_gen_indent_string, "  ");

    yajl_gen_map_open(out.json);
    write_process(&out);
    write_frames(&out);
    write_hitches(&out);
    write_scopes(&out);
    write_spans(&out);
    write_series(&out, "counters", false);
    write_series(&out, "marks", true);
    write_threads(&out);
    write_gpu(&out);
    write_losses(&out);
    const bool has_memory = !options.shows_tree || write_tree(&out);
    yajl_gen_map_close(out.json);
    yajl_gen_free(out.json);
    return has_memory;
}
