#include "record/extension.h"

void *lp_extension_make(lp_extension_kind kind, size_t bytes) {
    void *block = lp_extension_find(kind);
    lp_recorder *recorder = block ? NULL : lp_recorder_lock();
    if (!recorder) return block;
    block = LP_PEEK(&recorder->extensions[kind]);
    if (!block && (block = lp_pages_map(bytes))) {
        lp_lock_init(block);
        LP_PUT(&recorder->extensions[kind], block);
    }
    lp_recorder_unlock(recorder);
    return block;
}
