/* Two settings of Ruby's collector that decide what a full collection does. Ruby offers them only
 * as methods of GC, and no method may be called at most legal places. */
#ifndef GCSTRESS_COLLECTORS_RUBY_SETTINGS_H
#define GCSTRESS_COLLECTORS_RUBY_SETTINGS_H

#include "platform/compiler.h"
#include "platform/elf/module.h"

/* Ruby's own variable behind GC.auto_compact. It is NULL unless the kind is `compact`, before Ruby
 * has compiled its first script, and where it could not be found. */
extern HIDDEN int *ruby_auto_compact;

/* `home` must last. */
void ruby_settings_start(const struct module *home);

#endif
