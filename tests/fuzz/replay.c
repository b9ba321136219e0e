// Runs a fuzz target without libFuzzer: on the files that are named, and on seeded mutations.

#include "sample.h"

#include "platform/compiler.h"

#include <stdio.h>

enum { MUTATIONS = 300 };

int main(int argc, char **argv) {
    static uint8_t bytes[1 << 16];
    LLVMFuzzerInitialize(&argc, &argv);
    uint64_t random = 0;
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        if (!file) return 1;
        const size_t size = fread(bytes, 1, sizeof bytes, file);
        fclose(file);
        LLVMFuzzerTestOneInput(bytes, size);
        for (int round = 0; round < MUTATIONS / argc && size > 0; round++) {
            const size_t at = lp_mix(++random, 1) % size;
            const uint8_t former = bytes[at];
            bytes[at] = (uint8_t)lp_mix(random, 2);
            LLVMFuzzerTestOneInput(bytes, size);
            bytes[at] = former;
        }
    }
    return argc > 1 ? 0 : 1;
}
