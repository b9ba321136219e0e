#include "cli/stop.h"

#include "platform/compiler.h"

#include <stdatomic.h>

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static atomic_int stops_asked, signal_to_pass_on;
static sigset_t inherited_as_ignored;

static void change_mask(int how, sigset_t *former) {
    sigset_t stops;
    sigemptyset(&stops);
    for (size_t i = 0; i < LP_COUNT(stop_signals); i++) sigaddset(&stops, stop_signals[i]);
    sigprocmask(how, &stops, former);
}

const sigset_t *lp_hold_stops(void) {
    static sigset_t inherited_mask;
    static bool knows_mask;
    change_mask(SIG_BLOCK, knows_mask ? NULL : &inherited_mask);
    knows_mask = true;
    return &inherited_mask;
}

void lp_release_stops(void) {
    change_mask(SIG_UNBLOCK, NULL);
}

// A script's background jobs ignore the terminal's signals. One that is sent on purpose must still
// stop the recording, and so the program gets one that it does not ignore.
static void on_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    const bool is_from_terminal = info->si_code == SI_KERNEL; // and so reached the program too
    const bool is_ignored = sigismember(&inherited_as_ignored, number) == 1;
    if (number == SIGCHLD || (is_ignored && (is_from_terminal || number == SIGHUP))) return;
    stops_asked++;
    if (!is_from_terminal) signal_to_pass_on = is_ignored ? SIGTERM : number;
}

void lp_catch_stops(void) {
    const struct sigaction action = {.sa_sigaction = on_signal,
                                     .sa_flags = SA_SIGINFO | SA_RESTART};
    lp_hold_stops();
    for (size_t i = 0; i < LP_COUNT(stop_signals); i++) {
        struct sigaction former;
        sigaction(stop_signals[i], &action, &former);
        if (former.sa_handler == SIG_IGN) sigaddset(&inherited_as_ignored, stop_signals[i]);
    }
    sigaction(SIGCHLD, &action, NULL); // only to end a pause
    lp_release_stops();
}

int lp_stops_asked(void) {
    return stops_asked;
}

int lp_take_signal_to_pass_on(void) {
    return atomic_exchange(&signal_to_pass_on, 0);
}
