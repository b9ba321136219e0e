// The work to be timed: pillars that cast shadows, and bars drawn over them. Nothing in it is about
// lapse. The shaders make up their own geometry.

#ifndef SCENE_H
#define SCENE_H

#include "context.h"

enum { SHADOW_SIZE = 512, BOXES = 1 + 8 * 8, BOX_VERTICES = 36, BARS = 12 };

/// Its objects go with the context.
typedef struct scene {
    GLuint shadow_target, target;
    GLuint shadow_program, lit_program, bar_program; ///< Each has the uniform "time".
} scene;

void scene_create(scene *self, const context *current);

#endif
