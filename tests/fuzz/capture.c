// Fuzzes the capture reader, and all that follows it. It writes its own seeds into ./captures.

#include "sample.h"

#include "capture/block_writer.h"
#include "support/reading.h"

#include <lapse/keep.h>
#include <unistd.h>

// Without its index, a file's blocks can change freely.
static void cut_off_the_end(void *unused, const lp_folder_entry *entry) {
    (void)unused;
    (void)!truncate(entry->path, (off_t)entry->bytes - LP_END_BLOCK_BYTES);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) { // NOLINT(readability-non-const-parameter)
    (void)argc, (void)argv;
    prepare_sample();
    lapse_keep_hitches(
        "captures", &(lapse_hitch_options){.frames_before = 1, .frames_after = 1, .max_files = 2});
    record_sample(16);
    lapse_keep_hitches(NULL, NULL);
    lapse_save("captures/whole.lapse");
    lapse_save("captures/hitch-cut.lapse");
    lp_folder_visit("captures", "hitch-", cut_off_the_end, NULL);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static lp_capture capture;
    const int file = scratch_file();
    if (write(file, data, size) == (ssize_t)size)
        read_everything(file, &capture, "", (uint32_t)size);
    return 0;
}
