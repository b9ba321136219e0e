// Times each interface on programs of unusual shapes.

#ifndef BENCH_SHAPE_TABLE_H
#define BENCH_SHAPE_TABLE_H

/// Prints one shape's rows, or with NULL, every shape's.
void print_shape_table(const char *only);

#endif
