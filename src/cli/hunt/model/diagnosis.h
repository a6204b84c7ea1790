/* What is known of one bug: the object, who held it, and the functions that may need the fix.
 *
 * This is plain data with no pointer into a journal. Its strings and arrays last until exit, so a
 * diagnosis may be copied freely. A string that is not known is NULL. */
#ifndef GCSTRESS_CLI_HUNT_MODEL_DIAGNOSIS_H
#define GCSTRESS_CLI_HUNT_MODEL_DIAGNOSIS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum { SUSPECT_LIMIT = 3 };

/* Whose code a frame is. A suspect is sought in the earlier ones first. */
enum code_owner {
    CODE_OF_EXTENSION, /* a runtime's extension, or a program that has no runtime */
    CODE_OF_LIBRARY,
    CODE_OF_RUNTIME,
    CODE_OF_SYSTEM, /* the C and C++ libraries, the loader, and code in no file */
};

struct code_frame {
    const char *function, *file;
    unsigned line;      /* 0 with no file */
    const char *module; /* its path */
    uint64_t address;   /* as in the module's file; 0 with no module */
    enum code_owner owner;
    bool is_wrapper; /* its source is another project's, as a runtime's headers are */
    bool returns_pointer;
};

/* Where something happened: the native stack and the script's line. All zero if it is not known. */
struct backtrace {
    const struct code_frame *frames; /* innermost first, inlined ones too */
    size_t depth;
    const char *script;
    unsigned line;
    const char *how; /* as in "by a major collection" */
};

struct diagnosis {
    bool is_proof;          /* false for the mere stack of a crash */
    const char *class_name; /* as in "missing-mark" */
    const char *title;      /* as in "missing mark" */
    const char *summary;    /* a sentence that says what was seen */
    const char *advice;
    const char *why_less; /* sentences that say why the dear checks added nothing */

    struct code_frame suspects[SUSPECT_LIMIT]; /* the likeliest first */
    size_t suspect_count;

    uint64_t test_id; /* of the test that was running, or 0 */
    const char *test_name;
    int signal; /* of a crash, or 0 */
    uint64_t fault_address;
    uint32_t site; /* the journal's record of the site that likely brought it out, or 0 */

    struct {
        const char *type;
        struct backtrace made;
    } object;
    struct {
        const char *type;      /* as the script knows it, or "static variable" */
        const char *structure; /* its type in C */
        const char *field;
        bool lacks_types; /* debug information might have named the field */
        bool has_offset;
        uint64_t offset;
        struct backtrace made;
    } holder;
    struct backtrace lost, used;
    bool is_found_later;               /* `used` is only where a check came upon the fault */
    const char *lost_verb, *used_verb; /* as in "freed" or "moved", and "used" or "found" */

    json_t *heap_fault; /* the plan's "fault", for a fault of the checked heap; borrowed */
};

static inline bool backtrace_is_known(const struct backtrace *backtrace)
{
    return backtrace->depth > 0 || backtrace->script != NULL || backtrace->how != NULL;
}

#endif
