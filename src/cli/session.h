// Copies the arenas of any number of processes into one capture, as they fill.

#ifndef LP_SESSION_H
#define LP_SESSION_H

#include "cli/remote.h"

typedef struct lp_session_totals {
    uint64_t scopes, lost_scopes, lost_others;
} lp_session_totals;

typedef struct lp_session {
    const char *path;
    lp_output output;
    lp_block_writer *blocks;
    bool replaces_a_file, shows_progress, is_watched;
    int write_error;
    LP_ARRAY(lp_remote *) remotes;
    size_t processes;
    lp_session_totals closed; ///< Of the processes that have ended.
    int64_t began, next_check, next_flush;
    int64_t pause, longest_pause; ///< Nanoseconds to wait before the next step.
} lp_session;

/// `path` and `file` are those of an lp_recording. On failure, prints a message.
bool lp_session_start(lp_session *session, const char *path, int file, int64_t longest_pause);

/// Takes over `arena`. On failure, prints a message.
bool lp_session_add(lp_session *session, int arena, int pid);

/// Copies what is new, lets go of processes that have ended, and sets `pause`.
/// False once the capture cannot be written.
bool lp_session_step(lp_session *session);

/// Completes the file and says what it holds. With no process, writes no file and says nothing.
/// False, with a message, if writing failed.
bool lp_session_finish(lp_session *session);

#endif
