// Measures one case in a fresh process, and prints its figure and the floor. It is built once for
// each profiler, as C or as C++. A case that a profiler lacks prints nothing.

#include "measure.h"
#include "profiler.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ROUNDS = 21, CALLS = 100000, NAMES = 64, NAME_BYTES = 20 };

static char names[NAMES][NAME_BYTES + 1];
static double floor_ns;

// ---- Workloads: each does CALLS of something ----

static void flat(void) {
    for (int i = 0; i < CALLS; i++) {
        SCOPE("flat");
        KEEP(i);
    }
}

static void nested(void) {
    for (int i = 0; i < CALLS; i += 4) {
        SCOPE("first");
        {
            SCOPE("second");
            {
                SCOPE("third");
                {
                    SCOPE("fourth");
                    KEEP(i);
                }
            }
        }
    }
}

static void switchable(void) {
    for (int i = 0; i < CALLS; i++) {
        SWITCHABLE_SCOPE("off");
        KEEP(i);
    }
}

static void named(void) {
    for (unsigned i = 0; i < CALLS; i++) {
        NAMED_SCOPE(names[i % NAMES]);
    }
}

static void counter(void) {
    for (int i = 0; i < CALLS; i++) {
        COUNTER("counter", i);
    }
}

// Rounds of the floor and of the workload take turns, so that both see the same machine.
static double time_calls(void (*workload)(void), double *floor_seen) {
    double floors[ROUNDS], times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        floors[round] = time_floor();
        const double start = now_ns();
        workload();
        times[round] = (now_ns() - start) / (double)CALLS;
    }
    *floor_seen = median(floors, ROUNDS);
    return median(times, ROUNDS);
}

// ---- Cases that need more than a workload ----

static void *flat_on_a_thread(void *figures) {
    double *out = (double *)figures;
    out[0] = time_calls(flat, &out[1]);
    return NULL;
}

static double two_threads(void) {
    double other[2] = {0};
    pthread_t thread;
    if (pthread_create(&thread, NULL, flat_on_a_thread, other) != 0) exit(1);
    const double own = time_calls(flat, &floor_ns);
    pthread_join(thread, NULL);
    floor_ns = (floor_ns + other[1]) / 2;
    return (own + other[0]) / 2;
}

static double switched_off(void) {
    SWITCH_OFF();
    return time_calls(switchable, &floor_ns);
}

static double frame_mark(void) {
    enum { MARKS = 200 };
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double start = now_ns();
        for (int i = 0; i < MARKS; i++) {
            FRAME();
        }
        times[round] = (now_ns() - start) / (double)MARKS;
    }
    return median(times, ROUNDS);
}

static double unread_growth(void) {
    struct rusage before, after;
    flat();
    getrusage(RUSAGE_SELF, &before);
    for (int round = 0; round < ROUNDS; round++) flat();
    getrusage(RUSAGE_SELF, &after);
    return (double)(after.ru_maxrss - before.ru_maxrss) * 1024 / (double)ROUNDS / (double)CALLS;
}

static void *time_first_scope(void *out) {
    const double start = now_ns();
    { SCOPE("first on its thread"); }
    *(double *)out = now_ns() - start;
    return NULL;
}

static double first_ring(void) {
    double time = 0;
    pthread_t thread;
    flat();
    if (pthread_create(&thread, NULL, time_first_scope, &time) != 0) exit(1);
    pthread_join(thread, NULL);
    return time;
}

// From just before exec to the end of the first scope and frame mark.
static double start_up(void) {
    const char *launched = getenv("BENCH_LAUNCHED_NS");
#ifdef LAPSE_LAPSE_H
    lapse_set_capacity(1); // the first ring has a row of its own
#endif
    { SCOPE("first"); }
    FRAME();
    return launched ? now_ns() - strtod(launched, NULL) : 0;
}

#ifdef BENCH_LAPSE

static void hot(void) {
    LAPSE_SCOPE("parent");
    for (int i = 0; i < CALLS; i++) {
        LAPSE_SCOPE_HOT("hot");
        KEEP(i);
    }
    lapse_frame();
}

static void keyed(void) {
    const lapse_key key = lapse_key_register(names[0]);
    for (int i = 0; i < CALLS; i++) lapse_end(lapse_begin_key(key));
}

static void with_text(void) {
    for (unsigned i = 0; i < CALLS; i++) {
        LAPSE_SCOPE_AS(scope, "with text");
        lapse_text(scope, names[i % NAMES]);
    }
}

static void spans(void) {
    const lapse_span root = lapse_span_begin_root("tree");
    for (int i = 0; i < CALLS; i++) lapse_span_end(lapse_span_begin(root, "child"));
    lapse_span_end(root);
}

static void owners(void) {
    for (unsigned i = 0; i < CALLS; i++) lapse_end(lapse_begin_owner(names[i % NAMES], "events"));
}

enum { SCOPES_PER_FRAME = 2000 };

static void frames_of_scopes(void) {
    for (int i = 0; i < CALLS; i += 4) {
        if (i % SCOPES_PER_FRAME == 0) lapse_frame();
        LAPSE_SCOPE("system");
        for (int part = 0; part < 3; part++) {
            LAPSE_SCOPE("part");
            KEEP(part);
        }
    }
}

static double armed(void) {
    lapse_set_armed(true);
    return time_calls(frames_of_scopes, &floor_ns);
}

// The overhead that lapse reports, against that seen from outside, in percent.
static double overhead_error(void) {
    const double on = armed();
    const lapse_profile *profile = lapse_profile_read();
    const double reported = profile ? profile->overhead.total / (double)SCOPES_PER_FRAME : 0;
    lapse_free(profile);
    lapse_set_armed(false);
    lapse_set_enabled(false);
    return (reported / (on - time_calls(frames_of_scopes, &floor_ns)) - 1) * 100;
}

static double history(void) {
    static lapse_frame_record frames[LAPSE_DEFAULT_HISTORY];
    double times[ROUNDS];
    armed();
    for (int round = 0; round < ROUNDS; round++) {
        frames_of_scopes();
        const double start = now_ns();
        if (lapse_history(frames, LAPSE_DEFAULT_HISTORY) == 0) exit(1);
        times[round] = now_ns() - start;
    }
    return median(times, ROUNDS);
}

// In frames of 2,000 scopes and 200 spans, of 64 names each. Opening it anew makes it lay out its
// tables, which most frames are spared.
static double open_overlay(void) {
    enum { FRAMES = 1000 };
    lapse_overlay *overlay = lapse_overlay_create(NULL);
    double time = 0;
    lapse_set_armed(true);
    for (int frame = 0; frame < FRAMES; frame++) {
        const lapse_span root = lapse_span_begin_root("tree");
        for (int i = 0; i < SCOPES_PER_FRAME; i++) NAMED_SCOPE(names[i % NAMES]);
        for (int i = 0; i < 200; i++) lapse_span_end(lapse_span_begin(root, names[i % NAMES]));
        lapse_span_end(root);
        lapse_frame();
        lapse_overlay_set_open(overlay, false);
        lapse_overlay_set_open(overlay, true);
        const double start = now_ns();
        KEEP(lapse_overlay_draw(overlay).text_count);
        time += now_ns() - start;
    }
    return time / (double)FRAMES;
}

static void closed_overlay(void) {
    static lapse_overlay *overlay;
    if (!overlay) overlay = lapse_overlay_create(NULL);
    for (int i = 0; i < CALLS; i++) KEEP(lapse_overlay_draw(overlay).text_count);
}

enum { MAX_PASSES = 1000 };
static lapse_gpu *gpu;
static lapse_gpu_context contexts[MAX_PASSES];
static int passes_per_frame;

static void frames_of_passes(void) {
    for (int i = 0; i < CALLS; i += passes_per_frame)
        run_gpu_frame(gpu, contexts, passes_per_frame);
}

static double gpu_passes(bool is_immediate, int passes) {
    gpu = create_idle_gpu(is_immediate);
    passes_per_frame = passes;
    for (int i = 0; i < passes; i++)
        contexts[i] =
            lapse_gpu_child(i % 5 ? contexts[i - i % 5] : lapse_gpu_root(gpu), names[i % NAMES]);
    const double time = time_calls(frames_of_passes, &floor_ns);
    if (lapse_gpu_status_get(gpu).placed < (uint64_t)ROUNDS * CALLS / 2) exit(1);
    return time;
}

static double buffered_passes(void) {
    return gpu_passes(false, 50);
}

static double immediate_passes(void) {
    return gpu_passes(true, 50);
}

static double few_passes(void) {
    return gpu_passes(false, 10);
}

static double many_passes(void) {
    return gpu_passes(false, MAX_PASSES);
}

static void child_contexts(void) {
    const lapse_gpu_context root = lapse_gpu_root(NULL);
    for (unsigned i = 0; i < CALLS; i++) KEEP(lapse_gpu_child(root, names[i % NAMES]).identity);
}

static void draw_calls(void) {
    for (int i = 0; i < CALLS; i++) lapse_opengl_count_draw(4, i, 1);
}

// Nanoseconds for each scope of a full ring.
static double read_full_ring(bool saves) {
    double times[ROUNDS];
    char path[64];
    lapse_collection collection;
    lapse_reader *reader = lapse_reader_create();
    snprintf(path, sizeof path, "probe-%d.lapse", (int)getpid());
    for (int round = 0; round < ROUNDS; round++) {
        nested();
        const double start = now_ns();
        if ((saves ? lapse_save(path) : lapse_collect(reader, &collection)) != LAPSE_OK) exit(1);
        times[round] = (now_ns() - start) / LAPSE_DEFAULT_CAPACITY;
    }
    unlink(path);
    lapse_reader_destroy(reader);
    return median(times, ROUNDS);
}

static double collect(void) {
    return read_full_ring(false);
}

static double save(void) {
    return read_full_ring(true);
}

#endif

static const struct {
    const char *name;
    void (*workload)(void);
    double (*measure)(void);
} cases[] = {
    {"flat", flat, NULL},
    {"nested", nested, NULL},
    {"named", named, NULL},
    {"counter", counter, NULL},
    {"threads", NULL, two_threads},
    {"off", NULL, switched_off},
    {"frame", NULL, frame_mark},
    {"growth", NULL, unread_growth},
    {"ring", NULL, first_ring},
    {"start", NULL, start_up},
#ifdef BENCH_LAPSE
    {"hot", hot, NULL},
    {"keyed", keyed, NULL},
    {"text", with_text, NULL},
    {"span", spans, NULL},
    {"owner", owners, NULL},
    {"gpu", NULL, buffered_passes},
    {"gpu-immediate", NULL, immediate_passes},
    {"gpu-few", NULL, few_passes},
    {"gpu-many", NULL, many_passes},
    {"gpu-child", child_contexts, NULL},
    {"draw", draw_calls, NULL},
    {"armed", NULL, armed},
    {"overhead", NULL, overhead_error},
    {"history", NULL, history},
    {"overlay", NULL, open_overlay},
    {"no-overlay", closed_overlay, NULL},
    {"collect", NULL, collect},
    {"save", NULL, save},
#endif
};

int main(int argc, char **argv) {
    PROFILER_START();
    for (unsigned i = 0; i < NAMES; i++)
        snprintf(names[i], sizeof names[i], "entities/update/%04u", i * 37);
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) != 0) continue;
        const double figure =
            cases[i].workload ? time_calls(cases[i].workload, &floor_ns) : cases[i].measure();
        printf("%f %f\n", figure, floor_ns > 0 ? floor_ns : time_floor());
    }
    fflush(stdout);
    _exit(0); // a peer would wait for a viewer
}
