#include "support/simulated_gpu.h"

typedef struct sim_block {
    uint64_t ticks[LAPSE_GPU_BLOCK];
    int64_t ready_at[LAPSE_GPU_BLOCK]; // zero after a reset
} sim_block;

static uint64_t counter_at(const sim_gpu *sim, int64_t time) {
    const long double ticks =
        (long double)(time - sim->origin) * (1 + (long double)sim->drift) / sim->period;
    return (sim->offset + (uint64_t)(int64_t)ticks) & (UINT64_MAX >> (64 - sim->valid_bits));
}

static void assert_idle(const sim_gpu *sim, const sim_block *block) {
    for (size_t i = 0; i < LAPSE_GPU_BLOCK; i++)
        assert_true(block->ready_at[i] <= lapse_now() || sim->is_lost || sim->is_immediate);
}

static void *create_block(void *self) {
    sim_gpu *sim = self;
    sim_block *block = malloc(sizeof *block);
    for (size_t i = 0; block && i < LAPSE_GPU_BLOCK; i++) block->ready_at[i] = 1;
    sim->blocks++;
    sim->blocks_made++;
    return block;
}

static void destroy_block(void *self, void *block) {
    sim_gpu *sim = self;
    assert_idle(sim, block);
    sim->blocks--;
    free(block);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void run_step(sim_gpu *sim, sim_queue *queue, const sim_step *step) {
    queue->busy_until += step->work;
    sim->offset += step->jump;
    for (size_t i = 0; step->secondary && i < step->secondary->count; i++)
        run_step(sim, queue, &step->secondary->steps[i]);
    if (!step->block) return;
    if (step->query < 0) {
        memset(step->block->ready_at, 0, sizeof step->block->ready_at);
        return;
    }
    assert_int_equal(step->block->ready_at[step->query], 0);
    step->block->ticks[step->query] = counter_at(sim, queue->busy_until);
    step->block->ready_at[step->query] = queue->busy_until;
}

static int64_t wake(const sim_gpu *sim, sim_queue *queue) {
    if (queue->busy_until < lapse_now() + sim->latency)
        queue->busy_until = lapse_now() + sim->latency;
    return queue->busy_until;
}

static void add_step(sim_gpu *sim, sim_commands *commands, sim_step step) {
    if (!commands) {
        wake(sim, &sim->queue);
        run_step(sim, &sim->queue, &step);
    } else if (commands->count < SIM_MAX_STEPS) {
        commands->steps[commands->count++] = step;
    }
}

static void stamp(void *self, void *commands, void *block, uint32_t query) {
    add_step(self, commands, (sim_step){block, (int32_t)query, .work = 0});
}

static void reset(void *self, void *commands, void *queries) {
    sim_block *block = queries;
    if (commands) {
        add_step(self, commands, (sim_step){block, -1, .work = 0});
        return;
    }
    assert_idle(self, block);
    memset(block->ready_at, 0, sizeof block->ready_at);
}

static lapse_gpu_readiness read_block(void *self, void *queries, uint32_t count, uint64_t *ticks) {
    sim_gpu *sim = self;
    const sim_block *block = queries;
    sim->reads++;
    if (sim->is_lost) return LAPSE_GPU_DEVICE_LOST;
    for (uint32_t i = 0; i < count; i++) {
        if (block->ready_at[i] == 0 || block->ready_at[i] > lapse_now()) return LAPSE_GPU_PENDING;
        ticks[i] = block->ticks[i];
    }
    return sim->reads_fail ? LAPSE_GPU_FAILED : LAPSE_GPU_READY;
}

static bool read_clock(void *self, lapse_gpu_clock *clock) {
    sim_gpu *sim = self;
    sim->clock_reads++;
    if (sim->clock_noise) pass(random_below(sim->clock_noise));
    clock->ticks = counter_at(sim, lapse_now() + sim->clock_error);
    if (sim->clock_noise) pass(random_below(sim->clock_noise));
    return !sim->clock_fails;
}

static bool was_disjoint(void *self) {
    sim_gpu *sim = self;
    const bool was = sim->is_disjoint;
    sim->is_disjoint = false;
    return was;
}

static void label(void *self, void *commands, const char *name) {
    sim_gpu *sim = self;
    (void)commands;
    sim->open_labels += name ? 1 : -1;
}

lapse_gpu *sim_start(sim_gpu *sim) {
    static bool has_fake_clock;
    if (!has_fake_clock) use_fake_clock();
    has_fake_clock = true;
    sim->origin = lapse_now();
    if (sim->period == 0) sim->period = 1;
    if (sim->valid_bits == 0) sim->valid_bits = 64;
    const lapse_gpu_desc desc = {"simulated",
                                 {create_block, destroy_block, stamp, read_block, reset,
                                  .read_clock = sim->has_no_clock ? NULL : read_clock,
                                  .was_disjoint = was_disjoint, .label = label},
                                 sim,
                                 sim->period,
                                 sim->has_no_timestamps ? 0 : sim->valid_bits,
                                 sim->is_immediate,
                                 .limits = sim->limits};
    assert_ok(lapse_gpu_create(&desc, &sim->gpu));
    return sim->gpu;
}

sim_commands *sim_make_commands(void) {
    return keep(lapse_alloc(sizeof(sim_commands)));
}

sim_commands *sim_record(sim_gpu *sim, sim_commands *commands, uint32_t flags) {
    commands->count = 0;
    lapse_gpu_begin_commands(sim->gpu, commands, sim->valid_bits, flags);
    return commands;
}

void sim_work(sim_gpu *sim, sim_commands *commands, int64_t ns) {
    add_step(sim, commands, (sim_step){.work = ns});
}

void sim_pass(sim_gpu *sim, lapse_gpu_context parent, const char *name, sim_commands *commands,
              int64_t ns) {
    LAPSE_GPU_PASS(lapse_gpu_child(parent, name), LAPSE_GPU_RASTER, commands);
    sim_work(sim, commands, ns);
}

int64_t sim_submit_all(sim_gpu *sim, sim_queue *queue, sim_commands **all, size_t count) {
    void *handles[8] = {0};
    for (size_t i = 0; i < count; i++) handles[i] = all[i];
    lapse_gpu_submit(sim->gpu, queue, handles, count);
    const int64_t start = wake(sim, queue);
    for (size_t i = 0; i < count; i++) run_step(sim, queue, &(sim_step){.secondary = all[i]});
    return start;
}

int64_t sim_submit(sim_gpu *sim, sim_queue *queue, sim_commands *commands) {
    return sim_submit_all(sim, queue, &commands, 1);
}

void sim_wait(const sim_queue *queue) {
    if (queue->busy_until > lapse_now()) pass(queue->busy_until - lapse_now());
}

sim_samples take_samples(void) {
    static lapse_reader *reader;
    if (!reader) reader = lapse_reader_create();
    lapse_collection collection;
    assert_ok(lapse_collect(reader, &collection));
    return (sim_samples){collection.gpu_samples, collection.gpu_sample_count};
}

const lapse_gpu_sample *find_sample(sim_samples samples, const char *name, size_t n) {
    for (size_t i = 0; i < samples.count; i++) {
        const char *found = samples.all[i].name;
        if ((name ? found && strcmp(found, name) == 0 : !found) && n-- == 0) return &samples.all[i];
    }
    return NULL;
}

lapse_gpu_sample sample_of(sim_samples samples, const char *name, size_t n) {
    const lapse_gpu_sample *found = find_sample(samples, name, n);
    if (!found) fail_msg("there is no sample %zu of %s", n, name ? name : "a frame");
    return found ? *found : (lapse_gpu_sample){0};
}

const uint64_t *missing_of(lapse_gpu *gpu) {
    static lapse_gpu_status status;
    status = lapse_gpu_status_get(gpu);
    return status.missing;
}
