#include "cli/hunt/search/hidden.h"

/* A test may well kill the workers that it started, or have them fail. */
static bool is_worker(const struct member *member)
{
    for (const struct member *origin = member->origin; origin != NULL; origin = origin->origin)
        if (origin->depth < member->depth && has_own_collector(&origin->process))
            return true;
    return false;
}

static bool ended_badly(const struct member *member)
{
    return member->state == PROCESS_STOPPED_SHORT ||
           (member->state == PROCESS_EXITED && member->process.header.exit_status != 0);
}

struct hidden_failures hidden_failures_in(const struct tree *tree)
{
    struct hidden_failures failures = {0};
    for (const struct member *member = tree->members; member < tree->members + tree->count;
         member++)
        if (has_own_collector(&member->process) && ended_badly(member) && !is_worker(member))
            failures = (struct hidden_failures){failures.count + 1, &member->process};
    return failures;
}
