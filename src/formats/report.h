// The report on an analysed run, for people and as JSON.

#ifndef LP_REPORT_H
#define LP_REPORT_H

#include "formats/run.h"

#include <stdio.h>

typedef struct lp_report_options {
    bool shows_tree;
    bool shows_all; ///< Every row, where the text report would stop at one screen.
} lp_report_options;

// These fail only for lack of memory.
bool lp_report_text(FILE *out, const lp_run *run, lp_report_options options);
bool lp_report_json(FILE *out, const lp_run *run, lp_report_options options);

#endif
