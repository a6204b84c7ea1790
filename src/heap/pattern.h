/* What the heap writes in and after a block, and how it notices that the program wrote there. */
#ifndef GCSTRESS_HEAP_PATTERN_H
#define GCSTRESS_HEAP_PATTERN_H

#include "heap/table.h"

/* The redzone follows a block's last byte at once. It also keeps the pointers that glibc holds to
 * the next chunk's header, which overlaps this chunk, from pointing into the block. */
enum { REDZONE_BYTES = 16 };

#define INTACT SIZE_MAX

void redzone_write(unsigned char *start, size_t size);

/* Whether a write has gone as far as the redzone's last byte. */
bool redzone_is_overrun(const struct block *block);

/* Fills new bytes, so that what the memory held before keeps nothing alive. */
void pattern_fill_fresh(unsigned char *start, size_t size);

/* Poisons a block that is being freed. */
void pattern_fill_freed(const struct block *block);

/* The memory that a block stands for once it is freed, and the bytes that a check then reads. */
size_t pattern_weight(const struct block *block);

/* The offset of the first byte that the program should not have written, or INTACT. */
size_t pattern_damage(const struct block *block);

#endif
