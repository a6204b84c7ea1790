/* Notices the libraries that a program loads. A wrapper around dlopen would become its caller, and
 * change how it searches, so this only sees it entered. It then looks at the loader's list at the
 * thread's next request that is not the loader's own, and before any dlsym. */
#ifndef GCSTRESS_INTERPOSE_LOADING_H
#define GCSTRESS_INTERPOSE_LOADING_H

#include "platform/elf/module.h"

/* Calls `arrived` now and after each load, uncounted and under the loader's lock. The first `known`
 * modules in load order have been seen before; after an unload none counts as seen. */
void loading_start(void (*arrived)(size_t known));

/* Around fork, uncounted: before it in the parent, and after it in the child. */
void loading_forking(void);
void loading_forked(void);

#endif
