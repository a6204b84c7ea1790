#include "cli/hunt/output/echo.h"

#include "cli/base/fail.h"
#include "cli/hunt/model/runtimes.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SHORT_REPORT_LINES = 10, /* so few bury nothing, and are shown */
    REPORT_LIMIT = 1 << 20,  /* a program that prints more has not crashed */
};

static void show(struct echo *echo, const char *bytes, size_t length)
{
    if (length > 0)
        echo->is_line_open = bytes[length - 1] != '\n';
    for (ssize_t written; length > 0 && (written = write(echo->fd, bytes, length)) > 0;) {
        bytes += written;
        length -= (size_t)written;
    }
}

/* Returns the offset in `bytes` at which a crash report begins, or `length` if none does. */
static size_t find_report(struct echo *echo, const char *bytes, size_t length)
{
    size_t earlier = echo->recent_length, total = earlier + length;
    char *joined = allocate(total, 1);
    memcpy(mempcpy(joined, echo->recent, earlier), bytes, length);

    const char *report = crash_report_in(joined, total);
    size_t offset = report != NULL ? (size_t)(report - joined) : total;
    echo->recent_length = total < ECHO_OVERLAP ? total : ECHO_OVERLAP;
    memcpy(echo->recent, joined + total - echo->recent_length, echo->recent_length);
    free(joined);
    return offset > earlier ? offset - earlier : 0;
}

static size_t count_lines(const char *text, size_t length)
{
    size_t lines = 0;
    for (size_t i = 0; i < length; i++)
        lines += text[i] == '\n';
    return lines;
}

static void stop_holding_back(struct echo *echo, bool has_failed)
{
    char *held = memstream_close(&echo->held);
    size_t lines = count_lines(held, echo->held.length);
    if (has_failed && lines > SHORT_REPORT_LINES)
        tell("%zu more lines of this crash report are left out; --whole-output shows them", lines);
    else
        show(echo, held, echo->held.length);
    free(held);
    echo->state = BEFORE_REPORT;
    echo->recent_length = 0;
}

void echo_add(struct echo *echo, const char *bytes, size_t length)
{
    const char *end = bytes + length, *shown = bytes;
    if (echo->state == BEFORE_REPORT) {
        shown += echo->mode == ECHO_EVERYTHING ? length : find_report(echo, bytes, length);
        if (shown < end)
            echo->state = IN_FIRST_LINE;
    }
    if (echo->state == IN_FIRST_LINE) {
        const char *newline = memchr(shown, '\n', (size_t)(end - shown));
        shown = newline != NULL ? newline + 1 : end;
        if (newline != NULL) {
            memstream_open(&echo->held);
            echo->state = HOLDING_BACK;
        }
    }
    show(echo, bytes, (size_t)(shown - bytes));

    if (echo->state == HOLDING_BACK) {
        fwrite(shown, 1, (size_t)(end - shown), echo->held.stream);
        if (ftell(echo->held.stream) > REPORT_LIMIT)
            stop_holding_back(echo, false);
    }
}

void echo_finish(struct echo *echo, bool has_failed)
{
    if (echo->state == HOLDING_BACK)
        stop_holding_back(echo, has_failed);
    if (echo->is_line_open)
        show(echo, "\n", 1);
}
