#include "cli/hunt/model/sites.h"

#include "journal/reader.h"
#include "platform/map.h"

#include <stdlib.h>

static uint64_t last_mark = 1;

struct native_place site_anchor(const struct known_site *site)
{
    bool is_in_extension = site->native.code != NULL && site->native.code->is_extension;
    return site->call.code != NULL && !is_in_extension ? site->call : site->native;
}

uint64_t site_place_key(const struct known_site *site)
{
    struct native_place anchor = site_anchor(site);
    if (anchor.code == NULL)
        return site->id;
    return hash_number(hash_string(site->is_after_call, anchor.code->name), anchor.address);
}

bool site_is_under_test(const struct known_site *site, enum focus_rank focus)
{
    return is_under_test(site->native.code, focus) || is_under_test(site->call.code, focus);
}

void spots_mark(struct spot_list list)
{
    last_mark++;
    for (size_t i = 0; i < list.count; i++)
        list.items[i]->mark = last_mark;
}

bool spot_is_marked(const struct spot *spot)
{
    return spot->mark == last_mark;
}

void spots_add_unmarked(struct spot_list *list, struct spot *spot)
{
    if (!spot_is_marked(spot))
        APPEND(list->items, list->count, spot);
    spot->mark = last_mark;
}

void spots_join(struct spot_list *list, struct spot_list more)
{
    spots_mark(*list);
    for (size_t i = 0; i < more.count; i++)
        spots_add_unmarked(list, more.items[i]);
}

struct spot_list spots_without(struct spot_list list, size_t from, size_t until)
{
    struct spot_list rest = {0};
    for (size_t i = 0; i < list.count; i++)
        if (i < from || i >= until)
            APPEND(rest.items, rest.count, list.items[i]);
    return rest;
}

struct spot_list spots_copy(struct spot_list list)
{
    return spots_without(list, 0, 0);
}

static int by_value(const void *one, const void *other)
{
    return order_of(*(const uint64_t *)one, *(const uint64_t *)other);
}

static size_t distinct(struct spot_list list, uint64_t (*key_of)(const struct known_site *))
{
    uint64_t *keys = allocate(list.count + 1, sizeof *keys);
    size_t count = 0, different = 0;
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i]->site != NULL)
            keys[count++] = key_of(list.items[i]->site);
    qsort(keys, count, sizeof *keys, by_value);
    for (size_t i = 0; i < count; i++)
        different += i == 0 || keys[i] != keys[i - 1];
    free(keys);
    return different;
}

static uint64_t id_of(const struct known_site *site)
{
    return site->id;
}

size_t distinct_sites(struct spot_list list)
{
    return distinct(list, id_of);
}

size_t distinct_places(struct spot_list list)
{
    return distinct(list, site_place_key);
}
