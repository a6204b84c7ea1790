#include "platform/map.h"

#include "platform/arch/arch.h"
#include "platform/compiler.h"
#include "platform/pages.h"

#include <endian.h>
#include <string.h>

uint64_t hash_string(uint64_t hash, const char *string)
{
    size_t length = strlen(string);
    uint64_t word;

    for (; length >= sizeof word; string += sizeof word, length -= sizeof word) {
        memcpy(&word, string, sizeof word);
        hash = hash_number(hash, le64toh(word));
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (unsigned char)string[length - 1];
    return hash_number(hash, word);
}

static struct map_slot *slot_for(const struct map *map, uint64_t key)
{
    for (size_t at = hash_number(0, key);; at++) {
        struct map_slot *slot = &map->slots[at & (map->capacity - 1)];

        if (slot->value == 0 || slot->key == key)
            return slot;
    }
}

uintptr_t map_get(const struct map *map, uint64_t key)
{
    return map->slots ? slot_for(map, key)->value : 0;
}

static bool grow(struct map *map)
{
    size_t capacity = map->slots ? 2 * map->capacity : MIN_PAGE_BYTES / sizeof *map->slots;
    struct map grown = {pages_map(capacity * sizeof *map->slots), capacity, map->count};

    if (!grown.slots)
        return false;
    for (size_t i = 0; map->slots && i < map->capacity; i++)
        if (map->slots[i].value != 0)
            *slot_for(&grown, map->slots[i].key) = map->slots[i];
    map_clear(map);
    *map = grown;
    return true;
}

bool map_put(struct map *map, uint64_t key, uintptr_t value)
{
    if (2 * map->count >= map->capacity && !grow(map))
        return false;

    struct map_slot *slot = slot_for(map, key);
    map->count += slot->value == 0;
    *slot = (struct map_slot){key, value};
    return true;
}

/* Moves later entries back into the gap, so that no search stops short at it. */
void map_remove(struct map *map, uint64_t key)
{
    struct map_slot *slot = map->slots ? slot_for(map, key) : NULL;

    if (!slot || slot->value == 0)
        return;

    size_t mask = map->capacity - 1, gap = (size_t)(slot - map->slots);

    for (size_t at = (gap + 1) & mask; map->slots[at].value != 0; at = (at + 1) & mask) {
        if (((at - hash_number(0, map->slots[at].key)) & mask) >= ((at - gap) & mask)) {
            map->slots[gap] = map->slots[at];
            gap = at;
        }
    }
    map->slots[gap].value = 0;
    map->count--;
}

void map_clear(struct map *map)
{
    if (map->slots)
        pages_unmap(map->slots, map->capacity * sizeof *map->slots);
    *map = (struct map){0};
}
