// The parts of support.h that need processes, under Wine. Commands are Linux programs.

#include "support/support.h"

#include "platform/platform.h"

#include <process.h>
#include <windows.h>

enum { MAX_WORDS = 32 };

static int run_on_linux(const char **command) {
    void (*found)(void) =
        (void (*)(void))GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
    return ((int(WINAPI *)(const char **, int))found)(command, TRUE);
}

// Linux programs run in the folder that their parent started in, so each test starts in its own.
int run_isolated(const struct CMUnitTest *tests, size_t count, const char *only) {
    char self[MAX_PATH], folder[32], parent[32];
    int failures = 0;
    GetModuleFileNameA(NULL, self, sizeof self);
    snprintf(folder, sizeof folder, "test-%lu", GetCurrentProcessId());
    snprintf(parent, sizeof parent, "TEST_PARENT=%lu", GetCurrentProcessId());
    for (const struct CMUnitTest *test = tests; test < tests + count; test++) {
        if (only && strcmp(only, test->name) != 0) continue;
        if (living_process() != 0) return run_here(test);
        const bool is_in = CreateDirectoryA(folder, NULL) && SetCurrentDirectoryA(folder);
        const intptr_t status =
            is_in ? _spawnle(_P_WAIT, self, "test", test->name, NULL, WORDS(parent)) : 1;
        if (status != 0) fprintf(stderr, "FAILED: %s (status %#x)\n", test->name, (unsigned)status);
        failures += status != 0;
        if (is_in) SetCurrentDirectoryA("..");
        run_on_linux(WORDS("rm", "-rf", folder));
    }
    return failures != 0;
}

int living_process(void) {
    const char *parent = getenv("TEST_PARENT");
    return parent ? (int)strtol(parent, NULL, 10) : 0;
}

double resident_mib(void) {
    return lp_memory_in_use().resident / (1 << 20);
}

// It runs to its end at once, and its status stands in for its pid.
pid_t start(const char **command) {
    const char *words[MAX_WORDS] = {"sh", "-c", "\"$@\" >.out 2>.err", "sh"};
    for (size_t count = 4; *command && count + 1 < MAX_WORDS; command++)
        words[count++] = *command + (strncmp(*command, "Z:/", 3) == 0 ? 2 : 0);
    return run_on_linux(words);
}

outcome finish(pid_t child) {
    return (outcome){(int)child, read_file(".out").bytes, read_file(".err").bytes};
}
