/* What the rest of gcstress may know about the CPU. Each CPU has a folder here, whose cpu.h defines
 * the names below. No file outside this folder names a CPU, a register or a size of page.
 *
 *   CPU_NAME           the CPU's name, for messages
 *   CPU_ELF_MACHINE    e_machine of its programs
 *   ADDRESS_BITS       every address that the kernel chooses for a process fits in this many bits
 *   MIN_PAGE_BYTES     every size of page is a multiple of this; page_size() gives the real one
 *   RED_ZONE           the bytes below the stack pointer that a function may use without moving it
 *   GENERAL_REGISTERS  how many integer registers there are; they go by their numbers in DWARF
 *   TLS_IS_ABOVE       whether static TLS lies above the thread pointer, with glibc's descriptor
 *                      of the thread below it; if not, they lie the other way round
 *   DTV_OFFSET         how far above the thread pointer glibc keeps the address of the DTV */
#ifndef GCSTRESS_PLATFORM_ARCH_ARCH_H
#define GCSTRESS_PLATFORM_ARCH_ARCH_H

#include "platform/compiler.h"

#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

enum access { ACCESS_UNKNOWN, ACCESS_READ, ACCESS_WRITE, ACCESS_EXECUTE };

/* These read the third argument of a signal handler that was installed with SA_SIGINFO. */
static inline uintptr_t context_pc(const ucontext_t *context);
static inline uintptr_t context_sp(const ucontext_t *context);
static inline uintptr_t context_fp(const ucontext_t *context);
static inline uintptr_t context_register(const ucontext_t *context, size_t number);

/* What the instruction that raised SIGSEGV tried to do. Emulators and valgrind may not say. */
static inline enum access context_access(const ucontext_t *context);

/* For a context that has just called an address with no code: moves it back into the call. */
static inline void context_undo_call(ucontext_t *context);

/* Any number from GENERAL_REGISTERS up stands for the vector registers. */
static inline const char *register_name(size_t number);

/* One turn of a busy wait. */
static inline void cpu_relax(void);

#if defined(__x86_64__) && defined(__LP64__)
#include "platform/arch/x86_64/cpu.h"
#elif defined(__aarch64__) && defined(__LP64__) && defined(__AARCH64EL__)
#include "platform/arch/aarch64/cpu.h"
#else
#error "gcstress has not been ported to this CPU"
#endif

#endif
