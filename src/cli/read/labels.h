/* What a journal holds, in words for a person. Each label is printable; the caller frees it. */
#ifndef GCSTRESS_CLI_READ_LABELS_H
#define GCSTRESS_CLI_READ_LABELS_H

#include "cli/read/tree.h"

#include <inttypes.h>

#define SITE_ID "%016" PRIx64

/* "jq[4711]" */
char *process_label(const struct process *process);

/* The arguments as a shell would take them, with the program's folder left out, within `columns`.
 */
char *command_label(const struct process *process, size_t columns);

/* "2403808 bytes in 8412 allocations, 586 collections" */
char *totals_label(const struct journal_totals *totals);

/* The notes, parted by semicolons; "" with none. */
char *notes_label(const struct process *process);

/* "test.rb:14", "fit()" where a runtime knows no line, or NULL with no script. Unlike the others,
 * this keeps the journal's own bytes. */
char *script_place(const struct site *site);

/* "dump_body (ext.c:88) at test.rb:14", or the part that is known, or "?". `site` may be NULL. */
char *site_label(const struct site *site);

/* The kind that a process's runtime runs, as a static string; NULL with no runtime. */
const char *kind_of(const struct process *process);

/* "SIGSEGV (Segmentation fault)" */
char *signal_label(int number);

#endif
