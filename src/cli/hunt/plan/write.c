#include "cli/hunt/plan/plan.h"

#include "cli/base/quote.h"
#include "cli/read/labels.h"
#include "core/test.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool is_plan_option(const char *field)
{
    static const char *const others[] = {"kind", "sites", "journal", "summary"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(field, others[i]) == 0)
            return false;
    return true;
}

/* A word that must come back byte for byte. JSON has no string for what is not UTF-8. */
static json_t *exact_text(const char *text)
{
    if (text == NULL)
        return json_null();
    json_t *exact = json_string(text);
    if (exact != NULL)
        return exact;
    exact = json_array();
    for (; *text != '\0'; text++)
        json_array_append_new(exact, json_integer((unsigned char)*text));
    return exact;
}

static json_t *command_json(char *const *command)
{
    json_t *words = json_array();
    for (; *command != NULL; command++)
        json_array_append_new(words, exact_text(*command));
    return words;
}

static json_t *id_json(uint64_t id)
{
    return json_sprintf(SITE_ID, id);
}

static json_t *test_json(const struct known_test *test)
{
    if (test == NULL || test_id(test->name) == test->id)
        return exact_text(test != NULL ? test->name : NULL);
    return json_pack("{so so}", "id", id_json(test->id), "name", exact_text(test->name));
}

/* Each test of some spots once, after `first`. */
static json_t *tests_json(struct known_test *first, struct spot_list spots)
{
    struct spot_list tests = {0};
    json_t *list = json_array();
    spots_mark(tests);
    if (first != NULL)
        spots_add_unmarked(&tests, &first->itself);
    for (size_t i = 0; i < spots.count; i++)
        if (spots.items[i]->test != NULL)
            spots_add_unmarked(&tests, &spots.items[i]->test->itself);
    for (size_t i = 0; i < tests.count; i++)
        json_array_append_new(list, test_json(tests.items[i]->test));
    free(tests.items);
    return list;
}

static json_t *site_json(const struct spot *spot, bool described)
{
    json_t *json = json_pack("{so}", "id", id_json(spot->site->id));
    if (spot->test != NULL)
        json_object_set_new(json, "test", test_json(spot->test));
    if (!described)
        return json;
    struct landmark mark = landmark_of(spot);
    json_object_update_new(
        json, json_pack("{so so so so so so so sb sb}", "script", json_text(mark.script), "native",
                        json_text(mark.native), "source", json_text(mark.source), "module",
                        json_text(mark.module), "function", json_text(mark.function), "file",
                        json_text(mark.file), "build", json_text(mark.build), "extension",
                        mark.in_extension, "after_call", mark.is_after_call));
    return json;
}

static json_t *sites_json(struct spot_list spots)
{
    json_t *list = json_array();
    for (size_t i = 0; i < spots.count; i++)
        if (spots.items[i]->site != NULL)
            json_array_append_new(list,
                                  site_json(spots.items[i], spots.count <= PLAN_DESCRIBED_SITES));
    return list;
}

static json_t *failure_json(const struct finding *finding)
{
    static const char *const words[] = PLAN_HOW_WORDS;
    const struct failure *failure = &finding->failure;
    const struct code_frame *suspect = first_suspect(finding->diagnosis);
    const struct diagnosis *proof = failure->evidence == EVIDENCE_PROOF ? failure->diagnosis : NULL;
    json_t *json = json_pack(
        "{ss si so ss so so so si si si si}", "how", words[failure->ending.how], "code",
        failure->ending.code, "test", test_json(failure->test), "evidence",
        evidence_names[failure->evidence], "class",
        json_text(proof != NULL ? proof->class_name : NULL), "program",
        exact_text(failure->program != NULL ? failure->program->name : NULL), "file",
        exact_text(suspect != NULL && suspect->file != NULL ? basename(suspect->file) : NULL),
        "failed", finding->tally.failed, "runs", finding->tally.runs, "plain_failed",
        finding->plain_tally.failed, "plain_runs", finding->plain_tally.runs);
    if (proof != NULL && proof->heap_fault != NULL)
        json_object_set(json, "fault", proof->heap_fault);
    return json;
}

static json_t *spared_json(const struct schedule *schedule)
{
    json_t *list = json_array();
    for (size_t i = 0; i < schedule->spared_count; i++)
        json_array_append_new(list, exact_text(schedule->spared[i]));
    return list;
}

static json_t *options_json(const struct subject *subject, const struct schedule *schedule)
{
    struct scheduled_settings filled;
    subject_settings(subject, schedule, &filled);
    const struct settings *settings = &filled.settings;
    json_t *json = json_object();
    for (size_t i = 0; i < OPTION_ROWS; i++) {
        const char *value = settings->rows[i] != NULL ? settings->rows[i] : option_rows[i].fallback;
        if (is_plan_option(option_rows[i].field))
            json_object_set_new(json, option_rows[i].field, exact_text(value[0] ? value : NULL));
    }
    json_object_set_new(json, "allocator", exact_text(settings->allocator));
    return json;
}

static json_t *seeds_json(const struct subject *subject)
{
    json_t *json = json_object();
    for (size_t i = 0; i < subject->variable_count; i++)
        json_object_set_new(json, subject->variables[i].name,
                            exact_text(subject->variables[i].value));
    return json;
}

static json_t *load_paths_json(void)
{
    json_t *json = json_object();
    size_t cursor = 0;
    for (const char *name; (name = next_load_path(&cursor).name) != NULL;)
        if (getenv(name) != NULL)
            json_object_set_new(json, name, exact_text(getenv(name)));
    return json;
}

json_t *plan_json(const struct subject *subject, const struct finding *finding)
{
    const struct schedule *schedule = &finding->schedule;
    bool has_tests = finding->failure.test != NULL || schedule->skipped.count > 0;
    char *here = getcwd(NULL, 0);
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"format", json_integer(PLAN_FORMAT)},
        {"command", command_json(subject->command)},
        {"kind", json_string(kind_names[schedule->kind])},
        {"sites", sites_json(schedule->spots)},
        {"everywhere", json_boolean(schedule->everywhere)},
        {"tests",
         schedule->test != NULL ? tests_json(schedule->test, schedule->spots) : json_null()},
        {"skipped", has_tests ? tests_json(NULL, schedule->skipped) : json_null()},
        {"spared", spared_json(schedule)},
        {"failure", failure_json(finding)},
        {"folder", exact_text(subject->folder)},
        {"hunted_in", exact_text(here)},
        {"time_limit", subject->time_limit != NEVER ? json_real(subject->time_limit) : json_null()},
        {"aslr", json_boolean(subject->keeps_aslr)},
        {"seeds", seeds_json(subject)},
        {"load_paths", load_paths_json()},
        {"options", options_json(subject, schedule)},
    };
    json_t *plan = checked(json_object());
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(plan, members[i].key, checked(members[i].value));
    free(here);
    return plan;
}
