/* A diagnosis as text and as JSON. */
#ifndef GCSTRESS_CLI_HUNT_OUTPUT_DIAGNOSIS_H
#define GCSTRESS_CLI_HUNT_OUTPUT_DIAGNOSIS_H

#include "cli/hunt/model/diagnosis.h"

#include <stdio.h>

/* "ext.c:21: missing mark in label_make". It is printable, and the caller frees it. */
char *diagnosis_headline(const struct diagnosis *diagnosis);

/* The headline, then all that is known but the advice. `test` may be NULL, and is used only if the
 * diagnosis names none. */
void print_diagnosis(FILE *out, const struct diagnosis *diagnosis, const char *test);

/* Indented and wrapped, as the advice is shown. NULL prints nothing. */
void print_sentences(FILE *out, const char *sentences);

/* Sets class, suspects, object, holder, lost and used, and the test if it names one.
 * `diagnosis` may be NULL. */
void add_diagnosis_json(json_t *finding, const struct diagnosis *diagnosis);

#endif
