#include "cli/hunt/model/observation.h"

#include <stdlib.h>
#include <string.h>

/* Far more than a verdict shows, and few enough to search one by one. */
enum { NAMES_LIMIT = 100 };

struct observation observe(struct observer *observer, const struct schedule *schedule)
{
    struct observation observation = {0};
    observer->observe(observer, schedule, &observation, 1);
    return observation;
}

void observation_free(struct observation *observation)
{
    for (size_t i = 0; i < observation->failure_count; i++)
        free(observation->failures[i].message);
    for (size_t i = 0; i < observation->program_count; i++)
        free(observation->programs[i].libraries);
    for (size_t i = 0; i < observation->notes.count; i++)
        free(observation->notes.items[i]);
    free(observation->failures);
    free(observation->tests.items);
    free(observation->ending_stress.items);
    free(observation->behind_the_end.items);
    free(observation->spots);
    free(observation->programs);
    free(observation->notes.items);
    free(observation->why_incomplete);
    free(observation->why_unstressed);
    free(observation->output.bytes);
    *observation = (struct observation){0};
}

const struct failure *failure_in(const struct observation *observation,
                                 const struct known_test *test)
{
    for (size_t i = 0; i < observation->failure_count; i++)
        if (observation->failures[i].test == test)
            return &observation->failures[i];
    return NULL;
}

const struct failure *failure_like(const struct observation *observation,
                                   const struct failure *failure)
{
    const struct failure *seen = failure_in(observation, failure->test);
    return seen != NULL && same_failure(seen, failure) ? seen : NULL;
}

struct spot_list collected_spots(const struct observation *observation)
{
    struct spot_list spots = {0};
    spots_mark(spots);
    for (size_t i = 0; i < observation->spot_count; i++)
        if (observation->spots[i].collections > 0)
            spots_add_unmarked(&spots, observation->spots[i].spot);
    return spots;
}

uint64_t collections_of(const struct observation *observation)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < observation->spot_count; i++)
        sum += observation->spots[i].collections;
    return sum;
}

bool runs_code_under_test(const struct program_run *run, enum focus_rank focus)
{
    for (size_t i = 0; i < run->library_count; i++)
        if (is_under_test(run->libraries[i], focus))
            return true;
    return is_under_test(run->program, focus);
}

void names_add(struct names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return;
    if (names->count < NAMES_LIMIT)
        APPEND(names->items, names->count, copy_of(name));
}
