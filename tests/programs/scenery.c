// For the viewer's tests: scenery FILE writes a capture with hostile names and exact times, and
// scenery --live NAME runs frames with that scope until a file of that name is there. With --stuck,
// one such scope lasts until then, and it is killed.

#include <lapse/lapse.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const int64_t ms = 1000000;
static int64_t now = 1000000000;

static int64_t read_clock(void *unused) {
    (void)unused;
    return now;
}

static void spend(const char *name, int64_t time, const char *text) {
    const lapse_scope scope = lapse_begin_named(name);
    lapse_text(scope, text);
    now += time;
    lapse_end(scope);
}

static void spend_deep_down(int64_t time) {
    lapse_scope levels[120];
    for (int i = 0; i < 120; i++) levels[i] = lapse_begin_named("level");
    spend("bottom", time, NULL);
    for (int i = 120; i-- > 0;) lapse_end(levels[i]);
}

static void spend_on_many(int count, int64_t time) {
    LAPSE_SCOPE("many");
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "entity %d", i);
        spend(name, time, NULL);
    }
}

static void play_frame(int frame) {
    static const char hostile[] =
        "</script><img src=x onerror=\"window.wasRun=1\"><!--\xff\xe2\x80\xae\n";
    LAPSE_SCOPE("update");
    const lapse_span update = lapse_span_begin_root(hostile);
    lapse_span_set_text(update, hostile, "<b>");
    lapse_span_skip(lapse_span_begin(update, "Lines"), "<i>");
    spend("physics", 6 * ms, NULL);
    lapse_span_end(update);
    if (frame == 150) spend("load", 60 * ms, "harbour.pak");
    if (frame == 400) spend(hostile, 30 * ms, hostile);
    if (frame == 500) spend("needle", ms / 1000, NULL);
    if (frame == 300) spend_on_many(1500, 500), spend("after many", ms, NULL);
    if (frame == 550) spend_deep_down(ms);
    lapse_thread_name(hostile), lapse_label(hostile, hostile), lapse_counter_named(hostile, frame),
        lapse_mark_named(hostile);
    LAPSE_GUARD(lapse_begin_owner(hostile, "<u>"));
    now += 4 * ms;
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "--live") == 0) {
        for (lapse_frame(); access(argv[2], F_OK) != 0; lapse_frame()) {
            for (int i = 0; i < 300; i++) spend("filler", 0, NULL);
            const lapse_scope scope = lapse_begin_named(argv[2]);
            usleep(2000);
            lapse_end(scope);
        }
        return 0;
    }
    if (argc == 3 && strcmp(argv[1], "--stuck") == 0) {
        while (lapse_frame() < 20) spend("filler", 0, NULL);
        (void)lapse_begin_named(argv[2]);
        while (access(argv[2], F_OK) != 0) usleep(2000);
        return raise(SIGKILL);
    }
    if (argc != 2) return 2;
    lapse_set_clock(read_clock, NULL);
    while (lapse_frame() <= 600) play_frame((int)lapse_frame_index());
    return lapse_save(argv[1]) == LAPSE_OK ? 0 : 1;
}
