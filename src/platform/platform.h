// Everything that the library asks of the operating system. Each system implements it in one file.

#ifndef LP_PLATFORM_H
#define LP_PLATFORM_H

#include "platform/compiler.h"

#include <pthread.h>

typedef pthread_mutex_t lp_lock;
typedef pthread_key_t lp_thread_slot;

// ---- Time ----

/// Whether lp_counter runs at a constant rate, the same on every core.
bool lp_counter_is_steady(void);
int64_t lp_monotonic_ns(void);
int64_t lp_unix_ns(void);
void lp_sleep_a_millisecond(void);

// ---- Memory ----

/// Every mapping's size and offset is a multiple of this, the largest page size in use.
enum { LP_GRANULE = 64 * 1024 };

/// Zeroed private memory that bypasses malloc, which may itself be instrumented. Null on failure.
void *lp_pages_map(size_t bytes);
void lp_pages_unmap(void *pages, size_t bytes);

/// In bytes. What the system does not tell is NaN.
typedef struct lp_memory_use {
    double resident, resident_peak, heap_used, heap_free;
} lp_memory_use;

lp_memory_use lp_memory_in_use(void);

/// Returns the one zeroed block called `name` in this process, whichever copy of the library made
/// it, and even if that copy is gone. Call it from LP_AT_LOAD, where calls cannot overlap.
void *lp_process_block(const char *name, size_t bytes);

/// Memory that other processes can map, and that outlives this process while they do.
typedef struct lp_shared {
    int handle; ///< Negative when there is none.
    uint64_t identity[2];
} lp_shared;

lp_shared lp_shared_create(const char *name);
void lp_shared_close(lp_shared *shared);

/// Grows `shared` and maps the new part. With `resident`, no later store to it will fault.
/// Null on failure, as when the host has closed the handle.
void *lp_shared_grow(const lp_shared *shared, uint64_t offset, size_t bytes, bool resident);

/// Hands `shared` to the process listening at `address`, without waiting for it.
bool lp_shared_offer(const lp_shared *shared, const char *address);

// ---- Processes and threads ----

uint32_t lp_process_id(void);
const char *lp_process_name(void);

/// Null when unset, and always in a program that runs with raised privileges.
const char *lp_environment(const char *name);

/// Runs `handler` in the child of every fork, for as long as this copy of the library is loaded.
void lp_on_fork_child(void (*handler)(void));

uint32_t lp_thread_id(void);
bool lp_thread_is_alive(uint32_t process, uint32_t thread);
void lp_thread_system_name(char name[static 16]);

typedef struct lp_usage {
    uint64_t cpu_ns;
    uint32_t minor_faults, major_faults;
    uint32_t waits;       ///< Times the thread gave up its core.
    uint32_t preemptions; ///< Times its core was taken away.
} lp_usage;

/// The calling thread's totals since it started.
bool lp_thread_usage(lp_usage *usage);

/// One pointer per thread, null at first, that every copy of the library can reach.
bool lp_thread_slot_create(lp_thread_slot *slot);
void lp_thread_slot_destroy(lp_thread_slot slot);
void *lp_thread_slot_get(lp_thread_slot slot);
void lp_thread_slot_set(lp_thread_slot slot, void *value);

/// Also makes usable again a lock that another thread held during a fork.
void lp_lock_init(lp_lock *lock);
void lp_lock_acquire(lp_lock *lock);
void lp_lock_release(lp_lock *lock);

/// Hides system calls from the host: between the two calls its thread cannot be cancelled, and
/// afterwards its errno is as it was.
typedef struct lp_host_state {
    int error, cancellation;
} lp_host_state;

lp_host_state lp_host_save(void);
void lp_host_restore(lp_host_state state);

// ---- Files. On failure, errno says why. ----

enum { LP_PATH_BYTES = 4096 };

/// A file that takes the place of `path` only once it is published.
typedef struct lp_output {
    int handle;
    uint64_t size;
    char path[LP_PATH_BYTES];
    char draft[LP_PATH_BYTES]; ///< Where it is until then; empty afterwards.
} lp_output;

typedef enum lp_output_mode {
    /// For the library: a regular file for its owner alone, never through a link.
    LP_OUTPUT_PRIVATE,
    /// For a path that the user typed: links are followed, and a pipe or device is written to.
    LP_OUTPUT_TYPED
} lp_output_mode;

bool lp_output_open(lp_output *output, const char *path, lp_output_mode mode);
bool lp_output_write(lp_output *output, const void *bytes, size_t count);

/// Moves the file into place. Writing may go on.
bool lp_output_publish(lp_output *output);

/// With `keep`, publishes the file. A file that is not published is removed. Returns whether it
/// was kept; without `keep`, errno still tells of the earlier failure.
bool lp_output_close(lp_output *output, bool keep);

/// Reads exactly `count` bytes.
bool lp_file_read(int handle, uint64_t offset, void *bytes, size_t count);

#endif
