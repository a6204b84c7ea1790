#include "cli/usage/guess.h"

#include <ctype.h>
#include <string.h>

enum { FARTHEST = 2, SHORTEST_PREFIX = 3 };

/* The letters added, dropped, changed or swapped between two words; above `limit` if more. */
static size_t edits(const char *typed, const char *word, size_t limit)
{
    while (*typed != '\0' && tolower((unsigned char)*typed) == *word)
        typed++, word++;
    if (*typed == '\0' || *word == '\0')
        return strlen(typed) + strlen(word);
    if (limit == 0)
        return 1;

    size_t ways[] = {
        edits(typed + 1, word, limit - 1),
        edits(typed, word + 1, limit - 1),
        edits(typed + 1, word + 1, limit - 1),
        typed[0] == word[1] && typed[1] == word[0] ? edits(typed + 2, word + 2, limit - 1) : limit,
    };
    size_t fewest = limit;
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        fewest = ways[i] < fewest ? ways[i] : fewest;
    return fewest + 1;
}

void guess_consider(struct guess *guess, const char *candidate)
{
    size_t length = strlen(guess->typed), distance = edits(guess->typed, candidate, FARTHEST);
    if (distance > 1 && length >= SHORTEST_PREFIX && strncmp(guess->typed, candidate, length) == 0)
        distance = 1;
    if (distance <= FARTHEST && 3 * distance <= length + 1 &&
        (guess->best == NULL || distance < guess->distance)) {
        guess->best = candidate;
        guess->distance = distance;
    }
}
