#include "cli/base/table.h"

#include "cli/base/quote.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { GAP = 2 };

void table_add(struct table *table, const char *format, ...)
{
    char *row;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&row, format, arguments);
    va_end(arguments);
    APPEND(table->rows, table->count, checked(length < 0 ? NULL : row));
}

static void widen(size_t *widths, size_t columns, const char *row)
{
    char *copy = copy_of(row), *rest = copy;
    for (size_t column = 0; column < columns && rest != NULL; column++) {
        size_t width = columns_of(strsep(&rest, "\t"));
        if (width > widths[column])
            widths[column] = width;
    }
    free(copy);
}

/* Spaces are held back until some text follows, so that no line ends in them. */
static void put_row(FILE *out, const char *sides, const size_t *widths, char *row, size_t pending)
{
    for (size_t column = 0; sides[column] != '\0' && row != NULL; column++) {
        const char *cell = strsep(&row, "\t");
        size_t padding = widths[column] - columns_of(cell);
        pending += sides[column] == 'r' ? padding : 0;
        if (cell[0] != '\0') {
            fprintf(out, "%*s%s", (int)pending, "", cell);
            pending = 0;
        }
        pending += (sides[column] == 'r' ? 0 : padding) + (widths[column] > 0 ? GAP : 0);
    }
    fputc('\n', out);
}

void table_finish(struct table *table, FILE *out, int indent)
{
    size_t columns = strlen(table->sides);
    size_t *widths = allocate(columns, sizeof *widths);
    for (size_t i = 0; i < table->count; i++)
        widen(widths, columns, table->rows[i]);
    for (size_t i = 0; i < table->count; i++) {
        put_row(out, table->sides, widths, table->rows[i], (size_t)indent);
        free(table->rows[i]);
    }
    free(widths);
    free(table->rows);
    *table = (struct table){.sides = table->sides};
}
