#include "cli/remote.h"

#include "cli/cli.h"
#include "record/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool lp_is_running(int pid) {
    char path[32], status[512] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return pid > 0 && (kill(pid, 0) == 0 || errno != ESRCH);
    const ssize_t length = read(file, status, sizeof status - 1);
    close(file);

    // The main thread shows as a zombie from when it exits, even while other threads go on.
    const char *field = length > 0 ? strrchr(status, ')') : NULL;
    if (!field) return false;
    const bool is_zombie = field[2] == 'Z' || field[2] == 'X';
    for (int skipped = 0; field && skipped < 18; skipped++) field = strchr(field + 1, ' ');
    return !is_zombie || (field && strtol(field, NULL, 10) > 1);
}

// Negative if it is not there; errno is then ENODATA, or says why the process cannot be searched.
static int open_arena_of(int pid) {
    static const char wanted[] = "/memfd:" LP_ARENA_NAME " ";
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    if (!folder) return -1;
    int file = -1, error = ENODATA;
    for (const struct dirent *entry; file < 0 && (entry = readdir(folder));) {
        char target[sizeof wanted] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0 &&
            errno == EACCES)
            error = errno;
        if (strcmp(target, wanted) != 0) continue;
        file = openat(dirfd(folder), entry->d_name, O_RDONLY | O_CLOEXEC);
        error = errno;
    }
    closedir(folder);
    errno = error;
    return file;
}

static bool has_header(int file) {
    uint64_t magic = 0;
    return lp_file_read(file, offsetof(lp_arena, magic), &magic, sizeof magic) && magic != 0;
}

int lp_remote_find(int pid) {
    enum { PATIENCE_MS = 1000, STEP_MS = 5 }; // for a program that was started a moment ago
    for (int waited = 0; waited < PATIENCE_MS; waited += STEP_MS) {
        const int file = open_arena_of(pid), error = errno;
        if (file >= 0 && has_header(file)) return file;
        if (file >= 0) close(file);
        if (!lp_is_running(pid)) {
            lp_say("there is no running process %d", pid);
            return -1;
        }
        if (file < 0 && error != ENODATA) {
            lp_say("cannot look into process %d: %s. It must belong to the same user.", pid,
                   strerror(error));
            return -1;
        }
        usleep(STEP_MS * 1000);
    }
    lp_say("process %d has not recorded anything. Is it linked with lapse, and not a script that "
           "started the program?",
           pid);
    return -1;
}

static const void *map_range(lp_remote *remote, uint64_t offset, size_t bytes) {
    struct stat status;
    if (fstat(remote->file, &status) != 0 || offset + bytes > (uint64_t)status.st_size) return NULL;
    void *memory = mmap(NULL, bytes, PROT_READ, MAP_SHARED, remote->file, (off_t)offset);
    if (memory == MAP_FAILED) return NULL;
    if (LP_PUSH(&remote->mappings, (lp_mapped_segment){.memory = memory, .bytes = bytes}))
        return memory;
    munmap(memory, bytes);
    return NULL;
}

static const void *map_segment(void *self, uint32_t index, lp_segment segment) {
    (void)index;
    if (segment.is_private) return NULL;
    return map_range(self, (uint64_t)segment.first_granule * LP_GRANULE,
                     (size_t)segment.granules * LP_GRANULE);
}

static bool read_clock(void *self, lp_clock_kind kind, lp_clock_pair *now) {
    (void)self;
    if (kind == LP_CLOCK_INJECTED) return false;
    *now = kind == LP_CLOCK_COUNTER ? lp_clock_system_pair()
                                    : (lp_clock_pair){.ns = lp_monotonic_ns()};
    return true;
}

// In another pid namespace, the program's numbers for its threads mean nothing here.
static bool thread_is_alive(void *self, uint32_t thread) {
    const lp_remote *remote = self;
    const uint32_t pid = remote->collector->view.process.system_id;
    return pid != (uint32_t)remote->pid || lp_thread_is_alive(pid, thread);
}

bool lp_remote_was_replaced(const lp_remote *remote) {
    const int held = open_arena_of(remote->pid); // the oldest has the lowest descriptor
    if (held < 0) return errno == ENODATA;
    struct stat own, found;
    const bool is_other =
        fstat(remote->file, &own) == 0 && fstat(held, &found) == 0 && own.st_ino != found.st_ino;
    close(held);
    return is_other;
}

lp_remote *lp_remote_open(int file, int pid, lp_block_writer *blocks) {
    lp_remote *remote = calloc(1, sizeof *remote);
    if (!remote) {
        close(file);
        lp_say("out of memory");
        return NULL;
    }
    remote->file = file;
    remote->pid = pid;
    const lp_arena *arena = map_range(remote, 0, lp_whole_granules(sizeof *arena));
    if (!arena || !lp_arena_is_readable(arena)) {
        lp_say("cannot read process %d: %s", pid,
               arena ? "it uses another version of lapse" : "its memory cannot be mapped");
    } else if (!(remote->collector = lp_collector_create(
                     (lp_source){remote, arena, map_segment, read_clock, thread_is_alive}))) {
        lp_say("out of memory");
    } else {
        remote->writer =
            (lp_process_writer){.blocks = blocks, .process = &remote->collector->view.process};
        return remote;
    }
    lp_remote_close(remote);
    return NULL;
}

void lp_remote_close(lp_remote *remote) {
    lp_process_writer_release(&remote->writer);
    lp_collector_destroy(remote->collector);
    for (size_t i = 0; i < remote->mappings.count; i++)
        munmap((void *)remote->mappings.items[i].memory, remote->mappings.items[i].bytes);
    LP_RELEASE(&remote->mappings);
    close(remote->file);
    free(remote);
}

bool lp_remote_copy(lp_remote *remote, bool is_running) {
    return lp_process_writer_collect(&remote->writer, remote->collector, is_running);
}
