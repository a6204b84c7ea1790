/* The address ranges that belong to the backing allocator: its blocks, its free space and its
 * metadata. They hold stale addresses, so a marking must not take them for roots. Only the ranges
 * of glibc and jemalloc are known. */
#ifndef GCSTRESS_ALLOCATOR_RANGES_H
#define GCSTRESS_ALLOCATOR_RANGES_H

#include "platform/elf/module.h"
#include "platform/world/helper.h"
#include "platform/world/thread_stacks.h"

/* Call this before the allocator has mapped anything. False if it is neither glibc nor jemalloc. */
bool allocator_ranges_start(void);
void allocator_ranges_adopt(const struct module *module);
void allocator_ranges_forked(void);

/* Together these list all ranges, in the marking's helper process. The first recognises glibc's
 * within a mapping, and the second lists those that jemalloc was seen to map. A range that ends
 * before its start is empty. */
void allocator_ranges_in_mapping(const struct mapping *mapping, void (*visit)(struct range range));
void allocator_ranges_recorded(void (*visit)(struct range range));

/* jemalloc's own part of a thread's static TLS. Empty for glibc, which shares its part with the
 * rest of libc. */
struct range allocator_range_of_thread(uintptr_t thread_pointer);

#endif
