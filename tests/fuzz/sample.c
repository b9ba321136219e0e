#include "sample.h"

#include "capture/format.h"
#include "record/clock.h"

#include <lapse/gpu.h>
#include <sys/mman.h>
#include <unistd.h>

static _Atomic int64_t now = 1000000000;

static int64_t read_ns(void *user) {
    (void)user;
    return now;
}

static int64_t read_ticks(void *user) {
    return 3 * read_ns(user);
}

void prepare_sample(void) {
    lapse_set_capacity(40);
    if (lp_clock_simulate(read_ns, read_ticks, true, NULL) != LAPSE_OK) abort();
}

static void *run_job(void *flow) {
    lapse_thread_name("worker");
    LAPSE_SCOPE("job");
    lapse_flow_end(*(const lapse_flow *)flow);
    now += lapse_frame_index() == 12 ? 30000000 : 100000;
    return NULL;
}

static void record_frame(uint64_t frame) {
    LAPSE_SCOPE_AS(load, "load");
    lapse_text(load, "level.pak");
    lapse_number(load, 0.25);
    for (int i = 0; i < 3; i++) {
        LAPSE_SCOPE_HOT("hot");
        now += 500000;
    }
    LAPSE_COUNTER("frame", frame);
    lapse_span_record("disk", "read", now - 100, now);
    lapse_gpu_sample sample = {now,          now + 9000000,     2000000, .frame_id = frame,
                               .session = 1, .logical_count = 1};
    lapse_gpu_add_sample(&sample);
    sample.name = "shadow", sample.identity = 5, sample.is_placed = true;
    sample.begin = now + 10, sample.end = sample.begin + sample.duration;
    lapse_gpu_add_sample(&sample);
    if (frame % 4 != 0) return;

    LAPSE_GUARD(lapse_begin_wait("wait"));
    lapse_flow flow = lapse_flow_begin();
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_job, &flow) == 0) pthread_join(thread, NULL);
    lapse_frame_named("tick");
    LAPSE_MARK("ticked");
}

void record_sample(int frames) {
    lapse_label("map", "harbour");
    (void)lapse_begin_named("root");
    for (int i = 0; i < frames; i++) record_frame(lapse_frame());
    lapse_end(lapse_begin_named(""));
}

int scratch_file(void) {
    static int file;
    if (file == 0) file = memfd_create("scratch", 0);
    if (ftruncate(file, 0) != 0 || lseek(file, 0, SEEK_SET) != 0) abort();
    return file;
}

// The linker puts this in the place of the checksum, which would stop nearly every mutation at the
// door. NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
uint32_t __wrap_lp_crc(const lp_crc_table *table, const void *bytes, size_t count);
uint32_t __wrap_lp_crc(const lp_crc_table *table, const void *bytes, size_t count) {
    (void)table, (void)bytes, (void)count;
    return 0;
}

void __wrap_lp_crc_init(lp_crc_table *table);
void __wrap_lp_crc_init(lp_crc_table *table) {
    (void)table;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
