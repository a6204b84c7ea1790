#include "collectors/r/collection.h"

#include "collectors/collector.h"
#include "collectors/r/countdown.h"
#include "collectors/r/free_rings.h"
#include "collectors/r/verifier.h"
#include "evidence/poison.h"
#include "journal/writer.h"

struct attempt {
    struct visit *visit;
    const struct r_arguments *arguments;
    bool begun;
};

static bool collecting, finalizers_waiting, gave_up;

/* R_gc ends with this call, and a finalizer may not run inside an allocation. */
static void run_finalizers_unless_collecting(void)
{
    finalizers_waiting = collecting;
    if (!collecting)
        r.R_RunPendingFinalizers();
}

static struct hook finalizers_hook, eval_hook;

/* R looks for finalizers on entry to one eval in a thousand, so any entry is a legal place. */
static SEXP run_finalizers_and_eval(SEXP expression, SEXP environment)
{
    if (UNLIKELY(finalizers_waiting) && !collecting) {
        finalizers_waiting = false;
        r.Rf_protect(expression);
        r.Rf_protect(environment);
        r.R_RunPendingFinalizers();
        r.Rf_unprotect(2);
    }
    return ((SEXP(*)(SEXP, SEXP))eval_hook.original)(expression, environment);
}

bool r_collection_attach(void)
{
    finalizers_hook.name = "R_RunPendingFinalizers";
    finalizers_hook.replacement = run_finalizers_unless_collecting;
    eval_hook.name = "Rf_eval";
    eval_hook.replacement = (any_fn *)run_finalizers_and_eval;
    return r_hook_itself(&finalizers_hook, 1) && r_hook_itself(&eval_hook, 1);
}

void r_collection_prepare(void)
{
    if (!r.layout_known || (collector_kind == KIND_MINOR && !countdown_find()))
        collector_offer_kinds(KIND_BIT(KIND_MAJOR));
    if (r.layout_known && free_rings_find() && verifying())
        r_verifier_start();
}

static void collect_minor(void)
{
    countdown_expire();
    r.Rf_allocSExp(LISTSXP);
    finalizers_waiting = true;
}

static void collect_major(void)
{
    finalizers_waiting = false;
    r.R_gc();
    gave_up = !finalizers_waiting;
    if (gave_up)
        journal_note("this R's compiler has inlined its call to finalizers, which cannot be held "
                     "back, so only minor collections are safe");
}

static SEXP run(void *data)
{
    struct attempt *attempt = data;
    int held = 0;

    /* The frame that R_ExecWithCleanup has just made has a copy of R's hidden switch. */
    if (r.layout_known && !(*r.R_GlobalContext)->collector_enabled)
        return *r.R_NilValue;
    for (size_t i = 0; i < COUNT_OF(attempt->arguments->objects); i++) {
        if (attempt->arguments->objects[i]) {
            r.Rf_protect(attempt->arguments->objects[i]);
            held++;
        }
    }
    collector_begin(attempt->visit);
    attempt->begun = collecting = true;
    if (collector_kind == KIND_MINOR)
        collect_minor();
    else
        collect_major();
    if (poisoning)
        free_rings_poison(collector_kind == KIND_MINOR);
    r.Rf_unprotect(held);
    return *r.R_NilValue;
}

/* Runs also when the collection ends in an interrupt, or in an error about a dead node. */
static void clean_up(void *data)
{
    struct attempt *attempt = data;

    if (!attempt->begun)
        return;
    collecting = false;
    if (collector_kind == KIND_MINOR)
        countdown_restore();
    collection_end(attempt->visit);
}

void r_collect(struct visit *visit, const struct r_arguments *arguments)
{
    struct attempt attempt = {visit, arguments, false};

    if (!gave_up)
        r.R_ExecWithCleanup(run, &attempt, clean_up, &attempt);
}
