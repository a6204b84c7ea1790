/* Text in aligned columns, for a terminal. */
#ifndef GCSTRESS_CLI_BASE_TABLE_H
#define GCSTRESS_CLI_BASE_TABLE_H

#include "cli/base/memory.h"

/* Start from {.sides = "rrl"}, which says for each column whether it is aligned left or right. */
struct table {
    const char *sides;
    char **rows;
    size_t count;
};

/* Tabs separate the cells, so make a user's text printable first. */
PRINTF_LIKE(2) void table_add(struct table *table, const char *format, ...);

/* Prints the rows, each after `indent` spaces, and frees them. */
void table_finish(struct table *table, FILE *out, int indent);

#endif
