// The black box: an arena in a file, which outlives its process.
//
// A store to a mapped file on a disk can wait for write-back. So there the arena is a twin in the
// system's memory folder, and the box itself is a capture that names it. That capture is renewed
// now and then, for when the twin is gone, as after a reboot.

#include "capture/format.h"
#include "collect/mapped.h"
#include "keep/paths.h"
#include "live/save.h"
#include "record/clock.h"

#include <errno.h>

enum {
    FIRST_BYTES = 3 * LP_GRANULE, // the header, and the first names
    DEAD_CHILDREN_KEPT = 16,
    COPY_SHARE = 200, // copying takes at most this part of one core
};

static const int64_t first_copy_interval = 100000000, longest_copy_interval = 5000000000;

typedef struct black_box {
    lp_path_text path, arena_path; // the same, if there is no twin
    lp_claim claim, twin_claim;
    uint64_t twin;
    bool is_a_childs, has_told;
    int64_t copy_interval, next_copy;
} black_box;

// Replaces the box by a capture. With a `claim`, that moves to the new file.
static lapse_result replace_by_capture(const char *path, lp_claim *claim, lp_collector *collector,
                                       const lp_origin *origin) {
    return lp_save_snapshot(path, claim, collector, !origin || origin->kind != LP_ORIGIN_CRASH,
                            origin);
}

// ---- What earlier runs have left ----

typedef struct box_contents {
    bool is_crash; // and something was recorded
    uint32_t twin;
} box_contents;

// The capture of a run that exited has no origin, and that of a run that recorded nothing has no
// names.
static box_contents look_inside(const char *path) {
    const int file = lp_file_open(path);
    lp_block_header first = {0}, second = {0};
    const bool is_box =
        lp_file_read(file, sizeof(lp_file_header), &first, sizeof first) &&
        first.kind == LP_BLOCK_ORIGIN &&
        (first.track == LP_ORIGIN_CRASH || first.track == LP_ORIGIN_BLACK_BOX) &&
        lp_file_read(file, sizeof(lp_file_header) + sizeof first + first.stored_bytes, &second,
                     sizeof second);
    const box_contents contents = {second.kind == LP_BLOCK_NAMES || lp_file_is_arena(file),
                                   is_box ? first.count : 0};
    lp_file_close(file);
    return contents;
}

// Turns a dead arena into a capture. Returns whether its file has now served its purpose.
static bool settle(const char *arena_path, const char *own_path, lp_claim *own_claim) {
    lp_mapped_arena dead = {.file = lp_file_open(arena_path)};
    const lp_origin crash = {.kind = LP_ORIGIN_CRASH};
    bool is_done = dead.file >= 0 && !lp_file_is_arena(dead.file); // it never recorded anything
    if (!is_done && dead.file >= 0 && lp_mapped_arena_open(&dead) == LP_DONE) {
        lp_path_text home = dead.arena->black_box;
        home.text[sizeof home.text - 1] = '\0';
        if (strcmp(arena_path, own_path) == 0 || lp_file_is_same(home.text, own_path)) {
            is_done = replace_by_capture(own_path, own_claim, dead.collector, &crash) == LAPSE_OK;
        } else {
            // Another program's box is completed only if it is still there, and still names this
            // twin.
            const uint32_t twin = (uint32_t)strtoull(strrchr(arena_path, '-') + 1, NULL, 16);
            lp_claim claim = lp_claim_take(home.text, LP_CLAIM_EXISTING);
            is_done = !claim ? errno != EBUSY
                             : look_inside(home.text).twin != twin ||
                                   replace_by_capture(home.text, &claim, dead.collector, &crash) ==
                                       LAPSE_OK;
            lp_claim_release(&claim);
        }
    }
    lp_mapped_arena_close(&dead);
    return is_done;
}

// Twins take up memory until the machine is restarted, so each start settles all that are dead.
static void settle_twin(void *self, const lp_folder_entry *entry) {
    black_box *box = self;
    lp_claim claim = lp_claim_take(entry->path, LP_CLAIM_EXISTING);
    if (claim && settle(entry->path, box->path.text, &box->claim)) lp_file_remove(entry->path);
    lp_claim_release(&claim);
}

static bool set_crash_aside(lp_keeper *keeper, black_box *box) {
    lp_folder_visit(LP_MEMORY_FOLDER, LP_TWIN_PREFIX, settle_twin, box);
    settle(box->path.text, box->path.text, &box->claim);
    if (!look_inside(box->path.text).is_crash) return true;
    lp_path_text *crash = &keeper->crash_path, earlier;
    if (!lp_path_with(crash, box->path.text, "crash")) return false;
    if (lp_path_with(&earlier, box->path.text, "crash.1"))
        lp_file_rename(crash->text, earlier.text);
    if (!lp_file_rename(box->path.text, crash->text)) return false;
    LP_PUT(&keeper->last_crash, crash->text);
    lp_claim_release(&box->claim);
    return (box->claim = lp_claim_take(box->path.text, LP_CLAIM_ANY)) != NULL;
}

// A child that ends with _exit looks like a crash, and a server may have any number of them.
static void prune_children(const char *asked_path) {
    lp_path_text folder;
    if (!lp_path_with(&folder, asked_path, "pid")) return;
    char *name = lp_path_split(&folder), *mark = name;
    for (char *later; (later = strstr(mark + 1, ".pid"));) mark = later;
    mark[strlen(".pid")] = '\0';
    const char *ending = asked_path + (mark - folder.text);
    lp_prune(folder.text, name, ending, DEAD_CHILDREN_KEPT, UINT64_MAX);
}

static void remove_if_draft(void *name, const lp_folder_entry *entry) {
    if (lp_is_draft_of(entry->name, name)) lp_file_remove(entry->path);
}

// A kill may have come in the middle of a copy.
static void remove_drafts(const black_box *box) {
    lp_path_text folder = box->path;
    char *name = lp_path_split(&folder);
    lp_folder_visit(folder.text, name, remove_if_draft, name);
}

// ---- This run ----

static lapse_result write_copy(black_box *box, const lp_origin *origin) {
    lp_collector *collector = lp_has_arena() ? lp_self_collector_create() : NULL;
    if (!collector && lp_has_arena()) return LAPSE_ERR_MEMORY;
    const lapse_result result = replace_by_capture(box->path.text, &box->claim, collector, origin);
    lp_collector_destroy(collector);
    return result;
}

static lapse_result renew_copy(black_box *box) {
    return write_copy(box, &(lp_origin){LP_ORIGIN_BLACK_BOX, .twin = box->twin});
}

static void remove_twin(black_box *box) {
    const lp_host_state failure = lp_host_save();
    if (box->twin_claim) lp_file_remove(box->arena_path.text);
    lp_claim_release(&box->twin_claim);
    box->twin = 0;
    lp_host_restore(failure);
}

static bool open_twin(black_box *box, lp_shared *shared) {
    // Another process may take a new twin for a dead one, in the moment before it is claimed.
    for (int attempt = 0; attempt < 4 && !box->twin_claim; attempt++) {
        box->twin = lp_mix((uint64_t)lp_unix_ns(), lp_process_id()) | 1;
        lp_twin_path(&box->arena_path, box->twin);
        box->twin_claim = lp_claim_take(box->arena_path.text, LP_CLAIM_NEW);
    }
    if (box->twin_claim && lp_shared_open(shared, box->arena_path.text, FIRST_BYTES)) return true;
    remove_twin(box);
    return false;
}

// An empty file takes the box's place.
static bool open_box_itself(black_box *box, lp_shared *shared) {
    lp_output empty;
    box->arena_path = box->path;
    if (!lp_output_open(&empty, box->path.text, LP_OUTPUT_PRIVATE)) return false;
    return lp_output_close(&empty, lp_output_publish_claimed(&empty, &box->claim)) &&
           lp_shared_open(shared, box->path.text, FIRST_BYTES);
}

static lapse_result move_arena_in(black_box *box) {
    lp_shared shared;
    const lp_storage storage = lp_storage_of(box->path.text);
    const bool has_twin = storage != LP_STORAGE_MEMORY && open_twin(box, &shared);
    if (!has_twin && (storage == LP_STORAGE_OTHER || !open_box_itself(box, &shared)))
        return LAPSE_ERR_FILE;
    box->copy_interval = first_copy_interval;
    box->next_copy = lp_monotonic_ns() + first_copy_interval;
    lapse_result result = has_twin ? renew_copy(box) : LAPSE_OK;
    if (result == LAPSE_OK) result = lp_arena_move(&shared, &box->path);
    if (result != LAPSE_OK) lp_shared_close(&shared), remove_twin(box);
    return result;
}

// Another program's start may be settling this very box. Null if there is no turn to be had.
static lp_claim wait_for_turn(void) {
    enum { PATIENCE_MS = 1000 };
    lp_path_text path;
    lp_path_format(&path, LP_MEMORY_FOLDER "/lapse-turn-%u", (unsigned)lp_user_id());
    for (int waited = 0;; waited++) {
        lp_claim turn = lp_claim_take(path.text, LP_CLAIM_ANY);
        if (turn || errno != EBUSY || waited == PATIENCE_MS) return turn;
        lp_sleep_a_millisecond();
    }
}

static lapse_result start_box(lp_keeper *keeper, void *self, const lp_job_request *request) {
    black_box *box = self;
    prune_children(request->path);
    lp_claim turn = wait_for_turn();
    box->claim = lp_path_claim(&box->path, request);
    const bool is_free = box->claim && set_crash_aside(keeper, box);
    const lp_host_state failure = lp_host_save();
    lp_claim_release(&turn);
    lp_host_restore(failure);
    if (!is_free) return LAPSE_ERR_FILE;
    remove_drafts(box);
    box->is_a_childs = strcmp(box->path.text, request->path) != 0;
    return move_arena_in(box);
}

static void release_box(void *self) {
    black_box *box = self;
    lp_claim_release(&box->claim);
    lp_claim_release(&box->twin_claim);
}

static lapse_result keep_fresh(black_box *box, bool is_forced) {
    if (!lp_has_arena()) return LAPSE_OK;
    lp_clock_checked_ticks(); // so that a reader can tell for how long a dead program hung
    const int64_t now = lp_monotonic_ns();
    lapse_result result = LAPSE_OK;
    if (box->twin != 0 && (is_forced || now >= box->next_copy)) {
        result = renew_copy(box);
        box->copy_interval = LP_MIN(2 * box->copy_interval, longest_copy_interval);
        box->next_copy = now + LP_MAX(box->copy_interval, COPY_SHARE * (lp_monotonic_ns() - now));
    }
    if (result != LAPSE_OK || LP_GET(&lp_joined->sharing_error) == 0) return result;
    errno = LP_GET(&lp_joined->sharing_error);
    return LAPSE_ERR_FILE;
}

// The twin goes even if the capture could not be written: this was no crash.
static lapse_result close_box(black_box *box) {
    const lapse_result result = box->is_a_childs ? LAPSE_OK : write_copy(box, NULL);
    const lp_host_state failure = lp_host_save();
    if (box->is_a_childs || result != LAPSE_OK) lp_file_remove(box->path.text);
    remove_twin(box);
    lp_host_restore(failure);
    return result;
}

static lapse_result reopen_box(black_box *box) {
    if (!lp_file_exists(box->path.text)) {
        lp_claim_release(&box->claim);
        if (!(box->claim = lp_claim_take(box->path.text, LP_CLAIM_NEW))) return LAPSE_ERR_FILE;
    }
    return move_arena_in(box);
}

static bool step_box(lp_keeper *keeper, void *self, lp_step step) {
    black_box *box = self;
    const lapse_result result = step == LP_STEP_SEAL     ? close_box(box)
                                : step == LP_STEP_UNSEAL ? reopen_box(box)
                                                         : keep_fresh(box, step == LP_STEP_FLUSH);
    if (result != LAPSE_OK && !box->has_told)
        lp_keeper_tell(keeper,
                       (lapse_saved){LAPSE_SAVED_BLACK_BOX, box->path.text, .result = result});
    box->has_told |= result != LAPSE_OK;
    return step != LP_STEP_UNSEAL || result == LAPSE_OK;
}

const lp_job_type lp_black_box_job = {sizeof(black_box), 100000000, 1,
                                      start_box,         step_box,  release_box};
