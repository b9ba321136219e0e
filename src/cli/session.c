#include "cli/session.h"

#include "cli/cli.h"
#include "collect/pace.h"
#include "formats/text.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    CHECK_INTERVAL_NS = 100000000,
    FLUSH_INTERVAL_NS = 1000000000, // the most that is lost if the recorder itself is killed
};

static int64_t flush_interval(const lp_session *session) {
    return session->is_watched ? FLUSH_INTERVAL_NS / 5 : FLUSH_INTERVAL_NS;
}

bool lp_session_start(lp_session *session, const char *path, int file, int64_t longest_pause) {
    *session = (lp_session){.path = path ? path : "the viewer's temporary file",
                            .output.file.handle = file,
                            .replaces_a_file = path && access(path, F_OK) == 0,
                            .shows_progress = path && isatty(STDERR_FILENO),
                            .is_watched = !path,
                            .began = lp_monotonic_ns(),
                            .pause = LP_FIRST_PAUSE_NS,
                            .longest_pause = longest_pause};
    session->next_flush = session->began + flush_interval(session);
    if (path && !lp_output_open(&session->output, path, LP_OUTPUT_TYPED))
        return lp_cannot_write(path, errno);
    session->blocks = lp_block_writer_create(&session->output);
    if (session->blocks && session->blocks->result == LAPSE_OK) return true;
    lp_cannot_write(session->path, errno);
    if (session->blocks) lp_block_writer_finish(session->blocks);
    return lp_output_close(&session->output, false);
}

static void add_totals(lp_session_totals *totals, const lp_collector *collector) {
    const uint64_t *refused = collector->view.process.refused;
    totals->scopes += collector->scopes;
    totals->lost_scopes += collector->lost[LP_LOST_SCOPES] + refused[LP_REFUSED_SCOPES];
    totals->lost_others += collector->lost[LP_LOST_EVENTS] + collector->lost[LP_LOST_HOT_CALLS] +
                           collector->lost_marks + collector->lost_gpu_samples;
    for (size_t i = LP_REFUSED_SCOPES + 1; i < LP_REFUSALS; i++) totals->lost_others += refused[i];
}

static void describe(const lp_session *session, char *line, size_t size) {
    lp_session_totals totals = session->closed;
    for (size_t i = 0; i < session->remotes.count; i++)
        add_totals(&totals, session->remotes.items[i]->mapped.collector);
    char lost[96] = "nothing lost";
    if (totals.lost_others > 0) snprintf(lost, sizeof lost, "some data lost (see the report)");
    if (totals.lost_scopes > 0)
        snprintf(lost, sizeof lost, "%s scopes lost", lp_grouped(totals.lost_scopes).text);
    snprintf(line, size, "%.1f s, %s scopes, %s kB, %s",
             (double)(lp_monotonic_ns() - session->began) / 1e9, lp_grouped(totals.scopes).text,
             lp_grouped((session->output.size + 999) / 1000).text, lost);
}

// The cursor goes back to the line's start, so the program's own output overwrites this.
static void show_progress(const lp_session *session) {
    char line[256];
    describe(session, line, sizeof line);
    fprintf(stderr, "\033[Klapse: %s\r", session->processes ? line : "waiting for the first scope");
}

static void let_go(lp_session *session, size_t index, bool is_running) {
    lp_remote *remote = session->remotes.items[index];
    if (session->blocks->result == LAPSE_OK && lp_remote_copy(remote, is_running))
        lp_process_writer_flush(&remote->writer);
    if (session->blocks->result != LAPSE_OK && session->write_error == 0)
        session->write_error = errno;
    add_totals(&session->closed, remote->mapped.collector);
    lp_remote_close(remote);
    session->remotes.items[index] = LP_LAST(&session->remotes);
    session->remotes.count--;
}

bool lp_session_add(lp_session *session, int arena, int pid) {
    for (size_t i = session->remotes.count; i-- > 0;) {
        if (session->remotes.items[i]->pid == pid &&
            lp_remote_was_replaced(session->remotes.items[i]))
            let_go(session, i, false);
    }
    char name[32];
    snprintf(name, sizeof name, "process %d", pid);
    lp_remote *remote = lp_remote_open(arena, pid, name, session->blocks);
    if (!remote) return false;
    if (!LP_PUSH(&session->remotes, remote)) {
        lp_remote_close(remote);
        return lp_say("out of memory");
    }
    session->processes++;
    session->pause = LP_FIRST_PAUSE_NS;

    // With nothing to protect, take the real name now, so that even a killed recorder leaves it.
    if (!session->replaces_a_file) lp_output_publish(&session->output);
    return true;
}

bool lp_session_step(lp_session *session) {
    const int64_t now = lp_monotonic_ns();
    const bool checks = now >= session->next_check, flushes = now >= session->next_flush;
    double fullness = 0;
    for (size_t i = session->remotes.count; i-- > 0 && session->write_error == 0;) {
        lp_remote *remote = session->remotes.items[i];
        if (checks && !lp_is_running(remote->pid)) {
            let_go(session, i, false);
        } else if (lp_remote_copy(remote, true) &&
                   (!flushes || lp_process_writer_flush(&remote->writer))) {
            fullness = LP_MAX(fullness, remote->mapped.collector->fullness);
        } else {
            session->write_error = errno;
        }
    }
    if (checks && session->shows_progress) show_progress(session);
    if (checks) session->next_check = now + CHECK_INTERVAL_NS;
    if (flushes) session->next_flush = now + flush_interval(session);

    session->pause = lp_next_pause(session->pause, fullness, session->longest_pause);
    return session->blocks->result == LAPSE_OK;
}

bool lp_session_finish(lp_session *session) {
    while (session->remotes.count > 0)
        let_go(session, 0, lp_is_running(session->remotes.items[0]->pid));
    LP_RELEASE(&session->remotes);
    if (session->shows_progress) fputs("\033[K", stderr);
    const lapse_result result = lp_block_writer_finish(session->blocks);
    if (result != LAPSE_OK && session->write_error == 0) session->write_error = errno;
    const bool is_kept =
        lp_output_close(&session->output, result == LAPSE_OK && session->processes > 0);
    if (session->processes == 0) return true;

    const lp_text path = lp_printable(session->path);
    if (!is_kept) {
        const char *why = result == LAPSE_ERR_MEMORY
                              ? "out of memory"
                              : strerror(result == LAPSE_OK ? errno : session->write_error);
        return lp_say("cannot write %s: %s. %s", path.text, why,
                      session->replaces_a_file ? "The earlier file is unchanged."
                                               : "What was written can be read.");
    }
    char line[256];
    describe(session, line, sizeof line);
    if (!session->is_watched) lp_say("wrote %s: %s", path.text, line);
    return true;
}
