// A device's clock that drifts, wraps, jumps or lies.

#include "support/simulated_gpu.h"

// Runs one pass in one frame. Returns its sample, or one without a name.
static lapse_gpu_sample run_frame(sim_gpu *sim, int64_t work, uint64_t jump, int64_t *true_begin) {
    static sim_commands commands;
    sim_record(sim, &commands, LAPSE_GPU_ONCE);
    {
        LAPSE_GPU_PASS(lapse_gpu_child(lapse_gpu_root(sim->gpu), "pass"), LAPSE_GPU_RASTER,
                       &commands);
        commands.steps[commands.count++] = (sim_step){.work = work, .jump = jump};
    }
    const int64_t begin = sim_submit(sim, &sim->queue, &commands);
    if (true_begin) *true_begin = begin;
    pass(16 * MS);
    sim_wait(&sim->queue);
    lapse_gpu_start_frame(sim->gpu);
    const lapse_gpu_sample *sample = find_sample(take_samples(), "pass", 0);
    return sample ? *sample : (lapse_gpu_sample){0};
}

static lapse_gpu_sample run_plain_frame(sim_gpu *sim) {
    return run_frame(sim, MS, 0, NULL);
}

static void assert_within_its_bound(lapse_gpu_sample sample, int64_t begin, int64_t work) {
    assert_true(llabs(sample.begin - begin) <= sample.uncertainty);
    assert_true(llabs(sample.end - begin - work) <= sample.uncertainty);
    assert_true(sample.submitted <= sample.begin && sample.end <= sample.collected);
}

TEST(placement_follows_an_hour_of_drift_and_noise) {
    sim_gpu sim = {.period = 52.08,
                   .valid_bits = 36,
                   .offset = 12345678901,
                   .drift = 100e-6,
                   .clock_noise = 20 * US,
                   .latency = 100 * US};
    sim_start(&sim);
    int frames = 0;
    int64_t worst = 0;
    for (; lapse_now() < sim.origin + 3600 * SECOND; frames++) {
        int64_t begin;
        const int64_t work = frames % 100 ? 3 * MS : 5 * SECOND;
        const lapse_gpu_sample sample = run_frame(&sim, work, 0, &begin);
        assert_near((double)sample.duration, (double)work * (1 + sim.drift), sim.period + 1);
        if (work == 3 * MS) assert_true(sample.is_placed);
        if (sample.is_placed) assert_within_its_bound(sample, begin, work);
        if (sample.uncertainty > worst && frames > 100) worst = sample.uncertainty;
    }
    assert_in_range(worst, US, 25 * US);
    assert_int_equal(sim.clock_reads, frames + 1);
    lapse_gpu_destroy(sim.gpu);
}

TEST(a_wrongly_stated_or_changing_rate_is_learnt) {
    sim_gpu sim = {.period = 83, .drift = -0.004, .clock_noise = US, .latency = US};
    sim_start(&sim);
    int placed = 0;
    for (int frame = 0; frame < 400; frame++) {
        if (frame == 200) {
            sim.offset +=
                (uint64_t)((double)(lapse_now() - sim.origin) * (1 + sim.drift) / sim.period);
            sim.origin = lapse_now();
            sim.drift += 0.0005;
        }
        int64_t begin;
        const lapse_gpu_sample sample = run_frame(&sim, MS, 0, &begin);
        if (sample.is_placed) assert_within_its_bound(sample, begin, MS);
        placed += sample.is_placed;
    }
    assert_in_range(placed, 397, 399);
    lapse_gpu_destroy(sim.gpu);
}

TEST(without_calibration_there_are_only_durations) {
    sim_gpu none = {.has_no_clock = true}, failing = {.clock_fails = true}, noisy = {0};
    sim_gpu *const all[] = {&none, &failing, &noisy, NULL};
    for (size_t i = 0; all[i]; i++) {
        noisy.clock_noise = 2 * SECOND / 10;
        sim_start(all[i]);
        for (int frame = 0; frame < 1000; frame++) {
            const lapse_gpu_sample sample = run_plain_frame(all[i]);
            assert_true(sample.duration == MS && !sample.is_placed && sample.uncertainty == 0);
        }
        assert_in_range(all[i]->clock_reads, 0, 3 * 14);
        assert_false(lapse_gpu_status_get(all[i]->gpu).is_calibrated);
        if (all[i] != &failing) lapse_gpu_destroy(all[i]->gpu);
    }
    failing.clock_fails = false;
    pass(10 * SECOND);
    run_plain_frame(&failing);
    assert_true(run_plain_frame(&failing).is_placed);
    lapse_gpu_destroy(failing.gpu);
}

TEST(a_wrap_inside_a_pass_gives_the_exact_duration) {
    sim_gpu sim = {
        .period = 52, .valid_bits = 36, .offset = (UINT64_C(1) << 36) - 10000, .latency = 52 * US};
    sim_start(&sim);
    int64_t begin;
    const lapse_gpu_sample sample = run_frame(&sim, 2080 * US, 0, &begin);
    assert_int_equal(sample.duration, 2080 * US);
    assert_true(sample.is_placed);
    assert_within_its_bound(sample, begin, 2080 * US);
    lapse_gpu_destroy(sim.gpu);

    sim = (sim_gpu){.valid_bits = 32};
    sim_start(&sim);
    assert_int_equal(run_frame(&sim, 4 * SECOND, 0, NULL).duration, 4 * SECOND);
    assert_null(run_frame(&sim, 5 * SECOND, 0, NULL).name);
    lapse_gpu_destroy(sim.gpu);
}

TEST(a_reset_counter_gives_no_reading_and_then_recovers) {
    for (uint32_t bits = 36; bits <= 64; bits += 28) {
        sim_gpu sim = {.valid_bits = bits, .offset = 30 * SECOND, .latency = US};
        sim_start(&sim);
        assert_true(run_plain_frame(&sim).is_placed);
        assert_null(run_frame(&sim, MS, (uint64_t)(-30 * SECOND), NULL).name);
        assert_missing(sim.gpu, 0, 1, 0, 0);
        assert_true(run_plain_frame(&sim).is_placed);

        // Between two passes, it leaves the duration of the next, but not its place.
        sim.offset += 1700 * US;
        const lapse_gpu_sample sample = run_plain_frame(&sim);
        assert_true(sample.duration == MS && !sample.is_placed);
        assert_true(run_plain_frame(&sim).is_placed);
        assert_null(run_frame(&sim, 2 * MS, 12 * MS, NULL).name);
        lapse_gpu_destroy(sim.gpu);
    }
    assert_number(save_and_report(), "gpu_coverage.probes", 2 * 3);
}

TEST(a_disjoint_event_spoils_all_that_was_in_flight) {
    sim_gpu sim = {.is_immediate = true, .latency = US};
    sim_start(&sim);
    for (int frame = 1; frame <= 6; frame++) {
        sim_pass(&sim, lapse_gpu_start_frame(sim.gpu), "pass", NULL, frame * MS);
        sim.is_disjoint = frame == 3; // while frame 2 is unread and frame 3 is being issued
        pass(16 * MS);
    }
    lapse_gpu_poll(sim.gpu);
    const sim_samples samples = take_samples();
    assert_int_equal(sample_of(samples, "pass", 1).duration, 4 * MS);
    assert_int_equal(sample_of(samples, NULL, 1).duration, 4 * MS);
    assert_true(sample_of(samples, "pass", 1).is_placed);
    assert_missing(sim.gpu, 0, 2, 0, 0);
    lapse_gpu_destroy(sim.gpu);
}

TEST(no_valid_bits_means_no_readings) {
    sim_gpu sim = {.has_no_timestamps = true};
    assert_false(lapse_gpu_status_get(sim_start(&sim)).is_supported);
    assert_null(run_plain_frame(&sim).name);
    assert_missing(sim.gpu, 0, 0, 0, 1);
    assert_int_equal(sim.blocks_made + sim.clock_reads, 0);
    lapse_gpu_destroy(sim.gpu);
    json run = save_and_report();
    assert_int_equal(length_at(run, "gpu"), 0);
    assert_number(run, "gpu_coverage.unsupported", 1);
    assert_has(lapse("report", "run.lapse").out,
               "Lost: 1 GPU passes (the driver cannot time them there)");
}

TEST(work_before_its_submission_voids_the_calibration) {
    const int64_t errors[] = {11850 * MS, -11850 * MS, 2 * MS};
    for (size_t i = 0; i < COUNT(errors); i++) {
        sim_gpu sim = {.offset = 100 * SECOND, .clock_error = errors[i]};
        sim_start(&sim);

        // With the small error, only a pass that starts at once gives it away.
        for (int frame = 0; frame < 1000; frame++) {
            sim.latency = frame % 100 == 0 ? US : 5 * MS;
            const lapse_gpu_sample sample = run_plain_frame(&sim);
            assert_true(sample.duration == MS && !sample.is_placed);
        }
        assert_false(lapse_gpu_status_get(sim.gpu).is_calibrated);
        assert_missing(sim.gpu, 0, 0, 0, 0);
        lapse_gpu_destroy(sim.gpu);
    }
}

TEST(a_lost_device_stops_cleanly) {
    sim_gpu sim = {0};
    sim_start(&sim);
    run_plain_frame(&sim);
    sim.reads_fail = true;
    assert_null(run_plain_frame(&sim).name);
    sim.reads_fail = false;
    assert_non_null(run_plain_frame(&sim).name);
    sim.is_lost = true;
    assert_null(run_plain_frame(&sim).name);
    const int reads = sim.reads;
    assert_null(run_plain_frame(&sim).name);
    assert_true(sim.reads == reads && lapse_gpu_status_get(sim.gpu).is_lost &&
                !lapse_gpu_is_enabled(sim.gpu));
    assert_missing(sim.gpu, 0, 2, 0, 0);
    lapse_gpu_destroy(sim.gpu);
    assert_int_equal(sim.blocks, 0);
}

RUN_TESTS(CASE(placement_follows_an_hour_of_drift_and_noise),
          CASE(a_wrongly_stated_or_changing_rate_is_learnt),
          CASE(without_calibration_there_are_only_durations),
          CASE(a_wrap_inside_a_pass_gives_the_exact_duration),
          CASE(a_reset_counter_gives_no_reading_and_then_recovers),
          CASE(a_disjoint_event_spoils_all_that_was_in_flight),
          CASE(no_valid_bits_means_no_readings),
          CASE(work_before_its_submission_voids_the_calibration), CASE(a_lost_device_stops_cleanly))
