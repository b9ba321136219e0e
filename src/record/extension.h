// State that the layers above the recorder keep once for the process, whichever copy made it.

#ifndef LP_EXTENSION_H
#define LP_EXTENSION_H

#include "record/recorder.h"

/// Returns an extension's zeroed block, which starts with a ready lp_lock, making it on first
/// use. Null if out of memory. The child of a fork gets new ones, since another thread may have
/// been changing the old.
void *lp_extension_make(lp_extension_kind kind, size_t bytes);

/// Null if it has not been made.
LP_INLINE void *lp_extension_find(lp_extension_kind kind) {
    return lp_joined ? LP_GET(&lp_joined->extensions[kind]) : NULL;
}

#endif
