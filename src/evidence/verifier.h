/* The seam for verifiers. A verifier is the part of a collector that checks its runtime's rules,
 * and so can prove a bug and say where it lies.
 *
 *     static const struct verifier verifier = {.locate = locate, .explain = explain};
 *
 *     verifier_attach(&verifier);                          // in the collector's attach
 *
 *     if (verifying())                                     // when an object is made
 *         remember(object, verifying_fully() ? trace_here() : trace_of_place(&place));
 *
 *     struct fault fault = {.class = FAULT_MISSING_MARK,   // a row of journal/fault_classes.def
 *                           .object = {"String", made},
 *                           .holder = {"Label", holder_made, .size = 16, .offset = 8,
 *                                      .has_offset = true},
 *                           .lost = trace_here()};
 *     fault_report(&fault);                                // if it is proved already
 *     *stale_word = tag_new(&fault);                       // or once the word is used
 *
 * Under STRESS_VERIFY=on, which every pass of a hunt has, a verifier runs only cheap checks. Under
 * `full`, which a finding's own plan gets, it may take some seconds more. The shared code then also
 * gives malloc's blocks pages of their own, and traps the first use of one that was freed. */
#ifndef GCSTRESS_EVIDENCE_VERIFIER_H
#define GCSTRESS_EVIDENCE_VERIFIER_H

#include "core/options.h"
#include "evidence/fault.h"
#include "platform/elf/module.h"

static inline bool verifying(void)
{
    return options.verify.number != VERIFY_OFF;
}

static inline bool verifying_fully(void)
{
    return options.verify.number == VERIFY_FULL;
}

/* Any function may be NULL. Each runs uncounted on any thread, which need not be the runtime's,
 * inside malloc or free or in a signal handler. So it must not allocate, lock or call into the
 * runtime to do either. In a signal handler, a bad read costs only its result. */
struct verifier {
    /* Sets what it can of `script`, `line` and `call`. */
    void (*locate)(struct place *place);

    /* The shared code is about to report `fault`, which lies at `address`. The class is
     * FAULT_USE_AFTER_FREE for a freed block, which begins at `address - fault->offset`;
     * FAULT_CRASH for a SIGSEGV or SIGBUS at an address that it does not know; or that of a tag.
     * This may name the object, add suspects or change the class. A FAULT_CRASH that gets another
     * class becomes a proof. For such a fault `used` is not set yet. */
    void (*explain)(struct fault *fault, const void *address);

    /* The name of a block's type, such as "string", if it can be told as the block is freed. The
     * name lasts for ever. Only for blocks that have pages of their own. */
    const char *(*name_block)(const void *block, size_t size);
};

void verifier_attach(const struct verifier *verifier);

/* The rest is for the library's start-up and for this folder. */

void evidence_start(void);
void evidence_adopt(const struct module *module);
void evidence_forked(void);
void evidence_test_ending(void);
void evidence_finish(void);

void verifier_locate(struct place *place);
bool verifier_explains(void);
void verifier_explain(struct fault *fault, const void *address);
const char *verifier_name_block(const void *block, size_t size);

#endif
