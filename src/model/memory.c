#include "model/memory.h"

#include <errno.h>
#include <stdlib.h>

// Each block says where it came from, since the host may choose an allocator at any time.
typedef struct header {
    _Alignas(max_align_t) const lapse_allocator *allocator; // null for the C library's
    size_t bytes;
} header;

lp_heap *lp_shared_heap;

static const lapse_allocator *hosts_allocator(void) {
    return lp_shared_heap && LP_GET(&lp_shared_heap->is_hosts) ? &lp_shared_heap->allocator : NULL;
}

static void *after_header(header *block, const lapse_allocator *allocator, size_t bytes) {
    if (!block) return NULL;
    *block = (header){allocator, bytes};
    return block + 1;
}

void *lapse_realloc(void *block, size_t bytes) {
    header *old = block ? (header *)block - 1 : NULL;
    const lapse_allocator *allocator = hosts_allocator();
    if (bytes > SIZE_MAX / 2) return NULL;
    if (!allocator) return after_header(realloc(old, sizeof *old + bytes), NULL, bytes);

    void *moved =
        after_header(allocator->acquire(sizeof *old + bytes, allocator->user), allocator, bytes);
    if (moved && old) {
        memcpy(moved, block, LP_MIN(bytes, old->bytes));
        lapse_free(block);
    }
    return moved;
}

void *lapse_alloc(size_t bytes) {
    if (bytes > SIZE_MAX / 2) return NULL;
    if (!hosts_allocator()) return after_header(calloc(1, sizeof(header) + bytes), NULL, bytes);
    void *block = lapse_realloc(NULL, bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

void lapse_free(const void *block) {
    header *own = block ? (header *)block - 1 : NULL;
    const int error = errno; // callers clean up between a failure and its report
    if (own && own->allocator) {
        own->allocator->release(own, sizeof *own + own->bytes, own->allocator->user);
    } else {
        free(own);
    }
    errno = error;
}
