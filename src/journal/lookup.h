/* A journal that the command has read, and the ways to look things up in it.
 *
 * It is a private copy in which every string of format.h ends in NUL and every record lies within
 * bounds. Strings are raw bytes that came from a user. */
#ifndef GCSTRESS_JOURNAL_LOOKUP_H
#define GCSTRESS_JOURNAL_LOOKUP_H

#include "journal/format.h"

#include <stdbool.h>
#include <stddef.h>

struct site {
    const struct journal_site *record;
    const struct journal_module *module; /* or NULL */
    const char *script;                  /* as it is shown: a path, a label of R's, or NULL */
    const char *script_path;             /* the file itself, or NULL */
};

struct event {
    struct journal_event entry;
    const struct site *site;         /* or NULL */
    const struct journal_task *task; /* one of the process's tasks, never NULL */
};

struct record_entry {
    journal_ref ref;
    const struct journal_record *record;
};

/* One program in one process: an exec begins another. */
struct process {
    struct journal_header header;
    struct journal_totals totals; /* the sums over `tasks` */
    char problem[128];            /* empty, or a clause that says why a part or all is unread */

    const char *folder;     /* the working folder; "" if unknown */
    const char **arguments; /* ends in NULL */
    size_t argument_count;
    bool arguments_cut;

    const struct journal_task **tasks; /* by id; "(others)" only if it is used */
    size_t task_count;
    struct site *sites; /* in order of first visit */
    size_t site_count;
    const struct journal_module **modules;
    size_t module_count;
    struct event *events; /* oldest first */
    size_t event_count;
    uint64_t events_in_file; /* the journal has dropped the rest of header.events */

    struct record_entry *records; /* all but the events, in the file's order */
    size_t record_count;
    unsigned char *bytes;
};

/* The record that a reference names, if it has this type and at least `size` bytes; else NULL.
 * The contents of a type that format.h does not define are the caller's to check. */
const void *process_record(const struct process *process, journal_ref ref, uint32_t type,
                           size_t size);

/* The next such record from `*cursor`, which starts at 0; NULL after the last. */
const void *process_next_record(const struct process *process, size_t *cursor, uint32_t type,
                                size_t size);

/* NULL for no reference, or a bad one. */
const struct journal_module *process_module(const struct process *process, journal_ref ref);
const char *process_text(const struct process *process, journal_ref ref);

/* The thread or task with this id, else "(others)" if that is listed, else NULL. */
const struct journal_task *process_task(const struct process *process, uint64_t id);

/* Where that id is among `tasks`; task_count if it is not. */
size_t process_task_index(const struct process *process, uint64_t id);

/* The collections that began and are no longer in the file. */
uint64_t events_dropped(const struct process *process);

/* The absolute path of the executable; NULL if the journal does not say, as an old one does not. */
const char *process_executable(const struct process *process);

/* The file name of the first argument, or "?". */
const char *process_name(const struct process *process);

/* The name in a row of unforced.def, counted from 1; NULL if there is no such row. */
const char *unforced_name(uint32_t row);

/* 0 if `end_ns` is the earlier. */
static inline uint64_t elapsed_ns(uint64_t start_ns, uint64_t end_ns)
{
    return end_ns > start_ns ? end_ns - start_ns : 0;
}

/* For qsort and bsearch: -1, 0 or 1 as `left` is below, at or above `right`. */
static inline int order_of(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

#endif
