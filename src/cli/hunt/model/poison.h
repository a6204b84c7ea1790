/* Finds the poison pattern in a program's output, however that was escaped. */
#ifndef GCSTRESS_CLI_HUNT_MODEL_POISON_H
#define GCSTRESS_CLI_HUNT_MODEL_POISON_H

#include <stddef.h>

/* Where the first poison begins, or NULL. */
const char *poison_in(const char *text, size_t length);

#endif
