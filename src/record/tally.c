#include "record/tally.h"

#include "record/extension.h"
#include "record/names.h"

typedef struct tally_slot {
    _Atomic uint32_t name;
    lp_word amount;
    lp_word additions; // only for the model of overhead, so a racing thread may lose one
} tally_slot;

typedef struct tally_table {
    lp_lock lock; // for adding a name
    _Atomic uint32_t count;
    tally_slot *in_order[LP_MAX_FRAME_TALLIES];
    tally_slot slots[2 * LP_MAX_FRAME_TALLIES];
} tally_table;

static tally_slot *probe(tally_table *table, lapse_key key) {
    for (uint32_t at = key;; at++) {
        tally_slot *slot = &table->slots[at % LP_COUNT(table->slots)];
        const uint32_t name = LP_GET(&slot->name);
        if (name == key || name == 0) return slot;
    }
}

LP_COLD static tally_slot *add_name(lapse_key key) {
    tally_table *table =
        lp_name_exists(key) ? lp_extension_make(LP_EXTENSION_TALLIES, sizeof *table) : NULL;
    if (!table) return NULL;
    lp_lock_acquire(&table->lock);
    tally_slot *slot = probe(table, key);
    const uint32_t count = LP_PEEK(&table->count);
    if (LP_PEEK(&slot->name) == 0 && count < LP_MAX_FRAME_TALLIES) {
        table->in_order[count] = slot;
        LP_PUT(&slot->name, key);
        LP_PUT(&table->count, count + 1);
    }
    if (LP_PEEK(&slot->name) != key) slot = NULL;
    lp_lock_release(&table->lock);
    return slot;
}

void lapse_tally(lapse_key key, int64_t amount) {
    if (!lp_is_on()) return;
    tally_table *table = lp_extension_find(LP_EXTENSION_TALLIES);
    tally_slot *slot = table && key != 0 ? probe(table, key) : NULL;
    if ((!slot || LP_PEEK(&slot->name) != key) && !(slot = add_name(key))) {
        lp_count_refusal(LP_REFUSED_EVENTS);
        return;
    }
    atomic_fetch_add_explicit(&slot->amount, (uint64_t)amount, memory_order_relaxed);
    LP_PUT(&slot->additions, LP_PEEK(&slot->additions) + 1);
}

void lp_tallies_take(lp_frame_tallies *taken) {
    tally_table *table = lp_extension_find(LP_EXTENSION_TALLIES);
    taken->count = table ? LP_GET(&table->count) : 0;
    taken->additions = 0;
    for (size_t i = 0; i < taken->count; i++) {
        tally_slot *slot = table->in_order[i];
        lp_frame_tally *row = &taken->rows[i];
        *row = (lp_frame_tally){LP_PEEK(&slot->name), (int64_t)atomic_exchange(&slot->amount, 0)};
        taken->additions += atomic_exchange(&slot->additions, 0);
        lapse_counter_named(lapse_key_name(row->name), (double)row->amount);
    }
}
