/* CPython keeps dead tuples, lists, dicts and floats for reuse. They would get no poison, and
 * making one would be neither a request nor, on 3.11, a legal place: that hides the very bugs of
 * extensions that stress is for. So from the first extension on, they go back to the allocator. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_FREE_LISTS_H
#define GCSTRESS_COLLECTORS_PYTHON_FREE_LISTS_H

/* Needs the GIL, initialized types and known generations. May be repeated. */
void python_free_lists_close(void);

#endif
