// The verdict on two sides' costs. docs/verdicts.md states its rules for users.

#ifndef LP_COMPARISON_H
#define LP_COMPARISON_H

#include "judge/change.h"

#include <stdio.h>

typedef enum lp_verdict { LP_PASSED, LP_REGRESSED, LP_UNDECIDED } lp_verdict;

typedef enum lp_trend {
    LP_SAME, ///< Or too small a change to matter.
    LP_WORSE,
    LP_BETTER,
    LP_UNSURE, ///< Large enough, but it may be noise, or lost data.
    LP_MOVED,  ///< Real, but only the other side of a change elsewhere.
    LP_TRENDS
} lp_trend;

/// A scope, a pass, or a figure of the frames. Times are nanoseconds a frame, or else a run.
typedef struct lp_compared {
    const char *name;
    lp_cost_row row;
    lp_change change;
    double calls[LP_SIDES];
    lp_trend trend;
    bool is_by_calls;      ///< The change is more in their number than in the time of each.
    bool allows_for_speed; ///< Its error is without what all scopes of a unit have in common.
} lp_compared;

/// As parts of one.
typedef struct lp_thresholds {
    double of_itself, of_frame;
} lp_thresholds;

/// A label with other values on one side than on the other.
typedef struct lp_label_change {
    const char *name;
    char values[LP_SIDES][128]; ///< With commas between. Empty if that side has none.
} lp_label_change;

/// Set the first three, and zero the rest.
typedef struct lp_comparison {
    const lp_costs *costs;
    const char *paths[LP_SIDES];
    lp_thresholds thresholds;

    lp_verdict verdict;
    const char *doubt; ///< Why there can be no pass, or null.
    lp_compared figures[LP_FRAME_FIGURES];
    LP_ARRAY(lp_compared) rows; ///< Largest change first, and work before waits.
    LP_ARRAY(lp_label_change) labels;
} lp_comparison;

/// False if out of memory. Release it whatever the result.
bool lp_compare(lp_comparison *comparison);
void lp_comparison_release(lp_comparison *comparison);

/// Steps through the rows, and then the figures. Null at the end.
LP_INLINE const lp_compared *lp_compared_at(const lp_comparison *comparison, size_t index) {
    const size_t count = comparison->rows.count;
    return index < count                      ? &comparison->rows.items[index]
           : index - count < LP_FRAME_FIGURES ? &comparison->figures[index - count]
                                              : NULL;
}

LP_INLINE bool lp_is_only_on(const lp_compared *one, lp_side side) {
    return one->row.kind != LP_ROW_OUTSIDE && one->row.was_seen[side] && !one->row.was_seen[!side];
}

/// "more calls", "slower calls" and so on, or null where that says nothing.
const char *lp_change_words(const lp_compared *one);

typedef enum lp_markup { LP_FOR_TERMINAL, LP_MARKDOWN } lp_markup;

void lp_comparison_print(FILE *out, const lp_comparison *comparison, lp_markup markup,
                         bool shows_all);
bool lp_comparison_print_json(FILE *out, const lp_comparison *comparison);

#endif
