// Programs of unusual shapes, in C and as C++: shape_load SHAPE COUNT [off|armed].

#include "random.h"

#include <lapse/lapse.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAMES = 100000, FEW_NAMES = 200, THREADS = 500, DEPTH = 250, PER_FRAME = 10000 };

static char names[NAMES][16];

static void flat(long count) {
    for (long i = 0; i < count; i++) {
        LAPSE_SCOPE("empty");
    }
}

static void many_names(long count) {
    for (long i = 0; i < count; i++) lapse_end(lapse_begin_named(names[random_below(NAMES)]));
}

// NOLINTNEXTLINE(misc-no-recursion): that is the shape.
static void descend(int levels) {
    LAPSE_SCOPE("level");
    if (levels > 1) descend(levels - 1);
}

static void deep(long count) {
    for (long i = 0; i < count; i += DEPTH) descend(DEPTH);
}

// Each name has three children, down to eight levels.
static void nested(long count) {
    lapse_scope open[8];
    uint32_t path[9] = {0};
    for (size_t depth = 0; count > 0 || depth > 0;) {
        if (count > 0 && (depth == 0 || (depth < 8 && random_below(2)))) {
            path[depth + 1] = (path[depth] * 3 + 1 + random_below(3)) % FEW_NAMES;
            open[depth] = lapse_begin_named(names[path[depth + 1]]);
            depth++, count--;
        } else {
            lapse_end(open[--depth]);
        }
    }
}

static void counters(long count) {
    for (long i = 0; i < count; i++) lapse_counter_named(names[i % FEW_NAMES], random_below(1000));
}

static void spans(long count) {
    for (long i = 0; i < count; i += 10) {
        const lapse_span root = lapse_span_begin_root(names[random_below(10)]);
        for (int child = 0; child < 9; child++)
            lapse_span_end(lapse_span_begin(root, names[random_below(FEW_NAMES)]));
        lapse_span_end(root);
    }
}

static pthread_barrier_t turn;
static long turns;

static void *take_turns(void *unused) {
    for (long i = 0; i < turns; i++) {
        flat(10 * PER_FRAME / THREADS);
        if (pthread_barrier_wait(&turn) != 0) lapse_frame();
    }
    return unused;
}

static void threads(long count) {
    pthread_t all[THREADS];
    turns = count / (10L * PER_FRAME);
    pthread_barrier_init(&turn, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        if (pthread_create(&all[i], NULL, take_turns, NULL) != 0) exit(1);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(all[i], NULL);
}

static const struct {
    const char *name;
    void (*run)(long count);
    long per_frame; // zero for all at once
} shapes[] = {{"names", many_names, PER_FRAME},  {"threads", threads, 0},
              {"deep", deep, PER_FRAME},         {"nested", nested, PER_FRAME},
              {"tiny-frames", flat, 10},         {"one-frame", flat, 0},
              {"counters", counters, PER_FRAME}, {"spans", spans, PER_FRAME}};

int main(int argc, char **argv) {
    const char *mode = argc > 3 ? argv[3] : "";
    lapse_set_enabled(strcmp(mode, "off") != 0);
    if (strcmp(mode, "armed") == 0) lapse_set_armed(true);
    for (int i = 0; i < NAMES; i++) snprintf(names[i], sizeof names[i], "task %d", i);
    for (size_t i = 0; argc > 2 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(argv[1], shapes[i].name) != 0) continue;
        const long count = strtol(argv[2], NULL, 10),
                   step = shapes[i].per_frame ? shapes[i].per_frame : count;
        lapse_frame();
        for (long done = 0; done < count; done += step) shapes[i].run(step), lapse_frame();
        return 0;
    }
    fputs("usage: shape_load SHAPE COUNT [off|armed]\n", stderr);
    return 2;
}
