// What the Vulkan and the OpenGL example each provide. Both draw offscreen, with no window.

#ifndef RENDERER_H
#define RENDERER_H

#include <lapse/gpu.h>

enum { WIDTH = 320, HEIGHT = 240 };

typedef struct renderer renderer;

/// Uses the system's `number`th device that works, from zero. NULL if there are not that many.
renderer *renderer_create(int number);
void renderer_destroy(renderer *self);

const char *renderer_name(const renderer *self);
lapse_gpu *renderer_gpu(const renderer *self);

/// Submits a frame, first waiting if two are in flight. Its "scene" pass does `load` times the
/// work.
void renderer_draw(renderer *self, int load);

/// Waits for every frame.
void renderer_finish(renderer *self);

/// After renderer_finish: the last picture, as rows of RGBA from the top.
void renderer_read(renderer *self, uint8_t pixels[HEIGHT][WIDTH][4]);

#endif
