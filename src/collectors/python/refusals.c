#include "collectors/python/refusals.h"

#include "collectors/python/script.h"

/* The stride is prime, so that it does not keep missing a loop's containers. */
enum { REFUSALS_IN_A_ROW = 4000, STRIDE = 31, RECORDS = 1024 };

static struct record {
    uint64_t mark;
    unsigned refusals, requests;
} records[RECORDS];

static bool any_is_tired;

void python_refusals_count(const struct place *place, bool admitted)
{
    uint64_t mark = python_script_mark(place->native);
    struct record *record = &records[mark % RECORDS];

    if (record->mark != mark)
        *record = (struct record){.mark = mark};
    if (record->refusals == REFUSALS_IN_A_ROW)
        any_is_tired = true;
    else
        record->refusals = admitted ? 0 : record->refusals + 1;
}

bool python_refusals_pass_over(void)
{
    uint64_t mark = any_is_tired ? python_script_mark_here() : 0;
    struct record *record = &records[mark % RECORDS];

    return mark != 0 && record->mark == mark && record->refusals == REFUSALS_IN_A_ROW &&
           ++record->requests % STRIDE != 0;
}
