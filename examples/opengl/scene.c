#include "scene.h"

#include "../renderer.h"

#include <stdio.h>
#include <stdlib.h>

// Box 0 is the floor. Instances past the last box draw them all again.
static const char boxes[] =
    "uniform float time;\n"
    "vec3 box_corner(out vec3 normal) {\n"
    "    int box = gl_InstanceID % 65, face = gl_VertexID / 6, corner = int[](0, 1, 2, 2, 1, "
    "3)[gl_VertexID % 6];\n"
    "    vec3 at = vec3(face & 1, corner & 1, corner >> 1);\n"
    "    normal = vec3(at.x * 2.0 - 1.0, 0, 0);\n"
    "    for (int i = 0; i < face / 2; i++) at = at.zxy, normal = normal.zxy;\n"
    "    if (box == 0) return (at - vec3(0.5, 1, 0.5)) * vec3(10, 0.1, 10);\n"
    "    vec2 cell = vec2((box - 1) % 8, (box - 1) / 8) - 3.7;\n"
    "    return vec3(cell.x, 0, cell.y) + at * vec3(0.4, 1.1 + sin(time + length(cell)), 0.4);\n"
    "}\n"
    "vec3 seen_from(vec3 eye, vec3 at) {\n"
    "    vec3 back = normalize(eye), right = normalize(cross(vec3(0, 1, 0), back));\n"
    "    return vec3(dot(at, right), dot(at, cross(back, right)), -dot(at, back)) / 8.0;\n"
    "}\n"
    "const vec3 sun = vec3(-3, 4, 2);\n";

static const char shadow_vertex[] =
    "void main() { vec3 normal; gl_Position = vec4(seen_from(sun, box_corner(normal)), 1); }\n";

static const char lit_vertex[] =
    "out vec3 in_sun;\n"
    "out float facing;\n"
    "void main() {\n"
    "    vec3 normal, at = box_corner(normal);\n"
    "    in_sun = seen_from(sun, at + 0.1 * normal) * 0.5 + 0.5;\n"
    "    facing = max(dot(normal, normalize(sun)), 0.0);\n"
    "    gl_Position = vec4(seen_from(vec3(3, 3, 5), at) * vec3(1.2, 1.6, 1), 1);\n"
    "}\n";

static const char lit_fragment[] =
    "uniform highp sampler2DShadow shadows;\n"
    "in vec3 in_sun;\n"
    "in float facing;\n"
    "out vec4 colour;\n"
    "void main() {\n"
    "    float lit = 0.0;\n"
    "    for (int i = 0; i < 25; i++)\n"
    "        lit += texture(shadows, in_sun + vec3(i % 5 - 2, i / 5 - 2, 0) / 512.0) / 25.0;\n"
    "    colour = vec4(vec3(0.2, 0.25, 0.35) + vec3(0.9, 0.7, 0.5) * lit * facing, 1);\n"
    "}\n";

static const char bar_vertex[] =
    "void main() {\n"
    "    float bar = float(gl_InstanceID), height = 0.15 + 0.1 * sin(3.0 * time + bar);\n"
    "    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);\n"
    "    gl_Position = vec4(vec2(bar * 0.05, 0) - 0.95 + corner * vec2(0.04, height), 0, 1);\n"
    "}\n";

static const char bar_fragment[] = "out vec4 colour;\n"
                                   "void main() { colour = vec4(0.3, 1, 0.5, 1); }\n";

static GLuint link_program(const context *current, const char *vertex, const char *fragment) {
    const char *version =
        current->is_es ? "#version 300 es\nprecision highp float;\n" : "#version 330 core\n";
    const char *sources[2][3] = {{version, boxes, vertex}, {version, "", fragment}};
    const GLuint program = glCreateProgram();
    for (int i = 0; i < 2; i++) {
        const GLuint shader = glCreateShader(i == 0 ? GL_VERTEX_SHADER : GL_FRAGMENT_SHADER);
        glShaderSource(shader, 3, sources[i], NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    GLint is_linked;
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &is_linked);
    if (is_linked) return program;
    char log[1024];
    glGetProgramInfoLog(program, sizeof log, NULL, log);
    fprintf(stderr, "A shader did not link: %s\n", log);
    exit(1);
}

static void attach_buffer(GLenum attachment, GLenum format) {
    GLuint buffer;
    glGenRenderbuffers(1, &buffer);
    glBindRenderbuffer(GL_RENDERBUFFER, buffer);
    glRenderbufferStorage(GL_RENDERBUFFER, format, WIDTH, HEIGHT);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, attachment, GL_RENDERBUFFER, buffer);
}

void scene_create(scene *self, const context *current) {
    GLuint no_vertices, shadows;
    glGenVertexArrays(1, &no_vertices);
    glBindVertexArray(no_vertices);

    glGenTextures(1, &shadows);
    glBindTexture(GL_TEXTURE_2D, shadows);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_DEPTH_COMPONENT24, SHADOW_SIZE, SHADOW_SIZE, 0,
                 GL_DEPTH_COMPONENT, GL_UNSIGNED_INT, NULL);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE);
    glGenFramebuffers(1, &self->shadow_target);
    glBindFramebuffer(GL_FRAMEBUFFER, self->shadow_target);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_TEXTURE_2D, shadows, 0);
    glDrawBuffers(1, &(GLenum){GL_NONE});
    glReadBuffer(GL_NONE);

    glGenFramebuffers(1, &self->target);
    glBindFramebuffer(GL_FRAMEBUFFER, self->target);
    attach_buffer(GL_COLOR_ATTACHMENT0, GL_RGBA8);
    attach_buffer(GL_DEPTH_ATTACHMENT, GL_DEPTH_COMPONENT24);

    self->shadow_program = link_program(current, shadow_vertex, "void main() {}\n");
    self->lit_program = link_program(current, lit_vertex, lit_fragment);
    self->bar_program = link_program(current, bar_vertex, bar_fragment);
}
