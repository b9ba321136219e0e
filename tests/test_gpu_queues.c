// Command buffers that are submitted out of order, again or never, and queues that overlap.

#include "support/simulated_gpu.h"

#include <pthread.h>

static lapse_gpu_context next_frame(sim_gpu *sim) {
    pass(16 * MS);
    return lapse_gpu_start_frame(sim->gpu);
}

static sim_commands *with_pass(sim_gpu *sim, const char *name, int64_t ns, uint32_t flags) {
    sim_commands *commands = sim_record(sim, sim_make_commands(), flags);
    sim_pass(sim, lapse_gpu_root(sim->gpu), name, commands, ns);
    return commands;
}

TEST(one_never_submitted_and_two_in_reverse) {
    sim_gpu sim = {0};
    lapse_gpu *gpu = sim_start(&sim);
    next_frame(&sim);
    sim_commands *never = with_pass(&sim, "never", MS, 0),
                 *first = with_pass(&sim, "first", 2 * MS, 0),
                 *second = with_pass(&sim, "second", 3 * MS, 0),
                 *late = with_pass(&sim, "late", 4 * MS, LAPSE_GPU_ONCE);
    const int64_t start = sim_submit(&sim, &sim.queue, second);
    sim_submit(&sim, &sim.queue, first);
    next_frame(&sim);
    const sim_samples samples = take_samples();
    assert_true(sample_of(samples, "second", 0).begin == start &&
                sample_of(samples, "second", 0).frame_id == 1);
    assert_true(sample_of(samples, "first", 0).begin == start + 3 * MS &&
                sample_of(samples, "first", 0).frame_id == 2);
    assert_int_equal(sample_of(samples, NULL, 0).duration, 5 * MS);

    for (int frame = 0; frame < 1000; frame++) next_frame(&sim);
    sim_submit(&sim, &sim.queue, late);
    next_frame(&sim);
    assert_int_equal(sample_of(take_samples(), NULL, 0).duration, 4 * MS);
    assert_missing(gpu, 0, 0, 0, 0);
    lapse_gpu_forget(gpu, never);
    assert_missing(gpu, 0, 0, 1, 0);
    lapse_gpu_destroy(gpu);
}

TEST(one_recording_is_measured_at_every_submission) {
    for (uint32_t flags = 0; flags <= LAPSE_GPU_RESET_INSIDE; flags += LAPSE_GPU_RESET_INSIDE) {
        sim_gpu sim = {0};
        lapse_gpu *gpu = sim_start(&sim);
        next_frame(&sim);
        sim_commands *commands = with_pass(&sim, "again", 0, flags);
        for (int i = 1; i <= 6; i++) { // with no poll in between
            lapse_gpu_set_enabled(gpu, i != 4);
            commands->steps[commands->count - 2].work = i * US;
            sim_submit(&sim, &sim.queue, commands);
            sim_wait(&sim.queue);
        }
        next_frame(&sim);
        const sim_samples samples = take_samples();
        assert_int_equal(samples.count, 5);
        for (uint32_t i = 0; i < 5; i++)
            assert_true(samples.all[i].duration == (i + 1 + (i >= 3)) * US &&
                        samples.all[i].index == i);
        assert_missing(gpu, 0, 0, 0, 0);
        lapse_gpu_destroy(gpu);
    }
}

TEST(runs_that_overlap_are_not_guessed_at) {
    sim_gpu sim = {0};
    lapse_gpu *gpu = sim_start(&sim);
    sim_commands *both =
        with_pass(&sim, "both", MS, LAPSE_GPU_SIMULTANEOUS | LAPSE_GPU_RESET_INSIDE);
    for (int i = 0; i < 3; i++) sim_submit(&sim, &sim.queue, both);
    sim_submit(&sim, &sim.queue, with_pass(&sim, "after", MS, 0));
    next_frame(&sim);
    assert_null(find_sample(take_samples(), "both", 0));
    assert_missing(gpu, 0, 0, 3, 0);
    sim_submit(&sim, &sim.queue, both);
    next_frame(&sim);
    assert_int_equal(sample_of(take_samples(), "both", 0).duration, MS);
    lapse_gpu_destroy(gpu);
}

TEST(one_overlap_is_got_over) {
    sim_gpu sim = {0};
    lapse_gpu *gpu = sim_start(&sim);
    sim_commands *only =
        with_pass(&sim, "only", MS, LAPSE_GPU_SIMULTANEOUS | LAPSE_GPU_RESET_INSIDE);
    for (int frame = 1; frame <= 100; frame++) {
        sim_submit(&sim, &sim.queue, only);
        if (frame != 10) next_frame(&sim);
    }
    assert_int_equal(lapse_gpu_status_get(gpu).measured, 96);
    assert_missing(gpu, 0, 0, 4, 0);
    lapse_gpu_destroy(gpu);
}

TEST(a_finished_buffer_says_nothing_of_those_after_it) {
    sim_gpu sim = {0};
    lapse_gpu *gpu = sim_start(&sim);
    sim_commands *small =
        with_pass(&sim, "small", US, LAPSE_GPU_SIMULTANEOUS | LAPSE_GPU_RESET_INSIDE);
    for (int frame = 0; frame < 20; frame++) {
        sim_commands *large = with_pass(&sim, "large", 10 * MS, LAPSE_GPU_ONCE);
        const int64_t start = sim_submit_all(&sim, &sim.queue, (sim_commands *[]){small, large}, 2);
        pass(start + MS - lapse_now());
    }
    next_frame(&sim);
    assert_int_equal(lapse_gpu_status_get(gpu).measured, 40);
    lapse_gpu_destroy(gpu);
}

TEST(a_recording_made_while_off_is_counted_when_it_runs_again) {
    sim_gpu sim = {0};
    lapse_gpu *gpu = sim_start(&sim);
    lapse_gpu_set_enabled(gpu, false);
    sim_commands *untimed = with_pass(&sim, "untimed", US, 0);
    lapse_gpu_set_enabled(gpu, true);
    for (int frame = 0; frame < 5; frame++) sim_submit(&sim, &sim.queue, untimed);
    assert_missing(gpu, 4, 0, 0, 0);
    lapse_gpu_destroy(gpu);
}

TEST(queries_come_back_without_frames_and_after_one_large_buffer) {
    sim_gpu sim = {.limits.passes = 64 * 200};
    lapse_gpu *gpu = sim_start(&sim);
    sim_commands *large = sim_record(&sim, sim_make_commands(), LAPSE_GPU_ONCE);
    for (int i = 0; i < 500; i++) sim_pass(&sim, lapse_gpu_root(gpu), "many", large, 1);
    sim_submit(&sim, &sim.queue, large);
    for (int i = 0; i < 500; i++) {
        sim_submit(&sim, &sim.queue,
                   with_pass(&sim, "one", US, LAPSE_GPU_ONCE | LAPSE_GPU_RESET_INSIDE));
        sim_wait(&sim.queue);
        lapse_gpu_poll(gpu);
    }
    assert_int_equal(lapse_gpu_status_get(gpu).measured, 1000);
    lapse_gpu_destroy(gpu);
}

TEST(a_full_pool_drops_and_counts) {
    sim_gpu sim = {.limits.passes = 128};
    lapse_gpu *gpu = sim_start(&sim);
    sim_commands *commands = sim_make_commands();
    for (int passes = 200; passes >= 100; passes -= 100) {
        const lapse_gpu_context root = next_frame(&sim);
        lapse_gpu_timer outer =
            lapse_gpu_begin(root, LAPSE_GPU_RASTER, sim_record(&sim, commands, 0));
        for (int i = 0; i < passes; i++) sim_pass(&sim, root, "many", commands, US);
        lapse_gpu_end(&outer);
        sim_submit(&sim, &sim.queue, commands);
    }
    next_frame(&sim);
    const sim_samples samples = take_samples();
    assert_int_equal(samples.count, 128 + 101 + 1);
    assert_int_equal(sample_of(samples, "root", 0).duration, 200 * US);
    assert_int_equal(sample_of(samples, NULL, 0).duration, 100 * US);
    assert_missing(gpu, 201 - 128, 0, 0, 0);
    assert_true(sim.blocks_made == 2 && sim.open_labels == 0);
    lapse_gpu_destroy(gpu);
    assert_number(save_and_report(), "lost.gpu", 201 - 128);
}

TEST(room_that_is_reset_beforehand_grows) {
    sim_gpu sim = {0};
    lapse_gpu *gpu = sim_start(&sim);
    sim_commands *commands = sim_make_commands();
    for (int passes = 300; passes <= 600; passes += 300) {
        const lapse_gpu_context root = next_frame(&sim);
        sim_record(&sim, commands, LAPSE_GPU_RESET_INSIDE);
        for (int i = 0; i < passes; i++) sim_pass(&sim, root, "many", commands, US);
        sim_submit(&sim, &sim.queue, commands);
        assert_missing(gpu, 300 - 128, 0, 0, 0);
    }
    sim_wait(&sim.queue);
    lapse_gpu_destroy(gpu);
}

TEST(nobody_polls_and_then_somebody_does) {
    sim_gpu sim = {.is_immediate = true, .limits.passes = 640};
    lapse_gpu *gpu = sim_start(&sim);
    for (int i = 0; i < 10000; i++) {
        sim_pass(&sim, lapse_gpu_root(gpu), "pass", NULL, US);
        pass(MS);
    }
    assert_int_equal(sim.blocks, 10);
    lapse_gpu_poll(gpu);
    assert_int_equal(take_samples().count, 640);
    assert_missing(gpu, 10000 - 640, 0, 0, 0);
    sim_pass(&sim, next_frame(&sim), "later", NULL, 7);
    next_frame(&sim);
    lapse_gpu_poll(gpu);
    assert_int_equal(sample_of(take_samples(), "later", 0).duration, 7);
    lapse_gpu_destroy(gpu);
}

TEST(work_that_never_runs_holds_nothing_up) {
    sim_gpu sim = {0};
    lapse_gpu *gpu = sim_start(&sim);
    sim_queue idle = {0};
    next_frame(&sim);
    lapse_gpu_submit(gpu, &sim.queue, &(void *){with_pass(&sim, "announced", MS, LAPSE_GPU_ONCE)},
                     1);
    lapse_gpu_submit(gpu, &idle, &(void *){with_pass(&sim, "announced", MS, LAPSE_GPU_ONCE)}, 1);

    // Each is a new command buffer, which is never recorded again or forgotten.
    for (int frame = 1; frame <= 700; frame++) {
        next_frame(&sim);
        if (frame >= 4) assert_int_equal(lapse_gpu_status_get(gpu).measured, frame - 1);
        if (frame >= 4) assert_int_equal(lapse_gpu_frame_delay(gpu), 1);
        sim_submit(&sim, &sim.queue, with_pass(&sim, "real", MS, LAPSE_GPU_ONCE));
    }
    assert_missing(gpu, 0, 0, 2, 0);
    assert_in_range(sim.blocks, 3, 40);
    sim_wait(&sim.queue);
    lapse_gpu_destroy(gpu);
}

TEST(a_long_job_on_one_queue_does_not_delay_the_other) {
    sim_gpu sim = {0};
    lapse_gpu *gpu = sim_start(&sim);
    sim_queue compute = {0};
    next_frame(&sim);
    sim_submit(&sim, &compute, with_pass(&sim, "bake", 3 * SECOND, 0));
    for (int frame = 0; frame < 200; frame++) {
        next_frame(&sim);
        sim_submit(&sim, &sim.queue, with_pass(&sim, "draw", MS, LAPSE_GPU_ONCE));
    }
    next_frame(&sim);
    const sim_samples samples = take_samples();
    assert_int_equal(sample_of(samples, "bake", 0).duration, 3 * SECOND);
    assert_int_equal(samples.count, 201 + 201);
    lapse_gpu_destroy(gpu);
}

typedef struct job {
    sim_gpu *sim;
    sim_commands *commands;
    pthread_t thread;
} job;

static void *record_on_a_thread(void *self) {
    const job *own = self;
    sim_record(own->sim, own->commands, LAPSE_GPU_ONCE);
    for (int i = 0; i < 100; i++)
        sim_pass(own->sim, lapse_gpu_root(own->sim->gpu), "chunk", own->commands, US);
    lapse_gpu_poll(own->sim->gpu);
    return NULL;
}

TEST(sixteen_threads_and_two_queues_make_two_lanes) {
    for (int has_no_clock = 0; has_no_clock < 2; has_no_clock++) {
        sim_gpu sim = {.has_no_clock = has_no_clock};
        lapse_gpu *gpu = sim_start(&sim);
        sim_queue queues[2] = {{0}};
        job jobs[16];
        for (size_t i = 0; i < COUNT(jobs); i++)
            jobs[i] = (job){&sim, sim_make_commands(), .thread = 0};
        for (int frame = 0; frame < 5; frame++) {
            next_frame(&sim);
            for (size_t i = 0; i < COUNT(jobs); i++)
                pthread_create(&jobs[i].thread, NULL, record_on_a_thread, &jobs[i]);
            for (size_t i = 0; i < COUNT(jobs); i++) pthread_join(jobs[i].thread, NULL);
            queues[1].busy_until = lapse_now() + 500 * US;
            for (size_t i = 0; i < COUNT(jobs); i++)
                sim_submit(&sim, &queues[i % 2], jobs[i].commands);
        }
        next_frame(&sim);

        // 0 to 800 us and 500 to 1,300. Without a shared clock, only the busier queue is known.
        const sim_samples samples = take_samples();
        assert_int_equal(sample_of(samples, NULL, 4).duration, has_no_clock ? 800 * US : 1300 * US);
        size_t on_first = 0, on_second = 0;
        for (size_t i = 0; i < samples.count; i++) {
            on_first += samples.all[i].name && strcmp(samples.all[i].queue, "queue 1") == 0;
            on_second += samples.all[i].name && strcmp(samples.all[i].queue, "queue 2") == 0;
        }
        assert_true(on_first == 4000 && on_second == 4000 && samples.count == 8000 + 5);
        lapse_gpu_destroy(gpu);
    }
}

static void *end_timer(void *timer) {
    lapse_gpu_end(timer);
    return NULL;
}

TEST(a_pass_spans_command_buffers_and_secondaries) {
    sim_gpu sim = {0};
    lapse_gpu *gpu = sim_start(&sim);
    const lapse_gpu_context root = next_frame(&sim);
    sim_commands *first = sim_record(&sim, sim_make_commands(), 0),
                 *last = sim_record(&sim, sim_make_commands(), 0);
    sim_commands *middle = with_pass(&sim, "middle", 20 * US, 0),
                 *secondary = with_pass(&sim, "secondary", 300 * US, 0);
    lapse_gpu_timer whole =
        lapse_gpu_begin(lapse_gpu_child(root, "whole"), LAPSE_GPU_RASTER, first);
    sim_work(&sim, first, US);
    {
        LAPSE_GPU_PASS(lapse_gpu_child(root, "around"), LAPSE_GPU_RASTER, first);
        first->steps[first->count++] = (sim_step){.secondary = secondary, .work = 4000 * US};
        lapse_gpu_include(gpu, first, secondary);
    }
    lapse_gpu_hand_over(&whole, last);
    on_thread(end_timer, &whole);
    sim_submit(&sim, &sim.queue, first);
    sim_submit(&sim, &sim.queue, middle);
    pass(4301 * US);
    sim_record(&sim, first, 0); // its begin has been read, and must outlive it
    sim_submit(&sim, &sim.queue, last);
    next_frame(&sim);

    const sim_samples samples = take_samples();
    assert_true(sample_of(samples, "whole", 0).duration == 4321 * US &&
                sample_of(samples, "whole", 0).nested == 4320 * US);
    assert_int_equal(sample_of(samples, "around", 0).nested, 300 * US);
    assert_int_equal(sample_of(samples, NULL, 0).duration, 4321 * US);
    lapse_gpu_destroy(gpu);
    json run = save_and_report();
    assert_int_equal(length_at(run, "misuse"), 0);
    assert_number(run, "lost.gpu", 0);
}

TEST(a_frame_that_uses_one_queue_too_many_has_no_time) {
    static sim_queue queues[65];
    sim_gpu sim = {0};
    lapse_gpu *gpu = sim_start(&sim);
    for (size_t used = 64; used <= 65; used++) {
        next_frame(&sim);
        for (size_t i = 0; i < used; i++)
            sim_submit(&sim, &queues[i], with_pass(&sim, "work", US, 0));
    }
    next_frame(&sim);
    const sim_samples samples = take_samples();
    assert_int_equal(samples.count, 64 + 1 + 64);
    assert_int_equal(sample_of(samples, NULL, 0).duration, US);
    assert_missing(gpu, 0, 0, 1, 0);
    lapse_gpu_destroy(gpu);
    assert_number(save_and_report(), "lost.gpu", 1);
}

TEST(one_command_buffer_too_many_is_no_misuse) {
    static char buffers[8193];
    sim_gpu sim = {0};
    lapse_gpu *gpu = sim_start(&sim);
    next_frame(&sim);
    for (size_t i = 0; i < COUNT(buffers); i++) lapse_gpu_begin_commands(gpu, &buffers[i], 64, 0);
    { LAPSE_GPU_PASS(lapse_gpu_root(gpu), LAPSE_GPU_RASTER, &buffers[8192]); }
    assert_missing(gpu, 1, 0, 0, 0);
    lapse_gpu_destroy(gpu);
    assert_int_equal(length_at(save_and_report(), "misuse"), 0);
}

TEST(unknown_commands_are_named_as_misuse) {
    sim_gpu sim = {0};
    lapse_gpu *gpu = sim_start(&sim);
    next_frame(&sim);
    sim_commands *unknown = sim_make_commands(), *closed = with_pass(&sim, "fine", US, 0);
    sim_submit(&sim, &sim.queue, closed);
    sim_pass(&sim, lapse_gpu_root(gpu), "stray", unknown, US);
    sim_pass(&sim, lapse_gpu_root(gpu), "stray", closed, US);
    sim_submit(&sim, &sim.queue, unknown);
    next_frame(&sim);
    assert_missing(gpu, 2, 0, 0, 0);
    assert_null(find_sample(take_samples(), NULL, 0));
    {
        LAPSE_GPU_PASS(lapse_gpu_child(lapse_gpu_root(gpu), "late"), LAPSE_GPU_RASTER,
                       sim_record(&sim, closed, 0));
        lapse_gpu_end_commands(gpu, closed);
    }
    assert_int_equal(closed->count, 1);
    lapse_gpu_destroy(gpu);
    json run = save_and_report();
    assert_text(run, "misuse.stray.kind", "unknown_commands");
    assert_text(run, "misuse.late.kind", "unknown_commands");
}

// Whatever is done in whatever order, each pass is measured rightly or counted as missing.
TEST(every_pass_is_accounted_for) {
    enum { BUFFERS = 6 };
    sim_gpu sim = {.limits.passes = 320};
    lapse_gpu *gpu = sim_start(&sim);
    sim_queue queues[2] = {{0}};
    struct {
        sim_commands *commands;
        uint64_t passes, submissions;
        int64_t busy_until;
    } buffers[BUFFERS] = {{0}};
    uint64_t expected = 0, measured = 0;
    seed_random(20);
    for (int step = 0; step < 20000; step++) {
        __typeof__(*buffers) *buffer = &buffers[random_below(BUFFERS)];
        const uint32_t action = random_below(10);
        pass(random_below(2) ? random_below(3 * MS) : 0);
        if (action == 0) lapse_gpu_start_frame(gpu);
        if (action == 1 && random_below(20) == 0) lapse_gpu_trim(gpu);
        if (action < 2 || buffer->busy_until > lapse_now()) continue;
        if (action < 6 && buffer->commands) {
            sim_queue *queue = &queues[random_below(2)];
            sim_submit(&sim, queue, buffer->commands);
            buffer->busy_until = queue->busy_until;
            expected += buffer->submissions++ ? buffer->passes : 0;
            continue;
        }
        if (!buffer->commands) buffer->commands = sim_make_commands();
        if (action == 6) lapse_gpu_forget(gpu, buffer->commands);
        sim_record(&sim, buffer->commands, random_below(2) ? LAPSE_GPU_RESET_INSIDE : 0);
        buffer->submissions = 0;
        expected += buffer->passes = random_below(80);
        for (uint64_t i = 0; i < buffer->passes; i++)
            sim_pass(&sim, lapse_gpu_root(gpu), i % 2 ? "odd" : "even", buffer->commands,
                     i % 2 ? 11 * US : 22 * US);
        const sim_samples samples = take_samples();
        for (const lapse_gpu_sample *sample = samples.all;
             samples.count && sample < samples.all + samples.count; sample++) {
            if (sample->name)
                assert_int_equal(sample->duration, sample->name[0] == 'o' ? 11 * US : 22 * US);
        }
    }
    pass(SECOND);
    for (size_t i = 0; i < BUFFERS; i++) lapse_gpu_forget(gpu, buffers[i].commands);
    const lapse_gpu_status status = lapse_gpu_status_get(gpu);
    measured = status.measured;
    assert_true(measured > expected / 4 && status.missing[LAPSE_GPU_INVALID] == 0);
    assert_int_equal(measured + status.missing[LAPSE_GPU_DROPPED] +
                         status.missing[LAPSE_GPU_UNRESOLVED],
                     expected);
    lapse_gpu_destroy(gpu);
    assert_true(sim.blocks == 0 && sim.open_labels == 0);
}

RUN_TESTS(CASE(one_never_submitted_and_two_in_reverse),
          CASE(one_recording_is_measured_at_every_submission),
          CASE(runs_that_overlap_are_not_guessed_at), CASE(one_overlap_is_got_over),
          CASE(a_finished_buffer_says_nothing_of_those_after_it),
          CASE(a_recording_made_while_off_is_counted_when_it_runs_again),
          CASE(queries_come_back_without_frames_and_after_one_large_buffer),
          CASE(a_full_pool_drops_and_counts), CASE(room_that_is_reset_beforehand_grows),
          CASE(nobody_polls_and_then_somebody_does), CASE(work_that_never_runs_holds_nothing_up),
          CASE(a_long_job_on_one_queue_does_not_delay_the_other),
          CASE(sixteen_threads_and_two_queues_make_two_lanes),
          CASE(a_pass_spans_command_buffers_and_secondaries),
          CASE(a_frame_that_uses_one_queue_too_many_has_no_time),
          CASE(one_command_buffer_too_many_is_no_misuse),
          CASE(unknown_commands_are_named_as_misuse), CASE(every_pass_is_accounted_for))
