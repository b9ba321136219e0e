// What the host hands to OpenGL in each frame.

#include <lapse/opengl.h>
#include <stdatomic.h>

enum {
    GL_TRIANGLES = 4,
    GL_TRIANGLE_STRIP,
    GL_TRIANGLE_FAN,
    GL_QUADS,
    GL_QUAD_STRIP,
    GL_POLYGON,
    GL_TRIANGLES_ADJACENCY = 12,
    GL_TRIANGLE_STRIP_ADJACENCY
};

enum { DRAW_CALLS, PROGRAM_BINDS, VERTICES, TRIANGLES, TALLIES };

// All four appear together, so that one that stays at zero is a measured zero.
static const _Atomic lapse_key *keys(void) {
    static const char *const names[TALLIES] = {"drawCalls", "programBinds", "vertices",
                                               "triangles"};
    static _Atomic lapse_key known[TALLIES];
    if (known[TALLIES - 1] != 0 || !lapse_is_enabled()) return known;
    for (size_t i = 0; i < TALLIES; i++) {
        const lapse_key key = lapse_key_register(names[i]);
        lapse_tally(key, 0);
        known[i] = key;
    }
    return known;
}

// Vertices that do not complete a primitive are ignored, as the driver ignores them.
static int64_t triangles_in(uint32_t mode, int64_t vertices) {
    if (vertices < 3) return 0;
    switch (mode) {
    case GL_TRIANGLES: return vertices / 3;
    case GL_TRIANGLE_STRIP:
    case GL_TRIANGLE_FAN:
    case GL_POLYGON: return vertices - 2;
    case GL_QUADS: return vertices / 4 * 2;
    case GL_QUAD_STRIP: return (vertices - 2) / 2 * 2;
    case GL_TRIANGLES_ADJACENCY: return vertices / 6;
    case GL_TRIANGLE_STRIP_ADJACENCY: return (vertices - 4) / 2;
    default: return 0; // points, lines and patches
    }
}

static void add_draw(int64_t vertices, int64_t triangles) {
    const _Atomic lapse_key *key = keys();
    lapse_tally(key[DRAW_CALLS], 1);
    lapse_tally(key[VERTICES], vertices);
    lapse_tally(key[TRIANGLES], triangles);
}

void lapse_opengl_count_draw(uint32_t mode, int32_t count, int32_t instances) {
    const int64_t times = count > 0 && instances > 0 ? instances : 0;
    add_draw(times * count, times * triangles_in(mode, count));
}

void lapse_opengl_count_multi_draw(uint32_t mode, const int32_t *counts, int32_t draws) {
    int64_t vertices = 0, triangles = 0;
    for (int32_t i = 0; counts && i < draws; i++) {
        vertices += counts[i] > 0 ? counts[i] : 0;
        triangles += triangles_in(mode, counts[i]);
    }
    add_draw(vertices, triangles);
}

void lapse_opengl_count_program_bind(void) {
    lapse_tally(keys()[PROGRAM_BINDS], 1);
}
