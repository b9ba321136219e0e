// The main loop of both GPU examples. Halfway through, one frame has far too much to draw.

#include "renderer.h"

#include <stdio.h>
#include <stdlib.h>

static bool print_node(const lapse_gpu_node *node, void *unused) {
    char text[LAPSE_SHORT_TEXT];
    const int indent = 2 * (int)node->depth;
    printf("  %*s%-*s%8s\n", indent, "", 16 - indent, node->name,
           lapse_format_time(node->total, text));
    (void)unused;
    return true;
}

static void print_measured_frame(lapse_gpu *gpu) {
    const lapse_gpu_frame *frame = lapse_gpu_frame_read(gpu);
    if (frame && frame->number != 0) {
        printf("Frame %llu on the GPU, %lld behind the present one:\n",
               (unsigned long long)frame->number, (long long)lapse_gpu_frame_delay(gpu));
        lapse_gpu_frame_walk(frame, print_node, NULL);
    }
    lapse_free(frame);
}

static bool save_picture(renderer *drawn, const char *path) {
    static uint8_t pixels[HEIGHT][WIDTH][4];
    renderer_read(drawn, pixels);
    FILE *file = fopen(path, "wb");
    if (!file) return false;
    fprintf(file, "P6 %d %d 255\n", WIDTH, HEIGHT);
    for (int i = 0; i < WIDTH * HEIGHT; i++) fwrite(pixels[i / WIDTH][i % WIDTH], 3, 1, file);
    return fclose(file) == 0;
}

int main(int argc, char **argv) {
    const long frames = argc > 1 ? strtol(argv[1], NULL, 10) : 120;
    if (frames < 1) {
        fprintf(stderr, "usage: %s [FRAMES [PICTURE.ppm]]\n", argv[0]);
        return 2;
    }
    lapse_thread_name("main");
    renderer *drawing = renderer_create(0);
    if (!drawing) {
        fputs("No device was found. Debian's software drivers will do: run `make setup`.\n",
              stderr);
        return 1;
    }
    puts(renderer_name(drawing));
    lapse_label("device", renderer_name(drawing));

    for (long frame = 1; frame <= frames; frame++) {
        lapse_frame();
        renderer_draw(drawing, frame == frames / 2 ? 24 : 1);
    }
    lapse_frame();
    print_measured_frame(renderer_gpu(drawing));

    renderer_finish(drawing);
    const bool is_fine = argc <= 2 || save_picture(drawing, argv[2]);
    if (!is_fine) perror(argv[2]);
    renderer_destroy(drawing);
    return is_fine ? 0 : 1;
}
