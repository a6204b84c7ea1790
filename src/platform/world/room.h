/* An array in the library's own pages that grows as needed, so that a small program under a limit
 * on its address space does not pay for the largest. It takes no lock, so a helper may use it. */
#ifndef GCSTRESS_PLATFORM_WORLD_ROOM_H
#define GCSTRESS_PLATFORM_WORLD_ROOM_H

#include <stddef.h>

struct room {
    void *bytes;
    size_t size;
};

/* Returns at least `size` bytes that begin as the room did, or NULL and leaves it as it was. */
void *room_for(struct room *room, size_t size);

#endif
