#include "cli/hunt/diagnose/diagnose.h"

#include "cli/base/memory.h"
#include "cli/hunt/diagnose/frames.h"
#include "cli/read/suppressions.h"

#include <string.h>

/* With nothing better, the functions in or after which the plan collects are the suspects. */
static void suspect_sites(struct finding *finding)
{
    static const struct process no_process;
    struct diagnosis diagnosis =
        finding->diagnosis != NULL ? *finding->diagnosis : (struct diagnosis){0};
    struct spot_list spots = finding->schedule.spots;
    for (size_t i = 0; i < spots.count; i++) {
        struct native_place anchor = spots.items[i]->site != NULL
                                         ? site_anchor(spots.items[i]->site)
                                         : (struct native_place){0};
        if (anchor.code == NULL || anchor.code->rank > FOCUS_ADDED)
            continue;
        struct code_frame frame = code_frame_at(&no_process, anchor.code->module, anchor.address);
        add_suspect(&diagnosis, &frame);
    }
    if (diagnosis.suspect_count > 0)
        finding->diagnosis = memcpy(allocate(1, sizeof diagnosis), &diagnosis, sizeof diagnosis);
}

static bool is_suppressed(const struct diagnosis *diagnosis)
{
    bool matches = false;
    for (size_t i = 0; diagnosis != NULL && i < diagnosis->suspect_count; i++) {
        const struct code_frame *suspect = &diagnosis->suspects[i];
        const char *names[] = {suspect->function, suspect->file, suspect->module};
        for (size_t k = 0; k < COUNT_OF(names); k++)
            matches |=
                names[k] != NULL && (suppression_matches(SUPPRESS_NATIVE, names[k]) ||
                                     suppression_matches(SUPPRESS_NATIVE, basename(names[k])));
    }
    return matches;
}

void diagnose_finding(struct finding *finding, struct observer *observer)
{
    struct schedule schedule = finding->schedule;
    schedule.verifies_fully = true;
    struct observation run = observe(observer, &schedule);
    const struct failure *failure = failure_in(&run, finding->failure.test);
    if (failure != NULL && failure->diagnosis != NULL &&
        failure->evidence >= finding->failure.evidence)
        finding->diagnosis = failure->diagnosis;
    observation_free(&run);

    if (finding_evidence(finding) != EVIDENCE_PROOF || first_suspect(finding->diagnosis) == NULL)
        suspect_sites(finding);
    finding->is_suppressed = is_suppressed(finding->diagnosis);
}
