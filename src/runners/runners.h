/* The plug-ins that tell a hunt where each test of a test runner begins and how it ends.
 *
 * A plug-in is a script in the runtime's own language. Its source is part of the library, and is
 * evaluated when the program loads its runner. This does not depend on the collector, so tests have
 * the same names in every run of a hunt. */
#ifndef GCSTRESS_RUNNERS_RUNNERS_H
#define GCSTRESS_RUNNERS_RUNNERS_H

#include "journal/format.h"
#include "platform/compiler.h"
#include "platform/elf/module.h"

/* Whether this is a run of a hunt or of a replay. No plug-in is loaded in any other. */
bool runners_wanted(void);

/* For each module that is there or arrives, uncounted and under the loader's lock. */
void runners_adopt(const struct module *module);

/* The rest is for the folders of the runtimes. */

/* Each of these sets its hooks if the module holds its runtime. Hooks on one import do not stack,
 * so they avoid the functions that the collectors hook. */
void node_runners_adopt(const struct module *module);
void python_runners_adopt(const struct module *module);
void r_runners_adopt(const struct module *module);
void ruby_runners_adopt(const struct module *module);

/* False while gcstress or a plug-in is the one at work on this thread. */
bool runner_sees_program(void);

/* Records a trait of the current test, if the program is the one at work. */
void runner_add_trait(enum journal_trait trait);

/* Notes that a plug-in could not do its work. */
void runner_note_failure(const char *runner);

enum { RUNNER_REPLY_SIZE = 1024 };

/* The one function that plug-ins call. `text` may hold any bytes. Returns `reply` or NULL.
 *
 *   name     Replies with `text` made into a test's name: one line, with no address and no path of
 *            this checkout, and numbered if an earlier request gave the same.
 *   wanted   Replies only if the test with this name is to be run.
 *   begin    Begins the test with this name.
 *   switch   Makes the running test with this name the current one.
 *   pass     Ends the test.
 *   fail     Ends the test as failed, with `text` as the reason.
 *   testing  Replies only inside a test, which may be that of a parent process.
 *   partial  Replies only outside a test, in a run that leaves tests out.
 *   counts, measures
 *            Record that the program has read the collector's counters, or measured memory.
 *   ended    Replies only once this process can no longer be stressed.
 *   ends     Records that the current test would have caused that too.
 *   broken   Notes that the plug-in for the runner with this name has failed.
 *   pause, resume
 *            Surround the plug-in's own work, in which there is no collection. */
const char *runner_request(const char *verb, const char *text, size_t length,
                           char reply[static RUNNER_REPLY_SIZE]);

#endif
