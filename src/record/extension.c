#include "record/extension.h"

// Leak checkers look through the heap and through globals, but not through mapped pages. So the one
// extension that points into the heap is on the heap itself, and a global points at it.
static void *allocate(lp_extension_kind kind, size_t bytes) {
    static void *volatile for_leak_checkers;
    if (kind != LP_EXTENSION_PROFILE) return lp_pages_map(bytes);
    for_leak_checkers = calloc(1, bytes);
    return for_leak_checkers;
}

void *lp_extension_make(lp_extension_kind kind, size_t bytes) {
    void *block = lp_extension_find(kind);
    lp_recorder *recorder = block ? NULL : lp_recorder_lock();
    if (!recorder) return block;
    block = LP_PEEK(&recorder->extensions[kind]);
    if (!block && (block = allocate(kind, bytes))) {
        lp_lock_init(block);
        LP_PUT(&recorder->extensions[kind], block);
    }
    lp_recorder_unlock(recorder);
    return block;
}
