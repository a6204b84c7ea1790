/* Counts points and does nothing. */
#include "collectors/collector.h"

static void collect(const struct gcstress_event *event)
{
    (void)event;
}

const struct collector none_collector = {.collect = collect};
