#include "record/clock.h"
#include "support/support.h"

#include <unistd.h>

// A counter of about 3 GHz beside a monotonic clock.
static struct {
    int64_t ns, ticks;
    int64_t parts_per_million;
} machine = {.ns = 5 * DAY, .ticks = INT64_C(1) << 60};

static int64_t machine_ns(void *user) {
    (void)user;
    return machine.ns;
}

static int64_t machine_ticks(void *user) {
    (void)user;
    return machine.ticks;
}

static void elapse(int64_t ns) {
    machine.ns += ns;
    machine.ticks += 3 * ns + 3 * (ns / 1000) * machine.parts_per_million / 1000;
}

static void work(const char *name, int64_t ns) {
    const lapse_scope scope = lapse_begin_named(name);
    elapse(ns);
    lapse_end(scope);
}

static void run_frames(int count) {
    for (int frame = 0; frame < count; frame++) {
        lapse_frame();
        work("work", 10 * MS);
    }
}

static lapse_thread_samples collect_own(void) {
    static lapse_reader *reader;
    lapse_collection all;
    if (!reader) reader = lapse_reader_create();
    assert_ok(lapse_collect(reader, &all));
    return all.threads[0];
}

TEST(a_counter_that_is_not_steady_is_not_used) {
    assert_ok(lp_clock_simulate(machine_ns, machine_ticks, false, NULL));
    machine.parts_per_million = 400000;
    run_frames(10);
    json all = save_and_report();
    assert_text(all, "process.clock", "monotonic");
    assert_number(all, "scopes.work.total_ms", 100);
}

TEST(a_counter_that_steps_back_inside_a_scope_is_dropped) {
    assert_ok(lp_clock_simulate(machine_ns, machine_ticks, true, NULL));
    const lapse_scope whole = lapse_begin_named("whole");
    run_frames(10);
    assert_text(save_and_report(), "process.clock", "counter");
    const lapse_scope across = lapse_begin_named("across");
    elapse(3 * MS);
    machine.ticks -= 30 * SECOND;
    lapse_end(across);
    run_frames(10);
    lapse_end(whole);

    json all = save_and_report();
    assert_text(all, "process.clock", "fallback");
    assert_number(all, "scopes.across.total_ms", 3);
    assert_number(all, "scopes.work.total_ms", 200);
    assert_number(all, "scopes.whole.total_ms", 203);
    assert_has(lapse("report", "run.lapse").out, "the monotonic clock took over");
}

TEST(a_step_back_between_scopes_is_caught_at_the_next_frame) {
    assert_ok(lp_clock_simulate(machine_ns, machine_ticks, true, NULL));
    run_frames(10);
    machine.ticks -= 30 * SECOND;
    work("misplaced", MS);
    run_frames(10);
    const lapse_thread_samples own = collect_own();
    assert_int_equal(own.count, 21);
    for (size_t i = 0; i < own.count; i++) assert_in_range(own.samples[i].duration, 0, 10 * MS);
    assert_int_equal(own.samples[20].begin, machine.ns - 10 * MS);

    json all = save_and_report();
    assert_text(all, "process.clock", "fallback");
    assert_number(all, "frames.ms.min", 10);
    assert_number(all, "frames.ms.max", 11);
}

TEST(an_injected_clock_that_steps_back_gives_no_negative_time) {
    use_fake_clock();
    lapse_frame();
    spend("forwards", 5 * MS);
    spend("backwards", -20 * MS);
    lapse_frame();
    spend("behind", MS);
    lapse_frame();
    json all = save_and_report();
    assert_text(all, "process.clock", "injected");
    assert_number(all, "scopes.backwards.total_ms", 0);
    assert_true(number_at(all, "scopes.behind.self_ms") >= 0 &&
                number_at(all, "frames.ms.min") >= 0);
    assert_int_equal(lapse_set_clock(machine_ns, NULL), LAPSE_ERR_STATE);
}

// Read as it goes, or only afterwards; with frames, or with nothing that checks the clock.
static void assert_suspends_take_no_time(bool reads_along, bool has_frames) {
    assert_ok(lp_clock_simulate(machine_ns, machine_ticks, true, NULL));
    run_frames(3);
    if (reads_along) collect_own();
    size_t seen = reads_along ? 3 : 0;
    for (int frame = 0; frame < 300; frame++) {
        if (has_frames) lapse_frame();
        const lapse_scope scope = lapse_begin_named("work");
        elapse(4 * MS);
        if (frame == 150 || (has_frames && frame == 298)) machine.ticks += DAY * 3;
        elapse(6 * MS);
        lapse_end(scope);
        if (!reads_along && frame < 299) continue;
        const lapse_thread_samples own = collect_own();
        for (size_t i = 0; i < own.count; i++, seen++) {
            assert_near((double)own.samples[i].duration, 10 * MS, 20);
            assert_near((double)(own.samples[i].begin - 5 * DAY), (int64_t)seen * 10 * MS, 20);
        }
    }
    assert_int_equal(seen, 303);
    assert_int_equal(length_at(save_and_report(), "hitches"), 0);
}

TEST(a_suspend_takes_no_time) {
    assert_suspends_take_no_time(false, true);
}

TEST(a_suspend_takes_no_time_for_a_live_reader) {
    assert_suspends_take_no_time(true, false);
}

TEST(a_suspend_takes_no_time_without_frames) {
    assert_suspends_take_no_time(false, false);
}

TEST(a_drifting_counter_stays_true_for_a_month) {
    enum { MINUTES = 30 * 24 * 60 };
    assert_ok(lp_clock_simulate(machine_ns, machine_ticks, true, NULL));
    const int64_t start = machine.ns;
    const lapse_scope month = lapse_begin_named("month");
    for (int minute = 0; minute < MINUTES; minute++) {
        machine.parts_per_million = minute / 720 % 2 ? 50 : -30; // day and night
        lapse_frame();
        work("minute", 60 * SECOND);
    }
    lapse_end(month);

    // Calibration thins out with age: the last hour is exact, and nothing is off by 40 ppm.
    const lapse_thread_samples own = collect_own();
    assert_int_equal(own.count, MINUTES + 1);
    for (int64_t minute = 0; minute < MINUTES; minute++) {
        const int64_t age = (MINUTES - minute) * 60 * SECOND;
        const double error = (double)(own.samples[minute].begin - (start + minute * 60 * SECOND));
        assert_near(error, 0, age <= 3600 * SECOND ? 10 : (double)age * 40e-6);
    }
    assert_near((double)own.samples[MINUTES].duration, 30 * DAY, 10);
}

static void assert_real_samples_are_on_the_monotonic_timeline(void) {
    lapse_thread_name("main");
    const int64_t before = lapse_now();
    LAPSE_BEGIN(sleep, "sleep");
    const int64_t inside = lapse_now();
    usleep(20000);
    const int64_t still_inside = lapse_now();
    LAPSE_END(sleep);
    const int64_t after = lapse_now();
    const lapse_sample sample = collect_own().samples[0];
    assert_in_range(sample.begin, before - 5 * US, inside + 5 * US);
    assert_in_range(sample.begin + sample.duration, still_inside - 5 * US, after + 5 * US);
}

TEST(the_real_clock_agrees_with_lapse_now) {
    assert_real_samples_are_on_the_monotonic_timeline();
}

TEST(the_environment_can_ask_for_the_monotonic_clock) {
    putenv("LAPSE_CLOCK=monotonic");
    assert_real_samples_are_on_the_monotonic_timeline();
    assert_text(save_and_report(), "process.clock", "monotonic");
}

RUN_TESTS(CASE(a_counter_that_is_not_steady_is_not_used),
          CASE(a_counter_that_steps_back_inside_a_scope_is_dropped),
          CASE(a_step_back_between_scopes_is_caught_at_the_next_frame),
          CASE(an_injected_clock_that_steps_back_gives_no_negative_time),
          CASE(a_suspend_takes_no_time), CASE(a_suspend_takes_no_time_for_a_live_reader),
          CASE(a_suspend_takes_no_time_without_frames),
          CASE(a_drifting_counter_stays_true_for_a_month),
          CASE(the_real_clock_agrees_with_lapse_now),
          CASE(the_environment_can_ask_for_the_monotonic_clock))
