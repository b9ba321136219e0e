// Recording a program, for lapse record and for the viewer.

#ifndef LP_RECORD_H
#define LP_RECORD_H

#include "platform/compiler.h"

typedef struct lp_recording {
    const char *path; ///< If it is null, it writes quietly and often to `file`, for a viewer.
    int file;
    const char **command; ///< If it is null, it takes over `arena`, which is that of `pid`.
    int arena, pid;
} lp_recording;

/// Until the program ends, or a signal stops it. Returns the exit status for lapse record.
int lp_record_program(const lp_recording *what);

#endif
