/* Which points collect: the window, the chance, and whether this process collects at all yet. */
#ifndef GCSTRESS_CORE_SCHEDULE_H
#define GCSTRESS_CORE_SCHEDULE_H

#include "core/clock.h"
#include "core/options.h"
#include "core/quantity.h"
#include "journal/writer.h"
#include "platform/elf/module.h"
#include "platform/map.h"

/* Applies STRESS_PROGRAM, and begins to wait if STRESS_IN is set. */
void schedule_start(void);

/* Ends that wait if the module is one that STRESS_IN names. */
void schedule_notice(const struct module *module);

static inline bool schedule_admits(const struct tick *point)
{
    /* The draw depends on the point's number, which drifts less between runs than its clock. */
    return !journal_has_flag(JOURNAL_EXCLUDED | JOURNAL_WAITING) &&
           point->event.clock >= options.from.number &&
           (point->event.clock < options.until.number || options.until.number == UINT64_MAX) &&
           (LIKELY(options.chance.number == FRACTION_ONE) ||
            hash_number(hash_number(0, options.seed.number), point->number) / 2 <
                options.chance.number);
}

#endif
