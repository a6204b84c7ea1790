/* Calls that go straight to the backing allocator, past the shim. */
#ifndef GCSTRESS_INTERPOSE_SHORTCUT_H
#define GCSTRESS_INTERPOSE_SHORTCUT_H

/* free counts nothing, so even one jump is a waste. This is for the modules that are there now:
 * call it before main, and only if nothing will ever poison or check. */
void shortcut_free(void);

/* An unknown allocator's calls to itself, as from its calloc to its malloc, would count twice. */
void shortcut_allocator(void);

#endif
