#include "game.h"

#include <lapse/lapse.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    ISLANDS = 4,
    CRATES = 120,
    WORKERS = 2,
    FRAME_NS = 1000000000 / 60,
    LEVEL_BYTES = 24 << 20,
    LEVEL_FRAMES = 300
};

static struct {
    int crates_in_view, steps;
    size_t level_bytes;
} counts;

static void count_memory(lapse_group_writer *out, void *unused) {
    (void)unused;
    lapse_group_put(out, "levels", (double)counts.level_bytes); // beside what lapse knows itself
}

static void count_rendering(lapse_group_writer *out, void *unused) {
    (void)unused;
    lapse_group_put(out, "cullable", ISLANDS * CRATES);
    lapse_group_put(out, "culled", ISLANDS * CRATES - counts.crates_in_view);
}

static void count_entities(lapse_group_writer *out, void *unused) {
    (void)unused;
    lapse_group_put(out, "placed", ISLANDS * CRATES);
    lapse_group_put(out, "passes", counts.steps);
}

static void register_counters(void) {
    lapse_group_register("memory", count_memory, NULL);
    lapse_group_register("net", link_count, NULL);
    lapse_group_register("loader", jobs_count, NULL);
    lapse_group_register("render", count_rendering, NULL);
    lapse_group_register("surfaces", labels_count_surfaces, NULL);
    lapse_group_register("entities", count_entities, NULL);
    lapse_group_register("session", addons_count, NULL);
    lapse_group_register("textcache", labels_count_cache, NULL);
}

static bool load_level(const asset *level) {
    LAPSE_SPAN(load, lapse_span_active("World"), "Load level");
    lapse_span_set_text(load, "path", level->path);
    return asset_load(level);
}

static void update(void **islands) {
    LAPSE_SCOPE("update");
    {
        LAPSE_SCOPE("physics");
        LAPSE_SPAN(step, lapse_span_active("World"), "Step islands");
        lapse_span_set_amount(step, "crates", ISLANDS * CRATES);
        jobs_run(island_step, islands, ISLANDS);
    }
    LAPSE_COUNTER("drops in view", spray_update());
    counts.steps++;
    link_exchange(&counts, sizeof counts);
    addons_call("tick", "timers");
}

static bool draw(void **islands) {
    LAPSE_SCOPE("draw");
    counts.crates_in_view = 0;
    for (int i = 0; i < ISLANDS; i++) counts.crates_in_view += island_draw(islands[i]);
    LAPSE_COUNTER("crates in view", counts.crates_in_view);
    labels_start_frame();
    addons_call("draw", "draw");
    return display_show(islands, ISLANDS);
}

static void wait_for_vsync(int64_t *next) {
    LAPSE_GUARD(lapse_begin_wait("wait for vsync"));
    const int64_t now = lapse_now(); // the monotonic clock
    *next = *next + FRAME_NS > now ? *next + FRAME_NS : now;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){*next / 1000000000, *next % 1000000000}, NULL);
}

static bool play(void **islands, const asset *level, long frames) {
    int64_t next_vsync = lapse_now();
    for (long frame = 1; frame <= frames; frame++) {
        lapse_frame();
        const lapse_span world = lapse_span_begin_update("World");
        if (frame % LEVEL_FRAMES == (frames < LEVEL_FRAMES ? frames : LEVEL_FRAMES) / 2 &&
            !load_level(level))
            return false;
        update(islands);
        lapse_span_end(world);
        if (!draw(islands)) break;
        wait_for_vsync(&next_vsync);
    }
    lapse_frame();
    addons_call("quit", "events");
    return true;
}

int main(int argc, char **argv) {
    const long frames = argc > 1 ? strtol(argv[1], NULL, 10) : display_default_frames;
    if (frames < 2) {
        fputs("usage: game [FRAMES]\n", stderr);
        return 2;
    }
    lapse_thread_name("main");
    lapse_label("map", "archipelago");
    lapse_set_armed(true); // for the add-on that shows the profile
    register_counters();

    asset level = {0};
    void *islands[ISLANDS];
    bool is_fine = asset_make(&level, "levels/harbour.pak", LEVEL_BYTES) && jobs_start(WORKERS);
    for (int i = 0; i < ISLANDS; i++) islands[i] = island_create(CRATES);
    counts.level_bytes = level.packed_bytes;
    is_fine =
        is_fine && display_open() && link_open() && addons_load() && play(islands, &level, frames);

    display_close();
    addons_unload();
    link_close();
    jobs_stop();
    for (int i = 0; i < ISLANDS; i++) island_destroy(islands[i]);
    free(level.packed);
    if (!is_fine) fputs("game: it could not start, or ran out of memory\n", stderr);
    return is_fine ? 0 : 1;
}
