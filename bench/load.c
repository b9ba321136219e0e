// Programs for the lapse command to record: load SHAPE SCOPES.

#include "measure.h"
#include "random.h"

#include <lapse/lapse.h>
#include <stdio.h>
#include <string.h>

enum { SCOPES_PER_FRAME = 10000 };

// A chain of multiplications, which can be neither skipped nor overlapped with the next.
__attribute__((noinline)) static void work(uint32_t steps) {
    uint64_t value = state;
    for (uint32_t i = 0; i < steps; i++) value = value * value + i;
    state ^= value & 2;
}

static double steps_per_ns(void) {
    enum { STEPS = 1000000, RUNS = 9 };
    double rates[RUNS];
    for (int run = 0; run < RUNS; run++) {
        const double start = now_ns();
        work(STEPS);
        rates[run] = STEPS / (now_ns() - start);
    }
    return median(rates, RUNS);
}

static void empty_scopes(long count) {
    for (long i = 0; i < count; i += SCOPES_PER_FRAME) {
        lapse_frame();
        for (int j = 0; j < SCOPES_PER_FRAME; j++) {
            LAPSE_SCOPE("empty");
            KEEP(j);
        }
    }
}

// Eight sites in random order, each with up to `most_ns` of work.
static void random_scopes(long count, double most_ns) {
    const uint32_t most_steps = (uint32_t)(most_ns * steps_per_ns());
    lapse_key keys[8];
    for (int i = 0; i < 8; i++) keys[i] = lapse_key_register((char[]){(char)('a' + i), '\0'});
    for (long i = 0; i < count; i++) {
        if (i % SCOPES_PER_FRAME == 0) lapse_frame();
        const uint32_t steps = random_below(most_steps + 1);
        const lapse_scope scope = lapse_begin_key(keys[random_below(8)]);
        work(steps);
        lapse_end(scope);
    }
}

// Prints what the same calls take without the hot scope, in turns with them.
static void hot_scopes(long count, double ns) {
    enum { CALLS = 100000 };
    const uint32_t steps = (uint32_t)(ns * steps_per_ns());
    double bare = 0;
    for (long i = 0; i < count; i += CALLS) {
        lapse_frame();
        const double start = now_ns();
        for (int j = 0; j < CALLS; j++) work(steps);
        bare += now_ns() - start;

        LAPSE_SCOPE("parent");
        for (int j = 0; j < CALLS; j++) {
            LAPSE_SCOPE_HOT("hot");
            work(steps);
        }
        work(steps * (CALLS / 2)); // so that the cap at the parent's time plays no part
    }
    printf("%f\n", bare / 1e6);
}

int main(int argc, char **argv) {
    const char *shape = argc == 3 ? argv[1] : "";
    const long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(shape, "empty") == 0) {
        empty_scopes(count);
    } else if (strcmp(shape, "random") == 0) {
        random_scopes(count, 1000);
    } else if (strcmp(shape, "brief") == 0) {
        random_scopes(count, 20);
    } else if (strcmp(shape, "hot") == 0) {
        hot_scopes(count, 100);
    } else {
        fputs("usage: load empty|random|brief|hot SCOPES\n", stderr);
        return 2;
    }
    lapse_frame();
    return 0;
}
