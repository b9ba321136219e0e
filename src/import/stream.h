// What the importers share: the file's bytes, its numbers, and the table of names.

#ifndef LP_IMPORT_STREAM_H
#define LP_IMPORT_STREAM_H

#include "import/import.h"
#include "record/names.h"

#include <zlib.h>

/// Imported times are moved so that none is before this.
#define LP_IMPORT_START INT64_C(1000000000)

typedef struct lp_stream_in {
    lp_import *import;
    gzFile file;
    lp_bytes chunk;
    uint64_t offset, line; ///< Before the chunk. Lines count from zero.
    bool is_cut;           ///< A gzip file ended early.
} lp_stream_in;

/// Replaces the chunk by the next, of up to `bytes`. It is empty at the end. False on failure.
bool lp_stream_next(lp_stream_in *in, size_t bytes);

/// Sets the import's error, unless it has one. Always false.
bool lp_import_fail(lp_import *import, const char *format, ...) LP_PRINTF(2);
bool lp_import_out_of_memory(lp_import *import);

/// A piece of the file.
typedef struct lp_token {
    const char *text;
    size_t length;
} lp_token;

#define LP_TOKEN(literal) ((lp_token){literal, sizeof(literal) - 1})

LP_INLINE bool lp_token_is(lp_token token, const char *word) {
    return token.text && token.length == strlen(word) &&
           memcmp(token.text, word, token.length) == 0;
}

/// Reads a decimal number times 10^`digits`, exactly and rounded. False if it is none, or beyond
/// half of LP_MAX_TIME.
bool lp_read_decimal(lp_token token, int digits, int64_t *value);

/// Names and sites, each numbered once. Past the limits they are counted, and are LP_NAME_OVERFLOW.
typedef struct lp_name_pool {
    lp_process process;
    lp_map places;
    bool has_failed; ///< For lack of memory.
} lp_name_pool;

bool lp_name_pool_start(lp_name_pool *pool);
uint32_t lp_name_pool_add(lp_name_pool *pool, lp_token name);
uint32_t lp_name_pool_add_site(lp_name_pool *pool, lp_site site);
void lp_name_pool_release(lp_name_pool *pool);

/// Replaces any label of that name. Past the limit it is counted.
void lp_add_label(lp_process *process, lp_label label);

/// Adds to any of the same kind and site. Past the limit, sites are counted together.
void lp_add_misuse(lp_process *process, lp_misuse misuse);

/// Up to a zero, and in whole characters.
size_t lp_fitting_length(lp_token text, size_t limit);

/// Copies as many whole characters as fit, and a zero.
void lp_copy_text(char *to, size_t size, lp_token text);

// The importers. Each starts at the first chunk, past any byte-order mark.
bool lp_import_chrome(lp_stream_in *in);
bool lp_import_presentmon(lp_stream_in *in);

#endif
