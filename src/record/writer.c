// Giving each thread a writer.
//
// Nothing runs when a thread exits, since a destructor would tie the library's module in memory
// and miss scopes in later destructors. A new thread asks the system which owners are gone.

#include "record/writer.h"

#include "record/clock.h"
#include "record/names.h"

enum {
    SPARE_WRITERS = 16, // of exited threads, kept whole before any is reused
    OWNERS_ASKED = 32,  // by each new thread, so that starting many is not quadratic
    RESIDENT_WRITERS = 64,
    RETRY_INTERVAL = 1 << 16,
};

_Static_assert(LP_MAX_THREADS <= 1 << (LP_TOKEN_GENERATION_SHIFT - LP_TOKEN_THREAD_SHIFT),
               "a token names its thread");

LP_THREAD_LOCAL lp_thread_state lp_this_thread;
LP_THREAD_LOCAL lapse_tally_ **lapse_tallies_;

static bool is_read_whole(const lp_recorder *recorder) {
    return LP_PEEK(&recorder->ring_growth) == LP_GROWTH_FOR_WHOLE_RUNS;
}

// A reader needs about 15 ms of slack to miss nothing of a thread at full rate.
static uint32_t enlargement(const lp_recorder *recorder, uint32_t index) {
    const uint32_t growth = LP_PEEK(&recorder->capacity) == 0 ? LP_PEEK(&recorder->ring_growth) : 1;
    return LP_MAX(index < 8 ? growth : index < 32 ? growth / 4 : 1, 1);
}

static uint32_t capacity_for(const lp_recorder *recorder, uint32_t index) {
    return lapse_capacity() * enlargement(recorder, index);
}

static lp_writer *create_writer(lp_recorder *recorder) {
    const uint32_t index = recorder->writer_count;
    if (index == LP_MAX_THREADS) return NULL;
    const uint32_t capacity = capacity_for(recorder, index);
    const bool is_resident =
        (enlargement(recorder, index) == 1 || !is_read_whole(recorder)) && index < RESIDENT_WRITERS;
    const size_t bytes =
        sizeof(lp_writer) + ((size_t)capacity + 1) * LP_SCOPE_WORDS * sizeof(lp_word);
    lp_writer *writer = lp_segment_add(recorder, LP_SEGMENT_THREAD, bytes, is_resident);
    if (!writer) return NULL;

    lp_arena_thread *shared = &writer->shared;
    writer->capacity = capacity;
    writer->is_resident = is_resident;
    writer->tag = (uint64_t)index << LP_TOKEN_THREAD_SHIFT |
                  (uint64_t)(LP_PEEK(&recorder->generation) % 8) << LP_TOKEN_GENERATION_SHIFT;
    writer->scopes =
        lp_ring_place(recorder, &shared->scopes, writer->scope_slots, capacity + 1, LP_SCOPE_WORDS);
    writer->owners = lp_ring_place(recorder, &shared->owners, writer->owner_slots, LP_OWNER_SLOTS,
                                   LP_OWNER_WORDS);
    writer->long_begins =
        lp_ring_place(recorder, &shared->long_begins, writer->long_slots, LP_LONG_SLOTS, 1);
    lp_segment_publish(recorder);
    return recorder->writers[recorder->writer_count++] = writer;
}

static void ask_who_has_exited(lp_recorder *recorder, uint32_t count) {
    for (count = LP_MIN(count, recorder->writer_count); count > 0; count--) {
        lp_writer *writer = recorder->writers[recorder->next_to_ask++ % recorder->writer_count];
        const uint32_t owner = (uint32_t)(LP_PEEK(&writer->owner[LP_OWNER_IDS]) >> 32);
        writer->is_retired = writer->is_retired || !lp_thread_is_alive(recorder->process, owner);
    }
}

// Of the writers whose threads have exited, the one with the oldest owner, if more than `spare`.
static lp_writer *find_retired(const lp_recorder *recorder, uint32_t spare, bool any_capacity) {
    lp_writer *oldest = NULL;
    uint32_t oldest_id = UINT32_MAX, retired = 0;
    for (uint32_t i = 0; i < recorder->writer_count; i++) {
        lp_writer *writer = recorder->writers[i];
        if (!writer->is_retired || (!any_capacity && writer->capacity != capacity_for(recorder, i)))
            continue;
        const uint32_t id = (uint32_t)LP_PEEK(&writer->owner[LP_OWNER_IDS]);
        retired++;
        if (id < oldest_id) oldest = writer, oldest_id = id;
    }
    return retired > spare ? oldest : NULL;
}

static void clear_out(lp_writer *writer) {
    // Acquiring each head also acquires the pen that the last owner moved before publishing it.
    const lp_arena_thread *shared = &writer->shared;
    const uint32_t depth = lp_state_depth(LP_GET(&shared->scopes.head));
    (void)LP_GET(&shared->events.head);
    (void)LP_GET(&shared->tallies.head);
    if (writer->hot) lp_hot_forget(writer->hot);
    writer->is_retired = false;
    writer->leaks = (lp_leak_watch){0};
    writer->fiber = NULL;
    writer->fiber_base = 0;
    writer->current_span = (lapse_span){0};

    // When the thread exited is unknown, so readers end these at its last sign of life.
    if (depth > 0) lp_writer_unwind(writer, 0, LP_PEEK(&shared->open[depth].begin));
}

static void take_over(lp_recorder *recorder, lp_writer *writer) {
    const lp_arena_thread *shared = &writer->shared;
    uint64_t owner[LP_OWNER_WORDS] = {
        [LP_OWNER_IDS] = (uint64_t)lp_thread_id() << 32 | ++recorder->threads_seen,
        [LP_OWNER_BEGIN] = lp_clock_checked_ticks(),
        [LP_OWNER_FIRST_SCOPE] = lp_state_finished(LP_PEEK(&shared->scopes.head)),
        [LP_OWNER_FIRST_EVENT] = LP_PEEK(&shared->events.head),
        [LP_OWNER_FIRST_TALLY] = LP_PEEK(&shared->tallies.head),
    };
    lp_thread_system_name((char *)&owner[LP_OWNER_NAME]);
    writer->owner = writer->owners.next;
    lp_ring_append(&writer->shared.owners, &writer->owners, owner, LP_OWNER_WORDS);
    lp_thread_slot_set(recorder->writer_slot, writer);
}

static lp_writer *assign_writer(lp_recorder *recorder) {
    if (recorder->writer_count > SPARE_WRITERS) ask_who_has_exited(recorder, OWNERS_ASKED);
    lp_writer *writer = find_retired(recorder, SPARE_WRITERS, false);
    if (!writer) writer = create_writer(recorder);
    if (!writer) {
        ask_who_has_exited(recorder, LP_MAX_THREADS);
        writer = find_retired(recorder, 0, true);
    }
    if (!writer) return NULL;
    clear_out(writer);
    take_over(recorder, writer);
    return writer;
}

lp_recorder *lp_writer_enter(void) {
    if (lp_this_thread.retry_in == 0) return lp_recorder_enter();
    lp_this_thread.retry_in--;
    return NULL;
}

void lp_writer_was_refused(void) {
    lp_this_thread.retry_in = RETRY_INTERVAL;
}

lp_pen lp_process_ring_create(lp_recorder *recorder, lp_ring *ring, uint32_t records,
                              uint32_t record_words) {
    const uint32_t slots = records * (is_read_whole(recorder) ? LP_GROWTH_FOR_WHOLE_RUNS : 1) + 1;
    lp_word *words =
        lp_segment_add(recorder, LP_SEGMENT_RINGS, (size_t)slots * record_words * sizeof *words,
                       !is_read_whole(recorder));
    if (!words) {
        lp_writer_was_refused();
        return (lp_pen){0};
    }
    lp_segment_publish(recorder);
    return lp_ring_place(recorder, ring, words, slots, record_words);
}

lp_writer *lp_writer_find(void) {
    if (!lp_this_thread.writer && lp_recorder_get() && LP_GET(&lp_joined->arena)) {
        lp_this_thread.writer = lp_thread_slot_get(lp_joined->writer_slot);
    }
    return lp_this_thread.writer;
}

lp_writer *lp_writer_get(void) {
    if (lp_writer_find()) return lp_this_thread.writer;
    lp_recorder *recorder = lp_writer_enter();
    if (!recorder) return NULL;
    lp_this_thread.writer = assign_writer(recorder);
    if (!lp_this_thread.writer) lp_writer_was_refused();
    lp_recorder_unlock(recorder);
    return lp_this_thread.writer;
}

void lapse_thread_name(const char *name) {
    const lp_writer *writer = name ? lp_writer_get() : NULL;
    if (!writer) return;
    uint64_t words[LP_THREAD_NAME_BYTES / 8] = {0};
    memcpy(words, name, lp_text_length(name, LP_THREAD_NAME_BYTES - 1));
    for (size_t i = 0; i < LP_COUNT(words); i++)
        LP_PUT(&writer->owner[LP_OWNER_NAME + i], words[i]);
}

lapse_result lapse_set_capacity(uint32_t scopes_per_thread) {
    if (scopes_per_thread < 1 || scopes_per_thread > LAPSE_MAX_CAPACITY) return LAPSE_ERR_ARGUMENT;
    if (!lp_recorder_get()) return LAPSE_ERR_MEMORY;
    LP_PUT(&lp_joined->capacity, scopes_per_thread);
    return LAPSE_OK;
}

uint32_t lapse_capacity(void) {
    const uint32_t chosen = lp_recorder_get() ? LP_PEEK(&lp_joined->capacity) : 0;
    return chosen ? chosen : LAPSE_DEFAULT_CAPACITY;
}
