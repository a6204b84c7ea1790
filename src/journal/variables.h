/* The variables by which the command instructs the library beyond its options, and a way to read
 * an environment other than libc's own, or before libc has one. */
#ifndef GCSTRESS_JOURNAL_VARIABLES_H
#define GCSTRESS_JOURNAL_VARIABLES_H

#include <string.h>

/* What the name of each variable below begins with. */
#define VARIABLE_PREFIX "GCSTRESS_"

/* What the loader splits LD_PRELOAD at. */
#define PRELOAD_SEPARATORS " :"

/* How many gcstress commands stand above this process. A hunt leaves alone an environment with
 * another number, which a gcstress inside its command has prepared. */
#define NESTING_VARIABLE "GCSTRESS_NESTING"

/* The folder that scripts' paths are relative to in the ids of sites. */
#define ROOT_VARIABLE "GCSTRESS_ROOT"

/* Set in every run of a hunt or a replay: load the plug-ins of test runners, and follow children
 * that are given an environment of their own. */
#define HUNTING_VARIABLE "GCSTRESS_HUNTING"

/* Lists of tests' ids, in the form of STRESS_SITES: run only these, and run none of these. */
#define ONLY_TESTS_VARIABLE "GCSTRESS_ONLY_TESTS"
#define SKIP_TESTS_VARIABLE "GCSTRESS_SKIP_TESTS"

/* The name of the test that started this process, and that it is a part of. */
#define TEST_VARIABLE "GCSTRESS_TEST"

/* The executables that are not to be stressed, as a list in the same form of hash_string(0,
 * path). */
#define SPARED_VARIABLE "GCSTRESS_SPARED"

/* Nanoseconds of work to do in place of each collection, as a control for tests with deadlines. */
#define STALL_VARIABLE "GCSTRESS_STALL"

/* Set in a run that is to be held where it starts its test runner; see hold.h. */
#define HOLD_VARIABLE "GCSTRESS_HOLD"

/* NULL if the variable is unset. `environment` may be NULL. */
static inline const char *environment_value(char *const *environment, const char *name)
{
    size_t length = strlen(name);

    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

#endif
