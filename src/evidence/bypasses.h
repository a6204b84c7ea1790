/* Leads the ways around the shim back to it.
 *
 * A plugin opened with RTLD_DEEPBIND, or an FFI that looks `free` up in libc, would free blocks
 * that only the checked heap or the guard pages know. jemalloc's `nallocx` would promise the bytes
 * of the redzone. */
#ifndef GCSTRESS_EVIDENCE_BYPASSES_H
#define GCSTRESS_EVIDENCE_BYPASSES_H

void bypasses_close(void);

#endif
