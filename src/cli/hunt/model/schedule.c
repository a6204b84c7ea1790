#include "cli/hunt/model/schedule.h"

#include <inttypes.h>

char *schedule_label(const struct schedule *schedule)
{
    struct memstream output;
    FILE *out = memstream_open(&output);
    fputs(schedule->mode == RUN_SURVEY ? "survey" : kind_names[schedule->kind], out);
    if (schedule->percent > 0)
        fprintf(out, " at %u%% of points, seed %" PRIu64, schedule->percent, schedule->seed);
    else if (schedule->seed > 0)
        fprintf(out, ", seed %" PRIu64, schedule->seed);
    else if (schedule->last_visit > 0)
        fputs(", first visits", out);
    else if (schedule->per_site > 0)
        fprintf(out, ", %" PRIu64 " per site", schedule->per_site);
    return memstream_close(&output);
}

uint64_t collections_in(uint64_t visits, uint64_t per_site)
{
    if (per_site == 0 || visits <= per_site)
        return visits;
    return per_site + (uint64_t)(__builtin_clzll(per_site) - __builtin_clzll(visits));
}
