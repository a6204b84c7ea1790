/* Decides which points may collect, from --from, --until, --chance, --program and --in. */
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
void schedule_module_loaded(const struct module *module);

/* Whether --chance picks `key`. The choice is a hash of the seed, so it is the same in every
 * run. */
static inline bool schedule_draws(uint64_t key)
{
    return hash_number(hash_number(0, options.seed.number), key) / 2 < options.chance.number;
}

/* Whether --chance is applied to each site's visits instead of to points. That is steadier: a
 * point's number depends on all earlier requests, even on the size of the environment. */
static inline bool schedule_draws_at_sites(void)
{
    return options.chance.number != FRACTION_ONE && options.per_site.number != 0;
}

/* Whether schedule_admits will say yes to every point from now on. */
static inline bool schedule_admits_all(void)
{
    return !journal_has_flag(JOURNAL_EXCLUDED | JOURNAL_AWAITS_LIBRARY) &&
           options.from.number == 0 && options.until.number == UINT64_MAX &&
           options.chance.number == FRACTION_ONE;
}

static inline bool schedule_admits(const struct point *point)
{
    return !journal_has_flag(JOURNAL_EXCLUDED | JOURNAL_AWAITS_LIBRARY) &&
           point->event.clock >= options.from.number &&
           (point->event.clock < options.until.number || options.until.number == UINT64_MAX) &&
           (LIKELY(options.chance.number == FRACTION_ONE) || schedule_draws_at_sites() ||
            schedule_draws(point->number));
}

#endif
