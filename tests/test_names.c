#include "support/support.h"

TEST(keys_are_stable_and_case_sensitive) {
    assert_int_equal(lapse_key_find("Physics"), 0);
    const lapse_key key = lapse_key_register("Physics");
    assert_int_not_equal(key, 0);
    assert_int_equal(lapse_key_register("Physics"), key);
    assert_int_equal(lapse_key_find("Physics"), key);
    assert_int_equal(lapse_key_find("physics"), 0);
    assert_string_equal(lapse_key_name(key), "Physics");
    assert_string_equal(lapse_key_name(0), "<none>");
    assert_string_equal(lapse_key_name(UINT32_MAX), "<none>");
    assert_int_equal(lapse_key_register(NULL) + lapse_key_register("") + lapse_key_register(" \t"),
                     0);

    lapse_end(lapse_begin_key(key));
    spend("Physics", 0);
    { LAPSE_SCOPE("Physics"); }
    assert_number(save_and_report(), "scopes.Physics.calls", 3);
}

TEST(names_that_differ_in_one_byte_are_distinct) {
    char name[48];
    lapse_key newest = 0;
    for (size_t length = 1; length < sizeof name; length++) {
        for (size_t odd = 0; odd < length; odd++) {
            memset(name, 'a', length);
            name[odd] = 'b';
            name[length] = '\0';
            const lapse_key key = lapse_key_register(name);
            assert_true(key > newest);
            assert_string_equal(lapse_key_name(key), name);
            assert_int_equal(lapse_key_find(name), key);
            newest = key;
        }
    }
}

TEST(a_long_name_is_cut_between_characters_and_counted) {
    char name[1201] = "";
    for (size_t i = 0; i < 1200; i += 4) memcpy(name + i, "\U0001F600", sizeof "\U0001F600");
    spend(name, 0);
    json all = save_and_report();
    assert_int_equal(strlen(text_at(all, "scopes.0.name")), 1020);
    assert_number(all, "lost.refused.long_texts", 1);
}

TEST(a_hundred_thousand_sites_work) {
    enum { SITES = 100000 };
    assert_ok(lapse_set_capacity(SITES));
    for (uint32_t i = 0; i < SITES; i++) {
        char name[24], file[24];
        snprintf(name, sizeof name, "site %u", i);
        snprintf(file, sizeof file, "file %u.c", i);
        lapse_site_ site = {name, file, i + 1, 0, 0};
        lapse_end(lapse_begin_at_(&site));
    }
    json all = save_and_report();
    assert_int_equal(length_at(all, "scopes"), SITES);
    assert_text(all, "scopes.site 99999.file", "file 99999.c");
    assert_number(all, "scopes.site 99999.line", SITES);
    assert_number(all, "lost.refused.names", 0);
}

TEST(generated_names_end_in_a_counted_bucket) {
    enum { NAMES = IS_SANITIZED ? 400000 : 3000000, KEPT = 131072 };
    char name[32];
    double mib_when_full = 0;
    for (int i = 0; i < NAMES; i++) {
        if (i == 2 * KEPT) mib_when_full = resident_mib();
        snprintf(name, sizeof name, "entity %d", i);
        spend(name, 0);
    }
    assert_near(resident_mib(), mib_when_full, 1);
    spend("entity 7", 0);
    { LAPSE_SCOPE("a site in the source still gets its name"); }

    json all = save_and_report();
    assert_number(all, "lost.refused.names", NAMES - KEPT);
    assert_number(all, "scopes.(too many names).calls", 65536 - 2);
    assert_number(all, "scopes.entity 7.calls", 1);
    assert_number(all, "scopes.a site in the source still gets its name.calls", 1);
}

TEST(a_reloaded_site_does_not_grow_the_table) {
    uint32_t first = 0;
    for (int load = 0; load < 1000; load++) {
        lapse_site_ site = {"reloaded", "plugin.c", 7, 0, 0};
        lapse_end(lapse_begin_at_(&site));
        if (load == 0) first = site.id;
        assert_int_equal(site.id, first);
    }
}

TEST(labels_keep_their_last_value) {
    lapse_label("map", "harbour");
    lapse_label("map", "forest");
    lapse_label("build", "debug");
    lapse_label("build", NULL);
    for (int i = 0; i < 70; i++) lapse_label((char[]){'k', (char)('0' + i), '\0'}, "v");
    lapse_label("never set", NULL);
    lapse_label("k0", NULL), lapse_label("late", "v");
    json all = save_and_report();
    assert_text(all, "process.labels.map", "forest");
    assert_absent(all, "process.labels.build");
    assert_text(all, "process.labels.late", "v");
    assert_number(all, "lost.refused.labels", 1 + 70 - 64);
}

RUN_TESTS(CASE(keys_are_stable_and_case_sensitive),
          CASE(names_that_differ_in_one_byte_are_distinct),
          CASE(a_long_name_is_cut_between_characters_and_counted),
          CASE(a_hundred_thousand_sites_work), CASE(generated_names_end_in_a_counted_bucket),
          CASE(a_reloaded_site_does_not_grow_the_table), CASE(labels_keep_their_last_value))
