// Chrome Trace Event JSON: finding the events in it, as it streams past.

#include "import/chrome.h"

#include <inttypes.h>
#include <yajl/yajl_parse.h>

enum {
    CHUNK_BYTES = 1 << 18,
    MAX_TOKEN_BYTES = 1 << 28,
    KEPT_BYTES = LP_MAX_TEXT_BYTES + 1, // one more than any use needs, to show that it was longer
};

typedef enum place { ELSEWHERE, EVENTS, OTHER_DATA, ORIGIN, FIELD, ARGS, ARG, SECOND_ID } place;

typedef struct reader {
    lp_sheet sheet;
    lp_chrome_event event;
    size_t depth, event_depth; // the second is zero outside the array of events
    bool has_events, is_bare_array;
    place next, inside; // what the next value is, and which of the event's objects this is in
    lp_field field;
    uint64_t values;
    size_t used;
    char text[(LP_FIELDS + 2 * LP_MAX_ARGS) * KEPT_BYTES];
} reader;

// A key may come twice, so the room can run out.
static lp_token keep(reader *self, const void *text, size_t length) {
    length = LP_MIN(LP_MIN(length, KEPT_BYTES), sizeof self->text - self->used);
    const lp_token kept = {memcpy(self->text + self->used, text, length), length};
    self->used += length;
    return kept;
}

static int on_value(reader *self, const void *text, size_t length, bool is_text) {
    lp_chrome_event *event = &self->event;
    self->values++;
    if (self->next == FIELD && text) event->fields[self->field] = keep(self, text, length);
    if (self->next == ORIGIN && text)
        lp_read_decimal((lp_token){text, length}, 0, &self->sheet.origin);
    if (self->next == ARG && text) {
        event->args[event->arg_count].value = keep(self, text, length);
        event->args[event->arg_count++].is_text = is_text;
    }
    self->next = ELSEWHERE;
    return self->depth + 1 != self->event_depth || !text ||
           lp_import_fail(self->sheet.import, "an event must be an object");
}

static int on_null(void *self) {
    return on_value(self, NULL, 0, false);
}

static int on_boolean(void *self, int is_true) {
    return on_value(self, is_true && ((reader *)self)->next != ARG ? "1" : NULL, 1, false);
}

static int on_number(void *self, const char *text, size_t length) {
    return on_value(self, text, length, false);
}

static int on_string(void *self, const unsigned char *text, size_t length) {
    return on_value(self, text, length, true);
}

static place find_field(reader *self, lp_token key) {
    static const char names[LP_FIELDS][9] = {"ph",    "ts",      "dur",     "tdur",    "pid",
                                             "tid",   "name",    "cat",     "id",      "",
                                             "scope", "bind_id", "flow_in", "flow_out"};
    uint64_t word = 0;
    if (key.length == 0 || key.length > sizeof word) return ELSEWHERE;
    for (size_t i = 0; i < key.length; i++) word |= (uint64_t)(uint8_t)key.text[i] << 8 * i;
    for (self->field = 0; self->field < LP_FIELDS; self->field++) {
        if (word == lp_load64(names[self->field])) return FIELD;
    }
    return lp_token_is(key, "args") ? ARGS : lp_token_is(key, "id2") ? SECOND_ID : ELSEWHERE;
}

static int on_key(void *user, const unsigned char *text, size_t length) {
    reader *self = user;
    const lp_token key = {(const char *)text, length};
    const bool is_in_member = self->event_depth != 0 && self->depth == self->event_depth + 1;
    self->next = ELSEWHERE;
    if (self->depth == self->event_depth) {
        self->next = find_field(self, key);
    } else if (is_in_member && self->inside == ARGS && self->event.arg_count < LP_MAX_ARGS) {
        self->event.args[self->event.arg_count].key = keep(self, text, length);
        self->next = ARG;
    } else if (is_in_member && self->inside == SECOND_ID) {
        self->field = lp_token_is(key, "local") ? LP_FIELD_LOCAL_ID : LP_FIELD_ID;
        self->next = FIELD;
    } else if (self->depth == 1) {
        self->next = lp_token_is(key, "traceEvents") ? EVENTS
                     : lp_token_is(key, "otherData") ? OTHER_DATA
                                                     : ELSEWHERE;
    } else if (self->depth == 2 && self->inside == OTHER_DATA && lp_token_is(key, "origin_ns")) {
        self->next = ORIGIN;
    }
    return true;
}

static int on_object(void *user) {
    reader *self = user;
    self->values++;
    if (++self->depth == self->event_depth) {
        memset(self->event.fields, 0, sizeof self->event.fields);
        self->event.arg_count = self->used = 0;
    } else if (self->depth == (self->event_depth ? self->event_depth + 1 : 2)) {
        self->inside = self->next;
    }
    self->next = ELSEWHERE;
    return true;
}

static int on_object_end(void *user) {
    reader *self = user;
    return self->depth-- != self->event_depth || lp_chrome_take(&self->sheet, &self->event);
}

static int on_array(void *user) {
    reader *self = user;
    self->values++;
    if (++self->depth == self->event_depth)
        return lp_import_fail(self->sheet.import, "an event must be an object");
    self->is_bare_array |= self->depth == 1;
    if (self->depth == 1 || self->next == EVENTS)
        self->event_depth = self->depth + 1, self->has_events = true;
    if (self->depth == self->event_depth + 1) self->inside = ELSEWHERE;
    self->next = ELSEWHERE;
    return true;
}

static int on_array_end(void *user) {
    reader *self = user;
    if (self->depth-- + 1 == self->event_depth) self->event_depth = 0;
    return true;
}

// ---- The file ----

static bool fail_at(lp_stream_in *in, yajl_handle parser, size_t consumed) {
    char cause[sizeof in->import->error];
    uint64_t line = in->line + 1;
    for (size_t i = 0; i + 1 < consumed; i++) line += in->chunk.items[i] == '\n';
    unsigned char *message = yajl_get_error(parser, 0, NULL, 0);
    memcpy(cause, in->import->error, sizeof cause);
    in->import->error[0] = '\0';
    const char *text = cause[0] || !message ? cause : (const char *)message;
    lp_import_fail(in->import, "line %" PRIu64 ", offset %" PRIu64 ": %.*s", line,
                   in->offset + consumed, (int)strcspn(text, "\n"), text);
    yajl_free_error(parser, message);
    return false;
}

// Whether the rest of the file, from `offset` in the chunk, has more events. It reads on to find
// out.
static bool has_more_events(lp_stream_in *in, size_t offset) {
    for (; in->chunk.count > 0; offset = 0) {
        if (memmem(in->chunk.items + offset, in->chunk.count - offset, "\"ph\"", 4)) return true;
        if (!lp_stream_next(in, CHUNK_BYTES)) return true;
    }
    return false;
}

static bool parse(reader *self, lp_stream_in *in, yajl_handle parser) {
    for (size_t bytes = CHUNK_BYTES; in->chunk.count > 0;) {
        const uint64_t values = self->values;
        if (yajl_parse(parser, in->chunk.items, in->chunk.count) != yajl_status_ok) {
            // Writers that put a comma after every event often do so after the last.
            const size_t consumed = LP_MIN(yajl_get_bytes_consumed(parser), in->chunk.count);
            const bool is_at_end = self->depth + 1 == self->event_depth && consumed > 0 &&
                                   in->chunk.items[consumed - 1] == ']';
            if (!is_at_end || in->import->error[0]) return fail_at(in, parser, consumed);
            const uint64_t offset = in->offset + consumed;
            return !has_more_events(in, consumed) ||
                   lp_import_fail(in->import,
                                  "offset %" PRIu64
                                  ": there are more events after the end of the array",
                                  offset);
        }

        // The parser starts a token again with each chunk, which would take for ever for a huge
        // one.
        bytes = values == self->values ? 2 * bytes : CHUNK_BYTES;
        if (bytes > MAX_TOKEN_BYTES)
            return lp_import_fail(
                in->import, "line %" PRIu64 ": a value is over the limit of 256 MiB", in->line + 1);
        if (!lp_stream_next(in, bytes)) return false;
    }

    // The format lets a bare array stay open, for programs that never get to close it.
    in->is_cut |= self->depth > (size_t)self->is_bare_array;
    return true;
}

bool lp_import_chrome(lp_stream_in *in) {
    static const yajl_callbacks callbacks = {on_null,       on_boolean, NULL,        NULL,
                                             on_number,     on_string,  on_object,   on_key,
                                             on_object_end, on_array,   on_array_end};
    reader *self = lapse_alloc(sizeof *self);
    yajl_handle parser = self ? yajl_alloc(&callbacks, NULL, self) : NULL;
    bool is_fine =
        (parser && lp_name_pool_start(&self->sheet.names)) || lp_import_out_of_memory(in->import);
    if (parser && is_fine) {
        lp_sheet *sheet = &self->sheet;
        sheet->import = in->import;
        yajl_config(parser, yajl_dont_validate_strings, 1);
        yajl_config(parser, yajl_allow_comments, 1);
        is_fine =
            parse(self, in, parser) &&
            (self->has_events ||
             lp_import_fail(in->import,
                            "this JSON is no Chrome trace: it has no array \"traceEvents\"")) &&
            (sheet->item_count > 0 ||
             lp_import_fail(in->import, "this trace has no slices, marks or counters%s",
                            in->is_cut ? ", and is cut short" : "")) &&
            lp_sheet_arrange(sheet) && lp_sheet_write(sheet);
    }
    if (parser) yajl_free(parser);
    if (self) lp_sheet_release(&self->sheet);
    lapse_free(self);
    return is_fine;
}
