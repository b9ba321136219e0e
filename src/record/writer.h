// A writer: one thread's rings, and the private state that fills them.

#ifndef LP_WRITER_H
#define LP_WRITER_H

#include "record/recorder.h"

/// Lives at the start of its segment. Readers look no further than `shared`.
typedef struct lp_writer {
    lp_arena_thread shared;
    _Alignas(64) lp_pen scopes;
    uint64_t tag; ///< The thread and generation bits of its tokens.
    struct lp_hot_table *hot;
    lp_pen events, text, owners, long_begins;
    lp_word *owner; ///< The newest owner record.
    uint32_t capacity;
    bool is_enlarged; ///< For `lapse record`. Such rings take up memory only as they fill.
    lp_word owner_slots[LP_OWNER_SLOTS * LP_OWNER_WORDS];
    lp_word long_slots[LP_LONG_SLOTS];
    _Alignas(64) lp_word scope_slots[];
} lp_writer;

typedef struct lp_thread_state {
    lp_writer *writer;
    uint32_t retry_in; ///< After a refusal, how many requests for memory to turn down unasked.
} lp_thread_state;

/// Each copy of the library has its own, but they all come to hold the same writer.
extern LP_THREAD_LOCAL lp_thread_state lp_this_thread;

/// The calling thread's writer, made if need be. Null past the limits.
lp_writer *lp_writer_get(void);

/// The calling thread's writer, if it has one.
lp_writer *lp_writer_find(void);

/// lp_recorder_enter for making rings. After lp_writer_was_refused it fails quickly for a while,
/// so that a thread without memory does not take the lock on every scope.
lp_recorder *lp_writer_enter(void);
void lp_writer_was_refused(void);

/// Whether `scope` is open on `writer`, which may be null. If so, gives how deep.
bool lp_writer_has_open(const lp_writer *writer, lapse_scope scope, uint32_t *depth);

/// Whether `scope` was begun before a fork, by the parent.
bool lp_scope_is_inherited(lapse_scope scope);

/// Ends scopes that the program left open, at `ticks`, until only `depth` remain.
void lp_writer_unwind(lp_writer *writer, uint32_t depth, uint64_t ticks);

/// Ends scopes whose end was forgotten in a frame before the one that began at `frame_begin`.
void lp_writer_close_leaks(lp_writer *writer, uint64_t frame_begin, uint64_t ticks);

/// Makes the next hot calls start tallies of their own, as for a new owner.
void lp_hot_forget(struct lp_hot_table *table);

#endif
