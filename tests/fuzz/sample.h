// What the fuzzers start from.

#ifndef FUZZ_SAMPLE_H
#define FUZZ_SAMPLE_H

#include <stddef.h>
#include <stdint.h>

/// Makes the rings small, and the clock a simulated counter. Call it first.
void prepare_sample(void);

/// Records a little of everything, with a hitch in frame 12.
void record_sample(int frames);

/// Returns the same empty file each time.
int scratch_file(void);

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
