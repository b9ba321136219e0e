#include "capture/reader.h"

#include "platform/platform.h"

#include <errno.h>
#include <zstd.h>

static bool fail(lp_capture *capture, const char *what) {
    capture->error = (lp_capture_error){.what = what};
    return false;
}

static bool damaged(lp_capture *capture, uint64_t offset, const char *what) {
    capture->error = (lp_capture_error){what, offset, true};
    return false;
}

static bool check(lp_capture *capture, uint64_t offset, lp_outcome outcome) {
    if (outcome == LP_DAMAGED)
        return damaged(capture, offset, "damaged: a block's contents make no sense");
    return outcome == LP_DONE || fail(capture, "out of memory");
}

static bool read_bytes(lp_capture *capture, uint64_t offset, void *bytes, size_t count) {
    return lp_file_read(capture->file, offset, bytes, count) || fail(capture, strerror(errno));
}

// ---- Blocks ----

static bool is_intact(const lp_capture *capture, const lp_block_header *header) {
    return header->header_checksum ==
           lp_crc(&capture->crc, header, offsetof(lp_block_header, header_checksum));
}

static bool fits(const lp_capture *capture, uint64_t offset, uint64_t bytes) {
    return offset <= capture->size && bytes <= capture->size - offset;
}

static bool read_header(lp_capture *capture, uint64_t offset, lp_block_header *header) {
    if (!fits(capture, offset, sizeof *header))
        return damaged(capture, offset, "damaged: a block is missing");
    if (!read_bytes(capture, offset, header, sizeof *header)) return false;
    return is_intact(capture, header) ||
           damaged(capture, offset, "damaged: a block's header fails its checksum");
}

static bool expand(lp_capture *capture, uint64_t offset, const lp_block_header *header) {
    if (!capture->decompressor) capture->decompressor = ZSTD_createDCtx();
    if (!capture->decompressor || !LP_RESERVE(&capture->raw, header->raw_bytes)) {
        return check(capture, offset, LP_NO_MEMORY);
    }
    const size_t bytes =
        ZSTD_decompressDCtx(capture->decompressor, capture->raw.items, header->raw_bytes,
                            capture->stored.items, header->stored_bytes);
    return bytes == header->raw_bytes ||
           damaged(capture, offset, "damaged: a block does not decompress");
}

static bool read_block(lp_capture *capture, uint64_t offset, lp_block *block) {
    const lp_block_header *header = &block->header;
    if (!read_header(capture, offset, &block->header)) return false;
    if (header->stored_bytes > 2 * LP_MAX_BLOCK_BYTES || header->raw_bytes > LP_MAX_BLOCK_BYTES) {
        return damaged(capture, offset, "a block is over the limit of 16 MiB");
    }
    if (header->codec > LP_CODEC_ZSTD)
        return damaged(capture, offset, "a block has an unknown compression");
    if (!fits(capture, offset + sizeof *header, header->stored_bytes))
        return damaged(capture, offset, "damaged: a block is too long");
    if (!LP_RESERVE(&capture->stored, header->stored_bytes))
        return check(capture, offset, LP_NO_MEMORY);
    if (!read_bytes(capture, offset + sizeof *header, capture->stored.items, header->stored_bytes))
        return false;
    if (lp_crc(&capture->crc, capture->stored.items, header->stored_bytes) !=
        header->payload_checksum) {
        return damaged(capture, offset, "damaged: a block fails its checksum");
    }
    const bool is_compressed = header->codec == LP_CODEC_ZSTD;
    if (is_compressed && !expand(capture, offset, header)) return false;
    const bool is_sound =
        is_compressed ? lp_decode_sections(block, capture->raw.items, header->raw_bytes)
                      : lp_decode_sections(block, capture->stored.items, header->stored_bytes);
    return check(capture, offset, is_sound ? LP_DONE : LP_DAMAGED);
}

static bool read_entry(lp_capture *capture, const lp_index_entry *entry, lp_block *block) {
    if (!read_block(capture, entry->offset, block)) return false;
    return memcmp(&block->header, &entry->header, sizeof block->header) == 0 ||
           damaged(capture, entry->offset, "damaged: a block is not the one in the index");
}

// ---- The index ----

static bool add_entry(lp_capture *capture, lp_index_entry entry) {
    const uint32_t kind = entry.header.kind;
    if (kind < LP_BLOCK_PROCESS || kind == LP_BLOCK_INDEX || kind == LP_BLOCK_END ||
        kind > LP_BLOCK_ORIGIN)
        return true;
    if (entry.header.process >= LP_MAX_PROCESSES ||
        capture->index.count > capture->size / sizeof entry.header) {
        return check(capture, entry.offset, LP_DAMAGED);
    }
    if (entry.header.kind == LP_BLOCK_PROCESS) {
        capture->process_count = LP_MAX(capture->process_count, entry.header.process + 1);
    }
    return LP_PUSH(&capture->index, entry) || check(capture, entry.offset, LP_NO_MEMORY);
}

// Follows the chain that starts at the end block.
static bool read_index(lp_capture *capture, uint64_t offset) {
    for (lp_block_kind kind = LP_BLOCK_END; offset != 0; kind = LP_BLOCK_INDEX) {
        lp_block block;
        if (!read_block(capture, offset, &block)) return false;
        const lp_input *link = &block.sections[LP_SECTION_HEAD],
                       *rows = &block.sections[LP_SECTION_ROWS];
        if (block.header.kind != kind || lp_input_left(link) < 8 || lp_load64(link->at) >= offset ||
            lp_input_left(rows) != block.header.count * sizeof(lp_index_entry)) {
            return check(capture, offset, LP_DAMAGED);
        }
        for (const uint8_t *at = rows->at; at < rows->end; at += sizeof(lp_index_entry)) {
            lp_index_entry entry;
            memcpy(&entry, at, sizeof entry);
            if (!add_entry(capture, entry)) return false;
        }
        offset = lp_load64(link->at);
    }
    capture->whole_bytes = capture->size;
    return true;
}

// A file that was cut short has no index, but every block says how long it is.
static bool scan_blocks(lp_capture *capture) {
    lp_index_entry entry = {.offset = sizeof(lp_file_header)};
    while (fits(capture, entry.offset, sizeof entry.header)) {
        if (!read_header(capture, entry.offset, &entry.header)) return false;
        const uint64_t next = entry.offset + sizeof entry.header + entry.header.stored_bytes;
        if (next > capture->size) break;
        if (entry.header.kind == LP_BLOCK_END)
            return damaged(capture, next, "damaged: there is data after the capture's end");
        if (!add_entry(capture, entry)) return false;
        entry.offset = next;
    }
    capture->is_cut = true;
    capture->whole_bytes = entry.offset;
    return true;
}

static int by_place(const void *left, const void *right) {
    const lp_index_entry *a = left, *b = right;
    if (a->header.process != b->header.process)
        return LP_ORDER(a->header.process, b->header.process);
    if (a->header.kind != b->header.kind) return LP_ORDER(a->header.kind, b->header.kind);
    if (a->header.track != b->header.track) return LP_ORDER(a->header.track, b->header.track);
    return LP_ORDER(a->offset, b->offset);
}

static bool read_file_header(lp_capture *capture) {
    lp_file_header header = {0};
    if (capture->size == 0) return damaged(capture, 0, "the file is empty");
    if (!read_bytes(capture, 0, &header, LP_MIN(capture->size, sizeof header))) return false;
    if (memcmp(header.magic, LP_CAPTURE_MAGIC, LP_MIN(capture->size, sizeof header.magic)) != 0) {
        return damaged(capture, 0, "not a lapse capture: it lacks the signature");
    }
    if (capture->size < sizeof header)
        return damaged(capture, capture->size, "cut short inside its header");
    if (header.checksum != lp_crc(&capture->crc, &header, offsetof(lp_file_header, checksum))) {
        return damaged(capture, 0, "damaged: the file's header fails its checksum");
    }
    return header.version == LP_CAPTURE_VERSION ||
           damaged(capture, offsetof(lp_file_header, version),
                   "it needs a newer lapse: unknown format version");
}

bool lp_capture_open(lp_capture *capture, int file, uint64_t size) {
    capture->file = file;
    capture->size = size;
    lp_crc_init(&capture->crc);
    if (!read_file_header(capture)) return false;

    lp_block_header last = {0};
    const bool has_room_for_end = size >= sizeof(lp_file_header) + LP_END_BLOCK_BYTES;
    if (has_room_for_end && !read_bytes(capture, size - LP_END_BLOCK_BYTES, &last, sizeof last))
        return false;
    const bool has_end = last.kind == LP_BLOCK_END && is_intact(capture, &last);
    if (!(has_end ? read_index(capture, size - LP_END_BLOCK_BYTES) : scan_blocks(capture)))
        return false;
    LP_SORT(&capture->index, by_place);
    if (capture->process_count > 0) return true;
    return damaged(capture, size,
                   capture->is_cut ? "cut short before any data" : "damaged: it holds no process");
}

void lp_capture_release(lp_capture *capture) {
    LP_RELEASE(&capture->index);
    LP_RELEASE(&capture->stored);
    LP_RELEASE(&capture->raw);
    lp_decoder_release(&capture->decoder);
    ZSTD_freeDCtx(capture->decompressor);
}

// ---- Reading a process ----

typedef struct entries {
    const lp_index_entry *at, *end;
} entries;

static const lp_index_entry *first_entry(const lp_capture *capture, uint32_t number,
                                         uint32_t kind) {
    const lp_index_entry wanted = {.header = {.process = number, .kind = (uint16_t)kind}};
    size_t low = 0;
    for (size_t high = capture->index.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (by_place(&capture->index.items[middle], &wanted) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return capture->index.items + low;
}

static entries entries_of(const lp_capture *capture, uint32_t number, lp_block_kind kind) {
    return (entries){first_entry(capture, number, kind), first_entry(capture, number, kind + 1)};
}

int64_t lp_capture_begin(const lp_capture *capture) {
    int64_t begin = LP_MAX_TIME;
    for (size_t i = 0; i < capture->index.count; i++) {
        const lp_block_header *header = &capture->index.items[i].header;
        const bool is_empty = header->kind == LP_BLOCK_NAMES || header->end == 0;
        if (header->kind == LP_BLOCK_PROCESS || !is_empty)
            begin = LP_MIN(begin, LP_MAX(header->begin, 0));
    }
    return begin;
}

uint64_t lp_capture_count(const lp_capture *capture, uint32_t number, lp_block_kind kind) {
    uint64_t count = 0;
    for (entries all = entries_of(capture, number, kind); all.at < all.end; all.at++)
        count += all.at->header.count;
    return count;
}

static bool describe_from(lp_capture *capture, entries all, lp_process *process,
                          lp_outcome (*decode)(lp_block *, lp_process *)) {
    for (lp_block block; all.at < all.end; all.at++) {
        if (!read_entry(capture, all.at, &block) ||
            !check(capture, all.at->offset, decode(&block, process)))
            return false;
    }
    return true;
}

bool lp_capture_describe(lp_capture *capture, uint32_t number, lp_process *process) {
    return describe_from(capture, entries_of(capture, number, LP_BLOCK_NAMES), process,
                         lp_decode_names) &&
           describe_from(capture, entries_of(capture, number, LP_BLOCK_PROCESS), process,
                         lp_decode_process) &&
           describe_from(capture, entries_of(capture, number, LP_BLOCK_ORIGIN), process,
                         lp_decode_origin);
}

bool lp_capture_origin(lp_capture *capture, lp_origin *origin) {
    lp_process process = {0};
    const bool was_read =
        describe_from(capture, entries_of(capture, 0, LP_BLOCK_ORIGIN), &process, lp_decode_origin);
    *origin = process.origin;
    return was_read;
}

// Splits off the entries of the next track.
static entries next_track(entries *all) {
    entries track = {all->at, all->at};
    while (track.end < all->end && track.end->header.track == track.at->header.track) track.end++;
    all->at = track.end;
    return track;
}

static bool read_stream(lp_capture *capture, entries stream, const lp_process *process,
                        const lp_sink *sink) {
    for (int64_t time = 0; stream.at < stream.end; stream.at++) {
        lp_block block;
        lp_frame_batch batch;
        if (!read_entry(capture, stream.at, &block)) return false;
        lp_outcome outcome = lp_decode_frames(&capture->decoder, &block, process, &batch);
        if (outcome == LP_DONE && batch.count > 0) {
            if (batch.marks[0].time < time) outcome = LP_DAMAGED;
            time = batch.marks[batch.count - 1].time;
        }
        if (outcome == LP_DONE && !sink->frames(sink->self, &batch)) outcome = LP_STOPPED;
        if (!check(capture, stream.at->offset, outcome)) return false;
    }
    return true;
}

static bool read_gpu_samples(lp_capture *capture, const lp_index_entry *entry,
                             const lp_process *process, const lp_sink *sink) {
    lp_block block;
    lp_gpu_batch batch;
    if (!read_entry(capture, entry, &block)) return false;
    lp_outcome outcome = lp_decode_gpu_samples(&capture->decoder, &block, process, &batch);
    if (outcome == LP_DONE && !sink->gpu(sink->self, &batch)) outcome = LP_STOPPED;
    return check(capture, entry->offset, outcome);
}

// Whether a batch goes on from where the last one left the thread.
static bool follows(const lp_batch *batch, bool is_first, uint32_t depth, int64_t time) {
    if (!is_first && batch->open_count != depth) return false;
    for (uint32_t i = 0; is_first && i < batch->open_count; i++)
        time = LP_MAX(time, batch->open[i].begin);
    return batch->edge_count == 0 || batch->times[0] >= time;
}

static bool read_thread(lp_capture *capture, entries thread, const lp_process *process,
                        const lp_sink *sink) {
    uint32_t depth = 0;
    int64_t time = 0;
    for (const lp_index_entry *entry = thread.at; entry < thread.end; entry++) {
        lp_block block;
        lp_batch batch;
        if (!read_entry(capture, entry, &block)) return false;
        lp_outcome outcome = lp_decode_timeline(&capture->decoder, &block, process, &batch);
        if (outcome == LP_DONE && !follows(&batch, entry == thread.at, depth, time))
            outcome = LP_DAMAGED;
        if (outcome == LP_DONE && !sink->timeline(sink->self, &batch)) outcome = LP_STOPPED;
        if (!check(capture, entry->offset, outcome)) return false;
        depth = capture->decoder.depth_at_end;
        if (batch.edge_count > 0) time = batch.times[batch.edge_count - 1];
    }
    return true;
}

// At least one block stays, since it has the thread's name and the scopes open all the while.
static entries within(entries thread, int64_t from, int64_t to) {
    while (thread.end - thread.at > 1 && thread.at->header.end < from) thread.at++;
    while (thread.end - thread.at > 1 && thread.end[-1].header.begin > to) thread.end--;
    return thread;
}

bool lp_capture_read(lp_capture *capture, uint32_t number, const lp_process *process, int64_t from,
                     int64_t to, const lp_sink *sink) {
    for (entries all = entries_of(capture, number, LP_BLOCK_FRAMES);
         sink->frames && all.at < all.end;) {
        if (!read_stream(capture, next_track(&all), process, sink)) return false;
    }
    for (entries all = entries_of(capture, number, LP_BLOCK_GPU); sink->gpu && all.at < all.end;
         all.at++) {
        const bool is_wanted = all.at->header.end >= from && all.at->header.begin <= to;
        if (is_wanted && !read_gpu_samples(capture, all.at, process, sink)) return false;
    }
    for (entries all = entries_of(capture, number, LP_BLOCK_TIMELINE);
         sink->timeline && all.at < all.end;) {
        if (!read_thread(capture, within(next_track(&all), from, to), process, sink)) return false;
    }
    return true;
}
