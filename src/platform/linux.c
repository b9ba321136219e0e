#include "platform/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <malloc.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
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

static int64_t read_system_clock(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t lp_monotonic_ns(void) {
    return read_system_clock(CLOCK_MONOTONIC);
}

int64_t lp_unix_ns(void) {
    return read_system_clock(CLOCK_REALTIME);
}

void lp_sleep_a_millisecond(void) {
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

// ---- Memory ----

void *lp_pages_map(size_t bytes) {
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void lp_pages_unmap(void *pages, size_t bytes) {
    munmap(pages, bytes);
}

void *lp_pages_resize(void *pages, size_t bytes, size_t new_bytes) {
    void *moved = mremap(pages, bytes, new_bytes, MREMAP_MAYMOVE);
    return moved == MAP_FAILED ? NULL : moved;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): LeakSanitizer's.
__attribute__((weak)) void __lsan_ignore_object(const void *block);

bool lp_has_leak_checker(void) {
    return __lsan_ignore_object != NULL;
}

void *lp_keep_for_ever(void *block) {
    if (block && lp_has_leak_checker()) __lsan_ignore_object(block);
    return block;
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

// ---- Processes and threads ----

void lp_describe_processor(char *text, size_t size) {
    char about[512] = "";
    read_small_file("/proc/cpuinfo", about, sizeof about);
    const char *line = strstr(about, "model name"), *model = line ? strstr(line, ": ") : NULL;
    model = model ? model + 2 : "unknown processor";
    snprintf(text, size, "%ld x %.*s", sysconf(_SC_NPROCESSORS_ONLN), (int)strcspn(model, "\n"),
             model);
}

uint32_t lp_user_id(void) {
    return (uint32_t)geteuid();
}

uint32_t lp_process_id(void) {
    return (uint32_t)getpid();
}

const char *lp_process_name(void) {
    return program_invocation_short_name;
}

const char *lp_environment(const char *name) {
    return secure_getenv(name);
}

void lp_environment_add(const char *name, const char *value) {
    if (lp_thread_count(lp_process_id()) == 1) setenv(name, value, 1);
}

uint32_t lp_thread_count(uint32_t process) {
    enum { STATE_TO_THREADS = 18 };
    char path[32], status[512] = "";
    snprintf(path, sizeof path, "/proc/%u/stat", process);
    read_small_file(path, status, sizeof status);
    const char *field = strrchr(status, ')');
    if (!field)
        return process > 0 && (kill((pid_t)process, 0) == 0 || errno != ESRCH) ? UINT32_MAX : 0;

    // The main thread stays as a zombie from when it exits, even while other threads go on.
    const bool is_zombie = field[2] == 'Z' || field[2] == 'X';
    for (int skipped = 0; field && skipped < STATE_TO_THREADS; skipped++)
        field = strchr(field + 1, ' ');
    const uint32_t count = field ? (uint32_t)strtoul(field, NULL, 10) : 0;
    return count - LP_MIN(count, is_zombie);
}

void lp_before_threads_are_ended(void (*handler)(void)) {
    (void)handler;
}

bool lp_other_threads_were_ended(void) {
    return false;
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

void lp_thread_system_name(char name[16]) {
    if (prctl(PR_GET_NAME, name) != 0) name[0] = '\0';
}

bool lp_thread_usage(lp_usage *usage) {
    // getrusage has a CPU time too, but it lags by up to a scheduler tick.
    struct rusage counts;
    if (getrusage(RUSAGE_THREAD, &counts) != 0) return false;
    *usage = (lp_usage){.cpu_ns = (uint64_t)read_system_clock(CLOCK_THREAD_CPUTIME_ID),
                        .minor_faults = (uint32_t)counts.ru_minflt,
                        .major_faults = (uint32_t)counts.ru_majflt,
                        .waits = (uint32_t)counts.ru_nvcsw,
                        .preemptions = (uint32_t)counts.ru_nivcsw};
    return usage->cpu_ns != 0;
}

bool lp_thread_start(lp_thread *thread, void *(*run)(void *), void *argument) {
    sigset_t all, former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    errno = pthread_create(thread, NULL, run, argument);
    const bool has_started = errno == 0;
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return has_started;
}

void lp_thread_become_background(const char *name) {
    prctl(PR_SET_NAME, name);
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0}); // it may have inherited real time
}

bool lp_thread_is_current(lp_thread thread) {
    return pthread_equal(thread, pthread_self());
}

bool lp_thread_join(lp_thread thread, int64_t patience_ns) {
    const int64_t deadline = lp_unix_ns() + patience_ns;
    return pthread_timedjoin_np(
               thread, NULL, &(struct timespec){deadline / 1000000000, deadline % 1000000000}) == 0;
}

void lp_bell_ring(lp_bell *bell) {
    atomic_store(bell, 1);
    syscall(SYS_futex, bell, FUTEX_WAKE_PRIVATE, 1);
}

void lp_bell_wait(lp_bell *bell, int64_t ns) {
    syscall(SYS_futex, bell, FUTEX_WAIT_PRIVATE, 0,
            &(struct timespec){ns / 1000000000, ns % 1000000000});
    atomic_store(bell, 0);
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
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.other);
    return state;
}

void lp_host_restore(lp_host_state state) {
    pthread_setcancelstate(state.other, NULL);
    errno = state.error;
}
