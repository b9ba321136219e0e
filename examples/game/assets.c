#include "game.h"

#include <lapse/lapse.h>
#include <stdlib.h>
#include <zlib.h>

// A height map, standing in for a file that a real game would have read from disk.
bool asset_make(asset *self, const char *path, size_t bytes) {
    LAPSE_SCOPE("make asset");
    uLongf packed_bytes = compressBound(bytes);
    unsigned char *heights = malloc(bytes);
    *self = (asset){.path = path, .packed = malloc(packed_bytes), .bytes = bytes};
    unsigned noise = 1;
    for (size_t i = 0; heights && i < bytes; i++) {
        noise = noise * 1664525 + 1013904223;
        heights[i] = (unsigned char)(i / 4096 + (noise >> 30));
    }
    const bool is_made = heights && self->packed &&
                         compress2(self->packed, &packed_bytes, heights, bytes, 1) == Z_OK;
    self->packed_bytes = packed_bytes;
    free(heights);
    return is_made;
}

static bool decompress(const asset *self, unsigned char *out) {
    LAPSE_SCOPE_AS(scope, "decompress asset");
    lapse_text(scope, self->path);
    uLongf bytes = self->bytes;
    return uncompress(out, &bytes, self->packed, self->packed_bytes) == Z_OK;
}

bool asset_load(const asset *self) {
    LAPSE_SCOPE("load level");
    unsigned char *heights = malloc(self->bytes);
    const bool is_loaded = heights && decompress(self, heights);
    free(heights);
    LAPSE_MARK("level loaded");
    return is_loaded;
}
