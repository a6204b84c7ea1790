#include "cli/hunt/exec/journals.h"

#include "cli/hunt/exec/catalog.h"
#include "cli/read/gaps.h"
#include "cli/read/unstressed.h"

#include <stdlib.h>
#include <string.h>

struct known_test *test_at(const struct process *process, journal_ref ref)
{
    const struct journal_test *record = process_record(process, ref, JOURNAL_TEST, sizeof *record);
    return record != NULL ? test_with_id(record->id, record->name) : NULL;
}

static void read_tests(struct observation *observation, const struct process *process)
{
    const struct journal_test *record;
    bool has_ended_stress = false;
    for (size_t at = 0;
         (record = process_next_record(process, &at, JOURNAL_TEST, sizeof *record));) {
        struct spot *test = &test_with_id(record->id, record->name)->itself;
        if (record->state == JOURNAL_TEST_INHERITED)
            continue;
        spots_add_unmarked(&observation->tests, test);
        if (has_ended_stress)
            APPEND(observation->behind_the_end.items, observation->behind_the_end.count, test);
        if (record->traits & JOURNAL_ENDS_STRESS) {
            APPEND(observation->ending_stress.items, observation->ending_stress.count, test);
            has_ended_stress = true;
        }
    }
}

/* NULL for a process whose collections do not count: purges only stand in for a collector. */
static const char *collector_of(const struct process *process, const struct settings *settings)
{
    bool is_asked_for = settings->callback == NULL && strcmp(collector_name(settings), "auto") != 0;
    return has_own_collector(process) || is_asked_for ? lasting_name(process->header.collector)
                                                      : NULL;
}

static void read_spots(struct observation *observation, const struct process *process,
                       const char *collector, bool takes_loading)
{
    const struct journal_visits_block *block;
    for (size_t at = 0; (block = process_next_record(process, &at, JOURNAL_VISITS, sizeof *block));)
        for (size_t i = 0; i < JOURNAL_VISITS_PER_BLOCK; i++) {
            const struct journal_visits *entry = &block->entries[i];
            const struct journal_full_site *site =
                process_record(process, entry->site, JOURNAL_SITE, sizeof *site);
            if (site == NULL || ((site->site.flags & JOURNAL_SITE_LOADING) && !takes_loading))
                continue;
            struct spot *spot =
                spot_of(site_of_record(process, site), test_at(process, entry->test));
            APPEND(observation->spots, observation->spot_count,
                   (struct spot_count){spot, collector, entry->visits, entry->collections,
                                       .rank = entry->rank});
        }
}

static unsigned other_runtimes(const struct process *process)
{
    unsigned rows = process->header.runtimes;
    for (unsigned row = 1; collector_in_row(row) != NULL; row++)
        if (strcmp(collector_in_row(row), process->header.collector) == 0)
            rows &= ~(1U << row);
    return process->header.flags & JOURNAL_RUNTIME ? rows : 0;
}

static void read_program(struct observation *observation, const struct process *process,
                         const struct settings *settings)
{
    const struct journal_header *header = &process->header;
    bool counts = collector_of(process, settings) != NULL;
    struct program_run run = {
        .program = code_of_program(process),
        .collector = counts || settings->callback == NULL ? lasting_name(header->collector) : NULL,
        .has_own_collector = has_own_collector(process),
        .other_runtimes = other_runtimes(process),
        .kind = header->kind < KINDS ? header->kind : KIND_MAJOR,
        .kinds = header->kinds & (KIND_BIT(KINDS) - 1),
        .allocations = process->totals.allocations,
        .bytes = process->totals.bytes,
        .live_objects = header->live_objects,
        .collections = counts ? stress_of(process, has_own_collector(process)) : 0,
    };
    if (run.program == NULL)
        return;
    for (size_t i = 0; i < process->module_count; i++) {
        const struct code *library = code_of_module(process->modules[i]);
        if (!library->is_program && library->rank != FOCUS_NONE)
            APPEND(run.libraries, run.library_count, library);
    }
    APPEND(observation->programs, observation->program_count, run);
}

static void add_note(struct observation *observation, const struct process *process,
                     const char *text)
{
    char *note = formatted("%s: %s", process_name(process), text);
    names_add(&observation->notes, note);
    free(note);
}

static void read_notes(struct observation *observation, const struct member *member)
{
    const struct process *process = &member->process;
    char *lines = copy_of(process->header.notes), *rest = lines;
    for (const char *line; (line = strtok_r(rest, "\n", &rest)) != NULL;)
        add_note(observation, process, line);
    free(lines);
    if (member->state == PROCESS_STOPPED_SHORT && observation->ending.how == ENDED_WELL &&
        process->header.events >
            process->header.fallback_collections * has_own_collector(process) &&
        strcmp(process->header.collector, "purge") != 0)
        add_note(observation, process,
                 "it died of a signal, or ran a program without the library, in a run that passed");
}

/* A test may well kill the workers that it started, or have them fail. */
static bool is_worker(const struct member *member)
{
    for (const struct member *origin = member->origin; origin != NULL; origin = origin->origin)
        if (origin->depth < member->depth && has_own_collector(&origin->process))
            return true;
    return false;
}

static void count_if_failed(struct observation *observation, const struct member *member)
{
    bool failed = member->state == PROCESS_STOPPED_SHORT ||
                  (member->state == PROCESS_EXITED && member->process.header.exit_status != 0);
    if (failed && has_own_collector(&member->process) && !is_worker(member)) {
        observation->failed_processes++;
        observation->failed_process = lasting_name(process_name(&member->process));
    }
}

static void read_uninstrumented(struct observation *observation, const struct tree *tree,
                                const struct subject *subject)
{
    struct uninstrumented_list programs = uninstrumented_in(tree, &subject->settings);
    if (subject->settings.program == NULL)
        uninstrumented_add_command(&programs, subject->command[0], subject->folder);
    for (size_t i = 0; i < programs.count; i++) {
        APPEND(observation->programs, observation->program_count,
               (struct program_run){.program = code_of_uninstrumented(&programs.items[i])});
        names_add(&observation->notes, programs.items[i].reason);
    }
    uninstrumented_free(&programs);
}

/* Of the latest collections in the process where they were slowest. */
static uint64_t mean_collection_ns(const struct tree *tree)
{
    uint64_t slowest = 0;
    for (size_t i = 0; i < tree->count; i++) {
        const struct process *process = &tree->members[i].process;
        uint64_t sum = 0;
        for (size_t k = 0; k < process->event_count; k++)
            if (process->events[k].entry.duration_ns != JOURNAL_RUNNING)
                sum += process->events[k].entry.duration_ns;
        if (process->event_count > 0 && sum / process->event_count > slowest)
            slowest = sum / process->event_count;
    }
    return slowest;
}

void read_journals(struct observation *observation, const struct tree *tree,
                   const struct subject *subject, const struct schedule *schedule)
{
    struct scheduled_settings filled;
    subject_settings(subject, schedule, &filled);
    const struct settings *settings = &filled.settings;
    bool takes_loading = settings_parsed(settings).loading.number;

    spots_mark(observation->tests);
    for (const struct member *member = tree->members; member < tree->members + tree->count;
         member++) {
        const struct process *process = &member->process;
        read_tests(observation, process);
        if ((process->header.flags & (JOURNAL_EXCLUDED | JOURNAL_AWAITS_LIBRARY)) ||
            is_fork_before_exec(member))
            continue;
        read_program(observation, process, settings);
        if (collector_of(process, settings) != NULL)
            read_spots(observation, process, collector_of(process, settings), takes_loading);
        read_notes(observation, member);
        count_if_failed(observation, member);
    }

    bool was_to_collect = schedule->everywhere || schedule->spots.count > 0;
    bool lacks_asked = settings->callback != NULL && observation->spot_count == 0;
    bool only_counts = settings->callback == NULL && strcmp(collector_name(settings), "none") == 0;
    if (schedule->mode != RUN_IDLE && (collections_of(observation) == 0 || only_counts) &&
        (was_to_collect || lacks_asked || observation->program_count == 0))
        observation->why_unstressed = why_unstressed(tree, settings, subject->command[0]);
    read_uninstrumented(observation, tree, subject);
    observation->why_incomplete = why_incomplete(tree);
    observation->collection_ns = mean_collection_ns(tree);
}
