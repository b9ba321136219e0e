#include "judge/comparison.h"

#include "analyze/rank.h"
#include "analyze/track.h"
#include "formats/words.h"

enum { GAUGES_NEEDED = 8, MAX_GAUGES = 512 };

// The chance of a false alarm is shared out among all tests, and adds up to 0.8%. Among the rows it
// goes by cost, since a costly one can matter with a small change, and a cheap one only with a
// large.
static const double alarms_in_figures = 0.002, alarms_in_rows = 0.003,
                    alarms_allowing_for_speed = 0.003;

typedef enum group { WORK, WAITS, PASSES, GROUPS } group;

typedef struct court {
    lp_comparison *comparison;
    const lp_costs *costs;
    double *values, *speeds, *sums[GROUPS]; // for each unit
    bool has_speeds, waits_outside;
    double least_change;     // that can matter
    double weight;           // of all rows that could change by that much
    double vanished[GROUPS]; // less what appeared
    lp_change totals[GROUPS];
} court;

static group group_of(const lp_cost_row *row) {
    return row->kind == LP_ROW_PASS ? PASSES : row->is_wait ? WAITS : WORK;
}

static lp_cost cost_in(const lp_costs *costs, const lp_unit *unit, size_t row) {
    const size_t frames =
        costs->rows.items[row].kind == LP_ROW_PASS ? unit->gpu_frames : unit->frames;
    const lp_cost sum = row < unit->costs.count ? unit->costs.items[row] : (lp_cost){0};
    return frames ? (lp_cost){sum.self / (double)frames, sum.calls / (double)frames}
                  : (lp_cost){NAN, NAN};
}

static double larger_mean(lp_change change) {
    return LP_MAX(change.means[LP_BASE], change.means[LP_NEW]);
}

// ---- Measuring ----

static double *values_of_figure(const court *self, size_t figure) {
    for (size_t i = 0; i < self->costs->units.count; i++)
        self->values[i] = self->costs->units.items[i].figures[figure];
    return self->values;
}

static double *values_of_row(const court *self, size_t row, bool allows_for_speed) {
    for (size_t i = 0; i < self->costs->units.count; i++)
        self->values[i] = cost_in(self->costs, &self->costs->units.items[i], row).self /
                          (allows_for_speed ? self->speeds[i] : 1);
    return self->values;
}

// At a display's rate with no scope for the wait, the wait is the time outside any scope.
static bool waits_outside_scopes(const court *self) {
    static const double rates[] = {30, 60, 72, 75, 90, 120, 144, 165, 240};
    const double *medians = self->comparison->figures[LP_FIGURE_P50].change.means;
    bool is_paced = false;
    for (size_t i = 0; i < LP_COUNT(rates); i++)
        is_paced |= fabs(medians[LP_BASE] * rates[i] / 1e9 - 1) < 0.01 &&
                    fabs(medians[LP_NEW] * rates[i] / 1e9 - 1) < 0.01;
    double waited = 0, outside = 0;
    for (size_t row = 0; is_paced && row < self->costs->rows.count; row++) {
        const lp_cost_row *about = &self->costs->rows.items[row];
        if (about->is_wait || about->kind == LP_ROW_OUTSIDE)
            *(about->is_wait ? &waited : &outside) +=
                larger_mean(lp_change_of(self->costs, values_of_row(self, row, false)));
    }
    return outside > waited;
}

static void measure_figures(court *self) {
    static const char *const names[] = {"frame time (avg)", "frame time (p50)", "frame time (p95)",
                                        "frame time (p99)", "GPU time (avg)",   "hitches"};
    const lp_costs *costs = self->costs;
    for (size_t figure = 0; figure < LP_FRAME_FIGURES; figure++) {
        self->comparison->figures[figure] =
            (lp_compared){names[figure],
                          {.kind = LP_ROW_FIGURE},
                          .change = lp_change_of(costs, values_of_figure(self, figure))};
    }
    lp_compared *mean = &self->comparison->figures[LP_FIGURE_MEAN];
    if (!lp_has_frames(costs)) mean->name = "run time";
    self->least_change = self->comparison->thresholds.of_frame * mean->change.means[LP_BASE];
    self->waits_outside = waits_outside_scopes(self);
}

static void measure_row(court *self, size_t index, lp_compared *one) {
    const lp_costs *costs = self->costs;
    const lp_cost_row *row = &one->row;
    *one = (lp_compared){lp_cost_text(costs, costs->rows.items[index].name),
                         .row = costs->rows.items[index]};
    one->row.is_wait |= row->kind == LP_ROW_OUTSIDE && self->waits_outside;
    for (size_t i = 0; i < costs->units.count; i++)
        self->values[i] = cost_in(costs, &costs->units.items[i], index).calls;
    const lp_change calls = lp_change_of(costs, self->values);
    one->change = lp_change_of(costs, values_of_row(self, index, false));
    for (size_t i = 0; i < costs->units.count; i++) self->sums[group_of(row)][i] += self->values[i];
    memcpy(one->calls, calls.means, sizeof one->calls);

    const lp_side high = lp_difference(one->change) > 0 ? LP_NEW : LP_BASE, low = !high;
    one->is_by_calls =
        one->calls[low] > 0 && lp_is_due_to_calls(one->change.means[high], one->calls[high],
                                                  one->change.means[low], one->calls[low]);
    if (larger_mean(one->change) >= self->least_change) self->weight += larger_mean(one->change);
    if (lp_is_only_on(one, LP_NEW)) self->vanished[group_of(row)] -= one->change.means[LP_NEW];
    if (lp_is_only_on(one, LP_BASE)) self->vanished[group_of(row)] += one->change.means[LP_BASE];
}

// How fast the machine was in each unit: the median of its scopes, each against its own mean.
static void measure_speeds(court *self) {
    const lp_costs *costs = self->costs;
    const lp_compared *rows = self->comparison->rows.items;
    size_t gauges[MAX_GAUGES], count = 0;
    for (size_t row = 0; row < costs->rows.count && count < MAX_GAUGES; row++) {
        bool is_gauge = rows[row].row.kind == LP_ROW_SCOPE && !rows[row].row.is_wait;
        for (size_t i = 0; is_gauge && i < costs->units.count; i++)
            is_gauge = cost_in(costs, &costs->units.items[i], row).self > 0;
        if (is_gauge) gauges[count++] = row;
    }
    self->has_speeds = count >= GAUGES_NEEDED;
    for (size_t i = 0; self->has_speeds && i < costs->units.count; i++) {
        int64_t billionths[MAX_GAUGES];
        for (size_t at = 0; at < count; at++) {
            const double *means = rows[gauges[at]].change.means;
            billionths[at] =
                1 + (int64_t)(2e9 * cost_in(costs, &costs->units.items[i], gauges[at]).self /
                              (means[LP_BASE] + means[LP_NEW]));
        }
        self->speeds[i] = (double)lp_median(billionths, count) / 1e9;
    }
}

// ---- Judging ----

static bool is_large(const court *self, lp_change change, double least) {
    const double size = fabs(lp_difference(change));
    return size > 0 && size >= least &&
           size >= self->comparison->thresholds.of_itself * change.means[LP_BASE];
}

static lp_trend trend_of(lp_change change, bool is_real) {
    return !is_real ? LP_UNSURE : lp_difference(change) > 0 ? LP_WORSE : LP_BETTER;
}

static void judge_row(court *self, size_t index, lp_compared *one) {
    if (!is_large(self, one->change, self->least_change)) return;
    const double share = larger_mean(one->change) / self->weight;
    const bool has_two_tests = self->has_speeds && group_of(&one->row) == WORK;
    bool is_real = lp_chance_of(self->costs, values_of_row(self, index, false)) <=
                   share * (alarms_in_rows + (has_two_tests ? 0 : alarms_allowing_for_speed));
    if (!is_real && has_two_tests) {
        const lp_change steady = lp_change_of(self->costs, values_of_row(self, index, true));
        is_real = one->allows_for_speed =
            lp_difference(steady) * lp_difference(one->change) > 0 &&
            is_large(self, steady, self->least_change) &&
            lp_chance_of(self->costs, self->values) <= share * alarms_allowing_for_speed;
        if (is_real) one->change.error = steady.error, one->change.freedom = steady.freedom;
    }
    one->trend = trend_of(one->change, is_real);
}

// Whether `total` clearly went the way of `difference`, by at least half as much.
static bool follows(lp_change total, double difference) {
    return lp_difference(total) / difference >= 0.5 &&
           fabs(lp_difference(total)) > lp_margin(total);
}

// A scope that was added, removed or renamed takes time from another row, or leaves it some.
static bool may_have_moved(const court *self, const lp_compared *one) {
    const double difference = lp_difference(one->change);
    return one->row.kind == LP_ROW_OUTSIDE || !one->row.was_seen[LP_BASE] ||
           !one->row.was_seen[LP_NEW] || self->vanished[group_of(&one->row)] / difference >= 0.5;
}

// A wait mostly makes up for what work does: it grows as work shrinks, or as another thread's
// grows.
static bool is_symptom(const court *self, const lp_compared *wait, bool has_work_gone_that_way) {
    const double difference = lp_difference(wait->change);
    const bool is_traded_for_another = wait->row.may_be_work && difference > 0 &&
                                       lp_difference(self->totals[WAITS]) < difference / 2;
    return has_work_gone_that_way || lp_difference(self->totals[WORK]) / difference <= -0.5 ||
           !(is_traded_for_another ||
             follows(self->comparison->figures[LP_FIGURE_MEAN].change, difference));
}

static void judge_rows(court *self) {
    lp_compared *rows = self->comparison->rows.items;
    const size_t count = self->comparison->rows.count;
    bool has_work_gone[LP_TRENDS] = {0};
    for (size_t i = 0; i < count; i++) {
        lp_compared *one = &rows[i];
        judge_row(self, i, one);
        if (one->row.is_wait || (one->trend != LP_WORSE && one->trend != LP_BETTER)) continue;
        if (may_have_moved(self, one) &&
            !follows(self->totals[group_of(&one->row)], lp_difference(one->change)))
            one->trend = LP_MOVED;
        has_work_gone[one->trend] = true;
    }
    for (lp_compared *one = rows; one < rows + count; one++) {
        if (one->row.is_wait && (one->trend == LP_WORSE || one->trend == LP_BETTER) &&
            is_symptom(self, one, has_work_gone[one->trend]))
            one->trend = LP_MOVED;
    }
}

static void judge_figures(court *self) {
    for (size_t i = 0; i < LP_FRAME_FIGURES; i++) {
        lp_compared *one = &self->comparison->figures[i];
        if (is_large(self, one->change, i == LP_FIGURE_HITCHES ? 0 : self->least_change))
            one->trend =
                trend_of(one->change, lp_chance_of(self->costs, values_of_figure(self, i)) <=
                                          alarms_in_figures / LP_FRAME_FIGURES);
    }
}

// What is missing from a side makes it look faster.
static void allow_for_loss(const lp_costs *costs, lp_compared *one) {
    const lp_side_totals *faster = &costs->sides[one->trend == LP_BETTER ? LP_NEW : LP_BASE];
    const bool lacks_data = one->row.kind == LP_ROW_PASS ? faster->lacks_passes
                            : one->trend == LP_BETTER
                                ? faster->has_lost_anything
                                : faster->has_lost_too_much && one->row.kind != LP_ROW_FIGURE;
    if ((one->trend == LP_BETTER || one->trend == LP_WORSE) && lacks_data) one->trend = LP_UNSURE;
}

// By ten times both thresholds. To pass that as noise would be a guess.
static bool may_be_much_worse(const lp_comparison *comparison) {
    const lp_compared *mean = &comparison->figures[LP_FIGURE_MEAN], *one;
    for (size_t i = 0; (one = lp_compared_at(comparison, i)); i++) {
        const double tenth = lp_difference(one->change) / 10;
        if (one->trend == LP_UNSURE &&
            (one->row.kind == LP_ROW_FIGURE ? one == mean : !one->row.is_wait) &&
            tenth > comparison->thresholds.of_itself * one->change.means[LP_BASE] &&
            tenth > comparison->thresholds.of_frame * mean->change.means[LP_BASE])
            return true;
    }
    return false;
}

static const char *find_doubt(const lp_comparison *comparison) {
    const lp_costs *costs = comparison->costs;
    const lp_side_totals *base = &costs->sides[LP_BASE], *new = &costs->sides[LP_NEW];
    if (new->is_interrupted) return "a new run crashed, hung or was cut short";
    if (base->is_interrupted) return "a base run crashed, hung or was cut short";
    if (new->has_lost_too_much || new->lacks_passes) return "a new run lost too much of its data";
    if (base->has_lost_too_much || base->lacks_passes)
        return "a base run lost too much of its data";
    if (lp_has_frames(costs) &&
        base->runs_with_frames + new->runs_with_frames < base->runs + new->runs)
        return "some runs have frames, and others have none";
    if (!lp_has_frames(costs) && !(base->has_scopes && new->has_scopes))
        return "a side has neither frames nor scopes";
    if (!isnan(comparison->figures[LP_FIGURE_MEAN].change.error))
        return may_be_much_worse(comparison)
                   ? "it may be much slower, but the runs vary too much to tell"
                   : NULL;
    return lp_has_frames(costs)
               ? "it takes 64 whole frames in each run, or six runs in all"
               : "without frames, it takes four runs in all. See also --frame-scope";
}

// ---- Labels ----

static int by_label(const void *left, const void *right) {
    const lp_label *a = left, *b = right;
    return a->name != b->name ? LP_ORDER(a->name, b->name) : LP_ORDER(a->value, b->value);
}

// A processor that is not known is not another one.
static bool compare_labels(lp_comparison *comparison) {
    const lp_costs *costs = comparison->costs;
    LP_ARRAY(lp_label_use) uses = {0};
    bool has_memory = LP_EXTEND(&uses, costs->labels.count);
    for (size_t i = 0; i < uses.count; i++) uses.items[i] = costs->labels.items[i];
    LP_SORT(&uses, by_label);
    for (size_t first = 0, end = 0; has_memory && first < uses.count; first = end) {
        lp_label_change change = {.name = lp_cost_text(costs, uses.items[first].label.name)};
        bool differs = false;
        for (; end < uses.count && uses.items[end].label.name == uses.items[first].label.name;
             end++) {
            differs |= uses.items[end].is_on[LP_BASE] != uses.items[end].is_on[LP_NEW];
            for (lp_side side = 0; side < LP_SIDES; side++) {
                char *list = change.values[side];
                const size_t used = strlen(list);
                if (uses.items[end].is_on[side])
                    snprintf(list + used, sizeof change.values[side] - used, "%s%s",
                             used ? ", " : "", lp_cost_text(costs, uses.items[end].label.value));
            }
        }
        const bool is_unknown = strcmp(change.name, LP_PROCESSOR_LABEL) == 0 &&
                                !(change.values[LP_BASE][0] && change.values[LP_NEW][0]);
        has_memory = !differs || is_unknown || LP_PUSH(&comparison->labels, change);
    }
    LP_RELEASE(&uses);
    return has_memory;
}

// ---- All of it ----

static int by_blame(const void *left, const void *right) {
    const lp_compared *a = left, *b = right;
    const double a_size = fabs(lp_difference(a->change)), b_size = fabs(lp_difference(b->change));
    if (a->row.is_wait != b->row.is_wait) return LP_ORDER(a->row.is_wait, b->row.is_wait);
    return a_size != b_size ? LP_ORDER(b_size, a_size) : strcmp(a->name, b->name);
}

static void decide(lp_comparison *comparison) {
    size_t kept = 0;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const lp_compared *one = &comparison->rows.items[i];
        if (!isnan(lp_difference(one->change)) &&
            (one->row.was_seen[LP_BASE] || one->row.was_seen[LP_NEW]))
            comparison->rows.items[kept++] = *one;
    }
    comparison->rows.count = kept;
    LP_SORT(&comparison->rows, by_blame);

    comparison->doubt = find_doubt(comparison);
    comparison->verdict = comparison->doubt ? LP_UNDECIDED : LP_PASSED;
    lp_compared *one;
    for (size_t i = 0; (one = (lp_compared *)lp_compared_at(comparison, i)); i++) {
        allow_for_loss(comparison->costs, one);
        if (one->trend == LP_WORSE) comparison->verdict = LP_REGRESSED;
    }
}

bool lp_compare(lp_comparison *comparison) {
    const lp_costs *costs = comparison->costs;
    const size_t units = costs->units.count;
    court self = {comparison, costs, .values = lapse_alloc((2 + GROUPS) * units * sizeof(double))};
    const bool has_memory = self.values && LP_EXTEND(&comparison->rows, costs->rows.count) &&
                            compare_labels(comparison);
    if (has_memory) {
        self.speeds = self.values + units;
        for (group i = 0; i < GROUPS; i++) self.sums[i] = self.speeds + (i + 1) * units;
        measure_figures(&self);
        for (size_t i = 0; i < costs->rows.count; i++)
            measure_row(&self, i, &comparison->rows.items[i]);
        for (group i = 0; i < GROUPS; i++) self.totals[i] = lp_change_of(costs, self.sums[i]);
        measure_speeds(&self);
        judge_figures(&self);
        judge_rows(&self);
        decide(comparison);
    }
    lapse_free(self.values);
    return has_memory;
}

const char *lp_change_words(const lp_compared *one) {
    const bool is_up = lp_difference(one->change) > 0;
    if (one->row.kind == LP_ROW_FIGURE || one->row.kind == LP_ROW_OUTSIDE) return NULL;
    if (lp_is_only_on(one, LP_NEW)) return "new";
    if (lp_is_only_on(one, LP_BASE)) return "vanished";
    if (is_up) return lp_cause_words[one->is_by_calls ? LP_MORE_CALLS : LP_SLOWER_CALLS];
    return one->is_by_calls ? "fewer calls" : "faster calls";
}

void lp_comparison_release(lp_comparison *comparison) {
    LP_RELEASE(&comparison->rows);
    LP_RELEASE(&comparison->labels);
}
