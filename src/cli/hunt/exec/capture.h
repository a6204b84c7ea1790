/* What a run printed: its beginning and its end, in a fixed space however much that was. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_CAPTURE_H
#define GCSTRESS_CLI_HUNT_EXEC_CAPTURE_H

#include "cli/hunt/model/observation.h"

enum { OUTPUT_HEAD = 64 << 10, OUTPUT_TAIL = 448 << 10 };

/* Starts as all zero. */
struct capture {
    uint64_t total;
    char head[OUTPUT_HEAD];
    char tail[OUTPUT_TAIL]; /* a ring */
};

void capture_add(struct capture *capture, const char *bytes, size_t length);

/* With a line in place of what was left out. The caller frees `bytes`. */
struct output capture_output(const struct capture *capture);

#endif
