/* The runner's side of journal/hold.h. */
#ifndef GCSTRESS_CORE_HOLD_H
#define GCSTRESS_CORE_HOLD_H

/* Never returns if a hunt is waiting for this process. `folder` is that of the run's journals. */
void hold_if_awaited(const char *folder);

#endif
