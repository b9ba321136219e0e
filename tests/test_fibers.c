#include "support/support.h"

static lapse_fiber *fibers[2];
static lapse_scope scripts[2], steps[2];

static void *finish_first(void *unused) {
    LAPSE_SCOPE("other scheduler");
    LAPSE_SCOPE("at another depth");
    lapse_fiber_switch(fibers[0]);
    lapse_text(steps[0], "resumed");
    pass(4 * MS);
    lapse_end(steps[0]);
    lapse_end(scripts[0]);
    lapse_fiber_switch(NULL);
    return unused;
}

TEST(suspended_time_is_not_billed_and_a_call_counts_once) {
    use_fake_clock();
    LAPSE_BEGIN(scheduler, "scheduler");
    for (int frame = 0; frame < 3; frame++) {
        lapse_frame();
        for (int i = 0; i < 2; i++) {
            if (frame == 0) fibers[i] = lapse_fiber_create();
            lapse_fiber_switch(fibers[i]); // straight from one to the other
            if (frame == 0)
                scripts[i] = lapse_begin_named(i ? "never finishes" : "script"),
                steps[i] = lapse_begin_named(i ? "its step" : "step");
            pass(MS);
        }
        lapse_fiber_switch(NULL);
        pass(10 * MS);
    }
    on_thread(finish_first, NULL);
    LAPSE_END(scheduler);
    lapse_fiber_destroy(fibers[0]);
    lapse_fiber_destroy(fibers[1]);

    json all = save_and_report();
    assert_number(all, "scopes.step.calls", 1);
    assert_number(all, "scopes.step.self_ms", 7);
    assert_number(all, "scopes.script.total_ms", 7);
    assert_absent(all, "scopes.script.max_ms");
    assert_number(all, "scopes.never finishes.calls", 0);
    assert_number(all, "scopes.never finishes.total_ms", 3);
    assert_number(all, "scopes.scheduler.self_ms", 34);
    assert_int_equal(length_at(all, "misuse") + length_at(all, "threads.0.open"), 0);
}

TEST(recording_may_be_switched_on_midway) {
    use_fake_clock();
    lapse_set_enabled(false);
    lapse_fiber *fiber = lapse_fiber_create();
    lapse_fiber_switch(fiber);
    const lapse_scope unseen = lapse_begin_named("unseen");
    lapse_set_enabled(true);
    const lapse_scope seen = lapse_begin_named("seen");
    const lapse_span update = lapse_span_begin_update("update");
    pass(MS);
    lapse_fiber_switch(NULL);
    assert_int_equal(lapse_span_current().id, 0);
    pass(50 * MS);
    lapse_fiber_switch(fiber);
    assert_int_equal(lapse_span_current().id, update.id);
    pass(MS);
    lapse_end(seen);
    lapse_end(unseen);
    lapse_fiber_destroy(fiber);

    lapse_collection all;
    lapse_reader *reader = lapse_reader_create();
    assert_ok(lapse_collect(reader, &all));
    assert_int_equal(all.threads[0].count, 2);
    assert_true(all.threads[0].samples[0].is_part && !all.threads[0].samples[1].is_part);
    lapse_reader_destroy(reader);
    assert_number(save_and_report(), "scopes.seen.total_ms", 2);
}

RUN_TESTS(CASE(suspended_time_is_not_billed_and_a_call_counts_once),
          CASE(recording_may_be_switched_on_midway))
