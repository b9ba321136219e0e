#include "formats/report.h"
#include "cli/input.h"

int lp_command_report(int argc, const char **argv) {
    lp_cli_input input;
    lp_input_init(&input);
    int as_json = 0, shows_tree = 0, shows_all = 0;
    const struct poptOption options[] = {
        {"json", 0, POPT_ARG_NONE, &as_json, 0, "Print JSON, with every row", NULL},
        {"tree", 0, POPT_ARG_NONE, &shows_tree, 0, "Show each thread's full call tree", NULL},
        {"all", 0, POPT_ARG_NONE, &shows_all, 0,
         "Show every hitch, scope and counter, not one screen", NULL},
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, input.source_options, 0, "What to read:", NULL},
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, input.range_options, 0, "Which frames:", NULL},
        POPT_AUTOHELP POPT_TABLEEND};
    poptContext context = lp_parse_options(argc, argv, options, "[OPTION...] FILE | --pid PID", 0);
    if (!context) return LP_EXIT_ERROR;

    lp_run run = {0};
    uint32_t number = 0;
    bool is_fine = lp_input_open(&input, context) && lp_input_choose_process(&input, &number) &&
                   lp_input_analyse(&input, number, &run);
    if (is_fine) {
        const lp_report_options wanted = {.shows_tree = shows_tree || input.frame,
                                          .shows_all = shows_all};
        is_fine = (as_json ? lp_report_json : lp_report_text)(stdout, &run, wanted) ||
                  lp_say("out of memory");
    }
    lp_run_release(&run);
    lp_input_release(&input);
    lp_free_options(context, options);
    return is_fine ? LP_EXIT_FINE : LP_EXIT_ERROR;
}
