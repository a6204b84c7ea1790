#include "collectors/r/countdown.h"

#include "collectors/r/api.h"
#include "journal/writer.h"
#include "platform/pages.h"

#include <string.h>

/* Values that no other variable holds. The countdown falls a little before it can be read. */
enum { STEP_MARKER = 1928374650, WAIT_MARKER = 1647382910, WAIT_SLACK = 64 };
static const char set_markers[] = ".Internal(gctorture2(1928374650L, 1647382910L, FALSE))";

static int *countdown, saved_countdown;

/* R's variables lie in its last writable segment. */
static int *find_variables(size_t *count)
{
    size_t segment_count;
    const ElfW(Phdr) *segments = module_segments(&r.home, &segment_count);
    int *variables = NULL;

    for (size_t i = 0; i < segment_count; i++) {
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags & PF_W) {
            variables = (int *)(r.home.bias + segments[i].p_vaddr);
            *count = segments[i].p_memsz / sizeof(int);
        }
    }
    return variables;
}

bool countdown_find(void)
{
    size_t count = 0;
    int *variables = find_variables(&count);
    int *before = pages_map(count * sizeof(int));

    if (!before || !variables)
        return false;
    memcpy(before, variables, count * sizeof(int));
    r.R_ParseEvalString(set_markers, *r.R_BaseEnv);
    for (size_t i = 0; i < count; i++) {
        int value = variables[i];

        if (value == before[i])
            continue;
        if (value <= WAIT_MARKER && value > WAIT_MARKER - WAIT_SLACK)
            countdown = &variables[i];
        else if (value != STEP_MARKER)
            continue;
        variables[i] = before[i];
    }
    pages_unmap(before, count * sizeof(int));
    if (!countdown)
        journal_note("this R has no gctorture, which minor collections need");
    return countdown != NULL;
}

void countdown_expire(void)
{
    saved_countdown = *countdown;
    *countdown = 1;
}

void countdown_restore(void)
{
    *countdown = saved_countdown;
}
