/* A hash table from numbers to numbers, in the library's own pages. Empty when zero.
 * Its owner does the locking. */
#ifndef GCSTRESS_PLATFORM_MAP_H
#define GCSTRESS_PLATFORM_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_slot {
        uint64_t key;
        uintptr_t value; /* 0 in a vacant slot */
    } * slots;
    size_t capacity, count;
};

/* 0 if the key is absent. */
uintptr_t map_get(const struct map *map, uint64_t key);

/* `value` is not 0. False if there is no memory. */
bool map_put(struct map *map, uint64_t key, uintptr_t value);

void map_remove(struct map *map, uint64_t key);

/* Removes every key, and gives back the memory. */
void map_clear(struct map *map);

/* These never change, since site ids are made of them. The first is SplitMix64's finaliser. */
static inline uint64_t hash_number(uint64_t hash, uint64_t number)
{
    hash = (hash ^ number) + UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
    return hash ^ hash >> 31;
}

uint64_t hash_string(uint64_t hash, const char *string);

#endif
