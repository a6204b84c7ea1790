#include "cli/hunt/diagnose/diagnose.h"

#include "cli/base/memory.h"
#include "cli/hunt/diagnose/frames.h"
#include "cli/read/suppressions.h"

#include <stdlib.h>
#include <string.h>

enum {
    TRIES = 2,         /* for a plan that does not always fail */
    TELLING_SITES = 3, /* a plan with more says less about the bug than the stack of a crash does */
};

static const char *const titles[] = {
    [EVIDENCE_RESULT] = "changed result",
    [EVIDENCE_POISON] = "poison in a result",
    [EVIDENCE_CRASH] = "crash",
};

static bool has_suspect_outside_runtime(const struct diagnosis *diagnosis)
{
    return diagnosis->suspect_count > 0 && diagnosis->suspects[0].owner < CODE_OF_RUNTIME;
}

/* The dear checks may trip over some other bug first, which must not be given as this one's cause.
 * A proof that was made outside any test, as at exit, is one that they may place in a test. */
static const struct diagnosis *diagnosis_in(const struct observation *run,
                                            const struct finding *finding)
{
    const struct failure *own = failure_in(run, finding->failure.test);

    if (finding->failure.evidence == EVIDENCE_PROOF) {
        bool is_placed =
            finding->failure.test != NULL && own != NULL && own->evidence == EVIDENCE_PROOF;

        for (size_t i = 0; i < run->failure_count && !is_placed; i++)
            if (run->failures[i].evidence == EVIDENCE_PROOF)
                return run->failures[i].diagnosis;
        return is_placed ? own->diagnosis : NULL;
    }

    const struct diagnosis *found = own != NULL ? own->diagnosis : NULL;
    if (found == NULL || !found->is_proof)
        return finding->failure.evidence == EVIDENCE_CRASH ? found : NULL;
    return has_suspect_outside_runtime(found) || found->lost.how != NULL ||
                   distinct_sites(finding->schedule.spots) == 0
               ? found
               : NULL;
}

/* Why a run with the dear checks proved nothing, in sentences. */
static const char *why_unproved(const struct observation *run, const struct finding *finding,
                                const struct observer *observer)
{
    struct memstream output;
    FILE *out = memstream_open(&output);

    if (was_halted(run))
        fprintf(out, "It was not diagnosed, since %s.", observer->why_halted);
    else if (run->why_incomplete != NULL)
        fprintf(out, "It was not fully diagnosed, since %s.", run->why_incomplete);
    else if (run->ending.how == ENDED_BY_HANG && finding->failure.ending.how != ENDED_BY_HANG)
        fputs("It was not diagnosed, since the run with every check took too long.", out);
    else if (finding->failure.evidence == EVIDENCE_PROOF)
        fputs("No more is known, since the proof did not come again with every check on.", out);
    else if (failure_in(run, finding->failure.test) == NULL)
        fputs("The object is not known, since the failure did not come with every check on.", out);
    else
        fputs("The object is not known, since no check saw it being lost or used.", out);
    for (size_t i = 0; i < run->notes.count; i++)
        fprintf(out, "%s%s%s", i == 0 ? " That run noted: " : "; ", run->notes.items[i],
                i + 1 == run->notes.count ? "." : "");
    return memstream_close(&output);
}

/* What the run with every check showed. */
struct rerun {
    const struct diagnosis *diagnosis; /* or NULL */
    const char *why_unproved;          /* NULL with a proof */
    struct backtrace collection;
};

/* A proof names the collection that lost its object, which a later reduction tries first.
 *
 * It also shows the tests that are at fault. A count that goes wrong in one test may be found short
 * many tests later, and unless the first is left out, each pass meets the bug in a new place. */
static void learn_from_proof(struct finding *finding, const struct observation *run,
                             const struct diagnosis *proof)
{
    spots_mark(finding->other_tests);
    for (const struct failure *failure = run->failures;
         failure < run->failures + run->failure_count; failure++) {
        if (failure->evidence != EVIDENCE_PROOF || !same_suspect(failure->diagnosis, proof))
            continue;
        if (failure->test == finding->failure.test)
            finding->failure.likely_spot = failure->likely_spot;
        else if (failure->test != NULL)
            spots_add_unmarked(&finding->other_tests, &failure->test->itself);
    }
}

static struct rerun run_with_every_check(struct finding *finding, struct observer *observer)
{
    struct schedule schedule = finding->schedule;
    struct rerun rerun = {0};
    bool is_settled = false;

    schedule.verifies_fully = true;
    for (int i = 0; i < TRIES && !is_settled; i++) {
        struct observation run = observe(observer, &schedule);

        rerun = (struct rerun){diagnosis_in(&run, finding), .collection = run.collection};
        if (rerun.diagnosis == NULL || !rerun.diagnosis->is_proof)
            rerun.why_unproved = why_unproved(&run, finding, observer);
        else
            learn_from_proof(finding, &run, rerun.diagnosis);
        is_settled = run.failure_count > 0 || was_halted(&run);
        observation_free(&run);
    }
    return rerun;
}

/* A bug that a collection sets off lies most often in a function in or after which that collection
 * ran. So without a proof those come first, and then the frames of a crash. */
static void suspect_sites(struct diagnosis *diagnosis, struct spot_list spots,
                          struct backtrace collection)
{
    struct backtrace *places = NULL;
    size_t count = 0;
    struct backtrace used = diagnosis->is_found_later ? (struct backtrace){0} : diagnosis->used;
    bool are_sites_first = distinct_places(spots) <= TELLING_SITES;

    APPEND(places, count, diagnosis->lost);
    if (!are_sites_first)
        APPEND(places, count, used);
    for (size_t i = 0; i < spots.count; i++) {
        const struct known_site *site = spots.items[i]->site;
        struct native_place anchor = site != NULL ? site_anchor(site) : (struct native_place){0};

        if (anchor.code != NULL)
            APPEND(places, count,
                   backtrace_of_site(anchor.code->module, anchor.address,
                                     anchor.code->is_extension || anchor.code->rank <= FOCUS_ADDED
                                         ? CODE_OF_EXTENSION
                                         : CODE_OF_RUNTIME));
    }
    APPEND(places, count, collection);
    APPEND(places, count, used);
    diagnosis->suspect_count = 0;
    add_suspects(diagnosis, places, count);
    free(places);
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
    struct rerun rerun = run_with_every_check(finding, observer);
    const struct diagnosis *found =
        rerun.diagnosis != NULL ? rerun.diagnosis : finding->failure.diagnosis;
    struct diagnosis *diagnosis = allocate(1, sizeof *diagnosis);

    *diagnosis =
        found != NULL ? *found : (struct diagnosis){.title = titles[finding->failure.evidence]};
    if (found == NULL && finding->failure.ending.how == ENDED_BY_HANG)
        diagnosis->title = "hang";
    if (!diagnosis->is_proof || !has_suspect_outside_runtime(diagnosis)) {
        struct diagnosis by_sites = *diagnosis;

        suspect_sites(&by_sites, finding->schedule.spots, rerun.collection);
        if (!diagnosis->is_proof || diagnosis->suspect_count == 0 ||
            has_suspect_outside_runtime(&by_sites))
            *diagnosis = by_sites;
    }
    /* A proof from the cheap checks may say all that there is to say. */
    if (!diagnosis->is_proof || diagnosis->object.made.depth == 0)
        diagnosis->why_less = rerun.why_unproved;
    finding->diagnosis = diagnosis;
    finding->is_suppressed = is_suppressed(diagnosis);
}
