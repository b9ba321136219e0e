// Writers and readers at the same time, and threads that come and go.

#include "support/stream.h"
#include "support/support.h"

#include <pthread.h>

// ---- Racing ----

enum { WRITERS = 3, READERS = 2, ROUNDS = IS_SANITIZED ? 40000 : 1000000 };

static lapse_key outer_keys[7], inner_keys[5];
static _Atomic int writers_left = WRITERS;
static _Thread_local int64_t own_time;

// Each thread has its own time, so every field of a record follows from its begin.
static int64_t read_own_time(void *user) {
    (void)user;
    return own_time;
}

static void *write_rounds(void *unused) {
    lapse_thread_name("writer");
    for (int64_t round = 1; round <= ROUNDS; round++) {
        own_time = round * 100;
        const lapse_scope outer = lapse_begin_key(outer_keys[round % 7]);
        own_time += 10;
        const lapse_scope inner = lapse_begin_key(inner_keys[round % 5]);
        own_time += round % 31;
        { LAPSE_SCOPE_HOT("hot"); }
        if (round % 8 == 0) lapse_text(inner, "a text of some length");
        lapse_end(inner);
        own_time += round % 29;
        LAPSE_COUNTER("round", round);
        lapse_end(outer);
        if (round % 64 == 0) lapse_frame();
    }
    writers_left--;
    return unused;
}

static bool is_whole(const lapse_sample *sample) {
    const int64_t round = sample->begin / 100;
    if (sample->depth == 0) {
        return sample->key == outer_keys[round % 7] && sample->begin % 100 == 0 &&
               sample->duration == 10 + round % 31 + round % 29;
    }
    return sample->depth == 1 && sample->key == inner_keys[round % 5] &&
           sample->begin % 100 == 10 && sample->duration == round % 31;
}

typedef struct tally {
    uint64_t kept, lost, torn;
} tally;

static void *read_until_done(void *result) {
    tally *seen = result;
    lapse_reader *reader = lapse_reader_create();
    for (bool is_last = false; !is_last;) {
        is_last = writers_left == 0;
        lapse_collection all;
        seen->torn += lapse_collect(reader, &all) != LAPSE_OK;
        for (const lapse_thread_samples *thread = all.threads; thread < all.threads + all.count;
             thread++) {
            seen->kept += thread->count;
            for (size_t i = 0; i < thread->count; i++) seen->torn += !is_whole(&thread->samples[i]);
        }
    }
    seen->lost = lapse_reader_dropped(reader);
    lapse_reader_destroy(reader);
    return NULL;
}

static void race(uint32_t capacity) {
    assert_ok(lapse_set_clock(read_own_time, NULL));
    assert_ok(lapse_set_capacity(capacity));
    for (size_t i = 0; i < COUNT(outer_keys); i++)
        outer_keys[i] = lapse_key_register((char[]){'o', (char)('a' + i), '\0'});
    for (size_t i = 0; i < COUNT(inner_keys); i++)
        inner_keys[i] = lapse_key_register((char[]){'i', (char)('a' + i), '\0'});

    pthread_t threads[WRITERS + READERS];
    tally seen[READERS] = {0};
    stream_start("run.lapse");
    for (int i = 0; i < READERS; i++)
        pthread_create(&threads[WRITERS + i], NULL, read_until_done, &seen[i]);
    for (int i = 0; i < WRITERS; i++) pthread_create(&threads[i], NULL, write_rounds, NULL);
    while (writers_left > 0) stream_poll();
    for (size_t i = 0; i < COUNT(threads); i++) pthread_join(threads[i], NULL);
    stream_finish();

    for (int i = 0; i < READERS; i++) {
        assert_int_equal(seen[i].torn, 0);
        assert_int_equal(seen[i].kept + seen[i].lost, 2 * WRITERS * ROUNDS);
    }
    json all = report("run.lapse");
    double scopes = number_at(all, "lost.scopes");
    for (size_t i = 0; i < WRITERS; i++)
        scopes += number_at(find(all, "threads")->u.array.values[i], "scopes");
    assert_near(scopes, 2 * WRITERS * ROUNDS, 0);
    assert_near(number_at(all, "scopes.hot.calls") + number_at(all, "lost.hot_calls"),
                WRITERS * ROUNDS, 0);
}

TEST(racing_readers_of_the_smallest_ring_balance) {
    race(1);
}

TEST(racing_readers_of_a_tiny_ring_balance) {
    race(15);
}

TEST(racing_readers_of_a_small_ring_balance) {
    race(1000);
}

static void *alternate_exactly(void *unused) {
    for (int round = 0; round < ROUNDS / 10; round++) {
        lapse_frame();
        for (int64_t length = 1; length <= 3; length += 2) {
            const lapse_scope scope = lapse_begin_named(length == 1 ? "short" : "long");
            own_time += length * US;
            { LAPSE_SCOPE_HOT("hot"); }
            lapse_end(scope);
        }
    }
    writers_left = 0;
    return unused;
}

TEST(a_racing_reader_never_stretches_a_scope) {
    pthread_t writer;
    assert_ok(lapse_set_clock(read_own_time, NULL));
    assert_ok(lapse_set_capacity(1 << 22));
    stream_start("run.lapse");
    pthread_create(&writer, NULL, alternate_exactly, NULL);
    while (writers_left > 0) stream_poll();
    pthread_join(writer, NULL);
    stream_finish();
    json all = report("run.lapse");
    assert_number(all, "scopes.short.max_ms", 0.001);
    assert_number(all, "scopes.long.max_ms", 0.003);
    assert_number(all, "scopes.long.total_ms", 0.0003 * ROUNDS);
}

// ---- Memory with nobody reading ----

enum { FLOODERS = 8, FLOOD = IS_SANITIZED ? 200000 : 12500000, SCOPES_PER_FRAME = 1000 };

static pthread_barrier_t barrier;

static void *flood(void *unused) {
    { LAPSE_SCOPE("first"); }
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    for (int i = 1; i < FLOOD; i++) {
        LAPSE_SCOPE("flood");
    }
    pthread_barrier_wait(&barrier);
    return unused;
}

TEST(memory_is_fixed_when_nobody_reads) {
    pthread_t threads[FLOODERS];
    const double at_start = resident_mib();
    pthread_barrier_init(&barrier, NULL, FLOODERS + 1);
    for (int i = 0; i < FLOODERS; i++) pthread_create(&threads[i], NULL, flood, NULL);
    pthread_barrier_wait(&barrier);
    const double with_rings = resident_mib();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    if (HAS_PLAIN_MEMORY) {
        assert_near(resident_mib(), with_rings, 0.5);
        assert_near(with_rings - at_start, FLOODERS * (1.0625 + IS_WINDOWS),
                    2); // Wine fills stacks
    }
    for (int i = 0; i < FLOODERS; i++) pthread_join(threads[i], NULL);

    for (int i = 0; i < 100 * SCOPES_PER_FRAME; i++) {
        if (i % SCOPES_PER_FRAME == 0) lapse_frame();
        LAPSE_SCOPE("flood");
    }
    lapse_frame();
    json all = save_and_report(), newest = report("run.lapse", "--frames", "41-100");
    assert_number(all, "scopes.flood.calls", (FLOODERS + 1) * 65536);
    assert_number(all, "lost.scopes", FLOODERS * (FLOOD - 65536) + 100 * SCOPES_PER_FRAME - 65536);
    assert_number(newest, "frames.with_loss", 0);
    assert_number(newest, "scopes.flood.calls", 60 * SCOPES_PER_FRAME);
}

// ---- Coming and going ----

static void *record_once(void *name) {
    lapse_thread_name(name);
    spend(name, US);
    LAPSE_COUNTER("threads", 1);
    { LAPSE_SCOPE_HOT("hot"); }
    return NULL;
}

TEST(the_rings_of_exited_threads_are_reused) {
    enum { THREADS = 10000 };
    use_fake_clock();
    stream_start("streamed.lapse");
    double mib_early = 0;
    for (int i = 0; i < THREADS; i++) {
        char name[24];
        snprintf(name, sizeof name, "thread %d", i);
        on_thread(record_once, name);
        if (i % 500 == 0) stream_flush();
        if (i == 600) mib_early = resident_mib();
    }
    if (HAS_PLAIN_MEMORY) assert_near(resident_mib(), mib_early, 8);
    stream_finish();
    assert_int_equal(length_at(report("streamed.lapse"), "threads"), THREADS);

    json all = save_and_report(), tree = report("run.lapse", "--tree");
    assert_int_equal(length_at(all, "scopes"), THREADS + 1);
    assert_number(all, "scopes.hot.calls", THREADS);
    assert_number(all, "counters.threads.count", THREADS);
    assert_text(tree, "tree.thread 9999.thread", "thread 9999");
    assert_text(tree, "tree.thread 8000.thread", "thread 8000");
    assert_text(tree, "tree.thread 0.thread", "(exited threads)");
}

static uint32_t exiting_thread;

static void *exit_inside_a_scope(void *unused) {
    exiting_thread = lp_thread_id();
    (void)lapse_begin_named("abandoned");
    spend("last work", MS);
    return unused;
}

TEST(a_scope_left_open_stops_with_its_thread) {
    use_fake_clock();
    on_thread(exit_inside_a_scope, NULL);
    while (lp_thread_is_alive(lp_process_id(), exiting_thread))
        continue; // a join returns a moment early
    pass(SECOND);
    json all = save_and_report();
    assert_number(all, "scopes.abandoned.total_ms", 1);
    assert_text(all, "threads.0.open.0", "abandoned");
}

TEST(a_new_owner_does_not_inherit_open_scopes) {
    use_fake_clock();
    on_thread(exit_inside_a_scope, NULL);
    for (int i = 0; i < 100; i++) on_thread(record_once, "later"), pass(MS);
    json all = save_and_report();
    assert_number(all, "scopes.abandoned.total_ms", 1);
    assert_text(all, "misuse.abandoned.kind", "missing_end");
}

static void *record_and_stay(void *unused) {
    { LAPSE_SCOPE("alive"); }
    pthread_barrier_wait(&barrier);
    return unused;
}

TEST(threads_past_the_limit_are_counted) {
    enum { LIMIT = 2048, THREADS = IS_SANITIZED ? 200 : LIMIT + 10, KEPT = LP_MIN(THREADS, LIMIT) };
    static pthread_t threads[THREADS];
    assert_ok(lapse_set_capacity(16));
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, record_and_stay, NULL), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    on_thread(record_once, "afterwards");
    json all = save_and_report();
    assert_number(all, "scopes.alive.calls", KEPT);
    assert_number(all, "lost.scopes", THREADS - KEPT);
    assert_number(all, "scopes.afterwards.calls", 1);
}

RUN_TESTS(CASE(a_racing_reader_never_stretches_a_scope),
          CASE(a_scope_left_open_stops_with_its_thread),
          CASE(racing_readers_of_the_smallest_ring_balance),
          CASE(racing_readers_of_a_tiny_ring_balance), CASE(racing_readers_of_a_small_ring_balance),
          CASE(memory_is_fixed_when_nobody_reads), CASE(the_rings_of_exited_threads_are_reused),
          CASE(a_new_owner_does_not_inherit_open_scopes), CASE(threads_past_the_limit_are_counted))
