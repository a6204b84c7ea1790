/* CPython's requests join the clock here, in its MEM and OBJ domains. The RAW domain is malloc,
 * which counts by itself, and what the other two pass on to it is not counted again. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_REQUESTS_H
#define GCSTRESS_COLLECTORS_PYTHON_REQUESTS_H

#include <stdbool.h>

/* Stands before both domains, unless it already does. With `untouched`, they have handed out no
 * block yet, so that poison may replace their allocator. */
void python_requests_join(bool untouched);

/* After Py_Finalize, since the next Py_Initialize may or may not reset the domains. */
void python_requests_leave(void);

/* Tells the domains apart by the context that poisoned.h's allocator is given. */
bool python_is_object_domain(const void *context);

/* An extension has arrived. Needs no GIL. */
void python_requests_expect_extension(void);

#endif
