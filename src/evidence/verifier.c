#include "evidence/verifier.h"

#include "core/debugger.h"
#include "core/extensions.h"
#include "core/patterns.h"
#include "core/thread.h"
#include "evidence/blocks.h"
#include "evidence/poison.h"
#include "evidence/signals.h"

static const struct verifier no_verifier, *attached = &no_verifier;

void verifier_attach(const struct verifier *verifier)
{
    attached = verifier;
}

void evidence_start(void)
{
    bool has_heap = trace_count() > 0 && journal_on_disk;

    /* A program with a callback has no poison otherwise, and so would have no guard pages. */
    if (verifying_fully() && options.poison.number == POISON_AUTO && trace_count() == 0 &&
        !journal_has_flag(JOURNAL_EXCLUDED))
        poison_start();
    if ((verifying() || has_heap || debugger_is_expected()) &&
        !journal_has_flag(JOURNAL_EXCLUDED) && traces_start())
        signals_start();
}

void evidence_adopt(const struct module *module)
{
    traces_module_loaded();
    signals_adopt(module);
    if (verifying_fully() &&
        (options.focus.text ? patterns_match_file(options.focus.text, module->name, module->path)
                            : extension_holds((const void *)module->start)))
        guarded_blocks_begin();
}

void evidence_forked(void)
{
    traces_forked();
    faults_forked();
    signals_forked();
    traps_rearm();
}

void evidence_test_ending(void)
{
    poison_check(FOUND_AT_TEST_END);
    traps_rearm();
}

void evidence_finish(void)
{
    poison_check(FOUND_AT_EXIT);
}

void verifier_locate(struct place *place)
{
    if (attached->locate) {
        uncounted_begin();
        attached->locate(place);
        uncounted_end();
    }
}

bool verifier_explains(void)
{
    return attached->explain != NULL;
}

void verifier_explain(struct fault *fault, const void *address)
{
    if (attached->explain) {
        uncounted_begin();
        attached->explain(fault, address);
        uncounted_end();
    }
}

const char *verifier_name_block(const void *block, size_t size)
{
    return attached->name_block ? attached->name_block(block, size) : NULL;
}
