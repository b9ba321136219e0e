#include "import/stream.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_NAMES = LP_SITE_MASK - 1, MAX_NAME_BYTES = 1 << 27 };

static const uint64_t max_file_bytes = UINT64_C(16) << 30;

bool lp_import_fail(lp_import *import, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it is.
    if (import->error[0] == '\0') vsnprintf(import->error, sizeof import->error, format, arguments);
    va_end(arguments);
    return false;
}

bool lp_import_out_of_memory(lp_import *import) {
    return lp_import_fail(import, "out of memory");
}

bool lp_stream_next(lp_stream_in *in, size_t bytes) {
    const uint8_t *at = in->chunk.items;
    for (size_t left = in->chunk.count; left > 0 && (at = memchr(at, '\n', left)); in->line++)
        left = in->chunk.count - (size_t)(++at - in->chunk.items);
    in->offset += in->chunk.count;
    in->chunk.count = 0;
    if (in->offset > max_file_bytes)
        return lp_import_fail(in->import, "it is over the limit of 16 GiB");
    if (!LP_RESERVE(&in->chunk, bytes)) return lp_import_out_of_memory(in->import);

    const int count = gzread(in->file, in->chunk.items, (unsigned)bytes);
    int error;
    gzerror(in->file, &error);
    in->is_cut |= error == Z_BUF_ERROR;
    in->chunk.count = (size_t)LP_MAX(count, 0);
    if (count >= 0) return true;
    return error == Z_ERRNO
               ? lp_import_fail(in->import, "%s", strerror(errno))
               : lp_import_fail(in->import, "damaged: its gzip data is invalid (near offset %lld)",
                                (long long)gzoffset(in->file));
}

// ---- Numbers ----

// Signs, exponents and the very long. A long double still holds any time exactly.
static bool read_unusual_decimal(lp_token token, int digits, int64_t *value) {
    char text[400], *end;
    if (token.length == 0 || token.length >= sizeof text) return false;
    memcpy(text, token.text, token.length);
    text[token.length] = '\0';
    const long double number = strtold(text, &end) * powl(10, digits);
    if (end == text || end[strspn(end, " ")] != '\0' ||
        !(fabsl(number) <= (long double)(LP_MAX_TIME / 2)))
        return false;
    *value = llroundl(number);
    return true;
}

bool lp_read_decimal(lp_token token, int digits, int64_t *value) {
    const char *at = token.text, *end = at + token.length;
    uint64_t number = 0;
    for (; at < end && (uint8_t)(*at - '0') < 10; at++) number = number * 10 + (uint8_t)(*at - '0');
    if (at == token.text || at - token.text + digits > 19)
        return read_unusual_decimal(token, digits, value);

    at += at < end && *at == '.';
    for (int i = 0; i < digits; i++) {
        const bool has_digit = at < end && (uint8_t)(*at - '0') < 10;
        number = number * 10 + (has_digit ? (uint8_t)(*at++ - '0') : 0);
    }
    number += at < end && *at >= '5' && *at <= '9';
    while (at < end && (uint8_t)(*at - '0') < 10) at++;
    if (at < end) return read_unusual_decimal(token, digits, value);
    *value = (int64_t)number;
    return number <= LP_MAX_TIME / 2;
}

// ---- Names ----

size_t lp_fitting_length(lp_token text, size_t limit) {
    return text.length > limit ? lp_text_length(text.text, limit)
           : text.length       ? strnlen(text.text, text.length)
                               : 0;
}

void lp_copy_text(char *to, size_t size, lp_token text) {
    const size_t length = lp_fitting_length(text, size - 1);
    memset(to, 0, size);
    if (length > 0) memcpy(to, text.text, length);
}

bool lp_name_pool_start(lp_name_pool *pool) {
    pool->process.clock = LP_CLOCK_IMPORTED;
    pool->process.time_unit = 1;
    return lp_name_pool_add(pool, LP_TOKEN(LP_OVERFLOW_TEXT)) == LP_NAME_OVERFLOW &&
           lp_name_pool_add(pool, LP_TOKEN(LP_BLANK_TEXT)) == LP_NAME_BLANK;
}

static uint32_t number_new_one(lp_name_pool *pool, uint64_t key, lp_token name,
                               const lp_site *site) {
    lp_process *process = &pool->process;
    if (process->sites.count >= MAX_NAMES || process->text.count > MAX_NAME_BYTES) {
        process->refused[LP_REFUSED_NAMES]++;
        return LP_NAME_OVERFLOW;
    }
    const lp_outcome outcome = site ? lp_process_add_site(process, *site)
                                    : lp_process_add_name(process, name.text, name.length);
    const uint32_t id = (uint32_t)process->sites.count - 1;
    pool->has_failed |= outcome != LP_DONE || !lp_map_put(&pool->places, key, id);
    return pool->has_failed ? LP_NAME_OVERFLOW : id;
}

uint32_t lp_name_pool_add(lp_name_pool *pool, lp_token name) {
    pool->process.refused[LP_REFUSED_LONG_TEXTS] += name.length > LP_MAX_TEXT_BYTES;
    if ((name.length = lp_fitting_length(name, LP_MAX_TEXT_BYTES)) == 0) return LP_NAME_BLANK;
    for (uint64_t key = lp_name_hash(name.text, name.length);; key++) {
        const uint32_t id = lp_map_get(&pool->places, key);
        if (id == 0) return number_new_one(pool, key, name, NULL);
        if (pool->process.sites.items[id].name == id &&
            lp_token_is(name, lp_process_text(&pool->process, id)))
            return id;
    }
}

uint32_t lp_name_pool_add_site(lp_name_pool *pool, lp_site site) {
    for (uint64_t key = lp_name_hash((const char *)&site, sizeof site);; key++) {
        const uint32_t id = lp_map_get(&pool->places, key);
        if (id == 0) return number_new_one(pool, key, (lp_token){0}, &site);
        if (memcmp(&pool->process.sites.items[id], &site, sizeof site) == 0) return id;
    }
}

void lp_name_pool_release(lp_name_pool *pool) {
    lp_process_release(&pool->process);
    lp_map_release(&pool->places);
}

void lp_add_label(lp_process *process, lp_label label) {
    uint32_t at = 0;
    while (at < process->label_count && process->labels[at].name != label.name) at++;
    process->refused[LP_REFUSED_LABELS] += at == LP_MAX_LABELS;
    if (at == LP_MAX_LABELS) return;
    process->labels[at] = label;
    process->label_count += at == process->label_count;
}

void lp_add_misuse(lp_process *process, lp_misuse misuse) {
    for (uint32_t at = 0; at < process->misuse_count; at++) {
        lp_misuse *known = &process->misuses[at];
        if (known->kind != misuse.kind || (known->site != misuse.site && known->site != 0))
            continue;
        known->count += misuse.count;
        return;
    }
    if (process->misuse_count >= LP_MAX_MISUSES - LP_MISUSE_KINDS) misuse.site = 0;
    process->misuses[process->misuse_count++] = misuse;
}
