#include "evidence/tag.h"

#include "platform/pages.h"

#include <stdatomic.h>
#include <string.h>

enum { TAG_LIMIT = 1 << 16, TAG_BYTES = 64 << 10, TEXT_LIMIT = 512 };

static struct tags {
    uintptr_t start;
    _Atomic size_t count;
    const struct fault *_Atomic faults[TAG_LIMIT];
} * _Atomic all_tags;

/* Of two threads that come first at once, one leaves its addresses unused. */
static struct tags *make_tags(void)
{
    struct tags *made = pages_map(sizeof *made), *found = NULL;

    if (!made)
        return NULL;
    made->start =
        ROUND_UP((uintptr_t)pages_reserve((size_t)(TAG_LIMIT + 1) * TAG_BYTES), TAG_BYTES);
    if (made->start == 0)
        made->count = TAG_LIMIT;
    return atomic_compare_exchange_strong(&all_tags, &found, made) ? made : found;
}

static void copy_text(const char **text)
{
    if (*text)
        *text = pages_copy_string(*text, strnlen(*text, TEXT_LIMIT));
}

uintptr_t tag_new(const struct fault *fault)
{
    struct tags *tags = all_tags ? all_tags : make_tags();
    size_t number = tags ? tags->count++ : TAG_LIMIT;
    struct fault *copy = number < TAG_LIMIT ? pages_carve(sizeof *copy) : NULL;

    if (!copy) {
        journal_note("there are no more tags, so the use of some stale words goes unseen");
        return 0;
    }
    *copy = *fault;
    copy_text(&copy->object.type);
    copy_text(&copy->holder.type);
    copy_text(&copy->holder.field);
    copy_text(&copy->detail);
    tags->faults[number] = copy;
    return tags->start + number * TAG_BYTES + TAG_BYTES / 2;
}

const struct fault *tag_fault(uintptr_t address)
{
    struct tags *tags = all_tags;
    size_t number = tags ? (address - tags->start) / TAG_BYTES : TAG_LIMIT;

    return number < TAG_LIMIT ? tags->faults[number] : NULL;
}
