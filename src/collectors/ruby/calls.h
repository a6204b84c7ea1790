/* Calls of extensions' methods and allocation functions.
 *
 * Each such function is replaced by a wrapper as it is defined. So the library knows which one is
 * running even where the stack does not show it, as after a tail call, and when it returns. */
#ifndef GCSTRESS_COLLECTORS_RUBY_CALLS_H
#define GCSTRESS_COLLECTORS_RUBY_CALLS_H

#include "platform/compiler.h"
#include "platform/elf/module.h"

struct ruby_method {
    any_fn *function;
    any_fn *thunk;     /* what Ruby calls in its place */
    bool is_allocator; /* it was given to rb_define_alloc_func */
    bool is_standard;  /* its extension came with Ruby */
};

/* The form in which a place or a stack holds a method: as if it were a return address. */
static inline const void *ruby_method_address(const struct ruby_method *method)
{
    return (const void *)((uintptr_t)method->function + 1);
}

void ruby_calls_attach(const struct module *home);

/* Returns how many of the functions that define methods the module imports. */
size_t ruby_calls_adopt(const struct module *module);

/* Methods that are defined from now on are not wrapped. */
void ruby_calls_stop(void);

/* The innermost method that is running on this thread, or NULL. A method that came with Ruby counts
 * as part of any other extension's method that it runs under. */
const struct ruby_method *ruby_running_method(void);
bool ruby_running_method_has_seen_collection(void);

/* Whether that method's call is one that sampling.h has left without places. */
bool ruby_running_call_is_skipped(void);

/* If an exception has ended the latest call, treats that as its return. Needs the GVL. */
void ruby_calls_notice_raise(void);

/* A function that a method ends by jumping to returns to the wrapper. Given such a return address,
 * this gives the method's own. Any other address comes back as it is. */
const void *ruby_caller_past_wrapper(const void *caller);

/* False once some method could not be wrapped. */
bool ruby_calls_are_all_wrapped(void);

#endif
