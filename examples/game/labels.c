#include "game.h"

#include <stdio.h>
#include <string.h>

enum { CACHE_ENTRIES = 64, TEXT_BYTES = 32, BYTES_PER_GLYPH = 8 * 16 };

static struct {
    char texts[CACHE_ENTRIES][TEXT_BYTES];
    double entries, bytes, hits, misses, evictions;
    double live, culled, frames;
} labels;

void labels_start_frame(void) {
    labels.live = labels.culled = 0;
    labels.frames++;
}

static void render(char *entry, const char *text) {
    labels.misses++;
    labels.evictions += entry[0] != '\0';
    labels.entries += entry[0] == '\0';
    labels.bytes -= (double)(strlen(entry) * BYTES_PER_GLYPH);
    snprintf(entry, TEXT_BYTES, "%s", text);
    labels.bytes += (double)(strlen(entry) * BYTES_PER_GLYPH);
}

void labels_draw(const char *text, double x) {
    labels.live++;
    if (x < 0 || text[0] == '\0') {
        labels.culled++;
        return;
    }
    unsigned hash = 0;
    for (const char *at = text; *at; at++) hash = 31 * hash + (unsigned char)*at;
    char *entry = labels.texts[hash % CACHE_ENTRIES];
    if (strncmp(entry, text, TEXT_BYTES - 1) == 0) {
        labels.hits++;
    } else {
        render(entry, text);
    }
}

void labels_count_surfaces(lapse_group_writer *out, void *unused) {
    (void)unused;
    lapse_group_put(out, "live", labels.live);
    lapse_group_put(out, "culled", labels.culled);
    lapse_group_put(out, "uploads", labels.misses);
    lapse_group_put(out, "frames", labels.frames);
}

void labels_count_cache(lapse_group_writer *out, void *unused) {
    (void)unused;
    lapse_group_put(out, "entries", labels.entries);
    lapse_group_put(out, "bytes", labels.bytes);
    lapse_group_put(out, "hits", labels.hits);
    lapse_group_put(out, "misses", labels.misses);
    lapse_group_put(out, "evictions", labels.evictions);
    lapse_group_put(out, "maxEntries", CACHE_ENTRIES);
    if (labels.hits + labels.misses > 0)
        lapse_group_put(out, "hitRate", labels.hits / (labels.hits + labels.misses));
}
