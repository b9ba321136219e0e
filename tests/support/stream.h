// Streams this process to a capture as `lapse record` would, but at moments that a test chooses.

#ifndef TEST_STREAM_H
#define TEST_STREAM_H

#include "capture/writer.h"

void stream_start(const char *path);
void stream_poll(void);
void stream_flush(void);
lp_block_writer *stream_blocks(void);
void stream_finish(void);

#endif
