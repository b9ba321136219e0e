// A small game: crates tumble on islands, spray flies, and halfway through, the
// next level is unpacked on the main thread. That is the hitch for lapse to find. Lua add-ons run
// on top, and each part tells them its counters through a lapse_group_fn.

#ifndef GAME_H
#define GAME_H

#include <lapse/read.h>

// jobs.c: a pool of workers.
typedef void job_fn(void *item);
bool jobs_start(int workers);
/// Runs `job` on each item, and returns when all are done.
void jobs_run(job_fn *job, void **items, int count);
void jobs_stop(void);
lapse_group_fn jobs_count;

// island.c: one physics world. Islands share nothing, so each can step on any worker.
typedef struct island island;
island *island_create(int crates);
void island_destroy(island *self);
job_fn island_step;
/// Returns how many crates are in view.
int island_draw(island *self);

enum { MAX_CORNERS = 4 };
typedef struct point {
    float x, y;
} point;

typedef void outline_fn(const point *corners, int count, void *user);
/// Gives the outline of each crate and wall.
void island_trace(const island *self, outline_fn *take, void *user);

// window.c, or no_window.c.
extern const long display_default_frames;
bool display_open(void);
/// False once the player has closed it.
bool display_show(void **islands, int count);
void display_close(void);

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

// link.c: a connection that echoes each packet, standing in for one to a server.
bool link_open(void);
void link_exchange(const void *packet, size_t bytes);
void link_close(void);
lapse_group_fn link_count;

// labels.c: text that stands in the world, through a cache of rendered strings.
void labels_start_frame(void);
void labels_draw(const char *text, double x);
lapse_group_fn labels_count_surfaces, labels_count_cache;

// addons.c: the scripts in addons/.
bool addons_load(void);
/// Calls the function `name` of each add-on that has one.
void addons_call(const char *name, const char *category);
void addons_unload(void);
lapse_group_fn addons_count;

#endif
