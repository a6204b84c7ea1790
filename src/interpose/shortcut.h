/* free counts nothing, so where nothing poisons or checks it, even one jump is a waste. */
#ifndef GCSTRESS_INTERPOSE_SHORTCUT_H
#define GCSTRESS_INTERPOSE_SHORTCUT_H

/* Leads the calls of free in the modules that are there now straight to the backing allocator.
 * Call it before main, and only if nothing will ever come between. */
void shortcut_free(void);

#endif
