// A game client that asks where its frame went: phases, add-ons, widgets, passes, draw calls, and a
// "net" group that is read only on demand.

#include <lapse/read.h>
#include <stdio.h>
#include <time.h>

static struct { double packets, bytes; } connection;

static void work(int64_t microseconds) {
    for (const int64_t until = lapse_now() + 1000 * microseconds; lapse_now() < until;) continue;
}

static void fill_net(lapse_group_writer *out, void *user) {
    (void)user;
    lapse_group_put(out, "packetsRx", connection.packets);
    lapse_group_put(out, "bytesRx", connection.bytes); // "rtt" is not known, and so is left out
}

static void run_addons(void) {
    LAPSE_GUARD(lapse_begin_owner("minimap", "timers"));
    {
        LAPSE_SCOPE("find markers");
        work(400);
    }
    LAPSE_GUARD(
        lapse_begin_owner("chat", "events")); // set off by the minimap, but not charged to it
    work(100);
}

static void draw(lapse_key draw_calls) {
    static const char *const passes[] = {"shadow", "scene"};
    for (int pass = 0; pass < 2; pass++) {
        LAPSE_GUARD(lapse_begin_pass(passes[pass]));
        for (int call = 0; call < 50; call++) work(4 + 6 * pass), lapse_tally(draw_calls, 1);
    }
    LAPSE_GUARD(lapse_begin_pass("ui2d"));
    LAPSE_GUARD(lapse_begin_widget("Window", "draw", 1));
    for (uint32_t button = 2; button <= 4; button++) {
        LAPSE_GUARD(lapse_begin_widget("Button", "draw", button));
        work(20 * (int64_t)button);
    }
}

static void run_frame(lapse_key draw_calls) {
    connection.packets += 3;
    connection.bytes += 1500;
    lapse_scope phase = lapse_begin_phase("tick");
    run_addons();
    lapse_end(phase);
    phase = lapse_begin_phase("draw");
    draw(draw_calls);
    lapse_end(phase);
    LAPSE_GUARD(lapse_begin_wait("vsync"));
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

static void print_row(const char *kind, const char *name, int64_t time) {
    printf("  %-8s%-14s%6.3f ms\n", kind, name, (double)time / 1e6);
}

static void print_profile(const lapse_profile *profile) {
    const lapse_frame_record *frame = &profile->frame;
    printf("frame %llu: %.2f ms (p95 %.2f), %.0f FPS, %.0f%% idle\n",
           (unsigned long long)frame->number, (double)frame->time / 1e6, (double)profile->p95 / 1e6,
           lapse_fps(), 100 * profile->idle_share);
    for (uint32_t i = 0; i < frame->phase_count; i++)
        print_row("phase", lapse_key_name(frame->phases[i].name), frame->phases[i].time);
    for (size_t i = 0; i < profile->owner_count; i++)
        print_row("add-on", profile->owners[i].cost.name, profile->owners[i].cost.time);
    for (size_t i = 0; i < profile->widget_count; i++)
        print_row("widget", profile->widgets[i].type, profile->widgets[i].self);
    for (size_t i = 0; i < profile->pass_count; i++)
        print_row("pass", profile->passes[i].name, profile->passes[i].cpu);
    for (size_t i = 0; i < profile->tally_count; i++)
        printf("  %s: %lld\n", profile->tallies[i].name, (long long)profile->tallies[i].amount);
    printf("profiling costs %.1f us a frame, %.2f%% of it\n", profile->overhead.total / 1e3,
           100 * profile->overhead.share);
}

int main(void) {
    const lapse_key draw_calls = lapse_key_register("draw calls");
    lapse_group_register("net", fill_net, NULL);
    lapse_set_armed(true);
    for (lapse_frame(); lapse_frame_index() <= 120; lapse_frame()) run_frame(draw_calls);

    const lapse_profile *profile = lapse_profile_read();
    const lapse_group *net = lapse_group_read("net"), *memory = lapse_group_read("memory");
    if (profile && profile->has_frame) print_profile(profile);
    printf("net: %.0f packets; resident: %.1f MiB\n", lapse_group_value(net, "packetsRx"),
           lapse_group_value(memory, "resident") / (1 << 20));
    lapse_free(profile);
    lapse_free(net);
    lapse_free(memory);
    return 0;
}
