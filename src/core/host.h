/* What the core asks of the library around it. The first request may come before any constructor,
 * so these are bound by the linker: preload.c defines them. Each runs uncounted. */
#ifndef GCSTRESS_CORE_HOST_H
#define GCSTRESS_CORE_HOST_H

/* Once, before the first request is counted, perhaps before libc has set itself up. */
void host_start(void);

/* Once in each forked child, before its first request is counted. */
void host_forked(void);

/* Just before each collection, under STRESS_VERIFY=full and with a journal. */
void host_collection_beginning(void);

/* Just before each test ends. */
void host_test_ending(void);

#endif
