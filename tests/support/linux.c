// The parts of support.h that need processes.

#include "support/support.h"

#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static _Noreturn void run_one(const struct CMUnitTest *test, const char *folder) {
    enum { PATIENCE_SECONDS = 300 };
    alarm(PATIENCE_SECONDS);
    signal(SIGINT, SIG_DFL); // a background job inherits it as ignored
    exit(chdir(folder) == 0 ? run_here(test) : 1);
}

int run_isolated(const struct CMUnitTest *tests, size_t count, const char *only) {
    int failures = 0;
    unsetenv("LAPSE_CLOCK");
    for (const struct CMUnitTest *test = tests; test < tests + count; test++) {
        if (only && strcmp(only, test->name) != 0) continue;
        char folder[] = "/tmp/lapse-test-XXXXXX";
        int status = 1;
        fflush(NULL);
        const pid_t child = mkdtemp(folder) ? fork() : -1;
        if (child == 0) run_one(test, folder);
        if (child > 0) waitpid(child, &status, 0);
        if (status != 0) fprintf(stderr, "FAILED: %s (status %#x)\n", test->name, (unsigned)status);
        failures += status != 0;
        nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    }
    return failures != 0;
}

int living_process(void) {
    return getppid();
}

double resident_mib(void) {
    const char *line = strstr(read_file("/proc/self/status").bytes, "VmRSS:");
    return line ? strtod(line + strlen("VmRSS:"), NULL) / 1024 : NAN;
}

// Output goes to hidden files, which are named after the child once there is one.
static const char *output_path(pid_t child, int stream) {
    char *path = keep(lapse_alloc(32));
    snprintf(path, 32, ".%d.%d", (int)child, stream);
    return path;
}

pid_t start(const char **command) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int files[3];
    for (int stream = 1; stream <= 2; stream++) {
        files[stream] =
            open(output_path(0, stream), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        posix_spawn_file_actions_adddup2(&actions, files[stream], stream);
    }
    pid_t child;
    const int error =
        posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) give_up(command[0], strerror(error));
    for (int stream = 1; stream <= 2; stream++)
        close(files[stream]), rename(output_path(0, stream), output_path(child, stream));
    return child;
}

outcome finish(pid_t child) {
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    const outcome result = {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
                            read_file(output_path(child, 1)).bytes,
                            read_file(output_path(child, 2)).bytes};
    if (strstr(result.err, "Sanitizer") || strstr(result.err, "runtime error"))
        give_up("a child process", result.err);
    return result;
}
