#include "shape_table.h"

#include "measure.h"
#include "run.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LUA(version, program) "env", "LUA_CPATH=../lua/" version "/?.so", program, "shape_load.lua"

// NaN for a program that lacks the shape.
static double cpu_floors(const char **command, double items) {
    double ratios[SLOW_RUNS];
    for (int i = 0; i < SLOW_RUNS; i++) {
        must_run(COMMAND("rm", "-rf", "hitches", CAPTURE));
        const outcome *result = run(command, false);
        if (!result->succeeded) return NAN;
        ratios[i] = result->cpu_ns / items / time_floor();
    }
    return median(ratios, SLOW_RUNS);
}

static void print_cell(double figure) {
    if (isnan(figure)) printf(" %6s |", "-");
    if (!isnan(figure)) printf(" %6.*f |", figure >= 10 || figure == 0 ? 0 : 2, figure);
    fflush(stdout);
}

// In C, a cost is what a run takes beyond one with lapse switched off. In Lua it is the whole loop.
static void print_shape_row(const char *shape, int millions) {
    const double items = millions * 1e6;
    char count[16];
    snprintf(count, sizeof count, "%.0f", items);
#define CPU(...) cpu_floors(COMMAND(__VA_ARGS__), items)
#define IN_C "./shape_load_c", shape, count
#define IN_CXX "./shape_load_cpp", shape, count
#define IN_LUA(...) (CPU(LUA(__VA_ARGS__), shape, count) - CPU(LUA(__VA_ARGS__), shape, "0"))

    printf("| %-11s | %2d |", shape, millions);
    const double off = CPU(IN_C, "off");
    print_cell(CPU(IN_C) - off);
    print_cell(CPU(IN_CXX) - CPU(IN_CXX, "off"));
    print_cell(IN_LUA("5.4", "lua5.4"));
    print_cell(IN_LUA("5.1", "luajit"));
    print_cell(CPU(IN_C, "armed") - off);
    print_cell(CPU("env", "LAPSE_HITCHES=hitches", IN_C) - off);
    print_cell(CPU(LAPSE_COMMAND, "record", "-o", CAPTURE, "--", IN_C) - off);

    struct stat file = {0};
    stat(CAPTURE, &file);
    const double events_each =
        strcmp(shape, "spans") == 0 ? 1.9 : 1; // a child also names its cycle
    const double lost = reported(NULL) / events_each, kept = items - lost;
    print_cell(lost / items * 100);
    print_cell((double)file.st_size / kept);
    print_cell(floors_per_scope(NULL, kept));
    print_cell(floors_per_scope("bench.pftrace", kept));
    printf("\n");
    unlink(CAPTURE);
}

void print_shape_table(const char *only) {
    static const char *const shapes[] = {"names",       "threads",   "deep",     "nested",
                                         "tiny-frames", "one-frame", "counters", "spans"};
    printf("| Shape (x floor) | Millions | C | C++ | Lua 5.4 | LuaJIT | Armed | Hitches | record | "
           "Lost, %% | Bytes | report | export "
           "|\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n");
    for (size_t i = 0; i < COUNT(shapes); i++) {
        if (only && strcmp(only, shapes[i]) != 0) continue;
        print_shape_row(shapes[i], 1);
        print_shape_row(shapes[i], 10);
    }
    printf("\n");
}
