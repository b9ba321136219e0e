#include "support/stream.h"
#include "support/support.h"

static int64_t fake_time = SECOND, read_cost;
static uint64_t reads;

static int64_t costly_clock(void *user) {
    (void)user;
    reads++;
    return fake_time += read_cost;
}

static void particle(int64_t ns) {
    LAPSE_SCOPE_HOT("particle");
    pass(ns);
}

// As much of the parent's own time as the particles', so that no cap comes into play.
static void particles(const char *parent, int count, int64_t ns) {
    const lapse_scope scope = lapse_begin_named(parent);
    for (int i = 0; i < count; i++) particle(ns), pass(ns);
    lapse_end(scope);
}

TEST(calls_are_exact_and_take_no_room_in_the_ring) {
    use_fake_clock();
    for (int frame = 0; frame < 3; frame++) lapse_frame(), particles("update", 1000001, 100);
    json all = save_and_report();
    assert_number(all, "scopes.particle.calls", 3000003);
    assert_number(all, "scopes.particle.total_ms", 300.0003);
    assert_flag(all, "scopes.particle.estimate");
    assert_absent(all, "scopes.particle.max_ms");
    assert_number(all, "scopes.update.self_ms", 300.0003);
    assert_number(all, "lost.scopes", 0);
    assert_has(lapse("report", "run.lapse").out, "~300 ms");
    assert_has(lapse("report", "run.lapse", "--tree").out, "~300 ms");
}

TEST(few_calls_are_timed_and_the_clock_is_taken_out) {
    read_cost = 25;
    assert_ok(lapse_set_clock(costly_clock, NULL));
    for (int i = 0; i < 100000; i++) {
        LAPSE_SCOPE_HOT("particle");
        fake_time += 100;
    }
    assert_in_range(reads, 1000, 10000);
    assert_number(save_and_report(), "scopes.particle.total_ms", 10);
}

TEST(periodic_work_cannot_fool_it) {
    use_fake_clock();
    const int periods[] = {2, 16, 32, 63, 64};
    for (size_t i = 0; i < COUNT(periods); i++) {
        const lapse_scope parent = lapse_begin_named((char[]){(char)('a' + i), '\0'});
        for (int call = 0; call < 1000000; call++) {
            particle(call % periods[i] == 0 ? 100 + 100 * periods[i] : 100);
            pass(200);
        }
        lapse_end(parent);
    }
    assert_ok(lapse_save("run.lapse"));
    json tree = find(report("run.lapse", "--tree"), "tree");
    for (size_t i = 0; i < COUNT(periods); i++)
        assert_near(number_at(tree->u.array.values[2 * i + 1], "total_ms"), 200, 10);
}

TEST(a_sampled_outlier_counts_once) {
    assert_ok(lapse_set_clock(costly_clock, NULL));
    LAPSE_BEGIN(parent, "parent");
    bool has_stalled = false;
    for (int i = 0; i < 100000; i++) {
        const uint64_t reads_before = reads;
        LAPSE_SCOPE_HOT("particle");
        const bool stalls = i > 50000 && !has_stalled && reads != reads_before;
        fake_time += stalls ? 20 * MS : 100;
        has_stalled |= stalls;
    }
    fake_time += SECOND;
    LAPSE_END(parent);
    assert_near(number_at(save_and_report(), "scopes.particle.total_ms"), 30, 0.001);
}

TEST(the_estimate_is_capped_at_the_parents_self_time) {
    assert_ok(lapse_set_clock(costly_clock, NULL));
    lapse_frame();
    for (int i = 0; i < 10000; i++) {
        LAPSE_BEGIN(parent, "parent");
        {
            const uint64_t reads_before = reads;
            LAPSE_SCOPE_HOT("unlucky");
            fake_time += reads != reads_before ? 1000 : 10; // slow only when it is timed
        }
        LAPSE_END(parent);
        fake_time += 1000;
    }
    lapse_frame();
    json all = save_and_report();
    assert_near(number_at(all, "scopes.unlucky.total_ms"), number_at(all, "scopes.parent.total_ms"),
                1e-5);
    assert_near(number_at(all, "scopes.parent.self_ms"), 0, 1e-5);
}

TEST(each_chain_of_parents_has_its_own_tally) {
    use_fake_clock();
    for (int i = 0; i < 50; i++) {
        const lapse_scope caller = lapse_begin_named(i % 2 ? "ai" : "physics");
        particles("shared", i % 2 ? 100 : 3000, 100);
        lapse_end(caller);
    }
    assert_ok(lapse_save("run.lapse"));
    json all = report("run.lapse", "--tree");
    assert_text(all, "tree.0.name", "physics");
    assert_number(all, "tree.2.calls", 75000);
    assert_number(all, "tree.5.calls", 2500);
    assert_number(all, "tree.5.depth", 2);
}

TEST(a_hitch_can_be_more_hot_calls) {
    use_fake_clock();
    stream_start("run.lapse");
    for (int frame = 1; frame <= 40; frame++) {
        lapse_frame();
        const lapse_scope update = lapse_begin_named("update");
        for (int i = 0; i < (frame == 30 ? 200000 : 10000); i++) {
            particle(100);
            if (i % 7001 == 0) stream_poll(); // in the middle of a tally
        }
        lapse_end(update);
    }
    lapse_frame();
    stream_finish();
    json all = report("run.lapse");
    assert_number(all, "scopes.particle.calls", 590000);
    assert_text(all, "hitches.0.causes.0.name", "particle");
    assert_text(all, "hitches.0.causes.0.change", "more calls");
    assert_number(all, "hitches.0.causes.0.excess_ms", 19);
    assert_flag(all, "hitches.0.causes.0.estimate");
}

TEST(overwritten_hot_calls_are_counted_exactly) {
    use_fake_clock();
    stream_start("run.lapse");
    seed_random(3);
    double made = 0;
    for (int frame = 0; frame < 2000; frame++) {
        lapse_frame();
        for (int parent = 0; parent < (frame % 500 ? 10 : 700); parent++) {
            char name[24];
            const int calls = 1 + (int)random_below(5);
            snprintf(name, sizeof name, "parent %d", parent);
            particles(name, calls, 10);
            made += calls;
        }
        if (frame % 700 == 0) stream_poll();
    }
    stream_finish();
    assert_ok(lapse_save("saved.lapse"));
    for (const char **path = WORDS("run.lapse", "saved.lapse"); *path; path++) {
        json all = report(*path);
        assert_true(number_at(all, "lost.hot_calls") > 0);
        assert_near(number_at(all, "scopes.particle.calls") + number_at(all, "lost.hot_calls"),
                    made, 0);
    }
}

TEST(the_report_points_out_scopes_that_should_be_hot) {
    use_fake_clock();
    for (int frame = 0; frame < 10; frame++) {
        lapse_frame();
        for (int i = 0; i < 2000; i++) spend("tiny", 40);
        for (int i = 0; i < 2000; i++) spend("sizeable", 5 * US);
        spend("tiny but rare", 40);
    }
    json all = save_and_report();
    assert_flag(all, "scopes.tiny.should_be_hot");
    assert_absent(all, "scopes.sizeable.should_be_hot");
    assert_absent(all, "scopes.tiny but rare.should_be_hot");
    assert_has(lapse("report", "run.lapse").out, "Use LAPSE_SCOPE_HOT for tiny");
}

TEST(fewer_but_far_slower_calls_are_noticed) {
    use_fake_clock();
    for (int frame = 1; frame <= 20; frame++)
        lapse_frame(), particles("update", frame == 15 ? 40 : 10000, frame == 15 ? MS : 100);
    assert_number(save_and_report(), "hitches.0.causes.particle.excess_ms", 39);
}

TEST(tallies_follow_frames_that_were_never_marked) {
    use_fake_clock();
    for (int tick = 1; tick <= 100; tick++) particles("tick", tick == 80 ? 200000 : 30000, 100);
    particles("one long parent", 5000000, 100);
    assert_ok(lapse_save("run.lapse"));
    json framed = report("run.lapse", "--frame-scope", "tick");
    assert_number(framed, "scopes.particle.total_ms", 817);
    assert_number(framed, "hitches.0.causes.particle.excess_ms", 17);
    assert_near(number_at(report("run.lapse", "--warmup", "1134ms"), "scopes.particle.total_ms"),
                250, 50);
}

TEST(a_tally_that_spans_unmarked_frames_keeps_its_total) {
    use_fake_clock();
    for (int tick = 0; tick < 1000; tick++) particles("tick", 1000, 100);
    assert_ok(lapse_save("run.lapse"));
    assert_near(number_at(report("run.lapse", "--frame-scope", "tick"), "scopes.particle.total_ms"),
                100, 0.01);
}

TEST(lost_tallies_do_not_hide_an_ordinary_cause) {
    use_fake_clock();
    for (int frame = 1; frame <= 200; frame++) {
        lapse_frame();
        for (int parent = 0; parent < 60; parent++)
            particles((char[]){(char)('0' + parent), '\0'}, 10, US);
        if (frame == 100) spend("load", 50 * MS);
    }
    json hitch = find(save_and_report(), "hitches.0");
    assert_flag(hitch, "lost_data");
    assert_int_equal(length_at(hitch, "causes"), 1);
    assert_text(hitch, "causes.0.name", "load");
}

RUN_TESTS(CASE(fewer_but_far_slower_calls_are_noticed),
          CASE(tallies_follow_frames_that_were_never_marked),
          CASE(a_tally_that_spans_unmarked_frames_keeps_its_total),
          CASE(lost_tallies_do_not_hide_an_ordinary_cause),
          CASE(calls_are_exact_and_take_no_room_in_the_ring),
          CASE(few_calls_are_timed_and_the_clock_is_taken_out), CASE(periodic_work_cannot_fool_it),
          CASE(a_sampled_outlier_counts_once),
          CASE(the_estimate_is_capped_at_the_parents_self_time),
          CASE(each_chain_of_parents_has_its_own_tally), CASE(a_hitch_can_be_more_hot_calls),
          CASE(overwritten_hot_calls_are_counted_exactly),
          CASE(the_report_points_out_scopes_that_should_be_hot))
