/* Leads the ways around the shim back to it.
 *
 * A plugin opened with RTLD_DEEPBIND, or an FFI that looks `free` up in libc, would free blocks
 * that the table goes on listing. jemalloc's `nallocx` would promise the bytes of the guard. */
#ifndef GCSTRESS_HEAP_BYPASSES_H
#define GCSTRESS_HEAP_BYPASSES_H

void bypasses_close(void);

#endif
