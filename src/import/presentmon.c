// The CSV of PresentMon, in its three layouts, and of OCAT and CapFrameX. Each row is a frame, and
// each swap chain a process of its own.

#include "import/stream.h"

#include <csv.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum {
    CHUNK_BYTES = 1 << 18,
    MAX_CHAINS = 4096,
    CELL_BYTES = 128,
    MAX_ROW_BYTES = 1 << 20,
    MAX_LINES_ABOVE = 1000
};

// Of two that mean the same, the first is preferred. Those from GPU_LABEL on are OCAT's, in the
// first row.
typedef enum column {
    APPLICATION,
    PID,
    SWAP_CHAIN,
    FRAME_TIME,
    GPU_TIME,
    GPU_LABEL,
    CPU_LABEL,
    OS_LABEL,
    COLUMNS
} column;

static const struct {
    const char *letters;
    column meaning;
} known_columns[] = {{"application", APPLICATION},     {"processid", PID},
                     {"swapchainaddress", SWAP_CHAIN}, {"msbetweenpresents", FRAME_TIME},
                     {"frametime", FRAME_TIME},        {"msbetweenappstart", FRAME_TIME},
                     {"msgpubusy", GPU_TIME},          {"gpubusy", GPU_TIME},
                     {"msgpuactive", GPU_TIME},        {"gpu", GPU_LABEL},
                     {"processor", CPU_LABEL},         {"os", OS_LABEL}};

typedef struct cell {
    char text[CELL_BYTES];
    size_t length;
} cell;

typedef struct chain {
    lp_process process;
    lp_process_writer writer;
    lp_frame_mark mark;  // where the next frame begins
    uint64_t unmeasured; // rows since that mark
} chain;

typedef struct table {
    lp_import *import;
    bool only_looks, has_header, has_failed;
    size_t places[COLUMNS], ranks[COLUMNS]; // each plus one
    cell titles[COLUMNS];
    size_t width, last_row_width;
    bool ends_mid_row;

    uint64_t line, bytes_since_row;
    int last_line_end;
    size_t cell_count, used_cells; // of this row; the second is without empty ones at its end
    cell cells[COLUMNS], first;

    lp_name_pool names;
    lp_origin origin;
    LP_ARRAY(chain *) chains;
    lp_map chain_places;
} table;

static lp_token token_of(const cell *from) {
    return (lp_token){from->text, from->length};
}

static void fill(cell *to, const char *text, size_t length) {
    to->length = LP_MIN(length, CELL_BYTES - 1);
    if (length > 0) memcpy(to->text, text, to->length);
    to->text[to->length] = '\0';
}

// ---- Above the data ----

// Whatever the case, spaces and punctuation.
static void take_title(table *csv, const char *text, size_t length) {
    char letters[CELL_BYTES];
    size_t count = 0;
    for (size_t i = 0; i < length && count < sizeof letters - 1; i++) {
        if (isalnum((uint8_t)text[i])) letters[count++] = (char)tolower(text[i]);
    }
    for (size_t rank = 0; rank < LP_COUNT(known_columns); rank++) {
        const column meaning = known_columns[rank].meaning;
        if (!lp_token_is((lp_token){letters, count}, known_columns[rank].letters) ||
            (csv->ranks[meaning] != 0 && csv->ranks[meaning] <= rank + 1))
            continue;
        csv->ranks[meaning] = rank + 1;
        csv->places[meaning] = csv->cell_count;
        fill(&csv->titles[meaning], text, length);
    }
}

static void add_label(table *csv, lp_token name, lp_token value) {
    if (name.length > 0 && value.length > 0)
        lp_add_label(&csv->names.process, (lp_label){lp_name_pool_add(&csv->names, name),
                                                     lp_name_pool_add(&csv->names, value)});
}

// CapFrameX's //key=value. Those that differ in every run are no labels.
static void take_remark(table *csv) {
    const char *key = csv->first.text + 2, *equals = strchr(csv->first.text, '=');
    if (strncmp(csv->first.text, "//", 2) == 0 && equals && strncmp(key, "Creation", 8) != 0 &&
        strncmp(key, "RecordTime", 10) != 0)
        add_label(csv, (lp_token){key, (size_t)(equals - key)},
                  (lp_token){equals + 1, strlen(equals + 1)});
}

static void end_row_above(table *csv) {
    csv->has_header = csv->places[FRAME_TIME] != 0;
    csv->width = csv->used_cells;
    if (csv->has_header) return;
    memset(csv->places, 0, sizeof csv->places);
    memset(csv->ranks, 0, sizeof csv->ranks);
    if (!csv->only_looks) take_remark(csv);
}

// ---- Rows ----

static bool is_unmeasured(const cell *value) {
    return value->length == 0 || strcasecmp(value->text, "NA") == 0 ||
           strcasecmp(value->text, "N/A") == 0;
}

// The last point or comma is the decimal sign, and any before it only group the digits.
static bool read_ms(table *csv, column which, int64_t *ns) {
    const cell *given = &csv->cells[which];
    cell plain;
    *ns = -1;
    if (is_unmeasured(given)) return true;
    const char *comma = strrchr(given->text, ',');
    if (comma) {
        const char *point = strrchr(given->text, '.');
        const char *sign = point && point > comma ? point : comma;
        plain.length = 0;
        for (const char *at = given->text; *at; at++) {
            if (at == sign || *at == *sign || (*at != ',' && *at != '.'))
                plain.text[plain.length++] = (char)(*at == *sign ? '.' : *at);
        }
    }
    if (lp_read_decimal(token_of(comma ? &plain : given), 6, ns) && *ns >= 0) return true;
    return lp_import_fail(csv->import,
                          "line %" PRIu64 ": %s is \"%s\", which is no time in milliseconds",
                          csv->line + 1, csv->titles[which].text, given->text);
}

static chain *add_chain(table *csv, uint64_t key, int64_t pid) {
    if (csv->chains.count == MAX_CHAINS) {
        lp_import_fail(csv->import, "line %" PRIu64 ": it is over the limit of %d swap chains",
                       csv->line + 1, MAX_CHAINS);
        return NULL;
    }
    for (column label = GPU_LABEL; label < COLUMNS && csv->chains.count == 0; label++)
        add_label(csv, token_of(&csv->titles[label]), token_of(&csv->cells[label]));
    chain *made = lapse_alloc(sizeof *made);
    if (!made || csv->names.has_failed || !LP_PUSH(&csv->chains, made)) {
        lapse_free(made);
        return NULL;
    }
    made->process = csv->names.process; // no name is added from here on, so they can share them
    made->process.system_id = (uint32_t)pid;
    made->process.begin = made->process.end = LP_IMPORT_START;
    lp_copy_text(made->process.name, sizeof made->process.name, token_of(&csv->cells[APPLICATION]));
    made->writer = (lp_process_writer){csv->import->blocks, &made->process, .origin = &csv->origin};
    made->mark.time = LP_IMPORT_START;
    return lp_map_put(&csv->chain_places, key, (uint32_t)csv->chains.count) ? made : NULL;
}

static chain *chain_of_row(table *csv) {
    const cell *name = &csv->cells[APPLICATION], *address = &csv->cells[SWAP_CHAIN];
    int64_t pid = 0;
    lp_read_decimal(token_of(&csv->cells[PID]), 0, &pid);
    const uint64_t key = lp_mix(lp_name_hash(name->text, name->length) + (uint64_t)pid,
                                lp_name_hash(address->text, address->length));
    const uint32_t place = lp_map_get(&csv->chain_places, key);
    return place ? csv->chains.items[place - 1] : add_chain(csv, key, pid);
}

// A frame's number is its row's, within its swap chain.
static bool add_frame(chain *to, int64_t time, int64_t gpu_time) {
    const lp_sink sink = lp_process_writer_sink(&to->writer);
    const bool is_after_gap = to->mark.number == 0 || to->unmeasured > 0;
    lp_frame_mark marks[2] = {to->mark};
    marks[0].number += to->unmeasured + (to->mark.number == 0);
    marks[1] = (lp_frame_mark){marks[0].time + time, .number = marks[0].number + 1};
    to->process.refused[LP_REFUSED_ROWS] += to->unmeasured;
    if (is_after_gap && to->mark.number != 0) {
        // A mark that resumes makes no frame with the one before.
        const lp_frame_mark gap = {to->mark.time, to->mark.number, .flags = LP_MARK_RESUMED};
        if (!sink.frames(sink.self, &(lp_frame_batch){.marks = &gap, .count = 1})) return false;
    }
    to->mark = marks[1];
    to->unmeasured = 0;
    to->process.end = to->mark.time;
    const lp_gpu_sample probe = {marks[0].time,
                                 marks[0].time + gpu_time,
                                 gpu_time,
                                 .frame_id = marks[0].number,
                                 .session = 1,
                                 .logical_count = 1,
                                 .flags = LP_GPU_NO_LATENCY};
    return sink.frames(sink.self, &(lp_frame_batch){.marks = marks + !is_after_gap,
                                                    .count = 1U + is_after_gap}) &&
           (gpu_time < 0 || sink.gpu(sink.self, &(lp_gpu_batch){0, &probe, 1}));
}

static bool take_row(table *csv) {
    const bool is_header_again =
        strcasecmp(csv->cells[FRAME_TIME].text, csv->titles[FRAME_TIME].text) == 0;
    if (csv->used_cells == 0 || is_header_again) return true;
    if (csv->used_cells > csv->width && !(csv->chains.count == 0 && csv->places[CPU_LABEL]))
        return lp_import_fail(
            csv->import,
            "line %" PRIu64
            " has %zu fields and the header %zu. Is the separator also used inside a value?",
            csv->line + 1, csv->used_cells, csv->width);

    // Such as a total, or a note below the table.
    const bool is_of_no_process =
        csv->places[PID] && !isdigit((uint8_t)csv->cells[PID].text[0]) && csv->chains.count > 0;
    int64_t time, gpu_time;
    if (is_of_no_process) return true;
    if (!read_ms(csv, FRAME_TIME, &time) || !read_ms(csv, GPU_TIME, &gpu_time)) return false;
    chain *own = chain_of_row(csv);
    if (!own) return lp_import_out_of_memory(csv->import);
    if (own->mark.time > LP_MAX_TIME / 2 - time)
        return lp_import_fail(csv->import, "line %" PRIu64 ": the frames add up to over 70 years",
                              csv->line + 1);
    own->unmeasured += time < 0;
    return time < 0 || add_frame(own, time, gpu_time) || lp_import_out_of_memory(csv->import);
}

// ---- Parsing ----

static void on_cell(void *text, size_t length, void *self) {
    table *csv = self;
    csv->cell_count++;
    if (length > 0) csv->used_cells = csv->cell_count;
    if (!csv->has_header) {
        if (csv->cell_count == 1) fill(&csv->first, text, length);
        take_title(csv, text, length);
    }
    for (column i = 0; csv->has_header && i < COLUMNS; i++) {
        if (csv->places[i] == csv->cell_count) fill(&csv->cells[i], text, length);
    }
}

static void on_row(int end, void *self) {
    table *csv = self;
    if (!csv->has_header && csv->cell_count > 0 && csv->line <= MAX_LINES_ABOVE) {
        end_row_above(csv);
    } else if (end == -1 && csv->cell_count < csv->last_row_width) {
        csv->ends_mid_row = true; // and its last number may lack digits
    } else if (csv->has_header && !csv->only_looks && !csv->has_failed) {
        csv->has_failed = !take_row(csv);
        if (csv->cell_count > 0) csv->last_row_width = LP_MIN(csv->cell_count, csv->width);
    }
    csv->line += !(end == '\n' && csv->last_line_end == '\r' && csv->cell_count == 0);
    csv->last_line_end = end;
    csv->cell_count = csv->used_cells = csv->bytes_since_row = 0;
    for (column i = 0; i < COLUMNS; i++) fill(&csv->cells[i], "", 0);
}

static bool parse(table *csv, lp_stream_in *in, uint8_t separator) {
    struct csv_parser parser;
    if (csv_init(&parser, CSV_REPALL_NL) != 0) return lp_import_out_of_memory(csv->import);
    csv_set_delim(&parser, separator);
    csv_set_blk_size(&parser, 1 << 16);
    for (bool goes_on = true; goes_on && in->chunk.count > 0;) {
        csv->bytes_since_row += in->chunk.count;
        if (csv_parse(&parser, in->chunk.items, in->chunk.count, on_cell, on_row, csv) !=
            in->chunk.count)
            csv->has_failed = !lp_import_out_of_memory(csv->import);
        if (csv->bytes_since_row > MAX_ROW_BYTES)
            csv->has_failed = !lp_import_fail(
                csv->import, "line %" PRIu64 " is over the limit of 1 MiB. Is a quote not closed?",
                csv->line + 1);
        csv->has_failed = csv->has_failed || (!csv->only_looks && !lp_stream_next(in, CHUNK_BYTES));
        goes_on = !csv->has_failed && !csv->only_looks;
    }
    csv_set_opts(&parser, CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
    if (!csv->has_failed && !in->is_cut && csv_fini(&parser, on_cell, on_row, csv) != 0 &&
        !csv->only_looks)
        csv->has_failed =
            !lp_import_fail(csv->import, "line %" PRIu64 ": a quote is not closed", csv->line + 1);
    csv_free(&parser);
    in->is_cut |= csv->ends_mid_row;
    return !csv->has_failed;
}

// The one with which the header has most columns. Zero if there is no header.
static uint8_t find_separator(table *csv, lp_stream_in *in) {
    uint8_t best = 0;
    size_t widest = 0;
    for (const char *separator = ",;\t"; *separator; separator++) {
        *csv = (table){in->import, .only_looks = true};
        parse(csv, in, (uint8_t)*separator);
        if (csv->has_header && csv->width > widest) best = (uint8_t)*separator, widest = csv->width;
    }
    return best;
}

static bool import_table(table *csv, lp_stream_in *in) {
    const uint8_t separator = find_separator(csv, in);
    *csv = (table){in->import, .origin = {LP_ORIGIN_IMPORT, .reason = LP_FROM_PRESENTMON}};
    if (separator == 0)
        return lp_import_fail(in->import,
                              "not a lapse capture, nor JSON that starts with { or [, nor "
                              "PresentMon CSV, which has a column MsBetweenPresents or FrameTime "
                              "within 1,000 lines of its start");
    if (!lp_name_pool_start(&csv->names)) return lp_import_out_of_memory(in->import);
    if (!parse(csv, in, separator)) return false;
    bool has_frames = false;
    for (size_t i = 0; i < csv->chains.count; i++) {
        chain *one = csv->chains.items[i];
        has_frames |= one->mark.number != 0;
        one->process.refused[LP_REFUSED_ROWS] += one->unmeasured;
        if (one->mark.number != 0) lp_process_writer_flush(&one->writer);
    }
    return has_frames ||
           lp_import_fail(in->import, "no row has a value for %s", csv->titles[FRAME_TIME].text);
}

bool lp_import_presentmon(lp_stream_in *in) {
    table *csv = lapse_alloc(sizeof *csv);
    if (!csv) return lp_import_out_of_memory(in->import);
    const bool is_fine = import_table(csv, in);
    for (size_t i = 0; i < csv->chains.count; i++) {
        lp_process_writer_release(&csv->chains.items[i]->writer);
        lapse_free(csv->chains.items[i]);
    }
    LP_RELEASE(&csv->chains);
    lp_map_release(&csv->chain_places);
    lp_name_pool_release(&csv->names);
    lapse_free(csv);
    return is_fine;
}
