/* Shows one output stream of a run to the user as it comes.
 *
 * A runtime's crash report can be hundreds of lines long, and would bury the diagnosis. So whatever
 * follows the first line of one is held back until it is known whether the run failed. */
#ifndef GCSTRESS_CLI_HUNT_OUTPUT_ECHO_H
#define GCSTRESS_CLI_HUNT_OUTPUT_ECHO_H

#include "cli/base/memory.h"

#include <stdbool.h>

enum echo_mode { ECHO_NOTHING, ECHO_WITHOUT_CRASH_REPORT, ECHO_EVERYTHING };

/* Longer than the words by which any crash report is recognised. */
enum { ECHO_OVERLAP = 64 };

/* Start from {.mode = ..., .fd = ...}. */
struct echo {
    enum echo_mode mode;
    int fd;

    enum { BEFORE_REPORT, IN_FIRST_LINE, HOLDING_BACK } state;
    char recent[ECHO_OVERLAP]; /* the last bytes seen, since a read may split those words */
    size_t recent_length;
    struct memstream held;
    bool is_line_open;
};

void echo_add(struct echo *echo, const char *bytes, size_t length);

/* Shows what was held back, or says how much of it is left out. Ends an unfinished line, so that
 * the verdict starts on its own. */
void echo_finish(struct echo *echo, bool has_failed);

#endif
