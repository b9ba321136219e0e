#include "game.h"

#include <lapse/lapse.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ISLANDS = 4, CRATES = 120, WORKERS = 2, FRAME_NS = 1000000000 / 60, LEVEL_BYTES = 24 << 20 };

static void update(void **islands) {
    LAPSE_SCOPE("update");
    {
        LAPSE_SCOPE("physics");
        jobs_run(island_step, islands, ISLANDS);
    }
    LAPSE_COUNTER("drops in view", spray_update());
}

static void draw(void **islands) {
    LAPSE_SCOPE("draw");
    int in_view = 0;
    for (int i = 0; i < ISLANDS; i++) in_view += island_draw(islands[i]);
    LAPSE_COUNTER("crates in view", in_view);
}

static void wait_for_vsync(int64_t *next) {
    LAPSE_SCOPE("wait for vsync");
    const int64_t now = lapse_now(); // the monotonic clock
    *next = *next + FRAME_NS > now ? *next + FRAME_NS : now;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){*next / 1000000000, *next % 1000000000}, NULL);
}

static bool play(void **islands, const asset *level, long frames) {
    int64_t next_vsync = lapse_now();
    for (long frame = 1; frame <= frames; frame++) {
        lapse_frame();
        if (frame == frames / 2 && !asset_load(level)) return false;
        update(islands);
        draw(islands);
        wait_for_vsync(&next_vsync);
    }
    lapse_frame();
    return true;
}

int main(int argc, char **argv) {
    const long frames = argc > 1 ? strtol(argv[1], NULL, 10) : 300;
    if (frames < 2) {
        fputs("usage: game [FRAMES]\n", stderr);
        return 2;
    }
    lapse_thread_name("main");
    lapse_label("map", "archipelago");

    asset level = {0};
    void *islands[ISLANDS];
    bool is_fine = asset_make(&level, "levels/harbour.pak", LEVEL_BYTES) && jobs_start(WORKERS);
    for (int i = 0; i < ISLANDS; i++) islands[i] = island_create(CRATES);
    is_fine = is_fine && play(islands, &level, frames);

    jobs_stop();
    for (int i = 0; i < ISLANDS; i++) island_destroy(islands[i]);
    free(level.packed);
    if (!is_fine) fputs("game: out of memory or threads\n", stderr);
    return is_fine ? 0 : 1;
}
