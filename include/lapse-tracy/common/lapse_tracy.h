// What Tracy's macros expand to, and the functions that its manual offers to language bindings.
// Include tracy/TracyC.h or tracy/Tracy.hpp instead.

#ifndef LAPSE_TRACY_H
#define LAPSE_TRACY_H

#include <lapse/lapse.h>
#include <string.h>

#if !LAPSE_SUPPORTED
#error "To compile Tracy's macros out, leave TRACY_ENABLE undefined."
#endif

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): Tracy chose the name.
typedef struct ___tracy_c_zone_context {
    uint64_t id;
    int active;
} TracyCZoneCtx;

// Tracy's texts have a length and no terminator. This is one byte more than lapse keeps, so that
// it counts a cut.
typedef struct lapse_tracy_text_ {
    char bytes[1025];
} lapse_tracy_text_;

LAPSE_INLINE_ const char *lapse_tracy_copy_(lapse_tracy_text_ *to, const char *text, size_t size) {
    if (size >= sizeof to->bytes) size = sizeof to->bytes - 1;
    if (size > 0) memcpy(to->bytes, text, size);
    to->bytes[size] = '\0';
    return to->bytes;
}

LAPSE_INLINE_ lapse_scope lapse_tracy_begin_(lapse_site_ *site, bool active) {
    const lapse_scope none = {0};
    return active ? lapse_begin_at_(site) : none;
}

LAPSE_INLINE_ TracyCZoneCtx lapse_tracy_context_(lapse_scope scope) {
    const TracyCZoneCtx context = {scope.token, scope.token != 0};
    return context;
}

LAPSE_INLINE_ lapse_scope lapse_tracy_scope_(TracyCZoneCtx context) {
    const lapse_scope scope = {context.active ? context.id : 0};
    return scope;
}

// Not forced inline, so that the buffer is not on the stack of every function with a zone.
static inline void lapse_tracy_annotate_(void (*annotate)(lapse_scope, const char *),
                                         lapse_scope scope, const char *text, size_t size) {
    lapse_tracy_text_ copy;
    if (scope.token != 0) annotate(scope, lapse_tracy_copy_(&copy, text, size));
}

// As a mark, each new text would use up a name.
static inline void lapse_tracy_message_(const char *text, size_t size) {
    const lapse_scope scope = lapse_begin_named("message");
    lapse_tracy_annotate_(lapse_text, scope, text, size);
    lapse_end(scope);
}

static inline void lapse_tracy_app_info_(const char *text, size_t size) {
    lapse_tracy_text_ copy;
    lapse_label("info", lapse_tracy_copy_(&copy, text, size));
}

// ---- For bindings ----

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): Tracy chose the names.
struct ___tracy_source_location_data {
    const char *name, *function, *file;
    uint32_t line, color;
};

static inline uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *file, size_t file_size,
                                                  const char *function, size_t function_size,
                                                  const char *name, size_t name_size,
                                                  uint32_t color) {
    lapse_tracy_text_ title, path;
    (void)color;
    return lapse_key_in_script(lapse_tracy_copy_(&title, name_size ? name : function,
                                                 name_size ? name_size : function_size),
                               lapse_tracy_copy_(&path, file, file_size), line);
}

static inline uint64_t ___tracy_alloc_srcloc(uint32_t line, const char *file, size_t file_size,
                                             const char *function, size_t function_size,
                                             uint32_t color) {
    return ___tracy_alloc_srcloc_name(line, file, file_size, function, function_size, "", 0, color);
}

static inline TracyCZoneCtx ___tracy_emit_zone_begin_alloc(uint64_t place, int32_t active) {
    const lapse_scope none = {0};
    return lapse_tracy_context_(active ? lapse_begin_key(LAPSE_CAST_(lapse_key, place)) : none);
}

static inline TracyCZoneCtx
___tracy_emit_zone_begin(const struct ___tracy_source_location_data *place, int32_t active) {
    const char *name = place->name ? place->name : place->function;
    return ___tracy_emit_zone_begin_alloc(
        active ? lapse_key_in_script(name, place->file, place->line) : 0, active);
}

#define ___tracy_emit_zone_begin_callstack(place, depth, active) \
    ((void)(depth), ___tracy_emit_zone_begin(place, active))
#define ___tracy_emit_zone_begin_alloc_callstack(place, depth, active) \
    ((void)(depth), ___tracy_emit_zone_begin_alloc(place, active))
#define ___tracy_emit_zone_color(context, color) ((void)(context), (void)(color))

LAPSE_INLINE_ void ___tracy_emit_zone_end(TracyCZoneCtx context) {
    lapse_end(lapse_tracy_scope_(context));
}

LAPSE_INLINE_ void ___tracy_emit_zone_text(TracyCZoneCtx context, const char *text, size_t size) {
    lapse_tracy_annotate_(lapse_text, lapse_tracy_scope_(context), text, size);
}

LAPSE_INLINE_ void ___tracy_emit_zone_name(TracyCZoneCtx context, const char *text, size_t size) {
    lapse_tracy_annotate_(lapse_rename, lapse_tracy_scope_(context), text, size);
}

LAPSE_INLINE_ void ___tracy_emit_zone_value(TracyCZoneCtx context, uint64_t value) {
    lapse_number(lapse_tracy_scope_(context), LAPSE_CAST_(double, value));
}

#define ___tracy_emit_message(text, size, depth) ((void)(depth), lapse_tracy_message_(text, size))
#define ___tracy_emit_messageL(text, depth) ((void)(depth), lapse_mark_named(text))
#define ___tracy_set_thread_name lapse_thread_name
#define ___tracy_connected lapse_is_enabled
#define ___tracy_emit_plot lapse_counter_named

LAPSE_INLINE_ void ___tracy_emit_plot_float(const char *name, float value) {
    lapse_counter_named(name, LAPSE_CAST_(double, value));
}

LAPSE_INLINE_ void ___tracy_emit_plot_int(const char *name, int64_t value) {
    lapse_counter_named(name, LAPSE_CAST_(double, value));
}

LAPSE_INLINE_ void ___tracy_emit_frame_mark(const char *name) {
    if (name) lapse_frame_named(name);
    if (!name) lapse_frame();
}

LAPSE_INLINE_ void ___tracy_emit_frame_mark_start(const char *name) {
    lapse_span_begin_update(name);
}

LAPSE_INLINE_ void ___tracy_emit_frame_mark_end(const char *name) {
    lapse_span_end(lapse_span_active(name));
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#endif
