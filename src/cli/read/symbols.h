/* Names for the addresses in a journal, from a module's file and its separate debug file.
 *
 * A name is given only if the file on disk is still the one that ran, and the symbol covers the
 * address. Nothing is fetched from a network. Results are cached and last until exit; their
 * strings are raw bytes, with C++ names demangled. */
#ifndef GCSTRESS_CLI_READ_SYMBOLS_H
#define GCSTRESS_CLI_READ_SYMBOLS_H

#include "journal/format.h"

#include <stdbool.h>
#include <stddef.h>

struct frame {
    const char *function;       /* or NULL */
    const char *file;           /* or NULL */
    unsigned line;              /* 0 with no file */
    bool returns_pointer;       /* plainly, and not under a typedef */
    const struct frame *caller; /* the function that this one was inlined into, or NULL */
};

/* The innermost frame of the call before a return address. Never NULL; `module` may be. */
const struct frame *frame_at(const struct journal_module *module, uint64_t return_address);

/* The same, past what was inlined from a header, such as a runtime's own wrappers. */
const struct frame *site_frame_at(const struct journal_module *module, uint64_t return_address);

/* Whether a source file is another project's that was compiled in, such as a runtime's header or a
 * language's standard library. `file` may be NULL. */
bool is_foreign_source(const char *file);

/* "dump_body (ext.c:88)", "dump_body (ext.so+0x1a2b)", "ext.so+0x1a2b", or "?" with no module.
 * Printable; the caller frees it. */
char *frame_label(const struct frame *frame, const struct journal_module *module,
                  uint64_t return_address);

/* The label of a site's frame. */
char *native_label(const struct journal_module *module, uint64_t return_address);

/* A symbol as a person knows it: demangled, and without a version. NULL gives NULL; the caller
 * frees any other result. */
char *demangled(const char *symbol);

/* The variable that holds an address, and the offset into it; or NULL. */
const char *variable_at(const struct journal_module *module, uint64_t address, uint64_t *offset);

#endif
