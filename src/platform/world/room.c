#include "platform/world/room.h"

#include "platform/compiler.h"
#include "platform/pages.h"

#include <stdatomic.h>
#include <string.h>

void *room_for(struct room *room, size_t size)
{
    if (size <= room->size)
        return room->bytes;

    struct room old = *room, grown = {.size = ROUND_UP(2 * size, page_size())};
    if ((grown.bytes = pages_map(grown.size)) == NULL)
        return NULL;
    if (old.size > 0)
        memcpy(grown.bytes, old.bytes, old.size);
    room->bytes = grown.bytes;
    atomic_signal_fence(memory_order_seq_cst); /* for a child that is forked meanwhile */
    room->size = grown.size;
    if (old.size > 0)
        pages_unmap(old.bytes, old.size);
    return grown.bytes;
}
