#include "cli/hunt/model/verdict.h"

#include <stdlib.h>
#include <string.h>

static void free_owned(struct finding *finding)
{
    free(finding->schedule.spots.items);
    free(finding->schedule.skipped.items);
    free(finding->failure.message);
    free(finding->output.bytes);
}

void finding_take(struct finding *finding, const struct schedule *schedule, struct spot_list spots,
                  const struct observation *observation, const struct failure *failure)
{
    /* Any of the arguments may point into the finding. */
    struct finding old = *finding;
    struct schedule copy = *schedule;
    copy.spots = spots_copy(spots);
    copy.skipped = spots_copy(schedule->skipped);
    finding->schedule = copy;
    finding->failure = failure_copy(failure);
    finding->diagnosis = failure->diagnosis;
    finding->is_diagnosed = false;
    finding->run_us = observation->cost_us;

    size_t length = observation->output.length;
    finding->output = (struct output){allocate(length + 1, 1), length};
    if (length > 0)
        memcpy(finding->output.bytes, observation->output.bytes, length);
    free_owned(&old);
}

void finding_free(struct finding *finding)
{
    free_owned(finding);
    free(finding->other_tests.items);
    *finding = (struct finding){0};
}

const struct code_frame *first_suspect(const struct diagnosis *diagnosis)
{
    return diagnosis != NULL && diagnosis->suspect_count > 0 ? &diagnosis->suspects[0] : NULL;
}

bool same_function(const struct code_frame *one, const struct code_frame *other)
{
    if (one == NULL || other == NULL || one->module == NULL || other->module == NULL ||
        strcmp(basename(one->module), basename(other->module)) != 0)
        return false;
    if (one->function == NULL || other->function == NULL)
        return one->address == other->address;
    return strcmp(one->function, other->function) == 0;
}

bool same_suspect(const struct diagnosis *one, const struct diagnosis *other)
{
    return same_function(first_suspect(one), first_suspect(other));
}
