// A long run with everything on: soak SECONDS. Threads and readers come and go, and frames hitch.
// It fails unless memory is flat, and every scope is either in the file or counted as lost.

#include "measure.h"

#include <fcntl.h>
#include <lapse/collect.h>
#include <lapse/keep.h>
#include <lapse/read.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SAMPLES = 10, JOBS = 2, STALL_EVERY = 150 };

static _Atomic uint64_t emitted;

static void work(int count) {
    for (int i = 0; i < count; i++) {
        LAPSE_SCOPE("work");
        LAPSE_SCOPE_HOT("hot");
    }
    LAPSE_COUNTER("count", count);
    emitted += (uint64_t)count;
}

static void *job(void *unused) {
    lapse_thread_name("job");
    work(200);
    return unused;
}

static double resident_mib(void) {
    const lapse_group *memory = lapse_group_read("memory");
    const double mib = lapse_group_value(memory, "resident") / (1 << 20);
    lapse_free(memory);
    return mib;
}

// Replaces one reader in another process by the next, which either looks once or follows until it
// is killed.
static pid_t next_reader(pid_t last, bool follows) {
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    if (last > 0) kill(last, SIGKILL), waitpid(last, NULL, 0);
    const pid_t child = fork();
    if (child != 0) return child;
    const int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO), dup2(nowhere, STDERR_FILENO);
    execl(LAPSE_COMMAND, "lapse", follows ? "record" : "report", "--pid", pid,
          follows ? "-o/dev/null" : NULL, NULL);
    _exit(1);
}

static void play_frame(uint64_t frame) {
    pthread_t threads[JOBS];
    const int jobs = frame % 4 == 0 ? JOBS : 0;
    for (int i = 0; i < jobs; i++) {
        if (pthread_create(&threads[i], NULL, job, NULL) != 0) exit(2);
    }
    work(2000);
    for (int i = 0; i < jobs; i++) pthread_join(threads[i], NULL);
    if (frame % 1000 == 0) {
        lapse_collection all;
        lapse_reader *reader = lapse_reader_create();
        lapse_collect(reader, &all);
        lapse_reader_destroy(reader);
    }
    usleep(frame % STALL_EVERY == 0 ? 20000 + (uint32_t)(frame * 7919 % 30000) : 4000);
}

// The last number with that `key` near the text `after`, in the report on the whole run.
static uint64_t reported(const char *after, const char *key) {
    char command[512], digits[32] = "";
    snprintf(command, sizeof command,
             "'%s' report --json soaked/run.lapse | grep -C 4 '%s' | grep '\"%s\": [0-9]' | tr -dc "
             "'0-9\\n' | tail -n 1",
             LAPSE_COMMAND, after, key);
    FILE *output = popen(command, "r"); // NOLINT(cert-env33-c): the command is our own.
    if (!output || !fgets(digits, sizeof digits, output)) exit(2);
    pclose(output);
    return strtoull(digits, NULL, 10);
}

int main(int argc, char **argv) {
    const double length = (argc > 1 ? strtod(argv[1], NULL) : 600) * 1e9, start = now_ns();
    if (lapse_keep_hitches("soaked/hitches", NULL) != LAPSE_OK ||
        lapse_keep_black_box("soaked/box.lapse") != LAPSE_OK)
        return 2;
    lapse_set_capacity(LAPSE_DEFAULT_CAPACITY); // or the larger rings would fill as the run goes on
    if (lapse_keep_run("soaked/run.lapse", NULL) != LAPSE_OK) return 2;

    double mib[SAMPLES];
    pid_t reader = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        mib[sample] = 1e9;
        while (now_ns() < start + length * (sample + 1) / SAMPLES) {
            const uint64_t frame = lapse_frame();
            play_frame(frame);
            if (frame % 500 == 0) reader = next_reader(reader, frame % 1000 == 0);
            if (frame % 100 == 50 && resident_mib() < mib[sample]) mib[sample] = resident_mib();
        }
        printf("%4.0f s: %.1f MiB\n", (now_ns() - start) / 1e9, mib[sample]);
        fflush(stdout);
    }
    if (reader > 0) kill(reader, SIGKILL);
    lapse_keep_run(NULL, NULL);
    lapse_keep_hitches(NULL, NULL);

    const lapse_keep_counts counts = lapse_keep_counts_get();
    const uint64_t kept = reported("\"name\": \"work\"", "calls"),
                   lost = reported("\"lost\": {", "scopes");
    const uint64_t hitches = reported("\"hitch_rule\"", "hitches");
    printf("scopes: %lu emitted, %lu in the file, %lu lost\n", emitted, kept, lost);
    printf("hitches: %lu seen by the program, %lu by the report; %lu files saved, %lu failures\n",
           counts.hitches, hitches, counts.saved, counts.failures);
    const bool is_flat = mib[SAMPLES - 1] < 1.1 * mib[SAMPLES / 3];
    return is_flat && kept + lost == emitted && counts.failures == 0 ? 0 : 1;
}
