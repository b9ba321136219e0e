// Checks lapse against each of this machine's devices: `make check-gpu`. It is no test, since it
// compares times, and needs a quiet machine.

#include "renderer.h"

#include <lapse/collect.h>
#include <stdio.h>
#include <string.h>

enum { FRAMES = 30, LONG_ENOUGH_NS = 20000000, MAX_LOAD = 1 << 16 };

typedef struct findings {
    int64_t wall, gpu, scene;
    int frames, passes, placed, too_long, out_of_place;
    int64_t uncertainty;
} findings;

// The GPU is idle before and after, so all of its work lies between `start` and `end`.
static void check_frame(renderer *device, lapse_reader *reader, int load, findings *found) {
    const int64_t start = lapse_now();
    renderer_draw(device, load);
    renderer_finish(device);
    const int64_t end = lapse_now();
    lapse_gpu_start_frame(renderer_gpu(device));
    lapse_gpu_poll(renderer_gpu(device));

    lapse_collection all = {0};
    lapse_collect(reader, &all);
    found->wall += end - start;
    for (size_t i = 0; i < all.gpu_sample_count; i++) {
        const lapse_gpu_sample *sample = &all.gpu_samples[i];
        found->too_long += sample->duration > end - start;
        if (!sample->name) {
            found->frames++;
            found->gpu += sample->duration;
            continue;
        }
        found->passes++;
        if (strcmp(sample->name, "scene") == 0) found->scene += sample->duration;
        if (!sample->is_placed) continue;
        found->placed++;
        found->out_of_place += sample->begin < sample->submitted ||
                               sample->end > sample->collected ||
                               sample->end > end + sample->uncertainty;
        if (sample->uncertainty > found->uncertainty) found->uncertainty = sample->uncertainty;
    }
}

static findings check_frames(renderer *device, lapse_reader *reader, int load, int frames) {
    findings found = {0};
    while (frames-- > 0) check_frame(device, reader, load, &found);
    return found;
}

static bool judge(bool is_fine) {
    puts(is_fine ? "ok" : "FAILED");
    return is_fine;
}

static bool check_device(renderer *device, lapse_reader *reader) {
    const lapse_gpu_status status = lapse_gpu_status_get(renderer_gpu(device));
    printf("%s on %s\n", API, renderer_name(device));
    if (!status.is_supported) return puts("  It has no timestamps.") >= 0;

    // Long frames, so that submitting and waking up are a small part of them.
    int load = 1;
    check_frames(device, reader, load, 5);
    while (load < MAX_LOAD && check_frames(device, reader, load, 1).wall < LONG_ENOUGH_NS)
        load *= 2;
    const findings once = check_frames(device, reader, load, FRAMES),
                   twice = check_frames(device, reader, 2 * load, FRAMES);
    const double share = (double)twice.gpu / (double)twice.wall,
                 growth = (double)twice.scene / (double)once.scene;

    printf("  %d of %d frames measured: ", twice.frames, FRAMES);
    bool is_fine = judge(twice.frames == FRAMES);
    printf("  GPU time is %.1f%% of %.2f ms from fence to fence, and %d samples exceed theirs: ",
           100 * share, (double)twice.wall / FRAMES / 1e6, twice.too_long);
    is_fine &= judge(share > 0.85 && twice.too_long == 0);
    printf("  Twice the work takes %.2f times as long: ", growth);
    is_fine &= judge(growth > 1.7 && growth < 2.3);
    if (!status.has_clock)
        return puts("  Its clock cannot be read, so passes have only durations.") >= 0 && is_fine;
    printf("  %d of %d passes placed, within %.1f us, and %d outside their submission and fence: ",
           twice.placed, twice.passes, (double)twice.uncertainty / 1e3, twice.out_of_place);
    return judge(twice.placed > twice.passes / 2 && twice.out_of_place == 0) && is_fine;
}

int main(void) {
    lapse_reader *reader = lapse_reader_create();
    bool is_fine = true;
    int number = 0;
    for (renderer *device; (device = renderer_create(number)); number++) {
        is_fine &= check_device(device, reader);
        renderer_destroy(device);
    }
    if (number == 0) printf("%s: no device was found\n", API);
    lapse_reader_destroy(reader);
    return is_fine ? 0 : 1;
}
