/* The word that a person most likely meant. */
#ifndef GCSTRESS_CLI_USAGE_GUESS_H
#define GCSTRESS_CLI_USAGE_GUESS_H

#include <stddef.h>

/* Start from {.typed = word}. `best` stays NULL while no candidate is near enough. */
struct guess {
    const char *typed, *best;
    size_t distance;
};

void guess_consider(struct guess *guess, const char *candidate);

#endif
