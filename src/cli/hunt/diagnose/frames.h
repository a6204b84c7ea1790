/* The frames of a diagnosis: their names, whose code they are, and which of them are suspects. */
#ifndef GCSTRESS_CLI_HUNT_DIAGNOSE_FRAMES_H
#define GCSTRESS_CLI_HUNT_DIAGNOSE_FRAMES_H

#include "cli/hunt/model/diagnosis.h"
#include "journal/reader.h"

/* The frame of one return address, and those that it was inlined into. */
struct backtrace backtrace_of_site(const struct journal_module *module, uint64_t return_address,
                                   enum code_owner owner);

/* A stack's record, with its script. Where no frame is an extension's, as after a tail call, the
 * call into an extension that was running is put first. */
struct backtrace backtrace_at(const struct process *process, journal_ref stack);

/* The same for where an object was lost, which also says by or after which collection. */
struct backtrace backtrace_of_loss(const struct process *process, journal_ref stack);

/* Under STRESS_VERIFY=full, sets the newest distinct stack at which a process collected, if any. */
void read_collection_stack(const struct process *process, struct backtrace *backtrace);

/* The frames of `first` from the innermost call of an extension's function that was still running
 * at `second`; none if there is no such call, or if both have the same frames. */
struct backtrace shared_frames(const struct backtrace *first, const struct backtrace *second);

/* Adds the innermost function of each backtrace in turn, and then their callers. An extension's
 * come before a library's, and the runtime's are taken only if there is no other. */
void add_suspects(struct diagnosis *diagnosis, const struct backtrace *backtraces, size_t count);

#endif
