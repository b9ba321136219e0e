#include "capture/writer.h"
#include "live/self.h"

static lapse_result write_capture(lp_collector *collector, lp_output *output) {
    lp_block_writer *blocks = lp_block_writer_create(output);
    if (!blocks) return LAPSE_ERR_MEMORY;
    lp_process_writer writer = {.blocks = blocks, .process = &collector->view.process};
    if (lp_process_writer_collect(&writer, collector, true)) lp_process_writer_flush(&writer);
    lp_process_writer_release(&writer);
    return lp_block_writer_finish(blocks);
}

lapse_result lapse_save(const char *path) {
    if (!path) return LAPSE_ERR_ARGUMENT;
    lp_collector *collector = lp_self_collector_create();
    lp_output *output = malloc(sizeof *output); // too large for a fiber's stack
    lapse_result result = collector && output ? LAPSE_ERR_FILE : LAPSE_ERR_MEMORY;
    if (collector && output && lp_output_open(output, path, LP_OUTPUT_PRIVATE)) {
        result = write_capture(collector, output);
        if (!lp_output_close(output, result == LAPSE_OK) && result == LAPSE_OK)
            result = LAPSE_ERR_FILE;
    }
    const lp_host_state failure = lp_host_save(); // keeps errno for the caller
    lp_collector_destroy(collector);
    free(output);
    lp_host_restore(failure);
    return result;
}
