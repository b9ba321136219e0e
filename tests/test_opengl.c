// The OpenGL back end on a real driver, as OpenGL and as OpenGL ES.

#include "opengl/context.h"
#include "support/simulated_gpu.h"

#include <GLES2/gl2ext.h>
#include <lapse/opengl.h>

enum { GL_QUERY_BUFFER = 0x9192, GL_QUERY_BUFFER_BINDING };

static struct {
    const char *version, *extensions;
    bool is_disjoint, has_no_bits, is_lost;
} pretend;

// ---- What lapse is given for a loader, which lets one driver stand in for several ----

static const GLubyte *get_string(GLenum name) {
    const char *made_up = name == GL_VERSION ? pretend.version : pretend.extensions;
    return made_up ? (const GLubyte *)made_up : glGetString(name);
}

static void get_integer(GLenum name, GLint *value) {
    glGetIntegerv(name, value);
    if (name == GL_GPU_DISJOINT_EXT) *value = pretend.is_disjoint, pretend.is_disjoint = false;
}

static void get_no_bits(GLenum target, GLenum name, GLint *value) {
    (void)target, (void)name;
    *value = 0;
}

static void get_nothing(GLuint query, GLenum name, const GLuint64 *value) {
    (void)query, (void)name, (void)value;
}

static lapse_opengl_function load(const char *name) {
    assert_true(!strstr(name, "Flush") && !strstr(name, "Finish") && !strstr(name, "GetError"));
    if (strcmp(name, "glGetString") == 0) return (lapse_opengl_function)get_string;
    if (strcmp(name, "glGetIntegerv") == 0) return (lapse_opengl_function)get_integer;
    if (strstr(name, "glGetQueryiv") && pretend.has_no_bits)
        return (lapse_opengl_function)get_no_bits;
    if (strstr(name, "ui64v") && pretend.is_lost) return (lapse_opengl_function)get_nothing;
    return eglGetProcAddress(name);
}

static void *load_as_sdl2_does(const char *name) {
    const lapse_opengl_function function = load(name);
    void *pointer;
    memcpy(&pointer, &function, sizeof pointer);
    return pointer;
}

static lapse_gpu *open_context(context *gl, bool is_es) {
    lapse_gpu *gpu;
    assert_true(context_open(gl, 0, is_es));
    assert_ok(lapse_opengl_create(&(lapse_opengl_desc){load, .wants_debug_groups = true}, &gpu));
    return gpu;
}

static void close_context(context *gl, lapse_gpu *gpu) {
    context_make_current(gl);
    lapse_gpu_destroy(gpu);
    assert_int_equal(glGetError(), GL_NO_ERROR);
    context_close(gl);
}

static GLint integer(GLenum name) {
    GLint value = 0;
    glGetIntegerv(name, &value);
    return value;
}

static sim_samples run_pass(lapse_gpu *gpu, const char *name) {
    lapse_gpu_timer timer =
        lapse_gpu_begin(lapse_gpu_child(lapse_gpu_start_frame(gpu), name), LAPSE_GPU_RASTER, NULL);
    lapse_gpu_end(&timer);
    glFinish();
    lapse_gpu_poll(gpu);
    return take_samples();
}

TEST(two_contexts_keep_their_own_timers) {
    context desktop, embedded;
    lapse_gpu *first = open_context(&desktop, false), *second = open_context(&embedded, true);
    for (int frame = 0; frame < 20; frame++) {
        context_make_current(frame % 2 ? &desktop : &embedded);
        const int64_t before = lapse_now();
        const lapse_gpu_sample sample =
            sample_of(run_pass(frame % 2 ? first : second, "pass"), "pass", 0);
        assert_true(sample.session == (frame % 2 ? 1 : 2) && sample.submitted >= before - US &&
                    sample.collected <= lapse_now());
        assert_true(!sample.is_placed ||
                    (sample.begin >= sample.submitted && sample.end <= sample.collected));
    }
    assert_true(lapse_gpu_status_get(first).placed > 0 && lapse_gpu_status_get(second).placed > 0);
    close_context(&desktop, first);
    close_context(&embedded, second);
    assert_number(save_and_report(), "lost.gpu", 0);
}

TEST(debug_groups_balance_and_never_overflow) {
    for (int is_es = 0; is_es < 2; is_es++) {
        context gl;
        lapse_gpu *gpu = open_context(&gl, is_es);
        lapse_gpu_timer timers[60];
        const GLint depth = integer(GL_DEBUG_GROUP_STACK_DEPTH_KHR);
        for (int i = 0; i < 60; i++) {
            timers[i] = lapse_gpu_begin(lapse_gpu_child(lapse_gpu_root(gpu), "deep"),
                                        LAPSE_GPU_RASTER, NULL);
            assert_int_equal(integer(GL_DEBUG_GROUP_STACK_DEPTH_KHR),
                             depth + (i < 32 ? i + 1 : 32));
        }
        lapse_gpu_set_enabled(gpu, false);
        for (int i = 60; i-- > 0;) lapse_gpu_end(&timers[i]);
        assert_int_equal(integer(GL_DEBUG_GROUP_STACK_DEPTH_KHR), depth);
        glFinish();
        close_context(&gl, gpu);
        assert_int_equal(take_samples().count, 60);
    }
}

TEST(the_hosts_state_and_errors_are_left_alone) {
    context gl;
    lapse_gpu *gpu = open_context(&gl, false);
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_QUERY_BUFFER, buffer);
    glEnable(0xbad);
    assert_non_null(find_sample(run_pass(gpu, "pass"), "pass", 0));
    assert_int_equal(integer(GL_QUERY_BUFFER_BINDING), buffer);
    assert_int_equal(glGetError(), GL_INVALID_ENUM);
    close_context(&gl, gpu);
}

TEST(a_disjoint_flag_drops_the_results) {
    context gl;
    pretend.is_disjoint = true; // from before lapse began
    lapse_gpu *gpu = open_context(&gl, true);
    assert_non_null(find_sample(run_pass(gpu, "good"), "good", 0));
    pretend.is_disjoint = true;
    assert_null(find_sample(run_pass(gpu, "bad"), "bad", 0));
    assert_non_null(find_sample(run_pass(gpu, "good"), "good", 0));
    assert_missing(gpu, 0, 1, 0, 0);
    close_context(&gl, gpu);
}

TEST(old_and_broken_drivers_are_survived) {
    static const struct {
        const char *version, *extensions;
        bool has_no_bits, is_lost, is_timed;
    } drivers[] = {{"2.1 Old", "GL_ARB_timer_query2 GL_EXT_timer_query", .is_timed = false},
                   {"2.1 Old", "GL_ARB_timer_query GL_other", .is_timed = true},
                   {"OpenGL ES 2.0 Old", "GL_EXT_disjoint_timer_query", .is_timed = true},
                   {"OpenGL ES-CM 1.1", "", .is_timed = false},
                   {.has_no_bits = true},
                   {.is_lost = true}};
    for (size_t i = 0; i < COUNT(drivers); i++) {
        context gl;
        pretend = (__typeof__(pretend)){drivers[i].version, drivers[i].extensions, false,
                                        drivers[i].has_no_bits, drivers[i].is_lost};
        lapse_gpu *gpu = open_context(&gl, drivers[i].version && drivers[i].version[0] == 'O');
        assert_int_equal(find_sample(run_pass(gpu, "pass"), "pass", 0) != NULL,
                         drivers[i].is_timed);
        assert_missing(gpu, 0, drivers[i].is_lost, 0, !drivers[i].is_timed && !drivers[i].is_lost);
        close_context(&gl, gpu);
    }
    lapse_gpu *gpu;
    assert_int_equal(
        lapse_opengl_create(&(lapse_opengl_desc){.get_proc_pointer = load_as_sdl2_does}, &gpu),
        LAPSE_ERR_STATE);
    assert_int_equal(lapse_opengl_create(&(lapse_opengl_desc){0}, &gpu), LAPSE_ERR_ARGUMENT);
}

TEST(primitives_are_counted_by_mode) {
    // Triangles in 0, 2, 3, 5, 6 and 13 vertices, for each mode from GL_POINTS to GL_PATCHES.
    static const int32_t counts[] = {0, 2, 3, 5, 6, 13};
    static const int64_t triangles[15][6] = {
        [4] = {0, 0, 1, 1, 2, 4},  [5] = {0, 0, 1, 3, 4, 11}, [6] = {0, 0, 1, 3, 4, 11},
        [7] = {0, 0, 0, 2, 2, 6},  [8] = {0, 0, 0, 2, 4, 10}, [9] = {0, 0, 1, 3, 4, 11},
        [12] = {0, 0, 0, 0, 1, 2}, [13] = {0, 0, 0, 0, 1, 4}};
    lapse_set_armed(true);
    lapse_frame();
    for (uint32_t mode = 0; mode < COUNT(triangles); mode++) {
        for (size_t i = 0; i < COUNT(counts); i++) {
            lapse_opengl_count_draw(mode, counts[i], INT32_MAX);
            lapse_opengl_count_multi_draw(mode, (int32_t[]){counts[i], -1, counts[i]}, 3);
            lapse_opengl_count_draw(mode, -3, -3);
            if (i == 1) lapse_opengl_count_program_bind();
            lapse_frame();
            const lapse_profile *profile = keep((void *)lapse_profile_read());
            const int64_t times = (int64_t)INT32_MAX + 2,
                          expected[] = {3, i == 1, times * counts[i], times * triangles[mode][i]};
            assert_int_equal(profile->tally_count, 4);
            assert_string_equal(profile->tallies[3].name, "triangles");
            for (size_t tally = 0; tally < 4; tally++)
                assert_int_equal(profile->tallies[tally].amount, expected[tally]);
        }
    }
}

TEST(the_example_runs_on_both) {
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
    for (int is_es = 0; is_es < 2; is_es++) {
        if (is_es) setenv("USE_OPENGL_ES", "1", 1);
        const outcome result =
            lapse("record", "-o", "run.lapse", "--", EXAMPLES "/opengl", "20", "picture.ppm");
        assert_int_equal(result.status, 0);
        assert_has(result.out, "      shadow");
        const file_bytes picture = read_file("picture.ppm");
        assert_non_null(memmem(picture.bytes, picture.size, "\xff", 1));
        json run = report("run.lapse");
        assert_number(run, "gpu.shadow.count", 20);
        assert_true(number_at(run, "gpu.scene.total_ms") > 0 &&
                    number_at(run, "gpu.ui.cpu_ms") > 0);
        assert_number(run, "counters.triangles.min", 2 * 65 * 12 + 12 * 2);
        assert_number(run, "gpu_coverage.frames", 20);
        assert_number(run, "lost.gpu", 0);
    }
}

RUN_TESTS(CASE(two_contexts_keep_their_own_timers), CASE(debug_groups_balance_and_never_overflow),
          CASE(the_hosts_state_and_errors_are_left_alone), CASE(a_disjoint_flag_drops_the_results),
          CASE(old_and_broken_drivers_are_survived), CASE(primitives_are_counted_by_mode),
          CASE(the_example_runs_on_both))
