/* The ways in which a program asks for memory. The malloc family and the C++ operators are
 * exported, and the functions that only some allocators have are hooked. */
#ifndef GCSTRESS_INTERPOSE_ALLOCATION_H
#define GCSTRESS_INTERPOSE_ALLOCATION_H

#include "core/charge.h"

/* Finds out which other modules define the C++ operators. Call it before the program can load a
 * plugin. An operator that is called earlier than that calls it itself. */
void operators_start(void);

/* Call this before a dlopen. In a program with no C++, a plugin would bind to its own operators or
 * to its C++ library's. This hides the shim's operators so that it still does. The aligned ones
 * stay, because the C++ library's would round the size up before it is counted. */
void operators_before_plugin(void);

/* Hooks the backing allocator's optional functions, in the modules that are loaded, in those to
 * come, and for dlsym. Call it again whenever poison or the checked heap may have started. */
void optional_functions_hook(void);

/* Binds free straight to the allocator in the modules that are loaded, which saves a jump. Call it
 * before main, and only if nothing will ever poison or check a freed block. */
void shortcut_free(void);

/* Binds an unknown allocator's calls to itself, as from its calloc to its malloc, past the shim.
 * They would otherwise be counted twice. */
void shortcut_allocator(void);

/* Charges a resize. A marking that runs inside it must treat the old block as a root, because the
 * shim's frame may hold the only pointer to it. */
static ALWAYS_INLINE void charge_resize(const void *block, size_t size, const void *caller)
{
    if (LIKELY(charge_quickly(size)) || this_thread.uncounted)
        return;
    this_thread.resizing = block;
    charge_slowly(size, caller);
    this_thread.resizing = NULL;
}

#endif
