// Fibers. A suspended scope ends in the ring as a part, and begins again with its old token, so
// that the program can still end it by that.

#include "record/clock.h"
#include "record/writer.h"

struct lapse_fiber {
    LP_ARRAY(uint64_t) tokens; // outermost first
    lapse_span current_span;
};

lapse_fiber *lapse_fiber_create(void) {
    return calloc(1, sizeof(lapse_fiber));
}

static void suspend(lp_writer *writer, lapse_fiber *fiber) {
    const uint32_t depth = lp_writer_depth(writer), base = LP_MIN(writer->fiber_base, depth);
    fiber->tokens.count =
        depth > base && LP_RESERVE(&fiber->tokens, depth - base) ? depth - base : 0;
    for (size_t i = 0; i < fiber->tokens.count; i++)
        fiber->tokens.items[i] = LP_PEEK(&writer->shared.open[base + i + 1].token);
    if (depth > base) lp_writer_suspend(writer, base, lp_clock_ticks());
    fiber->current_span = writer->current_span;
    writer->current_span = writer->own_span;
}

static void resume(lp_writer *writer, lapse_fiber *fiber) {
    writer->fiber_base = lp_writer_depth(writer);
    for (size_t i = 0; i < fiber->tokens.count; i++)
        lp_writer_resume(writer, (lapse_scope){fiber->tokens.items[i]});
    fiber->tokens.count = 0;
    writer->own_span = writer->current_span;
    writer->current_span = fiber->current_span;
}

void lapse_fiber_switch(lapse_fiber *fiber) {
    lp_writer *writer = lp_writer_get();
    if (!writer || writer->fiber == fiber) return;
    if (writer->fiber) suspend(writer, writer->fiber);
    writer->fiber = fiber;
    if (fiber) resume(writer, fiber);
}

void lapse_fiber_destroy(lapse_fiber *fiber) {
    if (!fiber) return;
    const lp_writer *writer = lp_writer_find();
    if (writer && writer->fiber == fiber) lapse_fiber_switch(NULL);
    LP_RELEASE(&fiber->tokens);
    free(fiber);
}
