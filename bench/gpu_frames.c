// Draws an example's frames on a real driver. Prints how much longer a frame takes with timing on,
// in percent, and how many times longer its "scene" pass takes with twice the work.

#include "measure.h"
#include "renderer.h"

#include <stdio.h>
#include <string.h>

enum { ROUNDS = 61, FRAMES = 8, LOAD = 4 };

static double time_frames(renderer *device, bool is_timed) {
    lapse_set_enabled(is_timed);
    const double start = now_ns();
    for (int i = 0; i < FRAMES; i++) renderer_draw(device, 1);
    renderer_finish(device);
    return now_ns() - start;
}

static double time_scene(renderer *device, int load) {
    renderer_draw(device, load);
    renderer_finish(device);
    lapse_gpu_start_frame(renderer_gpu(device));
    lapse_gpu_poll(renderer_gpu(device));
    const lapse_gpu_frame *frame = lapse_gpu_frame_read(renderer_gpu(device));
    double time = 0;
    for (size_t i = 0; frame && i < frame->node_count; i++) {
        if (strcmp(frame->nodes[i].name, "scene") == 0) time = (double)frame->nodes[i].time;
    }
    lapse_free(frame);
    return time;
}

int main(void) {
    renderer *device = renderer_create(0);
    if (!device) return 1;
    double slowdowns[ROUNDS], growths[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double untimed = time_frames(device, false);
        slowdowns[round] = 100 * (time_frames(device, true) / untimed - 1);
        const double once = time_scene(device, LOAD);
        growths[round] = time_scene(device, 2 * LOAD) / once;
    }
    printf("%f %f\n", median(slowdowns, ROUNDS), median(growths, ROUNDS));
    renderer_destroy(device);
    return 0;
}
