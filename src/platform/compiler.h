/* The few things that the library asks of gcc and clang beyond C11. */
#ifndef GCSTRESS_PLATFORM_COMPILER_H
#define GCSTRESS_PLATFORM_COMPILER_H

#define EXPORT __attribute__((visibility("default")))
/* On a variable's declaration, so that other files reach it without the GOT. */
#define HIDDEN __attribute__((visibility("hidden")))
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
/* Any other TLS model may call malloc on first use. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define CALLER() __builtin_return_address(0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ROUND_UP(size, unit)                                                                       \
    (((size) + (size_t)(unit)-1) & ~((size_t)(unit)-1)) /* a power of two */

/* The value of a macro, as a string. */
#define QUOTE(macro) QUOTE_TOKENS(macro)
#define QUOTE_TOKENS(tokens) #tokens

enum { CACHE_LINE = 64 };

/* Stands for a function of any type; cast it back before calling it. */
typedef void any_fn(void);

#endif
