// Three timing trees of a point-cloud viewer: its update, a refinement that runs in the background,
// and a depth sort that is sent to a worker and completes there.

#include <lapse/read.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 200000, UPDATES = 8 };

static float depths[POINTS];

static void scatter(void *count) {
    for (int i = 0; i < *(int *)count; i++) depths[i] = (float)(i * 7919 % 10007);
}

static void load(lapse_span span, void *count) {
    scatter(count);
    lapse_span_set_amount(span, "points", *(int *)count);
}

static void load_points(void *unused) {
    (void)unused;
    for (int chunk = 0; chunk < 2; chunk++)
        lapse_span_time_with(lapse_span_current(), "Load chunk", load, &(int){POINTS / 2});
    lapse_span_time("Project", scatter, &(int){POINTS});
}

static int by_depth(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static void *sort_on_a_worker(void *pass) {
    const lapse_span sort = *(lapse_span *)pass;
    const int64_t start = lapse_now();
    qsort(depths, POINTS, sizeof *depths, by_depth);
    lapse_span_set_number(sort, "kernel ms", (double)(lapse_now() - start) / 1e6);
    lapse_span_set_amount(sort, "elements", POINTS);
    lapse_span_complete(sort);
    return NULL;
}

static void update(int number) {
    const lapse_span root = lapse_span_begin_update("Total Update");
    lapse_span_time("Points", load_points, NULL);
    lapse_span_skip(lapse_span_begin(root, "Lines"), "nothing has changed");
    if (number == 1) lapse_span_time("Build index", scatter, &(int){POINTS});

    const lapse_span refinement = lapse_span_begin_root("LOD Refinement");
    lapse_span_time_with(refinement, "Load", load, &(int){POINTS / 10});
    lapse_span_end(refinement);

    pthread_t worker;
    lapse_span sort = lapse_span_begin_root("Depth Sort");
    const bool is_sorting = pthread_create(&worker, NULL, sort_on_a_worker, &sort) == 0;
    lapse_span_end(root);
    if (is_sorting) pthread_join(worker, NULL);
    if (!is_sorting) lapse_span_abandon(sort);
}

static void print_row(const lapse_row *row) {
    char last[LAPSE_SHORT_TEXT], average[LAPSE_SHORT_TEXT];
    printf("%*s%-*s%8s%9s%8llu ", 2 * (int)row->depth, "", 20 - 2 * (int)row->depth, row->name,
           lapse_format_time(row->last, last),
           lapse_format_time(row->cycles ? (int64_t)row->average : LAPSE_ABSENT, average),
           (unsigned long long)row->cycles);
    if (row->is_stale) printf(" stale");
    if (row->is_over_budget) printf(" over budget");
    if (row->is_skipped) printf(" skipped: %s", row->reason);
    for (uint32_t i = 0; i < row->metadata.count; i++) {
        printf(" %s=%g", lapse_key_name(row->metadata.values[i].key),
               row->metadata.values[i].number);
    }
    printf("\n");
}

int main(void) {
    lapse_tree_configure("Depth Sort", &(lapse_tree_options){.numbers_at_completion = true});
    for (int number = 1; number <= UPDATES; number++) update(number);

    static const char *const names[] = {"Total Update", "LOD Refinement", "Depth Sort"};
    printf("%28s%9s%8s\n", "last", "average", "cycles");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const lapse_tree *tree = lapse_tree_read(names[i]);
        if (!tree) return 1;
        for (size_t row = 0; row < tree->row_count; row++) print_row(&tree->rows[row]);
        if (tree->completed > 0) printf("  %llu completed\n", (unsigned long long)tree->completed);
        lapse_free(tree);
    }
    return 0;
}
