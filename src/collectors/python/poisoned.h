/* The allocator that takes the place of CPython's own under poison, since that one knows no block's
 * size and hands a freed block to the very next request. Here a fresh block holds one pattern, and
 * a dead one holds the other while it waits in poison's quarantine. It counts nothing. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_POISONED_H
#define GCSTRESS_COLLECTORS_PYTHON_POISONED_H

#include "collectors/python/api.h"

extern HIDDEN const struct py_allocator python_poisoned;

#endif
