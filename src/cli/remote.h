// Another process's arena, mapped read-only. It stays readable after that process has died.

#ifndef LP_REMOTE_H
#define LP_REMOTE_H

#include "capture/writer.h"
#include "collect/collector.h"

typedef struct lp_remote {
    int file, pid;
    lp_collector *collector;
    lp_process_writer writer;
    LP_ARRAY(lp_mapped_segment) mappings;
} lp_remote;

/// Opens the arena of a running process. Negative, with a message, on failure.
int lp_remote_find(int pid);

/// Takes over `file`, and prepares to copy its arena into `blocks`. Null, with a message, on
/// failure.
lp_remote *lp_remote_open(int file, int pid, lp_block_writer *blocks);
void lp_remote_close(lp_remote *remote);

/// Copies what is new. On failure, `blocks->result` says why.
bool lp_remote_copy(lp_remote *remote, bool is_running);

/// Whether its process has let go of this arena, as exec does.
bool lp_remote_was_replaced(const lp_remote *remote);

/// A process that has died but was not yet waited for is not running.
bool lp_is_running(int pid);

#endif
