#include "cli/usage/guess.h"

#include "core/spelling.h"

#include <string.h>

enum { MAX_DISTANCE = 2, SHORTEST_PREFIX = 3 };

void guess_consider(struct guess *guess, const char *candidate)
{
    size_t length = strlen(guess->typed),
           distance = edit_distance(guess->typed, candidate, MAX_DISTANCE);
    if (distance > 1 && length >= SHORTEST_PREFIX && strncmp(guess->typed, candidate, length) == 0)
        distance = 1;
    /* In a short word, even two mistakes leave too little to recognise. */
    if (distance <= MAX_DISTANCE && 3 * distance <= length + 1 &&
        (guess->best == NULL || distance < guess->distance)) {
        guess->best = candidate;
        guess->distance = distance;
    }
}
