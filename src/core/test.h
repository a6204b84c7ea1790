/* The tests of a test runner: which one each thread is in, and which of them a hunt wants.
 *
 * A thread that has begun no test counts as part of the latest one that is running, so a test's
 * workers belong to it. Everything here is for an uncounted thread. */
#ifndef GCSTRESS_CORE_TEST_H
#define GCSTRESS_CORE_TEST_H

#include "journal/format.h"
#include "platform/compiler.h"
#include "platform/map.h"

#include <stdatomic.h>

/* Stands for whatever runs outside any test. */
enum { NO_TEST = 0 };

static inline uint64_t test_id(const char *name)
{
    return hash_string(1, name);
}

/* In a list of sites, names one site in one test. */
static inline uint64_t site_in_test_id(uint64_t site, uint64_t test)
{
    return hash_number(hash_number(1, site), test);
}

void tests_start(void);
void tests_forked(void);

void test_begin(const char *name);
void test_explain(const char *message);
void test_end(bool passed);

/* Makes a running test the current one, for a runner whose tests take turns on one thread. */
void test_switch(uint64_t id);

/* How often a test has begun or ended. Relaxed: it only tells a cache that it is stale. */
extern HIDDEN _Atomic unsigned test_changes;

bool test_is_wanted(uint64_t id);

/* Records a trait of the current test, or of the process if no test is running. */
void test_add_trait(enum journal_trait trait);

/* Whether this process has recorded JOURNAL_ENDS_STRESS. */
bool tests_have_ended_stress(void);

/* NULL outside any test. Takes no lock, so a child of vfork may call it. */
const char *test_current_name(void);

struct current_test {
    uint64_t id;     /* or NO_TEST */
    journal_ref ref; /* of its journal_test, or none */
    bool is_wanted;
};

struct current_test test_current(void);

#endif
