// Timing OpenGL: all that lapse needs is in this file. Set USE_OPENGL_ES to run it on OpenGL ES.

#include "../renderer.h"
#include "scene.h"

#include <lapse/opengl.h>
#include <stdlib.h>
#include <string.h>

enum { IN_FLIGHT = 2 };

struct renderer {
    context context;
    scene scene;
    lapse_gpu *gpu;
    bool is_software;
    GLsync fences[IN_FLIGHT];
    unsigned frame;
};

renderer *renderer_create(int number) {
    renderer *self = calloc(1, sizeof *self);
    if (!self || !context_open(&self->context, number, getenv("USE_OPENGL_ES"))) {
        free(self);
        return NULL;
    }
    scene_create(&self->scene, &self->context);
    self->is_software = strstr(renderer_name(self), "llvmpipe");

    const lapse_opengl_desc desc = {.get_proc_address = eglGetProcAddress,
                                    .wants_debug_groups = true};
    lapse_opengl_create(&desc, &self->gpu); // NULL, if it fails, is fine to go on with
    return self;
}

// Mesa's software driver holds a timestamp back until the work after it has been done too.
static void after_opening_timestamp(const renderer *self) {
    if (self->is_software) glFlush();
}

static void use_program(const renderer *self, GLuint program) {
    glUseProgram(program);
    glUniform1f(glGetUniformLocation(program, "time"), (float)self->frame / 30);
    lapse_opengl_count_program_bind();
}

static void draw(GLenum mode, GLsizei vertices, GLsizei instances) {
    glDrawArraysInstanced(mode, 0, vertices, instances);
    lapse_opengl_count_draw(mode, vertices, instances);
}

static void draw_shadows(const renderer *self, lapse_gpu_context world) {
    LAPSE_GPU_PASS(lapse_gpu_child(world, "shadow"), LAPSE_GPU_RASTER, NULL);
    glBindFramebuffer(GL_FRAMEBUFFER, self->scene.shadow_target);
    after_opening_timestamp(self);
    glViewport(0, 0, SHADOW_SIZE, SHADOW_SIZE);
    glEnable(GL_DEPTH_TEST);
    glClear(GL_DEPTH_BUFFER_BIT);
    use_program(self, self->scene.shadow_program);
    draw(GL_TRIANGLES, BOX_VERTICES, BOXES);
}

static void draw_scene(const renderer *self, lapse_gpu_context world, int load) {
    LAPSE_GPU_PASS(lapse_gpu_child(world, "scene"), LAPSE_GPU_RASTER, NULL);
    glBindFramebuffer(GL_FRAMEBUFFER, self->scene.target);
    after_opening_timestamp(self);
    glViewport(0, 0, WIDTH, HEIGHT);
    use_program(self, self->scene.lit_program);
    glClear(GL_COLOR_BUFFER_BIT);
    for (int i = 0; i < load; i++) {
        glClear(GL_DEPTH_BUFFER_BIT);
        draw(GL_TRIANGLES, BOX_VERTICES, BOXES);
    }
}

static void draw_ui(const renderer *self, lapse_gpu_context parent) {
    LAPSE_GPU_PASS(lapse_gpu_child(parent, "ui"), LAPSE_GPU_RASTER, NULL);
    after_opening_timestamp(self);
    glDisable(GL_DEPTH_TEST);
    use_program(self, self->scene.bar_program);
    draw(GL_TRIANGLE_STRIP, 4, BARS);
}

// What swapping buffers would do.
static void present(renderer *self) {
    LAPSE_SCOPE("wait for the GPU");
    self->fences[self->frame % IN_FLIGHT] = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glFlush();
    GLsync oldest = self->fences[++self->frame % IN_FLIGHT];
    if (oldest) glClientWaitSync(oldest, 0, GL_TIMEOUT_IGNORED);
    glDeleteSync(oldest);
}

void renderer_draw(renderer *self, int load) {
    const lapse_gpu_context root = lapse_gpu_start_frame(self->gpu);

    // This context has no timer of its own, so it totals its children.
    const lapse_gpu_context world = lapse_gpu_child(root, "world");
    draw_shadows(self, world);
    draw_scene(self, world, load);
    draw_ui(self, root);
    present(self);
}

void renderer_finish(renderer *self) {
    (void)self;
    glFinish();
}

void renderer_destroy(renderer *self) {
    renderer_finish(self);
    lapse_gpu_destroy(self->gpu);
    context_close(&self->context);
    free(self);
}

const char *renderer_name(const renderer *self) {
    (void)self;
    return (const char *)glGetString(GL_RENDERER);
}

lapse_gpu *renderer_gpu(const renderer *self) {
    return self->gpu;
}

void renderer_read(renderer *self, uint8_t pixels[HEIGHT][WIDTH][4]) {
    (void)self;
    for (int row = 0; row < HEIGHT; row++)
        glReadPixels(0, HEIGHT - 1 - row, WIDTH, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixels[row]);
}
