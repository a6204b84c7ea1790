/* The code under test: the native libraries and programs that a hunt is about.
 *
 * Each file of native code gets a rank, and the code under test is that of the best rank which the
 * command was seen to load. Nothing else decides it. */
#ifndef GCSTRESS_CLI_HUNT_MODEL_FOCUS_H
#define GCSTRESS_CLI_HUNT_MODEL_FOCUS_H

#include "journal/format.h"

#include <stdbool.h>
#include <stddef.h>

enum focus_rank {
    FOCUS_NAMED,     /* by --focus */
    FOCUS_OWN,       /* an extension or program in the working folder or on the command line */
    FOCUS_ADDED,     /* one that came with neither the system, the runtime nor the test runner */
    FOCUS_RUNTIME,   /* whether or not its collector can be forced */
    FOCUS_INSTALLED, /* any other program that is no tool */
    FOCUS_TOOL,      /* a tool that the user has singled out */
    FOCUS_NONE,
};

/* An executable or a shared library. */
struct code {
    const char *path;       /* with its links resolved */
    const char *given_path; /* as the process named it */
    const char *name;
    const struct journal_module *module; /* NULL for a program that kept no journal */
    bool is_extension, is_program;
    bool is_runtime_home;
    bool has_extension_beside;    /* some process loaded it with an extension of the user's */
    bool has_callback;            /* a program that is its own collector */
    bool has_runtime;             /* a program that has loaded a runtime which gcstress knows */
    const char *unforced_runtime; /* as in "the JVM", or NULL */
    const char *obstacle;         /* a clause that says why it cannot load the library, or NULL */
    enum focus_rank rank;
};

/* What the user's command says about the code that matters. Paths have their links resolved. */
struct project {
    const char *folder;
    char **named; /* the files and folders on the command line */
    size_t named_count;
    const char *first_program; /* or NULL */
    const char *patterns;      /* of --focus, or NULL */
    bool
        takes_any_program; /* the user chose the processes or the checked heap, so a shell counts */
};

enum focus_rank focus_rank_of(const struct project *project, const struct code *code);

/* The rank of a library that is no extension, such as one that is called through ctypes or JNI.
 * `extensions` is the best rank among the extensions of the process that loaded it. */
enum focus_rank focus_rank_of_library(const struct project *project, const struct code *library,
                                      const struct code *program, enum focus_rank extensions);

/* Whether one pattern of --focus matches. A relative path matches the end of the file's path. */
bool focus_pattern_matches(const char *pattern, const struct code *code);

/* Whether a file is in the working folder or on the command line, and not in an installed package.
 */
bool is_own_file(const struct project *project, const char *path);

static inline bool is_under_test(const struct code *code, enum focus_rank focus)
{
    return code != NULL && code->rank == focus && focus != FOCUS_NONE;
}

#endif
