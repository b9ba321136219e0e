#include "run.h"

#include "measure.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <yajl/yajl_tree.h>

static void become(const char **command, bool is_peer, int output) {
    if (is_peer) {
        // The peers open sockets, so they run with no network at all, or they do not run.
        if (unshare(geteuid() == 0 ? CLONE_NEWNET : CLONE_NEWUSER | CLONE_NEWNET) != 0) _exit(1);
        setenv("TRACY_ONLY_LOCALHOST", "1", 1);
        setenv("TRACY_ONLY_IPV4", "1", 1);
        setenv("TRACY_NO_SYS_TRACE", "1", 1);
    }
    dup2(output, STDOUT_FILENO);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    char launched[32];
    snprintf(launched, sizeof launched, "%.0f", now_ns());
    setenv("BENCH_LAUNCHED_NS", launched, 1);
    execvp(command[0], (char *const *)command);
    _exit(1);
}

const outcome *run(const char **command, bool is_peer) {
    static outcome result;
    int ends[2], status = 0;
    if (pipe(ends) != 0) exit(1);
    const double start = now_ns();
    const pid_t child = fork();
    if (child == 0) become(command, is_peer, ends[1]);
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    if (!output) exit(1);
    static char *text;
    static size_t capacity;
    result.output = getdelim(&text, &capacity, '\0', output) > 0 ? text : "";
    fclose(output);

    struct rusage usage = {0};
    result.succeeded = wait4(child, &status, 0, &usage) == child && status == 0;
    result.wall_ns = now_ns() - start;
    result.cpu_ns = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e9 +
                    (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e3;
    result.peak_mib = (double)usage.ru_maxrss / 1024;
    return &result;
}

const outcome *must_run(const char **command) {
    const outcome *result = run(command, false);
    if (result->succeeded) return result;
    fprintf(stderr, "bench: %s %s failed\n", command[0], command[1]);
    exit(1);
}

static double number_at(yajl_val object, const char **path) {
    yajl_val found = yajl_tree_get(object, path, yajl_t_number);
    return found ? found->u.number.d : NAN;
}

double reported(const char *scope) {
    yajl_val report = yajl_tree_parse(
        must_run(COMMAND(LAPSE_COMMAND, "report", "--json", "--budget", "1min", CAPTURE))->output,
        NULL, 0);
    double figure = scope ? NAN
                          : number_at(report, COMMAND("lost", "scopes")) +
                                number_at(report, COMMAND("lost", "events"));
    yajl_val scopes = yajl_tree_get(report, COMMAND("scopes"), yajl_t_array);
    for (size_t i = 0; scope && scopes && i < scopes->u.array.len; i++) {
        yajl_val entry = scopes->u.array.values[i],
                 name = yajl_tree_get(entry, COMMAND("name"), yajl_t_string);
        if (name && strcmp(name->u.string, scope) == 0)
            figure = number_at(entry, COMMAND("total_ms"));
    }
    yajl_tree_free(report);
    return figure;
}

double floors_per_scope(const char *output, double scopes) {
    double ratios[SLOW_RUNS];
    for (int i = 0; i < SLOW_RUNS; i++) {
        const outcome *result =
            must_run(output ? COMMAND(LAPSE_COMMAND, "export", CAPTURE, "-o", output)
                            : COMMAND(LAPSE_COMMAND, "report", CAPTURE));
        ratios[i] = result->wall_ns / scopes / time_floor();
        if (output) unlink(output);
    }
    return median(ratios, SLOW_RUNS);
}
