// What <lapse/lapse.h> becomes under LAPSE_DISABLE: no code, no data and no library to link.
// The macros evaluate nothing, yet still use their arguments, so that no warning appears.

#ifndef LAPSE_DISABLED_H
#define LAPSE_DISABLED_H

#include "lapse.h"

#define LAPSE_IGNORE_(value) LAPSE_CAST_(void, 0 ? (LAPSE_CAST_(void, value), 0) : 0)

#define LAPSE_SCOPE(name) LAPSE_IGNORE_(name)
#define LAPSE_SCOPE_HOT(name) LAPSE_IGNORE_(name)
#define LAPSE_MARK(name) LAPSE_IGNORE_(name)
#define LAPSE_COUNTER(name, value) (LAPSE_IGNORE_(name), LAPSE_IGNORE_(LAPSE_CAST_(double, value)))
#define LAPSE_SCOPE_AS(var, name) LAPSE_BEGIN(var, name)
#define LAPSE_END(var) LAPSE_IGNORE_(var)
#define LAPSE_BEGIN(var, name)   \
    const lapse_scope var = {0}; \
    LAPSE_IGNORE_(var), LAPSE_IGNORE_(name)

// clang-format off
LAPSE_INLINE_ lapse_scope lapse_begin_named(const char *name) { const lapse_scope none = {0}; (void)name; return none; }
LAPSE_INLINE_ lapse_scope lapse_begin_key(lapse_key key) { const lapse_scope none = {0}; (void)key; return none; }
LAPSE_INLINE_ void lapse_end(lapse_scope scope) { (void)scope; }
LAPSE_INLINE_ void lapse_text(lapse_scope scope, const char *text) { (void)scope; (void)text; }
LAPSE_INLINE_ void lapse_number(lapse_scope scope, double number) { (void)scope; (void)number; }
LAPSE_INLINE_ void lapse_rename(lapse_scope scope, const char *name) { (void)scope; (void)name; }
LAPSE_INLINE_ lapse_key lapse_key_register(const char *name) { (void)name; return 0; }
LAPSE_INLINE_ uint32_t lapse_depth(void) { return 0; }
LAPSE_INLINE_ bool lapse_is_open(lapse_scope scope) { (void)scope; return false; }
LAPSE_INLINE_ void lapse_unwind(uint32_t depth) { (void)depth; }
LAPSE_INLINE_ lapse_key lapse_key_in_script(const char *name, const char *file, uint32_t line) { (void)name; (void)file; (void)line; return 0; }
LAPSE_INLINE_ lapse_key lapse_key_find(const char *name) { (void)name; return 0; }
LAPSE_INLINE_ const char *lapse_key_name(lapse_key key) { (void)key; return "<none>"; }
LAPSE_INLINE_ void lapse_counter_named(const char *name, double value) { (void)name; (void)value; }
LAPSE_INLINE_ void lapse_mark_named(const char *name) { (void)name; }
LAPSE_INLINE_ void lapse_thread_name(const char *name) { (void)name; }
LAPSE_INLINE_ void lapse_label(const char *name, const char *value) { (void)name; (void)value; }
LAPSE_INLINE_ uint64_t lapse_frame(void) { return 0; }
LAPSE_INLINE_ uint64_t lapse_frame_named(const char *stream) { (void)stream; return 0; }
LAPSE_INLINE_ uint64_t lapse_frame_index(void) { return 0; }
LAPSE_INLINE_ void lapse_set_loading(bool is_loading) { (void)is_loading; }
LAPSE_INLINE_ void lapse_set_enabled(bool enabled) { (void)enabled; }
LAPSE_INLINE_ void lapse_set_armed(bool armed) { (void)armed; }
LAPSE_INLINE_ bool lapse_is_armed(void) { return false; }
LAPSE_INLINE_ bool lapse_is_enabled(void) { return false; }
LAPSE_INLINE_ lapse_result lapse_set_capacity(uint32_t scopes) { (void)scopes; return LAPSE_ERR_DISABLED; }
LAPSE_INLINE_ uint32_t lapse_capacity(void) { return 0; }
LAPSE_INLINE_ lapse_result lapse_set_clock(lapse_clock_fn *now, void *user) { (void)now; (void)user; return LAPSE_ERR_DISABLED; }
LAPSE_INLINE_ int64_t lapse_now(void) { return 0; }
LAPSE_INLINE_ int64_t lapse_start_time(void) { return 0; }
LAPSE_INLINE_ lapse_result lapse_save(const char *path) { (void)path; return LAPSE_ERR_DISABLED; }
LAPSE_INLINE_ const char *lapse_result_text(lapse_result result) { (void)result; return "profiling is compiled out"; }
// clang-format on

#endif
