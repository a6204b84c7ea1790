/* Writes this process's journal: the file of records that the command reads afterwards. Without a
 * file, or once it is full, records go to private memory, so callers can keep their counters in
 * records either way.
 *
 * A forked child has a journal of its own. Pointers to the parent's records are safe to use there,
 * but what is written through them is lost. journal_generation changes at a fork, so that callers
 * can tell. */
#ifndef GCSTRESS_JOURNAL_WRITER_H
#define GCSTRESS_JOURNAL_WRITER_H

#include "journal/format.h"
#include "platform/compiler.h"

#include <stdbool.h>
#include <stddef.h>

/* Never NULL. */
extern HIDDEN struct journal_header *journal;
extern HIDDEN unsigned journal_generation;
extern HIDDEN bool journal_on_disk;

/* `folder` may be NULL. If the file cannot be made, this warns and the process goes on without
 * it. */
void journal_start(const char *folder);
void journal_forked(void);

/* For a forked child that must first finish a call of its parent's. What it records until
 * journal_forked is lost. */
void journal_stop_sharing(void);

/* A zeroed record of at least `size` bytes, which readers skip until it is committed.
 * NULL only when the system has no page left to give. */
void *journal_add(size_t size);

/* The two halves of journal_add. The first gives NULL when the file has no room. */
void *journal_add_on_disk(size_t size);
void *journal_add_in_memory(size_t size);

void journal_commit(struct journal_record *record, uint32_t type);

/* 0 for NULL and for a record that is not in the file. */
journal_ref journal_ref_of(const void *record);

/* Adds a journal_text. 0 if the file has no room. */
journal_ref journal_text(const char *bytes, size_t length);

/* Whether a record of this size would still fit under the limit. */
bool journal_has_room(size_t size);

void journal_set_flag(enum journal_flag flag, bool on);

/* Whether any of these is set. */
static inline bool journal_has_flag(uint32_t flags)
{
    return __atomic_load_n(&journal->flags, __ATOMIC_RELAXED) & flags;
}

/* A runtime reports how many objects a full collection would visit now. A hunt estimates the cost
 * of a collection from the largest report. */
static inline void journal_count_live(uint64_t objects)
{
    if (objects > journal->live_objects)
        journal->live_objects = objects < UINT32_MAX ? (uint32_t)objects : UINT32_MAX;
}

/* Once a process has had a callback, that stays the name of its collector. */
void journal_name_collector(const char *name);
void journal_name_callback(void);

/* Tells the user, in the summary and in reports, what was left out and why: a clause in lower
 * case with no full stop. A note that is already there is not repeated. */
void journal_note(const char *note);

/* The same for `before`, a name and `after`. The name is escaped, so it may be any bytes. */
void journal_note_naming(const char *before, const char *name, const char *after);

#endif
