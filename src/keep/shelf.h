// The folder of hitch files, and its caps: which files are worth their room, and how fast they may
// come.

#ifndef LP_SHELF_H
#define LP_SHELF_H

#include "keep/keeper.h"

typedef struct lp_shelf_item {
    lapse_saved_kind kind;
    uint64_t serial, frame, bytes;
    int64_t duration;
    bool is_displaced;
} lp_shelf_item;

/// Set `keeper` and `options`, with the defaults filled in, and zero the rest.
typedef struct lp_shelf {
    lp_keeper *keeper;
    lapse_hitch_options options;
    lp_path_text folder;
    int64_t run_name; ///< Tells this run's files from those of another with the same pid.
    uint64_t serial;
    LP_ARRAY(lp_shelf_item) items;
    int64_t paid_until;        ///< Each file pays with a share of a minute.
    lp_output *waiting_output; ///< Of a file that is complete, and waits for its turn. May be null.
    lp_shelf_item waiting;
    lp_output outputs[2]; ///< One for the file that waits, and one for the next.
} lp_shelf;

bool lp_shelf_open(lp_shelf *shelf, const char *folder);
void lp_shelf_release(lp_shelf *shelf);

/// Returns where to write the file for `item`, or null, and counted, if that would not be kept or
/// failed.
lp_output *lp_shelf_begin(lp_shelf *shelf, lp_shelf_item *item, int64_t now);

/// Takes that file back. It is published now, or when the rate allows.
void lp_shelf_end(lp_shelf *shelf, lp_shelf_item item, lp_output *output, lapse_result result,
                  int64_t now);

/// Publishes the file that waits, if its turn has come by `now`.
void lp_shelf_poll(lp_shelf *shelf, int64_t now, bool is_forced);

#endif
