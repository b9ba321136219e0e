// GPU timing in the OpenGL contexts that swap buffers. All but lp_context_forget need the context
// to be current.

#ifndef LP_OPENGL_CONTEXT_H
#define LP_OPENGL_CONTEXT_H

#include "inject/opengl_calls.h"
#include "inject/passes.h"

enum { LP_GL_GPU_DISJOINT = 0x8fbb };

typedef struct lp_context {
    void *handle;
    uint64_t last_used; ///< UINT64_MAX while it is current.
    lapse_gpu *gpu;     ///< Null where there is no timing.
    uint64_t frames;    ///< The count when its GPU frame started.
    lp_passes passes;
    bool has_disjoint;
    bool is_disjoint[2];       ///< Not yet told to the program, and to the back end.
    void (*flush_stamp)(void); ///< Only on a driver that needs it.
    void (*get_integer)(unsigned what, int *value);
} lp_context;

/// The context has become current on this thread. Null if it has never swapped.
lp_context *lp_context_enter(void *handle);

/// At its first swap. `make_current` is the real function that made it current, and `loader` the
/// name of its library's GetProcAddress. Null if too many are current.
lp_context *lp_context_add(void *handle, lp_function make_current, const char *loader);

/// It is about to be current no more.
void lp_context_leave(lp_context *context, bool may_stamp);

/// A new context has this handle, so any other that had it is gone.
void lp_context_forget(void *handle);

void lp_context_start_passes(lp_context *context);

/// Reading GL_GPU_DISJOINT_EXT clears it, so it is kept for the other reader.
bool lp_context_share_disjoint(lp_context *context, bool was_set, bool is_for_program);

#endif
