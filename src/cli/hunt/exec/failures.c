/* Which tests failed in a run, how each ended, and what the evidence is. */
#include "cli/hunt/exec/journals.h"

#include "cli/hunt/diagnose/faults.h"
#include "cli/hunt/exec/catalog.h"
#include "cli/hunt/model/poison.h"
#include "cli/run/child.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* No program raises these to say that a check has failed. */
static bool is_fault_signal(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
}

static struct failure *find(struct observation *observation, const struct known_test *test)
{
    return (struct failure *)failure_in(observation, test);
}

static struct failure *add(struct observation *observation, struct known_test *test,
                           struct ending ending)
{
    APPEND(observation->failures, observation->failure_count,
           (struct failure){.test = test, .ending = ending});
    return &observation->failures[observation->failure_count - 1];
}

static void raise_evidence(struct failure *failure, enum evidence evidence, bool may_be_deliberate)
{
    if (evidence > failure->evidence || (evidence == failure->evidence && !may_be_deliberate)) {
        failure->evidence = evidence;
        failure->may_be_deliberate = may_be_deliberate;
    }
}

static void weigh_text(struct failure *failure, const char *text, size_t length,
                       const struct output *usual)
{
    if (poison_in(text, length) != NULL && poison_in(usual->bytes, usual->length) == NULL)
        raise_evidence(failure, EVIDENCE_POISON, false);
    if (crash_report_in(text, length) != NULL &&
        crash_report_in(usual->bytes, usual->length) == NULL)
        raise_evidence(failure, EVIDENCE_CRASH, false);
}

static struct spot *spot_at(const struct process *process, journal_ref ref, struct known_test *test)
{
    const struct journal_full_site *site = process_record(process, ref, JOURNAL_SITE, sizeof *site);
    return site != NULL ? spot_of(site_of_record(process, site), test) : NULL;
}

static struct spot *last_spot_of(const struct process *process, struct known_test *test)
{
    size_t count = process->event_count;
    return count > 0 ? spot_at(process, process->events[count - 1].entry.site, test) : NULL;
}

/* How a test ended that its process never finished. ENDED_WELL if that is no failure. */
static struct ending ending_in_test(const struct observation *observation,
                                    const struct member *member)
{
    int status = member->process.header.exit_status;
    if (member->state == PROCESS_REPLACED || (member->state == PROCESS_EXITED && status == 0))
        return (struct ending){.how = ENDED_WELL};
    if (member->state == PROCESS_EXITED)
        return (struct ending){ENDED_BY_STATUS, status};
    if (observation->ending.how == ENDED_BY_HANG || observation->ending.how == ENDED_BY_SIGNAL)
        return observation->ending;
    return (struct ending){.how = ENDED_BY_SIGNAL};
}

/* Of several tests that were running when a process died, the latest to begin is blamed. */
static void read_failed_tests(struct observation *observation, const struct member *member)
{
    const struct process *process = &member->process;
    const struct journal_test *record, *running = NULL;
    for (size_t at = 0;
         (record = process_next_record(process, &at, JOURNAL_TEST, sizeof *record));) {
        struct known_test *test = test_with_id(record->id, record->name);
        if (record->state == JOURNAL_TEST_RUNNING)
            running = record;
        if (record->state != JOURNAL_TEST_FAILED || find(observation, test) != NULL)
            continue;
        const char *message = process_text(process, record->message);
        struct failure *failure =
            add(observation, test, (struct ending){.how = ENDED_BY_ASSERTION});
        failure->message = message != NULL ? copy_of(message) : NULL;
        failure->program = code_of_program(process);
    }

    struct ending ending = ending_in_test(observation, member);
    if (running == NULL || !is_failure(ending))
        return;
    struct known_test *test = test_with_id(running->id, running->name);
    struct failure *failure = find(observation, test);
    if (failure == NULL)
        failure = add(observation, test, ending);
    failure->ending = ending;
    failure->program = code_of_program(process);
    failure->likely_spot = last_spot_of(process, test);
}

/* The command's status belongs to a test that failed, unless the command died after that test. */
static void read_failed_command(struct observation *observation)
{
    bool is_explained =
        observation->ending.how == ENDED_BY_STATUS && observation->failure_count > 0;
    for (size_t i = 0; i < observation->failure_count; i++)
        is_explained |= observation->failures[i].ending.how != ENDED_BY_ASSERTION;
    if (is_failure(observation->ending) && !is_explained)
        add(observation, NULL, observation->ending);
}

static struct known_test *test_of(const struct process *process, const struct diagnosis *diagnosis)
{
    const struct journal_test *record;
    for (size_t at = 0; (record = process_next_record(process, &at, JOURNAL_TEST, sizeof *record));)
        if (record->id == diagnosis->test_id)
            return test_with_id(record->id, record->name);
    return NULL;
}

/* A proof is a failure even if its test passed. A crash only explains a failure, since a test may
 * have meant its child to die. */
static void read_diagnoses(struct observation *observation, const struct member *member)
{
    const struct process *process = &member->process;
    const struct diagnosis *diagnosis;
    read_collection_stack(process, &observation->collection);
    for (size_t at = 0; (diagnosis = next_diagnosis(process, &at)) != NULL;) {
        struct known_test *test = test_of(process, diagnosis);
        struct failure *failure = find(observation, test);
        if (failure == NULL && diagnosis->is_proof)
            failure = add(observation, test, (struct ending){ENDED_BY_FAULT, 0});
        if (failure == NULL || failure->evidence == EVIDENCE_PROOF ||
            (!diagnosis->is_proof && failure->diagnosis != NULL))
            continue;
        failure->diagnosis = diagnosis;
        failure->program = code_of_program(process);
        failure->likely_spot = spot_at(process, diagnosis->site, test);
        if (failure->ending.how == ENDED_BY_SIGNAL && failure->ending.code == 0)
            failure->ending.code = diagnosis->signal;
        raise_evidence(failure, diagnosis->is_proof ? EVIDENCE_PROOF : EVIDENCE_CRASH,
                       !diagnosis->is_proof && !is_fault_signal(diagnosis->signal));
    }
}

static void read_traits(struct observation *observation, const struct member *member)
{
    const struct process *process = &member->process;
    struct failure *outside = find(observation, NULL);
    const struct journal_test *record;
    for (size_t at = 0;
         (record = process_next_record(process, &at, JOURNAL_TEST, sizeof *record));) {
        struct failure *failure =
            record->traits != 0 ? find(observation, test_with_id(record->id, record->name)) : NULL;
        if (failure != NULL)
            failure->traits |= record->traits;
    }
    if (outside == NULL)
        return;
    outside->traits |= process->header.traits;
    if (member->state == PROCESS_STOPPED_SHORT && outside->likely_spot == NULL)
        outside->likely_spot = last_spot_of(process, NULL);
}

static bool is_users(const struct code *code)
{
    return code != NULL && code->rank <= FOCUS_ADDED;
}

/* With no test to tell by, an extension that was loaded counts as reached. */
static void find_native_code(struct observation *observation)
{
    bool is_everywhere = false, is_loaded = false;
    const struct code *host = NULL;
    for (size_t i = 0; i < observation->program_count; i++) {
        const struct program_run *run = &observation->programs[i];
        is_everywhere |=
            run->collector != NULL &&
            (only_checks(run->collector) || (run->has_own_collector && is_users(run->program)));
        for (size_t k = 0; k < run->library_count; k++)
            is_loaded |= is_users(run->libraries[k]);
        if (run->collector != NULL && (host == NULL || run->program->rank < host->rank))
            host = run->program;
    }

    struct spot_list reaching = {0};
    spots_mark(reaching);
    for (size_t i = 0; i < observation->spot_count; i++) {
        const struct spot *spot = observation->spots[i].spot;
        if (spot->test != NULL &&
            (is_users(spot->site->native.code) || is_users(spot->site->call.code)))
            spots_add_unmarked(&reaching, &spot->test->itself);
    }
    for (size_t i = 0; i < observation->failure_count; i++) {
        struct failure *failure = &observation->failures[i];
        if (failure->program == NULL)
            failure->program = host;
        failure->reached_native =
            is_everywhere ||
            (failure->test != NULL ? spot_is_marked(&failure->test->itself) : is_loaded);
    }
    free(reaching.items);
}

static void weigh(struct failure *failure, const struct observation *observation,
                  const struct output *usual)
{
    struct ending ending = failure->ending;
    int number = ending.how == ENDED_BY_SIGNAL ? ending.code : ending.code - SHELL_SIGNAL_BASE;
    if (ending.how == ENDED_BY_HANG)
        raise_evidence(failure, EVIDENCE_CRASH, false);
    else if (ending.how == ENDED_BY_SIGNAL ||
             (ending.how == ENDED_BY_STATUS && is_fault_signal(number)))
        raise_evidence(failure, EVIDENCE_CRASH, !is_fault_signal(number));

    if (failure->message != NULL)
        weigh_text(failure, failure->message, strlen(failure->message), usual);
    else if (ending.how != ENDED_BY_ASSERTION || observation->failure_count == 1)
        weigh_text(failure, observation->output.bytes, observation->output.length, usual);
    /* An abort that came with poison in the output was no answer to a deadline. */
    if (failure->may_be_deliberate && failure->message == NULL &&
        poison_in(observation->output.bytes, observation->output.length) != NULL)
        failure->may_be_deliberate = poison_in(usual->bytes, usual->length) != NULL;
}

void read_failures(struct observation *observation, const struct tree *tree,
                   const struct output *usual)
{
    const struct member *end = tree->members + tree->count;
    for (const struct member *member = tree->members; member < end; member++)
        read_failed_tests(observation, member);
    read_failed_command(observation);
    for (const struct member *member = tree->members; member < end; member++)
        read_diagnoses(observation, member);
    for (const struct member *member = tree->members;
         member < end && observation->failure_count > 0; member++)
        read_traits(observation, member);
    for (size_t i = 0; i < observation->failure_count; i++)
        weigh(&observation->failures[i], observation, usual);
    if (observation->failure_count > 0)
        find_native_code(observation);
}
