/* Ruby turns an overflow of the native stack into an exception, by a long jump from the fault.
 * That must not leave the library's frames, or Ruby's around a hook, since both hold locks. */
#ifndef GCSTRESS_COLLECTORS_RUBY_OVERFLOW_H
#define GCSTRESS_COLLECTORS_RUBY_OVERFLOW_H

#include "platform/compiler.h"

/* More than it takes to make an object and charge it, and less than a guard page. */
enum { CHARGE_STACK_BYTES = 2048 };

/* If charging a request would overflow the stack, overflows it now, while nothing is held. */
static NOINLINE __attribute__((unused)) void overflow_early(void)
{
    char room[CHARGE_STACK_BYTES];

    room[0] = 0;
    __asm__ volatile("" : : "r"(room) : "memory");
}

#endif
