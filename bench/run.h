// Runs programs for the benchmark's tables, and times them.

#ifndef BENCH_RUN_H
#define BENCH_RUN_H

#include <stdbool.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define COMMAND(...) ((const char *[]){__VA_ARGS__, NULL})
#define CAPTURE "bench.lapse"

enum { RUNS = 7, SLOW_RUNS = 3 };

typedef struct outcome {
    bool succeeded;
    double wall_ns, cpu_ns, peak_mib;
    const char *output;
} outcome;

/// The result lasts until the next call.
const outcome *run(const char **command, bool is_peer);
const outcome *must_run(const char **command);

/// The scopes and events that CAPTURE lost, or with a name, that scope's total in milliseconds.
double reported(const char *scope);

/// With an `output`, exports CAPTURE to it. Otherwise reports on it.
double floors_per_scope(const char *output, double scopes);

#endif
