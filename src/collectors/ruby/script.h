/* Which line of which script a place belongs to, and whether a library is being loaded there.
 *
 * An installed library, such as a test runner, would have thousands of lines to collect at and no
 * bug to find. So its lines are no sites: the line that called it stands for them. A file of it
 * counts as the user's own from the moment that it calls an extension that did not come with Ruby.
 *
 * All of this needs the GVL, and none of it makes an object. */
#ifndef GCSTRESS_COLLECTORS_RUBY_SCRIPT_H
#define GCSTRESS_COLLECTORS_RUBY_SCRIPT_H

#include "core/site.h"

void ruby_script_start(void);

/* Fills in `script`, `line` and `loading`. The name lasts until the next collection. */
void ruby_script_locate(struct place *place);

enum ruby_activity {
    IN_SCRIPT,            /* a script with sites of its own */
    IN_METHOD_FOR_SCRIPT, /* a method in C, or one of Ruby's own, that such a script has called */
    IN_LIBRARY,
};

/* What the innermost frame is doing. This is much cheaper than locating the place. */
enum ruby_activity ruby_script_activity(void);

/* Adds the number of the innermost line to a hash. This is as cheap, and tells most places apart.
 */
uint64_t ruby_script_hash_line(uint64_t hash);

/* The innermost script has just called an extension. */
void ruby_script_calls_extension(void);

#endif
