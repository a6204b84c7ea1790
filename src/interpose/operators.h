/* The exported C++ operators. They stand on the exported malloc family, which charges the clock.
 * Only the C++ library can throw or catch, so a request that fails ends up there. */
#ifndef GCSTRESS_INTERPOSE_OPERATORS_H
#define GCSTRESS_INTERPOSE_OPERATORS_H

/* Finds out who else defines operators. Call it before the program can load a plugin; an operator
 * that is called earlier does so itself. */
void operators_start(void);

/* In a program with no C++, a plugin would bind to its own operators or its C++ library's. So that
 * it still does, this withdraws the shim's. The aligned ones stay, to count without padding. */
void operators_before_plugin(void);

#endif
