/* The calls that native code makes into Lua. They tell a visit its native site, and which
 * coroutine runs where C code has resumed it, at far less cost than unwinding the stack. */
#ifndef GCSTRESS_COLLECTORS_LUA_CALLS_H
#define GCSTRESS_COLLECTORS_LUA_CALLS_H

#include "platform/elf/module.h"

void calls_attach(void);
void calls_adopt(const struct module *module);

#endif
