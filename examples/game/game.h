// A small game without a window: crates tumble on islands, spray flies, and halfway through, the
// next level is unpacked on the main thread. That is the hitch for lapse to find.

#ifndef GAME_H
#define GAME_H

#include <stdbool.h>
#include <stddef.h>

// jobs.c: a pool of workers.
typedef void job_fn(void *item);
bool jobs_start(int workers);
/// Runs `job` on each item, and returns when all are done.
void jobs_run(job_fn *job, void **items, int count);
void jobs_stop(void);

// island.c: one physics world. Islands share nothing, so each can step on any worker.
typedef struct island island;
island *island_create(int crates);
void island_destroy(island *self);
job_fn island_step;
/// Returns how many crates are in view.
int island_draw(island *self);

// spray.c: particles.
/// Returns how many are in view.
int spray_update(void);

// assets.c: levels, kept compressed until they are needed.
typedef struct asset {
    const char *path;
    unsigned char *packed;
    size_t packed_bytes, bytes;
} asset;

bool asset_make(asset *self, const char *path, size_t bytes);
bool asset_load(const asset *self);

#endif
