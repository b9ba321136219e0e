// Which scopes only wait, as far as their names and roles tell. docs/report.md lists the words.

#ifndef LP_WAITS_H
#define LP_WAITS_H

#include "model/process.h"

bool lp_is_named_like_waiting(const lp_process *process, uint32_t site);

/// Also for the GPU or the display.
bool lp_is_named_like_any_wait(const lp_process *process, uint32_t site);

#endif
