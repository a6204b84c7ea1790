/* The records of stacks and faults in a journal, under the rules of format.h. The checked heap and
 * every verifier write them. */
#ifndef GCSTRESS_JOURNAL_FAULT_FORMAT_H
#define GCSTRESS_JOURNAL_FAULT_FORMAT_H

#include "journal/format.h"
#include "platform/compiler.h"

#include <stddef.h>

/* The types of records. Those whose structs are not in this file are in heap_format.h. */
enum {
    JOURNAL_HEAP = JOURNAL_HEAP_TYPES,
    JOURNAL_STACK,
    JOURNAL_FAULT,
    JOURNAL_LEAK,
    JOURNAL_SNAPSHOT,
    JOURNAL_CHAINS,
};

struct journal_tally {
    uint64_t blocks, bytes;
};

/* A span of the clock, both ends included, within which something happened. */
struct journal_window {
    uint64_t from, until;
};

/* A code or data address that does not depend on where its module was loaded. The high bits hold
 * the module's journal_ref divided by JOURNAL_ALIGNMENT, and the low bits the address in its file.
 * It is 0 if the address lies in no module. */
typedef uint64_t journal_location;
enum { JOURNAL_ADDRESS_BITS = 44 };

/* A stack trace that allocated or freed, with totals for the blocks that it allocated. A record
 * with no frames stands for all the stacks that the journal had no room for. */
struct journal_stack {
    struct journal_record record;
    struct journal_tally allocated, freed;
    uint64_t depth;
    journal_location frames[]; /* return addresses, innermost first */
};

enum {
    JOURNAL_IN_COLLECTION = 1 << 0,     /* the forced collection at `site` was running */
    JOURNAL_BEGINS_COLLECTION = 1 << 1, /* it is the stack at which a forced collection began */
};

/* This follows a stack's frames, if the record has room for it. */
struct journal_stack_context {
    journal_location call; /* the call into an extension that was running, or 0 */
    journal_ref script;    /* a journal_text, or none */
    uint32_t line;
    journal_ref site; /* of the latest forced collection, where that says more than the stack */
    uint32_t flags;
};

enum fault_class {
#define FAULT_CLASS(number, name, ...) FAULT_##name = (number),
#include "journal/fault_classes.def"
#undef FAULT_CLASS
};

/* When damage to a block was found. */
enum fault_moment {
    FOUND_AT_POINT,
    FOUND_AT_FREE,
    FOUND_AT_RELEASE,
    FOUND_AT_EXIT,
    FOUND_AT_REQUEST,
    FOUND_AT_NEIGHBOUR,
    FOUND_AT_ACCESS,
    FOUND_AT_TEST_END,
    FAULT_MOMENTS
};

/* A fault. A record of only this size is from the checked heap of an earlier version. */
struct journal_fault {
    struct journal_record record;
    uint32_t class, moment;
    uint64_t size, offset; /* of the block, and of the access in it */
    struct journal_window window;
    journal_ref made, lost, used; /* stacks, or none */
    journal_ref site;             /* of the collection that likely brought it out, or none */
};

enum {
    JOURNAL_FAULT_OF_HEAP = 1 << 0,
    JOURNAL_FAULT_READ = 1 << 1,
    JOURNAL_FAULT_WRITE = 1 << 2,
    JOURNAL_FAULT_HAS_FIELD = 1 << 3, /* `holder_offset` is known */
    JOURNAL_FAULT_NOTICED = 1 << 4,   /* the use came earlier than `used`, which only found it */
};

enum { JOURNAL_SUSPECTS = 3 };

/* The longer form of a fault's record. A reader tells the two apart by size. */
struct journal_full_fault {
    struct journal_fault fault;
    uint32_t flags;
    int32_t signal;   /* that trapped the use, or of a crash */
    uint64_t address; /* that raised the signal */
    uint64_t test;    /* the id of the one that was running, or 0 */
    uint64_t holder_size, holder_offset;
    journal_location holder_variable, holder_code;
    journal_ref object_type, holder_type, field, detail; /* texts, or none */
    journal_ref holder_made, suspects[JOURNAL_SUSPECTS]; /* stacks, or none */
};

static_assert(JOURNAL_LIMIT / JOURNAL_ALIGNMENT <= 1 << (64 - JOURNAL_ADDRESS_BITS), "a location");
static_assert(sizeof(struct journal_stack) == 48, "format 1 is fixed");
static_assert(sizeof(struct journal_fault) == 64, "format 1 is fixed");
static_assert(sizeof(struct journal_full_fault) == 152, "format 1 is fixed");

static inline void tally_add(struct journal_tally *sum, struct journal_tally part)
{
    sum->blocks += part.blocks;
    sum->bytes += part.bytes;
}

static inline void tally_block(struct journal_tally *sum, uint64_t size)
{
    tally_add(sum, (struct journal_tally){1, size});
}

/* The moment as a phrase that follows the word "found". */
static inline const char *fault_moment_name(enum fault_moment moment)
{
    static const char *const names[FAULT_MOMENTS] = {
        "at a point",     "when it was freed",      "when it left the quarantine",
        "at exit",        "at the next allocation", "at the free of a block that it ran into",
        "as it happened", "at the end of the test"};

    return names[moment];
}

/* What the program did to a block of the checked heap. */
static inline const char *heap_fault_access(uint32_t class, uint32_t flags)
{
    if (class == FAULT_DOUBLE_FREE)
        return "a second free";
    return flags & JOURNAL_FAULT_WRITE  ? "a write"
           : flags & JOURNAL_FAULT_READ ? "a read"
                                        : "a use";
}

/* Its name in JSON and in messages; NULL for a crash, and for a number that has no class. */
static inline const char *fault_class_name(uint32_t class)
{
    static const struct {
        uint32_t number;
        const char *name;
    } classes[] = {
#define FAULT_CLASS(number, constant, name, ...) {number, name},
#include "journal/fault_classes.def"
#undef FAULT_CLASS
    };

    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (classes[i].number == class)
            return classes[i].name;
    return NULL;
}

#endif
