#include "platform/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

// `text` must be zeroed. It stays empty if the file cannot be read.
static void read_small_file(const char *path, char *text, size_t size) {
    const int file = open(path, O_CLOEXEC);
    if (file < 0) return;
    if (read(file, text, size - 1) < 0) text[0] = '\0';
    close(file);
}

// ---- Time ----

bool lp_counter_is_steady(void) {
#if defined(__x86_64__)
    enum { POWER_LEAF = 0x7, INVARIANT_TSC = 1 << 8 };
    unsigned a = 0, b = 0, c = 0, d = 0;
    if (!__get_cpuid(0x80000000U + POWER_LEAF, &a, &b, &c, &d) || !(d & INVARIANT_TSC))
        return false;

    // The kernel takes the TSC off this list when it finds that the cores disagree.
    char sources[256] = "";
    read_small_file("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources,
                    sizeof sources);
    return sources[0] == '\0' || strncmp(sources, "tsc ", 4) == 0 ||
           strstr(sources, " tsc ") != NULL;
#elif defined(__aarch64__)
    return true;
#else
    return false;
#endif
}

static int64_t read_clock(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t lp_monotonic_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t lp_unix_ns(void) {
    return read_clock(CLOCK_REALTIME);
}

void lp_sleep_a_millisecond(void) {
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

// ---- Memory ----

static void *map(size_t bytes, int flags, int file, uint64_t offset) {
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, file, (off_t)offset);
    return pages == MAP_FAILED ? NULL : pages;
}

void *lp_pages_map(size_t bytes) {
    return map(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void lp_pages_unmap(void *pages, size_t bytes) {
    munmap(pages, bytes);
}

static double kibibytes_after(const char *status, const char *label) {
    const char *line = strstr(status, label);
    return line ? 1024 * (double)strtoull(line + strlen(label), NULL, 10) : NAN;
}

lp_memory_use lp_memory_in_use(void) {
    char status[4096] = "";
    read_small_file("/proc/self/status", status, sizeof status);
    lp_memory_use use = {kibibytes_after(status, "VmRSS:"), kibibytes_after(status, "VmHWM:"), NAN,
                         NAN};
#ifdef __GLIBC__
    const struct mallinfo2 heap = mallinfo2();
    if (heap.arena + heap.hblkhd == 0) return use; // another allocator has taken its place
    use.heap_used = (double)(heap.uordblks + heap.hblkhd);
    use.heap_free = (double)heap.fordblks;
#endif
    return use;
}

// Going past the limit on file size raises SIGXFSZ, which would kill the host.
static bool file_may_reach(uint64_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur) return true;
    errno = EFBIG;
    return false;
}

static void *find_mapping(const char *name) {
    char wanted[64];
    snprintf(wanted, sizeof wanted, " /memfd:%s (deleted)", name);
    const int maps = open("/proc/self/maps", O_CLOEXEC);
    if (maps < 0) return NULL;

    // Read without stdio, which allocates. The wanted line is short, so long ones are cut.
    void *found = NULL;
    char chunk[4096], line[192];
    size_t length = 0;
    for (ssize_t count; !found && (count = read(maps, chunk, sizeof chunk)) > 0;) {
        for (ssize_t i = 0; i < count && !found; i++) {
            if (chunk[i] != '\n') {
                if (length < sizeof line - 1) line[length++] = chunk[i];
                continue;
            }
            line[length] = '\0';
            length = 0;
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as text.
            if (strstr(line, wanted)) found = (void *)(uintptr_t)strtoull(line, NULL, 16);
        }
    }
    close(maps);
    return found;
}

// A private mapping of a named memfd shows its name in /proc/self/maps, needs no descriptor once
// mapped, and belongs to no module.
void *lp_process_block(const char *name, size_t bytes) {
    void *block = find_mapping(name);
    if (block) return block;
    const int file = memfd_create(name, MFD_CLOEXEC);
    if (file >= 0) {
        if (file_may_reach(bytes) && ftruncate(file, (off_t)bytes) == 0) {
            block = map(bytes, MAP_PRIVATE, file, 0);
        }
        close(file);
    }
    return block ? block : lp_pages_map(bytes);
}

// A host that closed its standard streams must not print into our files.
static int above_standard_streams(int file) {
    if (file < 0 || file > STDERR_FILENO) return file;
    const int moved = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(file);
    return moved;
}

lp_shared lp_shared_create(const char *name) {
    const int file = above_standard_streams(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0) return (lp_shared){.handle = -1};
    fchmod(file, S_IRUSR | S_IWUSR);
    fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK); // so that no reader can get SIGBUS
    return (lp_shared){file, {status.st_dev, status.st_ino}};
}

// The host may have closed the descriptor, and its number may now be one of the host's files.
static bool is_still_ours(const lp_shared *shared) {
    struct stat status;
    return shared->handle >= 0 && fstat(shared->handle, &status) == 0 &&
           status.st_dev == shared->identity[0] && status.st_ino == shared->identity[1];
}

void lp_shared_close(lp_shared *shared) {
    if (is_still_ours(shared)) close(shared->handle);
    shared->handle = -1;
}

void *lp_shared_grow(const lp_shared *shared, uint64_t offset, size_t bytes, bool resident) {
    if (!is_still_ours(shared) || !file_may_reach(offset + bytes)) return NULL;
    if (ftruncate(shared->handle, (off_t)(offset + bytes)) != 0) return NULL;
    return map(bytes, MAP_SHARED | (resident ? MAP_POPULATE : 0), shared->handle, offset);
}

bool lp_shared_offer(const lp_shared *shared, const char *address) {
    struct sockaddr_un peer = {.sun_family = AF_UNIX};
    if (shared->handle < 0 || strlen(address) >= sizeof peer.sun_path) return false;
    memcpy(peer.sun_path, address, strlen(address));

    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {.bytes = {0}};
    control.header.cmsg_len = CMSG_LEN(sizeof(int));
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(control.bytes + CMSG_LEN(0), &shared->handle, sizeof(int));
    char byte = 0;
    struct iovec data = {&byte, 1};
    const struct msghdr message = {.msg_iov = &data,
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = sizeof control};

    const int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (line < 0) return false;
    const bool sent = connect(line, (struct sockaddr *)&peer, sizeof peer) == 0 &&
                      sendmsg(line, &message, MSG_NOSIGNAL) == 1;
    close(line);
    return sent;
}

// ---- Processes and threads ----

uint32_t lp_process_id(void) {
    return (uint32_t)getpid();
}

const char *lp_process_name(void) {
    return program_invocation_short_name;
}

const char *lp_environment(const char *name) {
    return secure_getenv(name);
}

void lp_on_fork_child(void (*handler)(void)) {
    pthread_atfork(NULL, NULL, handler);
}

uint32_t lp_thread_id(void) {
    return (uint32_t)syscall(SYS_gettid);
}

bool lp_thread_is_alive(uint32_t process, uint32_t thread) {
    return syscall(SYS_tgkill, (pid_t)process, (pid_t)thread, 0) == 0 || errno != ESRCH;
}

void lp_thread_system_name(char name[static 16]) {
    if (prctl(PR_GET_NAME, name) != 0) name[0] = '\0';
}

bool lp_thread_usage(lp_usage *usage) {
    // getrusage has a CPU time too, but it lags by up to a scheduler tick.
    struct rusage counts;
    if (getrusage(RUSAGE_THREAD, &counts) != 0) return false;
    *usage = (lp_usage){.cpu_ns = (uint64_t)read_clock(CLOCK_THREAD_CPUTIME_ID),
                        .minor_faults = (uint32_t)counts.ru_minflt,
                        .major_faults = (uint32_t)counts.ru_majflt,
                        .waits = (uint32_t)counts.ru_nvcsw,
                        .preemptions = (uint32_t)counts.ru_nivcsw};
    return usage->cpu_ns != 0;
}

bool lp_thread_slot_create(lp_thread_slot *slot) {
    return pthread_key_create(slot, NULL) == 0;
}

void lp_thread_slot_destroy(lp_thread_slot slot) {
    pthread_key_delete(slot);
}

void *lp_thread_slot_get(lp_thread_slot slot) {
    return pthread_getspecific(slot);
}

void lp_thread_slot_set(lp_thread_slot slot, void *value) {
    pthread_setspecific(slot, value);
}

void lp_lock_init(lp_lock *lock) {
    pthread_mutex_init(lock, NULL);
}

void lp_lock_acquire(lp_lock *lock) {
    pthread_mutex_lock(lock);
}

void lp_lock_release(lp_lock *lock) {
    pthread_mutex_unlock(lock);
}

lp_host_state lp_host_save(void) {
    lp_host_state state = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancellation);
    return state;
}

void lp_host_restore(lp_host_state state) {
    pthread_setcancelstate(state.cancellation, NULL);
    errno = state.error;
}

// ---- Files ----

static bool fail(int error) {
    errno = error;
    return false;
}

static bool create_draft(lp_output *output, mode_t permissions) {
    // The name only has to be free: O_EXCL refuses anything that is already there.
    const uint64_t nonce = lp_mix((uint64_t)lp_monotonic_ns(), lp_thread_id());
    if (snprintf(output->draft, sizeof output->draft, "%s.%08x.part", output->path,
                 (unsigned)nonce) >= (int)sizeof output->draft) {
        return fail(ENAMETOOLONG);
    }
    output->handle = above_standard_streams(
        open(output->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
    return output->handle >= 0;
}

bool lp_output_open(lp_output *output, const char *path, lp_output_mode mode) {
    const bool typed = mode == LP_OUTPUT_TYPED;
    output->size = 0;
    output->draft[0] = '\0';
    if (path[0] == '\0') return fail(ENOENT);
    if (strlen(path) >= sizeof output->path) return fail(ENAMETOOLONG);
    memcpy(output->path, path, strlen(path) + 1);

    struct stat status;
    if ((typed ? stat : lstat)(path, &status) != 0)
        return create_draft(output, typed ? 0666 : 0600);
    if (S_ISDIR(status.st_mode)) return fail(EISDIR);
    if (S_ISREG(status.st_mode)) {
        if (typed && !realpath(path, output->path)) return false;
        return create_draft(output, typed ? status.st_mode & 0666 : 0600);
    }
    if (!typed) return fail(S_ISLNK(status.st_mode) ? ELOOP : EINVAL);
    output->handle = open(path, O_WRONLY | O_CLOEXEC);
    return output->handle >= 0;
}

bool lp_output_write(lp_output *output, const void *bytes, size_t count) {
    if (!file_may_reach(output->size + count)) return false;
    for (size_t done = 0; done < count;) {
        const ssize_t written = write(output->handle, (const char *)bytes + done, count - done);
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) done += (size_t)written;
    }
    output->size += count;
    return true;
}

bool lp_output_publish(lp_output *output) {
    if (output->draft[0] != '\0' && rename(output->draft, output->path) != 0) return false;
    output->draft[0] = '\0';
    return true;
}

bool lp_output_close(lp_output *output, bool keep) {
    const int earlier_error = errno;
    const bool closed = close(output->handle) == 0; // some file systems report failure only here
    if (keep && closed && lp_output_publish(output)) return true;
    const int error = keep ? errno : earlier_error;
    if (output->draft[0] != '\0') unlink(output->draft);
    return fail(error);
}

bool lp_file_read(int handle, uint64_t offset, void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        const ssize_t got =
            pread(handle, (char *)bytes + done, count - done, (off_t)(offset + done));
        if (got == 0) return fail(EIO);
        if (got < 0 && errno != EINTR) return false;
        if (got > 0) done += (size_t)got;
    }
    return true;
}
