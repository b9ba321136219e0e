#include "keep/shelf.h"

#include "keep/paths.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define PREFIX "hitch-"

enum { EARLIER_RUNS = 4 }; // their files may take this many times one run's caps

static const int64_t one_minute = 60000000000;

bool lp_shelf_open(lp_shelf *shelf, const char *folder) {
    if (!lp_path_format(&shelf->folder, "%s", folder) || !lp_folder_make(folder)) return false;
    shelf->run_name = lp_unix_ns() / 1000000;
    lp_prune(folder, PREFIX, NULL, (size_t)EARLIER_RUNS * shelf->options.max_files,
             EARLIER_RUNS * LP_MIN(shelf->options.max_bytes, UINT64_MAX / EARLIER_RUNS));
    return true;
}

void lp_shelf_release(lp_shelf *shelf) {
    if (shelf->waiting_output) lp_output_close(shelf->waiting_output, false);
    LP_RELEASE(&shelf->items);
}

static bool path_of(const lp_shelf *shelf, const lp_shelf_item *item, lp_path_text *path) {
    char what[32];
    snprintf(what, sizeof what, "%" PRId64 "ms", (item->duration + 500000) / 1000000);
    return lp_path_format(path, "%s/" PREFIX "%" PRId64 "-%" PRIu64 "-%s.pid%" PRIu32 ".lapse",
                          shelf->folder.text, shelf->run_name, item->serial,
                          item->kind == LAPSE_SAVED_HANG      ? "hang"
                          : item->kind == LAPSE_SAVED_TRIGGER ? "trigger"
                                                              : what,
                          lp_process_id());
}

static void tell(const lp_shelf *shelf, const lp_shelf_item *item, const char *path,
                 lapse_result result) {
    lp_keeper_tell(shelf->keeper,
                   (lapse_saved){item->kind, path, result, 0, item->frame, item->duration});
}

static void count_dropped(const lp_shelf *shelf) {
    atomic_fetch_add(&shelf->keeper->dropped, 1);
}

// ---- Which are kept ----

// The longer of two hitches, and otherwise the newer.
static bool matters_more(const lp_shelf_item *a, const lp_shelf_item *b) {
    if (a->kind != b->kind) return a->kind > b->kind;
    return a->kind == LAPSE_SAVED_HITCH ? a->duration > b->duration : a->serial > b->serial;
}

// The least of the most numerous kind, so that no kind can crowd out another. Null if all fit.
static lp_shelf_item *next_to_go(const lp_shelf *shelf) {
    lp_shelf_item *least[LAPSE_SAVED_HANG + 1] = {0};
    size_t counts[LAPSE_SAVED_HANG + 1] = {0}, count = 0, most = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < shelf->items.count; i++) {
        lp_shelf_item *item = &shelf->items.items[i];
        if (item->is_displaced) continue;
        if (!least[item->kind] || !matters_more(item, least[item->kind])) least[item->kind] = item;
        counts[item->kind]++, count++;
        bytes += item->bytes;
    }
    for (size_t kind = 1; kind < LP_COUNT(counts); kind++)
        most = counts[kind] > counts[most] ? kind : most;
    return count > shelf->options.max_files || bytes > shelf->options.max_bytes ? least[most]
                                                                                : NULL;
}

// Marks those that would have to go for `item`. False if it would itself.
static bool plan_room(lp_shelf *shelf, lp_shelf_item item) {
    for (size_t i = 0; i < shelf->items.count; i++) shelf->items.items[i].is_displaced = false;
    if (!LP_PUSH(&shelf->items, item)) return false;
    for (lp_shelf_item *victim; (victim = next_to_go(shelf));) victim->is_displaced = true;
    return !shelf->items.items[--shelf->items.count].is_displaced;
}

// Removes the files that were displaced, or forgets those that the host has taken away.
static void sweep(lp_shelf *shelf, bool removes) {
    size_t kept = 0;
    for (size_t i = 0; i < shelf->items.count; i++) {
        const lp_shelf_item *item = &shelf->items.items[i];
        lp_path_text path;
        const bool goes = (!removes || item->is_displaced) && path_of(shelf, item, &path) &&
                          (removes || !lp_file_exists(path.text));
        if (goes && removes && lp_file_remove(path.text)) count_dropped(shelf);
        if (!goes) shelf->items.items[kept++] = *item;
    }
    shelf->items.count = kept;
}

static void publish(lp_shelf *shelf, lp_shelf_item item, lp_output *output) {
    if (!plan_room(shelf, item)) {
        lp_output_close(output, false);
        count_dropped(shelf);
    } else if (!lp_output_close(output, true)) {
        tell(shelf, &item, output->path.text, LAPSE_ERR_FILE);
    } else {
        sweep(shelf, true);
        (void)LP_PUSH(&shelf->items, item); // planning has made the room
        tell(shelf, &item, output->path.text, LAPSE_OK);
    }
}

// ---- When ----

static bool takes_a_turn(lp_shelf *shelf, int64_t now) {
    const int64_t paid_until =
        LP_MAX(shelf->paid_until, now) + one_minute / shelf->options.files_per_minute;
    if (paid_until - now > one_minute) return false;
    shelf->paid_until = paid_until;
    return true;
}

void lp_shelf_poll(lp_shelf *shelf, int64_t now, bool is_forced) {
    lp_output *output = shelf->waiting_output;
    if (!output || !(is_forced || takes_a_turn(shelf, now))) return;
    shelf->waiting_output = NULL;
    publish(shelf, shelf->waiting, output);
}

lp_output *lp_shelf_begin(lp_shelf *shelf, lp_shelf_item *item, int64_t now) {
    item->serial = ++shelf->serial;
    lp_shelf_poll(shelf, now, false);
    if (shelf->items.count >= shelf->options.max_files) sweep(shelf, false);
    if ((shelf->waiting_output && !matters_more(item, &shelf->waiting)) ||
        !plan_room(shelf, *item)) {
        count_dropped(shelf);
        return NULL;
    }
    lp_path_text path;
    lp_output *output = &shelf->outputs[shelf->waiting_output == shelf->outputs];
    if (path_of(shelf, item, &path) && lp_folder_make(shelf->folder.text) &&
        lp_output_open(output, path.text, LP_OUTPUT_PRIVATE))
        return output;
    tell(shelf, item, path.text, LAPSE_ERR_FILE);
    return NULL;
}

// A hang does not wait for its turn, since the program may be killed at any moment.
void lp_shelf_end(lp_shelf *shelf, lp_shelf_item item, lp_output *output, lapse_result result,
                  int64_t now) {
    item.bytes = output->size;
    if (result == LAPSE_OK && item.bytes > shelf->options.max_bytes)
        result = LAPSE_ERR_FILE, errno = EFBIG;
    if (result != LAPSE_OK) {
        lp_output_close(output, false);
        tell(shelf, &item, output->path.text, result);
    } else if (item.kind == LAPSE_SAVED_HANG ||
               (!shelf->waiting_output && takes_a_turn(shelf, now))) {
        publish(shelf, item, output);
    } else {
        if (shelf->waiting_output)
            lp_output_close(shelf->waiting_output, false), count_dropped(shelf);
        shelf->waiting = item;
        shelf->waiting_output = output;
    }
}
