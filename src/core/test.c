#include "core/test.h"

#include "core/site_list.h"
#include "journal/variables.h"
#include "journal/writer.h"
#include "platform/lock.h"
#include "platform/pages.h"
#include "platform/process.h"

#include <string.h>

enum { NAME_LIMIT = 2048, MESSAGE_BYTES = 2048 };

struct running_test {
    struct journal_test *record;
    const void *thread;
    bool is_wanted;
    struct running_test *next;
    /* A forked child finds its parent's records blank, so it needs these copies. */
    uint64_t id;
    char name[NAME_LIMIT + 1];
};

static struct map only, skipped;
static bool has_only_list;
static atomic_bool has_ended_stress; /* no other data hangs on it */

_Atomic unsigned test_changes;

static struct {
    struct lock lock;
    struct running_test *running; /* the latest first */
    struct running_test *unused;
} tests;

/* Its address tells threads apart. */
static THREAD_LOCAL char this_thread_mark;

/* Records a test in the journal, and makes it this thread's current one. */
static void enter_test(const char *name, enum journal_test_state state);

void tests_start(void)
{
    const char *only_list = environment_value(process_environment(), ONLY_TESTS_VARIABLE);

    has_only_list = only_list != NULL;
    site_list_load(only_list, &only);
    site_list_load(environment_value(process_environment(), SKIP_TESTS_VARIABLE), &skipped);

    const char *inherited = environment_value(process_environment(), TEST_VARIABLE);
    if (inherited && inherited[0])
        enter_test(inherited, JOURNAL_TEST_INHERITED);
}

bool test_is_wanted(uint64_t id)
{
    return (!has_only_list || map_get(&only, id)) && !map_get(&skipped, id);
}

static struct journal_test *add_record(uint64_t id, const char *name, enum journal_test_state state)
{
    size_t length = strnlen(name, NAME_LIMIT);
    struct journal_test *record = journal_add(sizeof *record + length + 1);

    if (!record)
        return NULL;
    record->id = id;
    record->started_ns = process_time_ns();
    record->state = state;
    memcpy(record->name, name, length);
    journal_commit(&record->record, JOURNAL_TEST);
    return record;
}

/* The list's link to this thread's innermost test, or else to the latest test of any thread. */
static struct running_test **current_link(void)
{
    for (struct running_test **link = &tests.running; *link; link = &(*link)->next)
        if ((*link)->thread == &this_thread_mark)
            return link;
    return &tests.running;
}

void tests_forked(void)
{
    struct running_test *test = *current_link();

    tests = (__typeof__(tests)){0};
    if (test && (test->record = add_record(test->id, test->name, JOURNAL_TEST_INHERITED))) {
        test->next = NULL;
        tests.running = test;
    }
}

static void enter_test(const char *name, enum journal_test_state state)
{
    struct journal_test *record = add_record(test_id(name), name, state);

    if (!record)
        return;
    lock_take(&tests.lock);

    struct running_test *test = tests.unused ? tests.unused : pages_carve(sizeof *test);
    if (test) {
        tests.unused = test->next;
        *test = (struct running_test){record, &this_thread_mark, test_is_wanted(record->id),
                                      tests.running, .id = record->id};
        memcpy(test->name, record->name, strlen(record->name));
        test_changes++;
        tests.running = test;
    }
    lock_release(&tests.lock);
}

void test_begin(const char *name)
{
    enter_test(name, JOURNAL_TEST_RUNNING);
}

/* Entries and records are never unmapped, so the worst of a race is the name of another test. */
const char *test_current_name(void)
{
    const struct running_test *test = *current_link();

    return test ? test->record->name : NULL;
}

void test_switch(uint64_t id)
{
    lock_take(&tests.lock);
    for (struct running_test **link = &tests.running, *test; (test = *link); link = &test->next) {
        if (test->record->id == id) {
            *link = test->next;
            test->next = tests.running;
            tests.running = test;
            break;
        }
    }
    lock_release(&tests.lock);
}

void test_explain(const char *message)
{
    lock_take(&tests.lock);

    struct running_test *test = *current_link();
    if (test && test->record->message == 0)
        test->record->message = journal_text(message, strnlen(message, MESSAGE_BYTES));
    lock_release(&tests.lock);
}

void test_end(bool passed)
{
    lock_take(&tests.lock);

    struct running_test **link = current_link(), *test = *link;
    if (test) {
        test->record->state = passed ? JOURNAL_TEST_PASSED : JOURNAL_TEST_FAILED;
        test_changes++;
        *link = test->next;
        test->next = tests.unused;
        tests.unused = test;
    }
    lock_release(&tests.lock);
}

void test_add_trait(enum journal_trait trait)
{
    lock_take(&tests.lock);

    struct running_test *test = *current_link();
    *(test ? &test->record->traits : &journal->traits) |= (uint32_t)trait;
    lock_release(&tests.lock);
    if (trait == JOURNAL_ENDS_STRESS)
        has_ended_stress = true;
}

bool tests_have_ended_stress(void)
{
    return has_ended_stress;
}

struct current_test test_current(void)
{
    struct current_test current = {.id = NO_TEST, .is_wanted = true};

    lock_take(&tests.lock);

    const struct running_test *test = *current_link();
    if (test)
        current =
            (struct current_test){test->record->id, journal_ref_of(test->record), test->is_wanted};
    lock_release(&tests.lock);
    return current;
}
