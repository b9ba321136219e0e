// Streaming the whole run into a file, and rotating that.

#include "capture/writer.h"
#include "keep/paths.h"

#include <inttypes.h>
#include <stdio.h>

// What a crash or _exit can cost. It starts short, for programs that are.
enum { FIRST_FLUSH_NS = 10000000, LONGEST_FLUSH_NS = 1000000000 };

typedef struct run_job {
    lapse_run_options options;
    lp_path_text path;
    lp_claim claim;
    lp_output output;
    lp_collector *collector;
    lp_process_writer writer; // has `blocks` while `output` is open
    lp_origin origin;
    int64_t flush_interval, next_flush;
} run_job;

// The earlier file goes at once, so that even a program that is killed leaves its own.
static lapse_result open_file(run_job *job) {
    if (!lp_output_open(&job->output, job->path.text, LP_OUTPUT_PRIVATE)) return LAPSE_ERR_FILE;
    lp_block_writer *blocks = job->writer.blocks = lp_block_writer_create(&job->output);
    if (!blocks) lp_output_close(&job->output, false);
    if (!blocks || blocks->result != LAPSE_OK) return blocks ? blocks->result : LAPSE_ERR_MEMORY;
    return lp_output_publish_claimed(&job->output, &job->claim) ? LAPSE_OK : LAPSE_ERR_FILE;
}

static void close_file(run_job *job) {
    if (!job->writer.blocks) return;
    lp_block_writer_destroy(job->writer.blocks);
    job->writer.blocks = NULL;
    lp_output_close(&job->output, false); // it was published when it was opened
}

static bool old_path(const run_job *job, uint32_t age, lp_path_text *path) {
    char part[16];
    snprintf(part, sizeof part, "%" PRIu32, age);
    return lp_path_with(path, job->path.text, part);
}

// Leaves in `newest` where the present file went.
static bool shift_files(const run_job *job, lp_path_text *newest) {
    uint32_t age = 1;
    while (old_path(job, age, newest) && age < job->options.old_files &&
           lp_file_exists(newest->text))
        age++;
    for (lp_path_text older = *newest; --age > 0 && old_path(job, age, newest); older = *newest) {
        if (!lp_file_rename(newest->text, older.text)) return false;
    }
    return lp_file_rename(job->path.text, newest->text);
}

// A server that keeps old files keeps its last run too, which may be why it was restarted.
static bool set_last_run_aside(run_job *job) {
    lp_path_text old;
    lp_file_header header;
    const int file = lp_file_open(job->path.text);
    const bool has_data = lp_file_read(file, 0, &header, sizeof header);
    lp_file_close(file);
    if (job->options.max_bytes == 0 || !has_data) return true;
    if (!shift_files(job, &old)) return false;
    lp_claim_release(&job->claim);
    return (job->claim = lp_claim_take(job->path.text, LP_CLAIM_ANY)) != NULL;
}

static lapse_result start_run(lp_keeper *keeper, void *self, const lp_job_request *request) {
    run_job *job = self;
    (void)keeper;
    if (request->options) job->options = *(const lapse_run_options *)request->options;
    if (job->options.old_files > LP_MAX_KEPT_FILES) return LAPSE_ERR_ARGUMENT;
    job->flush_interval = FIRST_FLUSH_NS;
    job->claim = lp_path_claim(&job->path, request);
    return job->claim && set_last_run_aside(job) ? open_file(job) : LAPSE_ERR_FILE;
}

static void release_run(void *self) {
    run_job *job = self;
    close_file(job);
    lp_process_writer_release(&job->writer);
    lp_collector_destroy(job->collector);
    lp_claim_release(&job->claim);
}

// The last collect ran from `since` to `until`. All before it is in the file, and some of that
// time.
static lapse_result rotate(lp_keeper *keeper, run_job *job, int64_t since, int64_t until) {
    lp_path_text old;
    const lapse_result sealed = lp_block_writer_seal(job->writer.blocks);
    if (sealed != LAPSE_OK) return sealed;
    close_file(job);
    if (!shift_files(job, &old)) return LAPSE_ERR_FILE;
    const lapse_result result = open_file(job);
    if (result != LAPSE_OK) return result;

    since -= since % job->writer.process->time_unit;
    job->origin = (lp_origin){LP_ORIGIN_ROTATION, .complete_from = since, .detail_from = since,
                              .duration = LP_MAX(until - since, 0)};
    job->writer.origin = &job->origin;
    lp_process_writer_start_over(&job->writer);
    job->collector->gives_idle_threads = true; // for the scopes that they have open
    job->next_flush = 0;
    lp_keeper_tell(keeper, (lapse_saved){LAPSE_SAVED_RUN, old.text, .result = LAPSE_OK});
    return LAPSE_OK;
}

static lapse_result copy_news(lp_keeper *keeper, run_job *job, lp_step step) {
    if (!job->collector && step == LP_STEP_POLL && !lp_has_arena()) return LAPSE_OK;
    if (!job->collector && !(job->collector = lp_self_collector_create())) return LAPSE_ERR_MEMORY;
    const int64_t since = lapse_now(), now = lp_monotonic_ns();
    lp_block_writer *blocks = job->writer.blocks;
    job->writer.process = &job->collector->view.process;
    job->collector->view.source = lp_self_source();
    if (!lp_process_writer_collect(&job->writer, job->collector, true)) return blocks->result;
    const int64_t until = lapse_now();
    job->collector->gives_idle_threads = false;
    keeper->fullness = LP_MAX(keeper->fullness, job->collector->fullness);

    const bool is_full = step != LP_STEP_SEAL && job->options.max_bytes != 0 &&
                         job->output.size >= job->options.max_bytes;
    if (step == LP_STEP_POLL && !is_full && now < job->next_flush) return LAPSE_OK;
    job->next_flush = now + job->flush_interval;
    job->flush_interval = LP_MIN(2 * job->flush_interval, LONGEST_FLUSH_NS);
    if (!lp_process_writer_flush(&job->writer)) return blocks->result;
    return is_full ? rotate(keeper, job, since, until) : LAPSE_OK;
}

static bool step_run(lp_keeper *keeper, void *self, lp_step step) {
    run_job *job = self;
    lapse_result result = LAPSE_OK;
    if (step == LP_STEP_REST) {
        lp_block_writer_rest(job->writer.blocks);
    } else if (step == LP_STEP_UNSEAL) {
        result = lp_block_writer_unseal(job->writer.blocks);
    } else {
        result = copy_news(keeper, job, step);
    }
    if (step == LP_STEP_SEAL && result == LAPSE_OK)
        result = lp_block_writer_seal(job->writer.blocks);
    if (step == LP_STEP_SEAL || result != LAPSE_OK)
        lp_keeper_tell(keeper, (lapse_saved){LAPSE_SAVED_RUN, job->path.text, .result = result});
    return result == LAPSE_OK;
}

const lp_job_type lp_run_job = {sizeof(run_job), 2000000,  LP_GROWTH_FOR_WHOLE_RUNS,
                                start_run,       step_run, release_run};
