/* Finds each state as it is made, and keeps what tracking changes out of the program's sight.
 *
 * Where Lua is a library, a state comes from a call that can be hooked. Where it is part of the
 * executable there is no such call, but luaL_openlibs goes through a table that can be changed. */
#ifndef GCSTRESS_COLLECTORS_LUA_ARRIVALS_H
#define GCSTRESS_COLLECTORS_LUA_ARRIVALS_H

#include "platform/elf/module.h"

void arrivals_attach(void);
void arrivals_adopt(const struct module *module);

#endif
