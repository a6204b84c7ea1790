/* Text in aligned columns, for a terminal. */
#ifndef GCSTRESS_CLI_BASE_TABLE_H
#define GCSTRESS_CLI_BASE_TABLE_H

#include "cli/base/memory.h"

/* Start from {.sides = "rrl"}: for each column, whether it keeps to the left or the right. */
struct table {
    const char *sides;
    char **rows;
    size_t count;
};

/* Tabs part the cells, so users' text must be printable first. */
PRINTF_LIKE(2) void table_add(struct table *table, const char *format, ...);

/* Prints the rows, each after `indent` spaces, and frees them. */
void table_finish(struct table *table, FILE *out, int indent);

#endif
