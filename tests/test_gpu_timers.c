// Contexts, timers and the measured frame, on a simulated device.

#include "support/simulated_gpu.h"

static lapse_gpu_context next_frame(sim_gpu *sim) {
    pass(16 * MS);
    lapse_frame();
    return lapse_gpu_start_frame(sim->gpu);
}

// An immediate device asks for results a frame after it has issued them.
static const lapse_gpu_frame *measure(sim_gpu *sim) {
    next_frame(sim);
    next_frame(sim);
    return keep((void *)lapse_gpu_frame_read(sim->gpu));
}

static void assert_node(const lapse_gpu_node *node, const char *name, uint32_t depth, int64_t time,
                        int64_t self, int64_t total) {
    assert_string_equal(node->name, name);
    assert_int_equal(node->depth, depth);
    assert_int_equal(node->time, time);
    assert_int_equal(node->self, self);
    assert_int_equal(node->total, total);
}

TEST(nothing_is_measured_at_first) {
    sim_gpu sim = {.is_immediate = true};
    lapse_gpu *gpu = sim_start(&sim);
    const lapse_gpu_frame *frame = measure(&sim);
    assert_true(frame->number == 0 && frame->node_count == 1 && frame->busy == LAPSE_ABSENT);
    assert_node(frame->nodes, "root", 0, LAPSE_ABSENT, LAPSE_ABSENT, LAPSE_ABSENT);
    assert_true(lapse_gpu_frame_delay(gpu) == LAPSE_ABSENT && lapse_gpu_is_enabled(gpu));
    assert_int_equal(sim.blocks_made, 0);
    lapse_gpu_destroy(gpu);
}

static bool visit_until_blur(const lapse_gpu_node *node, void *visits) {
    ++*(int *)visits;
    return strcmp(node->name, "blur") != 0;
}

TEST(the_tree_totals_timers_however_they_nest) {
    sim_gpu sim = {.is_immediate = true};
    lapse_gpu *gpu = sim_start(&sim);
    const lapse_gpu_context root = next_frame(&sim), post = lapse_gpu_child(root, "post"),
                            scene = lapse_gpu_child(root, "scene"),
                            apart = lapse_gpu_child(root, "apart");
    lapse_gpu_child(root, "unused");

    lapse_gpu_timer timer = lapse_gpu_begin(scene, LAPSE_GPU_RASTER, NULL); // encloses its children
    sim_work(&sim, NULL, 100);
    sim_pass(&sim, scene, "sky", NULL, 20);
    sim_pass(&sim, scene, "nothing", NULL, 0);
    lapse_gpu_end(&timer);
    lapse_gpu_end(&timer);
    sim_pass(&sim, post, "blur", NULL, 3); // runs twice, under a context with no timer
    sim_pass(&sim, post, "blur", NULL, 4);
    sim_work(&sim, NULL, 5000);
    sim_pass(&sim, root, "apart", NULL, 1000); // has a timer, and a child outside it
    sim_pass(&sim, apart, "after", NULL, 2000);

    const lapse_gpu_frame *frame = measure(&sim);
    assert_true(frame->number == 1 && frame->cpu_frame == 1 && !frame->has_gaps);
    assert_int_equal(frame->busy, 3127);
    assert_int_equal(frame->latency, 32 * MS);
    assert_int_equal(lapse_gpu_frame_delay(gpu), 2);
    assert_int_equal(frame->node_count, 8);
    assert_node(&frame->nodes[0], "root", 0, LAPSE_ABSENT, LAPSE_ABSENT, 3127);
    assert_node(&frame->nodes[1], "post", 1, LAPSE_ABSENT, LAPSE_ABSENT, 7);
    assert_node(&frame->nodes[2], "blur", 2, 7, 7, 7);
    assert_node(&frame->nodes[3], "scene", 1, 120, 100, 120);
    assert_node(&frame->nodes[4], "sky", 2, 20, 20, 20);
    assert_node(&frame->nodes[5], "nothing", 2, 0, 0, 0);
    assert_node(&frame->nodes[6], "apart", 1, 1000, 1000, 3000);
    assert_node(&frame->nodes[7], "after", 2, 2000, 2000, 2000);
    assert_int_equal(frame->nodes[2].runs, 2);
    int visits = 0;
    lapse_gpu_frame_walk(frame, visit_until_blur, &visits);
    assert_int_equal(visits, 3);
    assert_int_equal(sim.open_labels, 0);

    // A context that does not run this time has no old result, and the snapshot stays as it was.
    sim_pass(&sim, post, "blur", NULL, 9);
    assert_int_equal(measure(&sim)->node_count, 3);
    assert_int_equal(frame->nodes[2].time, 7);
    lapse_gpu_destroy(gpu);
}

TEST(a_sample_has_every_field) {
    sim_gpu sim = {.latency = 50 * US}, second = {0};
    lapse_gpu *gpu = sim_start(&sim);
    lapse_gpu_name_queue(gpu, &sim.queue, "graphics");
    const lapse_gpu_context rays = lapse_gpu_child(next_frame(&sim), "rays");
    sim_commands *commands = sim_record(&sim, sim_make_commands(), 0);
    for (uint32_t i = 0; i < 2; i++) {
        lapse_gpu_timer timer =
            lapse_gpu_begin_merged(rays, LAPSE_GPU_RAY_TRACING, commands, 3 + i);
        sim_work(&sim, commands, MS);
        lapse_gpu_end(&timer);
    }
    const int64_t submitted = lapse_now();
    sim_submit(&sim, &sim.queue, commands);
    next_frame(&sim);

    const sim_samples samples = take_samples();
    const lapse_gpu_sample sample = sample_of(samples, "rays", 1),
                           probe = sample_of(samples, NULL, 0);
    assert_true(sample.submitted == submitted && sample.collected == submitted + 16 * MS &&
                sample.duration == MS);
    assert_true(sample.frame_id == 1 && sample.session == 1 && sample.identity == rays.identity);
    assert_true(sample.index == 1 && sample.logical_count == 4 &&
                sample.kind == LAPSE_GPU_RAY_TRACING);
    assert_true(sample.is_placed && sample.begin == submitted + 1050 * US &&
                sample.end == sample.begin + MS);
    assert_in_range(sample.uncertainty, 1, 2 * US);
    assert_string_equal(sample.queue, "graphics");
    assert_true(probe.duration == 2 * MS && probe.identity == 0 && !probe.is_placed &&
                probe.frame_id == 1);
    assert_int_equal(lapse_gpu_status_get(sim_start(&second)).session, 2);
    lapse_gpu_destroy(gpu);
    lapse_gpu_destroy(second.gpu);
}

TEST(the_switch_works_at_any_moment) {
    sim_gpu sim = {.is_immediate = true};
    lapse_gpu *gpu = sim_start(&sim);
    const lapse_gpu_context root = next_frame(&sim);
    lapse_gpu_timer on =
        lapse_gpu_begin(lapse_gpu_child(root, "begun while on"), LAPSE_GPU_RASTER, NULL);
    lapse_gpu_set_enabled(gpu, false);
    sim_work(&sim, NULL, 10);
    lapse_gpu_end(&on);
    lapse_gpu_timer off =
        lapse_gpu_begin(lapse_gpu_child(root, "begun while off"), LAPSE_GPU_RASTER, NULL);
    lapse_gpu_set_enabled(gpu, true);
    lapse_gpu_end(&off);
    lapse_set_enabled(false);
    assert_false(lapse_gpu_is_enabled(gpu));
    sim_pass(&sim, root, "all is off", NULL, 10);
    lapse_set_enabled(true);

    const lapse_gpu_frame *frame = measure(&sim);
    assert_true(frame->has_gaps && frame->busy == LAPSE_ABSENT && frame->node_count == 2);
    assert_int_equal(frame->nodes[1].time, 10);
    assert_int_equal(take_samples().count, 1);
    assert_int_equal(sim.open_labels, 0);
    assert_missing(gpu, 0, 0, 0, 0);
    assert_number(save_and_report(), "scopes.begun while off.calls", 1);
    lapse_gpu_destroy(gpu);
}

TEST(contexts_are_reused_and_trim_loses_nothing) {
    sim_gpu sim = {.is_immediate = true};
    lapse_gpu *gpu = sim_start(&sim);
    const lapse_gpu_context root = next_frame(&sim), b = lapse_gpu_child(root, "b"),
                            a = lapse_gpu_child(root, "a");
    assert_int_equal(lapse_gpu_child(next_frame(&sim), "a").identity, a.identity);
    assert_int_not_equal(lapse_gpu_child(b, "a").identity, a.identity);
    assert_string_equal(lapse_key_name(a.identity), "a");
    lapse_gpu_context children[3];
    assert_int_equal(lapse_gpu_children(root, children, 3), 2);
    assert_true(children[0].identity == b.identity && children[1].identity == a.identity);

    for (int i = 0; i < 200; i++) sim_pass(&sim, root, "a", NULL, 1);
    assert_int_equal(measure(&sim)->nodes[1].runs, 200);
    assert_true(lapse_gpu_has_timer(a) && !lapse_gpu_has_timer(b));
    sim_pass(&sim, root, "b", NULL, 5);
    next_frame(&sim);
    assert_int_equal(sim.blocks, 4);
    lapse_gpu_trim(gpu);
    assert_int_equal(sim.blocks, 1);
    assert_true(!lapse_gpu_has_timer(a) && lapse_gpu_frame_delay(gpu) == LAPSE_ABSENT);
    assert_node(&measure(&sim)->nodes[1], "b", 1, 5, 5, 5);
    lapse_gpu_destroy(gpu);
    assert_int_equal(sim.blocks, 0);
}

static _Atomic int allocations;

// The linker sends the program's calls here, and these to the C library.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define COUNTED(name, parameters, ...)     \
    void *__real_##name parameters;        \
    void *__wrap_##name parameters;        \
    void *__wrap_##name parameters {       \
        allocations++;                     \
        return __real_##name(__VA_ARGS__); \
    }
COUNTED(malloc, (size_t bytes), bytes)
COUNTED(calloc, (size_t count, size_t bytes), count, bytes)
COUNTED(realloc, (void *old, size_t bytes), old, bytes)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

TEST(a_steady_state_allocates_nothing) {
    sim_gpu buffered = {.latency = 20 * MS}, immediate = {.latency = 20 * MS, .is_immediate = true};
    sim_commands *commands[] = {sim_make_commands(), sim_make_commands(), sim_make_commands()};
    sim_start(&buffered);
    sim_start(&immediate);
    for (int frame = 0; frame < 300; frame++) {
        if (frame == 12) allocations = 0;
        const lapse_gpu_context root = next_frame(&buffered),
                                other = lapse_gpu_start_frame(immediate.gpu);
        sim_commands *now = sim_record(&buffered, commands[frame % 3], LAPSE_GPU_ONCE);
        for (int i = 0; i < 100; i++) {
            sim_pass(&buffered, root, i % 2 ? "odd" : "even", now, US);
            sim_pass(&immediate, other, "all", NULL, US);
        }
        sim_submit(&buffered, &buffered.queue, now);
    }
    assert_int_equal(allocations, 0);
    assert_int_equal(lapse_gpu_frame_delay(buffered.gpu), 2);
    sim_wait(&buffered.queue);
    for (sim_gpu *sim = &buffered; sim; sim = sim == &buffered ? &immediate : NULL) {
        lapse_gpu_poll(sim->gpu);
        assert_int_equal(lapse_gpu_status_get(sim->gpu).measured, 300 * 100);
        lapse_gpu_destroy(sim->gpu);
    }
}

TEST(a_forgotten_end_spoils_only_its_own_frame) {
    sim_gpu sim = {.is_immediate = true};
    lapse_gpu *gpu = sim_start(&sim);
    for (int frame = 1; frame <= 5; frame++) {
        const lapse_gpu_context root = next_frame(&sim);
        LAPSE_SCOPE("frame");
        if (frame == 2) lapse_gpu_begin(lapse_gpu_child(root, "forgotten"), LAPSE_GPU_RASTER, NULL);
        sim_pass(&sim, root, "kept", NULL, frame * US);
    }
    measure(&sim);
    const sim_samples samples = take_samples();
    assert_int_equal(samples.count, 5 + 4);
    assert_int_equal(sample_of(samples, NULL, 1).duration, 3 * US);
    assert_missing(gpu, 0, 0, 1, 0);
    lapse_gpu_destroy(gpu);
}

TEST(no_device_still_times_the_cpu) {
    use_fake_clock();
    lapse_gpu *gpu = (lapse_gpu *)&gpu;
    assert_int_equal(lapse_gpu_create(&(lapse_gpu_desc){.api = "incomplete"}, &gpu),
                     LAPSE_ERR_ARGUMENT);
    assert_null(gpu);
    {
        LAPSE_GPU_PASS(lapse_gpu_child(lapse_gpu_start_frame(gpu), "shadow"), LAPSE_GPU_RASTER,
                       NULL);
        LAPSE_GPU_PASS((lapse_gpu_context){0}, (lapse_gpu_kind)77, NULL);
        pass(MS);
    }
    lapse_gpu_poll(gpu);
    lapse_gpu_trim(gpu);
    assert_int_equal(((const lapse_gpu_frame *)keep((void *)lapse_gpu_frame_read(gpu)))->number, 0);
    lapse_gpu_destroy(gpu);
    json run = save_and_report();
    assert_number(run, "scopes.shadow.total_ms", 1);
    assert_int_equal(length_at(run, "gpu"), 0);
    assert_absent(run, "gpu_coverage");
}

// Random trees of timers, against totals that are worked out as they are recorded.
// NOLINTNEXTLINE(misc-no-recursion)
static int64_t nest(sim_gpu *sim, lapse_gpu_context parent, int depth, int64_t *self) {
    const uint32_t name = random_below(3);
    const lapse_gpu_context context = lapse_gpu_child(parent, (char[]){(char)('a' + name), '\0'});
    LAPSE_GPU_PASS(context, LAPSE_GPU_COMPUTE, NULL);
    int64_t total = random_below(1000);
    self[name] += total;
    sim_work(sim, NULL, total);
    for (uint32_t i = depth < 5 ? random_below(3) : 0; i > 0; i--)
        total += nest(sim, random_below(2) ? context : parent, depth + 1, self);
    return total;
}

TEST(self_times_add_up_in_random_trees) {
    sim_gpu sim = {.is_immediate = true, .valid_bits = 32, .offset = UINT32_MAX - 100 * MS};
    sim_start(&sim);
    seed_random(4);
    int64_t self[3] = {0};
    for (int round = 0; round < 100; round++) {
        int64_t total = 0, sum = 0;
        const lapse_gpu_context root = next_frame(&sim);
        for (int i = 0; i < 5; i++) total += nest(&sim, root, 0, self);
        const lapse_gpu_frame *frame = measure(&sim);
        for (size_t i = 1; i < frame->node_count; i++)
            sum += frame->nodes[i].runs ? frame->nodes[i].self : 0;
        assert_true(frame->busy == total && frame->nodes[0].total == total && sum == total);
    }
    lapse_gpu_destroy(sim.gpu);
    json run = save_and_report();
    assert_number(run, "gpu.b.self_ms", (double)self[1] / 1e6);
    assert_true(number_at(run, "gpu.b.total_ms") < (double)(self[0] + self[1] + self[2]) / 1e6);
}

RUN_TESTS(CASE(nothing_is_measured_at_first), CASE(the_tree_totals_timers_however_they_nest),
          CASE(a_sample_has_every_field), CASE(the_switch_works_at_any_moment),
          CASE(contexts_are_reused_and_trim_loses_nothing), CASE(a_steady_state_allocates_nothing),
          CASE(a_forgotten_end_spoils_only_its_own_frame), CASE(no_device_still_times_the_cpu),
          CASE(self_times_add_up_in_random_trees))
