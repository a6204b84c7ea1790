/* For a program with no collector of its own: the allocator gives up its caches and free pages. */
#include "allocator/purge.h"
#include "collectors/collector.h"
#include "journal/writer.h"

static bool attach(const struct module *library)
{
    (void)library;
    if (purge_start())
        return true;
    journal_note("there is no known way to purge this allocator");
    return false;
}

static void collect(const struct gcstress_event *event)
{
    purge(event->crossed * journal->factor);
}

const struct collector purge_collector = {.attach = attach, .collect = collect};
