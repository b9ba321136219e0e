// Labels for the run.

#include "record/names.h"

static size_t row_for(const lp_recorder *recorder, uint32_t name) {
    size_t row = 0;
    while (row < LP_MAX_LABELS && recorder->labels[row] != 0 &&
           (uint32_t)recorder->labels[row] != name)
        row++;
    return row;
}

void lapse_label(const char *name, const char *value) {
    const uint32_t name_key = lp_name_register(name);
    const uint64_t label = (uint64_t)lapse_key_register(value) << 32 | name_key;
    lp_recorder *recorder = lp_recorder_enter();
    if (!recorder) return;
    const size_t row = row_for(recorder, name_key);
    if (row < LP_MAX_LABELS) {
        recorder->labels[row] = label;
        LP_PUT(&LP_PEEK(&recorder->arena)->labels[row], label);
    } else {
        lp_count_refusal(LP_REFUSED_LABELS);
    }
    lp_recorder_unlock(recorder);
}
