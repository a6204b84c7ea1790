#include "collectors/python/verifier/verifier.h"
#include "evidence/guard.h"
#include "evidence/poison.h"
#include "platform/arch/arch.h"
#include "platform/pages.h"

#include <string.h>

enum { FIRST_CAPACITY = 512 };

static size_t bytes_for(size_t capacity)
{
    return capacity * (sizeof(struct tallied) + 2 * sizeof(uint32_t));
}

static uint32_t *slot_of(const struct tally *tally, const struct py_object *object)
{
    size_t mask = 2 * tally->capacity - 1;
    size_t i = (uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >> 32;

    for (; tally->slots[i & mask] != 0; i++)
        if (tally->entries[tally->slots[i & mask] - 1].object == object)
            break;
    return &tally->slots[i & mask];
}

static bool grow(struct tally *tally)
{
    size_t capacity = tally->capacity ? 2 * tally->capacity : FIRST_CAPACITY;
    struct tallied *entries = pages_map(bytes_for(capacity));

    if (!entries)
        return false;
    if (tally->entries) {
        memcpy(entries, tally->entries, tally->count * sizeof *entries);
        pages_unmap(tally->entries, bytes_for(tally->capacity));
    }
    *tally = (struct tally){entries, (uint32_t *)(entries + capacity), tally->count, capacity};
    for (uint32_t i = 0; i < tally->count; i++)
        *slot_of(tally, entries[i].object) = i + 1;
    return true;
}

void tally_clear(struct tally *tally)
{
    if (tally->count > 0)
        memset(tally->slots, 0, 2 * tally->capacity * sizeof *tally->slots);
    tally->count = 0;
}

struct tallied *tally_find(const struct tally *tally, const struct py_object *object)
{
    uint32_t slot = tally->count > 0 ? *slot_of(tally, object) : 0;

    return slot ? &tally->entries[slot - 1] : NULL;
}

struct tallied *tally_enter(struct tally *tally, struct py_object *object)
{
    if (tally->count == tally->capacity && !grow(tally))
        return NULL;

    uint32_t *slot = slot_of(tally, object);

    if (*slot == 0) {
        tally->entries[tally->count++] = (struct tallied){.object = object};
        *slot = (uint32_t)tally->count;
    }
    return &tally->entries[*slot - 1];
}

static bool is_poison(const void *pointer)
{
    uintptr_t top = (uintptr_t)pointer >> ADDRESS_BITS;

    return top == (UINTPTR_MAX / 0xff * POISON_DEAD) >> ADDRESS_BITS ||
           top == (UINTPTR_MAX / 0xff * POISON_FRESH) >> ADDRESS_BITS;
}

bool python_is_dead(const struct py_object *object)
{
    struct guarded_block block;

    if (is_poison(object) || (guard_holds(object) && guard_find(object, &block) && block.is_freed))
        return true;
    return python_quarantine_traps(object->type) || is_poison(object->type);
}
