// The overlay's rectangles and text.

#include "support/support.h"

#include <lapse/overlay.h>
#include <lapse/read.h>

// Its texts as a terminal would show them. It also checks that all is inside its bounds.
static const char *screen(lapse_overlay *overlay) {
    enum { WIDTH = LAPSE_OVERLAY_COLUMNS + 1 };
    const lapse_overlay_drawing drawing = lapse_overlay_draw(overlay);
    char *cells = memset(keep(lapse_alloc(LAPSE_OVERLAY_ROWS * WIDTH + 1)), ' ',
                         (size_t)LAPSE_OVERLAY_ROWS * WIDTH);
    assert_true(drawing.width <= 8 * LAPSE_OVERLAY_COLUMNS &&
                drawing.height <= 16 * LAPSE_OVERLAY_ROWS);
    for (size_t i = 0; i < drawing.rectangle_count; i++) {
        const lapse_overlay_rectangle *box = &drawing.rectangles[i];
        assert_true(box->x >= 0 && box->y >= 0 && box->width >= 0 && box->height >= 0);
        assert_true(box->x + box->width <= drawing.width && box->y + box->height <= drawing.height);
    }
    for (size_t i = 0; i < drawing.text_count; i++) {
        const lapse_overlay_text *line = &drawing.texts[i];
        assert_true(line->x + 8 * (float)strlen(line->text) <= drawing.width &&
                    line->y + 16 <= drawing.height);
        memcpy(cells + (size_t)(line->y / 16) * WIDTH + (size_t)(line->x / 8), line->text,
               strlen(line->text));
    }
    for (size_t row = 1; row <= LAPSE_OVERLAY_ROWS; row++) cells[row * WIDTH - 1] = '\n';
    return cells;
}

static void play(lapse_overlay *overlay, int frames, const char *extra, int64_t time) {
    for (int i = 0; i < frames; i++) {
        const lapse_span update = lapse_span_begin_root("Update");
        lapse_span_skip(lapse_span_begin(update, "Lines"), "no change");
        spend("physics", MS), spend("physics", 2 * MS);
        lapse_span_end(update);
        const lapse_scope shadows = lapse_begin_pass("shadows");
        spend("physics", MS);
        lapse_end(shadows);
        spend(extra, time);
        lapse_frame();
        lapse_overlay_draw(overlay);
    }
}

TEST(it_shows_the_profile_and_holds_a_slow_frame) {
    use_fake_clock();
    lapse_overlay *overlay = lapse_overlay_create(NULL);
    lapse_overlay_set_open(overlay, true);
    assert_has(screen(overlay), "Waiting for a frame");
    lapse_frame();
    play(overlay, 200, "dr\xc3\xa4w\n", 6 * MS);
    const char *calm = screen(overlay);
    assert_has(calm, "100 fps  p95 10ms  max 10ms");
    assert_has(calm, " dr?w?                            6.0ms         1 \n physics                 "
                     "         4.0ms         3 \n");
    assert_has(calm, " shadows                          1.0ms         - \n");
    assert_has(calm, " Update                           3.0ms     3.0ms \n   Lines                 "
                     "       skipped");

    play(overlay, 1, "load", 76 * MS);
    play(overlay, 150, "draw", 6 * MS);
    assert_has(screen(overlay), "A slow frame: 80ms");
    assert_has(screen(overlay), " load                              76ms");
    play(overlay, 60, "draw", 6 * MS);
    assert_null(strstr(screen(overlay), "load"));

    play(overlay, 1, "load", 76 * MS), play(overlay, 1, "link", 96 * MS);
    play(overlay, 1, "load", 86 * MS), play(overlay, 9, "draw", 6 * MS);
    assert_has(screen(overlay), "A slow frame: 100ms");
    lapse_overlay_destroy(overlay);
}

TEST(it_stays_in_bounds_however_much_there_is) {
    use_fake_clock();
    lapse_overlay *overlay = lapse_overlay_create(NULL);
    lapse_overlay_set_open(overlay, true);
    for (uint64_t frame = lapse_frame(); frame < 130; frame = lapse_frame()) {
        for (int i = 0; i < 100; i++) {
            char name[200];
            snprintf(name, sizeof name, "%d%0150d", i, 0);
            const lapse_scope scope = lapse_begin_pass(name);
            const lapse_span span = lapse_span_begin_root(name);
            pass(i == 99 ? DAY : 1);
            lapse_span_end(span), lapse_end(scope);
        }
        lapse_set_gpu_time(frame - 1, DAY);
        lapse_overlay_draw(overlay);
    }
    assert_has(screen(overlay), "\n 990000000000");
    lapse_overlay_destroy(overlay);
}

TEST(closed_it_draws_nothing_and_leaves_the_profile_as_it_was) {
    lapse_overlay *overlay =
        lapse_overlay_create(&(lapse_overlay_options){.panels = LAPSE_OVERLAY_TREES});
    assert_int_equal(
        lapse_overlay_draw(overlay).rectangle_count + lapse_overlay_draw(NULL).text_count, 0);
    for (int was_armed = 0; was_armed < 2; was_armed++) {
        lapse_set_armed(was_armed);
        lapse_overlay_set_open(overlay, true);
        assert_true(lapse_is_armed() && lapse_overlay_is_open(overlay));
        assert_int_equal(lapse_overlay_draw(overlay).text_count, 0);
        lapse_overlay_set_open(overlay, false);
        assert_int_equal(lapse_is_armed(), was_armed);
    }
    lapse_overlay_destroy(overlay);
}

RUN_TESTS(CASE(it_shows_the_profile_and_holds_a_slow_frame),
          CASE(it_stays_in_bounds_however_much_there_is),
          CASE(closed_it_draws_nothing_and_leaves_the_profile_as_it_was))
