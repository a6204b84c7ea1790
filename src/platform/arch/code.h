/* How a CPU's code calls other code. Each CPU's code.h defines the names below, and its code.c
 * holds all that is written in assembly for it.
 *
 *   RELOCATION_CALL     the type of relocation that fills the slot through which a PLT jumps
 *   RELOCATION_ADDRESS  the type that fills a slot from which code loads an import's address
 *   RELOCATION_POINTER  the type that puts an import's address into initialised data
 *   BRANCH_BYTES        the length of a direct call or jump
 *   CODE_ALIGNMENT      every instruction starts at a multiple of this */
#ifndef GCSTRESS_PLATFORM_ARCH_CODE_H
#define GCSTRESS_PLATFORM_ARCH_CODE_H

#include "platform/arch/arch.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

/* Where the direct call or jump at `code` leads, or 0 if the bytes there are not one. */
static inline uintptr_t branch_target(const unsigned char *code);

static inline bool branch_reaches(uintptr_t from, uintptr_t target);

/* Makes a direct call or jump lead to another target, which it must be able to reach. */
static inline void branch_retarget(unsigned char *code, uintptr_t target);

/* Writes a jump that reaches any target and keeps every argument. */
enum { FAR_JUMP_BYTES = 16 };
static inline void far_jump_write(unsigned char *code, uintptr_t target);

/* Calls the resolver of an indirect function with the arguments that the loader would pass. */
static inline void *call_resolver(uintptr_t resolver);

/* The entry points of the thunks lie THUNK_BYTES apart. Each saves the argument registers, calls
 * thunk_dispatch, restores them, and jumps to the result. `arguments` points to the first six
 * integer arguments, which may be changed, and two spare words follow them. */
#define THUNKS 8192
#define THUNK_BYTES 16
extern HIDDEN const char thunk_table[];
HIDDEN any_fn *thunk_dispatch(size_t index, uintptr_t *arguments, const void *caller);

#ifdef __x86_64__
#include "platform/arch/x86_64/code.h"
#else
#include "platform/arch/aarch64/code.h"
#endif

#endif
