// The signals that stop a recording.

#ifndef LP_STOP_H
#define LP_STOP_H

#include <signal.h>

/// Keeps them pending until lp_catch_stops() or lp_release_stops(), even those that are ignored,
/// so that none is lost while a process is started. Returns the mask from before the first call.
const sigset_t *lp_hold_stops(void);

void lp_release_stops(void);

/// From here on they are only counted. A child must be started first, to inherit the ignored ones.
void lp_catch_stops(void);

int lp_stops_asked(void);

/// The signal that the recorded programs are yet to be sent, or zero.
int lp_take_signal_to_pass_on(void);

#endif
