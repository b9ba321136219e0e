// Buffered output that is filled in place.

#ifndef LP_BUFFER_H
#define LP_BUFFER_H

#include "platform/platform.h"

/// Room that lp_buffer_open guarantees: enough for any one event, with every text escaped.
enum { LP_BUFFER_ROOM = 1 << 20 };

typedef struct lp_buffer {
    lp_output *output;
    int error; ///< The errno of the first failure. After it, all is discarded.
    size_t used;
    uint8_t bytes[LP_BUFFER_ROOM + (1 << 17)];
} lp_buffer;

void lp_buffer_flush(lp_buffer *buffer);

LP_INLINE uint8_t *lp_buffer_open(lp_buffer *buffer) {
    if (LP_UNLIKELY(buffer->used > sizeof buffer->bytes - LP_BUFFER_ROOM)) lp_buffer_flush(buffer);
    return buffer->bytes + buffer->used;
}

LP_INLINE void lp_buffer_close(lp_buffer *buffer, const uint8_t *end) {
    buffer->used = (size_t)(end - buffer->bytes);
}

LP_INLINE uint8_t *lp_put_text(uint8_t *at, const char *text) {
    const size_t length = strlen(text);
    memcpy(at, text, length); // NOLINT(bugprone-not-null-terminated-result)
    return at + length;
}

#endif
