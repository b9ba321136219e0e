// Limits of docs/limits.md that no other test meets: the last one in works, and the next is
// counted.

#include "support/support.h"

#include <lapse/read.h>

static const char *name(int number) {
    static char text[16];
    snprintf(text, sizeof text, "name %d", number);
    return text;
}

TEST(twelve_keys_of_metadata) {
    const lapse_span root = lapse_span_begin_root("tree");
    for (int i = 0; i < 13; i++) lapse_span_set_number(root, name(i), i);
    lapse_span_set_number(root, name(11), 99);
    lapse_span_end(root);
    const lapse_tree *tree = keep((void *)lapse_tree_read("tree"));
    assert_near(lapse_metadata_find(&tree->rows[0].metadata, name(11))->number, 99, 0);
    assert_null(lapse_metadata_find(&tree->rows[0].metadata, name(12)));
    assert_number(save_and_report(), "lost.refused.metadata", 1);
}

TEST(tallies) {
    lapse_set_armed(true);
    lapse_frame();
    for (int i = 0; i < 257; i++) lapse_tally(lapse_key_register(name(i)), i + 1);
    lapse_frame();
    const lapse_profile *profile = keep((void *)lapse_profile_read());
    int64_t sum = 0;
    for (size_t i = 0; i < profile->tally_count; i++) sum += profile->tallies[i].amount;
    assert_int_equal(sum, 256 * 257 / 2);
    assert_number(save_and_report(), "lost.refused.tallies", 1);
}

TEST(fibers_by_address) {
    static char addresses[65537];
    lapse_frame();
    for (size_t i = 0; i < 65536; i++) assert_non_null(lapse_fiber_for(&addresses[i]));
    assert_null(lapse_fiber_for(&addresses[65536]));
    assert_non_null(lapse_fiber_for(&addresses[65535]));
    assert_number(save_and_report(), "lost.refused.fibers", 1);
}

static void count_call(void *calls) {
    ++*(int *)calls;
}

TEST(listeners) {
    static int calls[65];
    for (int i = 0; i < 64; i++) assert_ok(lapse_listener_add(count_call, &calls[i]));
    assert_int_equal(lapse_listener_add(count_call, &calls[64]), LAPSE_ERR_LIMIT);
    lapse_span_end(lapse_span_begin_root("tree"));
    for (int i = 0; i < 65; i++) assert_int_equal(calls[i], i < 64);
}

static void fill(lapse_group_writer *out, void *unused) {
    (void)unused;
    lapse_group_put(out, "value", 7);
}

TEST(groups) {
    for (int i = 0; i < 256; i++) assert_ok(lapse_group_register(name(i), fill, NULL));
    assert_int_equal(lapse_group_register("one more", fill, NULL), LAPSE_ERR_LIMIT);
    assert_near(lapse_group_value(keep((void *)lapse_group_read(name(255))), "value"), 7, 0);
    assert_ok(lapse_group_register(name(0), NULL, NULL));
    assert_ok(lapse_group_register("one more", fill, NULL));
}

RUN_TESTS(CASE(twelve_keys_of_metadata), CASE(tallies), CASE(fibers_by_address), CASE(listeners),
          CASE(groups))
