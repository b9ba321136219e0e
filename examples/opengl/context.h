// An OpenGL context without a window.

#ifndef CONTEXT_H
#define CONTEXT_H

#include <EGL/egl.h>
#include <GLES3/gl3.h> // what the example calls is also in OpenGL 3.3
#include <stdbool.h>

typedef struct context {
    EGLDisplay display;
    EGLContext handle;
    bool is_es;
} context;

/// Makes an OpenGL 3.3 or OpenGL ES 3.0 context current on the `number`th device that has one.
/// False if there are not that many.
bool context_open(context *self, int number, bool is_es);
void context_make_current(const context *self);
void context_close(context *self);

#endif
