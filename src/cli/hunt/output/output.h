/* The writers of a verdict: as text, as JSON and as JUnit XML. They read only the model. */
#ifndef GCSTRESS_CLI_HUNT_OUTPUT_OUTPUT_H
#define GCSTRESS_CLI_HUNT_OUTPUT_OUTPUT_H

#include "cli/base/memory.h"
#include "cli/hunt/model/verdict.h"
#include "cli/hunt/plan/landmark.h"

/* text.c. Both give printable lines, which the caller frees. */

char *verdict_text(const struct verdict *verdict);
char *finding_text(const struct finding *finding);

extern const char *const aside_names[];

/* json.c and junit.c. The caller frees the document. */

char *verdict_json(const struct verdict *verdict);
char *verdict_junit(const struct verdict *verdict, const char *command, double seconds);

/* parts.c: the pieces that hunt and replay share. Each has a bounded height. */

enum { SITES_SHOWN = 3 };

/* Wraps a sentence or a few, which may hold users' text. */
PRINTF_LIKE(2) void print_paragraph(FILE *out, const char *format, ...);

/* One line of users' text after a lead, cut short if it is very long. */
void print_line(FILE *out, const char *lead, const char *text);

void print_landmark(FILE *out, const struct landmark *landmark);

/* excerpt.c */

/* The lines that tell most about a failure, under a heading; nothing if there are none. `message`
 * is a test's own, or NULL. */
void print_excerpt(FILE *out, const char *message, const struct output *output);

#endif
