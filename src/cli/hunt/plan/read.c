#include "cli/hunt/plan/plan.h"

#include "cli/base/fail.h"
#include "cli/base/seconds.h"
#include "cli/hunt/exec/catalog.h"
#include "cli/usage/guess.h"
#include "core/quantity.h"
#include "core/test.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { RUNS_LIMIT = 1000000 };

static const char *plan_path;

static _Noreturn void refuse(const char *key, const char *expected)
{
    fail("%s: \"%s\" must be %s", plan_path, key, expected);
}

/* NULL for a member that is missing or null. */
static json_t *member(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static json_t *object_at(const json_t *object, const char *key)
{
    json_t *value = member(object, key);
    if (value != NULL && !json_is_object(value))
        refuse(key, "an object");
    return value;
}

static bool truth_at(const json_t *object, const char *key)
{
    json_t *value = member(object, key);
    if (value != NULL && !json_is_boolean(value))
        refuse(key, "true or false");
    return json_is_true(value);
}

static unsigned count_at(const json_t *object, const char *key, unsigned most)
{
    json_t *value = member(object, key);
    double number = json_number_value(value);
    if (value != NULL &&
        (!json_is_number(value) || number < 0 || number > most || number != (unsigned)number))
        refuse(key, formatted("a whole number from 0 to %u", most));
    return (unsigned)number;
}

/* A string, or the list of its bytes. NULL for anything else. */
static const char *text_of(const json_t *value)
{
    if (!json_is_array(value))
        return json_string_value(value);
    char *text = allocate(json_array_size(value) + 1, 1);
    for (size_t i = 0; i < json_array_size(value); i++) {
        json_int_t byte = json_integer_value(json_array_get(value, i));
        if (byte < 1 || byte > UCHAR_MAX) {
            free(text);
            return NULL;
        }
        text[i] = (char)byte;
    }
    return text;
}

static const char *text_at(const json_t *object, const char *key)
{
    const json_t *value = member(object, key);
    const char *text = text_of(value);
    if (value != NULL && text == NULL)
        refuse(key, "a string");
    return text;
}

/* People write 4096 as readily as "4096". */
static const char *value_at(const json_t *object, const char *key)
{
    const json_t *value = member(object, key);
    if (json_is_integer(value))
        return formatted("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value))
        return formatted("%.15g", json_real_value(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "on" : "off";
    return text_at(object, key);
}

static void check_format(const json_t *json)
{
    if (member(json, "format") == NULL)
        fail("%s: it has no \"format\", so it is not a plan", plan_path);
    if (!json_is_number(member(json, "format")))
        refuse("format", "a number, with no quotes");
    unsigned format = count_at(json, "format", INT_MAX);
    if (format != PLAN_FORMAT)
        fail("%s: its \"format\" is %u, and this gcstress reads format %d", plan_path, format,
             PLAN_FORMAT);
}

static char **read_command(const json_t *json)
{
    static const char expected[] = "a list of words, as in [\"ruby\", \"test.rb\"]";
    const json_t *words = member(json, "command");
    size_t count = json_array_size(words);
    if (count == 0)
        refuse("command", expected);
    char **command = allocate(count + 1, sizeof *command);
    for (size_t i = 0; i < count; i++) {
        const char *word = text_of(json_array_get(words, i));
        if (word == NULL)
            refuse("command", expected);
        command[i] = copy_of(word);
    }
    return command;
}

static void set_option(struct settings *settings, const char *key, const char *value)
{
    struct guess guess = {.typed = key};
    for (size_t i = 0; i < OPTION_ROWS; i++) {
        if (strcmp(option_rows[i].field, key) != 0) {
            guess_consider(&guess, option_rows[i].field);
            continue;
        }
        char *refusal = setting_refusal(&option_rows[i], key, value != NULL ? value : "");
        if (refusal != NULL)
            fail("%s: %s", plan_path, refusal);
        settings->rows[i] = value;
        return;
    }
    if (guess.best != NULL)
        fail("%s: there is no option \"%s\"; did you mean \"%s\"?", plan_path, key, guess.best);
    fail("%s: there is no option \"%s\"", plan_path, key);
}

static struct settings read_settings(const json_t *json)
{
    struct settings settings = {HUNTING_SETTINGS};
    json_t *given = object_at(json, "options"), *value;
    const char *key;
    json_object_foreach(given, key, value)
    {
        if (strcmp(key, "allocator") == 0)
            settings.allocator = text_at(given, key);
        else if (is_plan_option(key))
            set_option(&settings, key, value_at(given, key));
        else
            fail("%s: \"%s\" cannot be among its \"options\"", plan_path, key);
    }
    if (text_at(json, "kind") == NULL)
        refuse("kind", "a kind of collection, such as \"major\"");
    set_option(&settings, "kind", text_at(json, "kind"));
    return settings;
}

static void read_variables(const json_t *json, const char *key, struct variable **variables,
                           size_t *count)
{
    enum { VARIABLES_LIMIT = 100 };
    json_t *given = object_at(json, key), *value;
    const char *name;
    if (json_object_size(given) > VARIABLES_LIMIT)
        refuse(key, formatted("at most %d variables", VARIABLES_LIMIT));
    json_object_foreach(given, name, value)
    {
        if (name[0] == '\0' || strchr(name, '=') != NULL || strncmp(name, "LD_", 3) == 0 ||
            strncmp(name, "STRESS_", 7) == 0)
            fail("%s: \"%s\" cannot set a variable named \"%s\"", plan_path, key, name);
        if (!json_is_null(value))
            APPEND(*variables, *count, (struct variable){name, value_at(given, name)});
    }
}

static bool parse_id(const json_t *value, uint64_t *number)
{
    const char *id = json_string_value(value);
    size_t length = id != NULL ? trim_spaces(&id, strlen(id)) : 0;
    return length > 0 && parse_site_id(id, length, number);
}

/* A test is its name, or an object with an id if the name was too long to keep whole. */
static struct known_test *test_of(const json_t *value, const char *key)
{
    if (value == NULL)
        return NULL;
    const char *name = text_of(json_is_object(value) ? member(value, "name") : value);
    uint64_t id = name != NULL ? test_id(name) : 0;
    if (name == NULL || (json_is_object(value) && !parse_id(member(value, "id"), &id)))
        refuse(key, "the name of a test, or a list of such names where it lists several");
    return test_with_id(id, name);
}

static const json_t *list_at(const json_t *object, const char *key)
{
    const json_t *list = member(object, key);
    if (list != NULL && !json_is_array(list))
        refuse(key, "a list");
    return list;
}

static struct spot_list read_tests(const json_t *json, const char *key)
{
    const json_t *names = list_at(json, key);
    struct spot_list tests = {0};
    spots_mark(tests);
    for (size_t i = 0; i < json_array_size(names); i++)
        spots_add_unmarked(&tests, &test_of(json_array_get(names, i), key)->itself);
    return tests;
}

static void read_spared(struct schedule *schedule, const json_t *json)
{
    const json_t *paths = list_at(json, "spared");
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = text_of(json_array_get(paths, i));
        if (path == NULL)
            refuse("spared", "a list of paths");
        APPEND(schedule->spared, schedule->spared_count, path);
    }
}

static struct landmark read_landmark(const json_t *site, size_t number)
{
    struct landmark landmark = {0};
    if (!parse_id(json_is_object(site) ? member(site, "id") : site, &landmark.id))
        fail("%s: site %zu of \"sites\" needs an \"id\": a string of up to 16 hexadecimal digits",
             plan_path, number);
    landmark.test = test_of(member(site, "test"), "test");
    landmark.is_after_call = truth_at(site, "after_call");
    landmark.script = text_at(site, "script");
    landmark.source = text_at(site, "source");
    landmark.native = text_at(site, "native");
    landmark.module = text_at(site, "module");
    landmark.function = text_at(site, "function");
    landmark.file = text_at(site, "file");
    landmark.build = text_at(site, "build");
    landmark.in_extension =
        member(site, "extension") != NULL ? truth_at(site, "extension") : landmark.function != NULL;
    return landmark;
}

static void read_landmarks(struct plan *plan, const json_t *json)
{
    const json_t *sites = member(json, "sites");
    size_t described = 0;
    if (!json_is_array(sites))
        refuse("sites", "a list");
    for (size_t i = 0; i < json_array_size(sites); i++) {
        struct landmark landmark = read_landmark(json_array_get(sites, i), i + 1);
        plan->schedule.in_any_test &= landmark.test == NULL;
        described += landmark_is_described(&landmark);
        APPEND(plan->landmarks, plan->landmark_count, landmark);
    }
    if (described > PLAN_DESCRIBED_SITES)
        fail("%s: %zu \"sites\" have more than an \"id\", and the limit is %d", plan_path,
             described, PLAN_DESCRIBED_SITES);
}

static struct tally read_tally(const json_t *failure, const char *failed, const char *runs)
{
    unsigned all = count_at(failure, runs, RUNS_LIMIT);
    return (struct tally){count_at(failure, failed, all), all};
}

/* A plan that does not name its program has it in the stacks of its fault. */
static void read_program(struct plan *plan, const json_t *failure)
{
    const json_t *stack = member(object_at(failure, "fault"), "allocated");
    if (text_at(failure, "program") != NULL)
        APPEND(plan->programs, plan->program_count,
               (struct failed_code){text_at(failure, "program"), text_at(failure, "file")});
    for (size_t i = 0; member(failure, "program") == NULL && i < json_array_size(stack); i++) {
        const json_t *frame = json_array_get(stack, i);
        if (text_at(frame, "module") != NULL)
            APPEND(plan->programs, plan->program_count,
                   (struct failed_code){text_at(frame, "module"), text_at(frame, "file")});
    }
}

static void read_failure(struct plan *plan, const json_t *json)
{
    static const char *const words[] = PLAN_HOW_WORDS;
    const json_t *failure = object_at(json, "failure");
    if (failure == NULL)
        return;
    const char *how = text_at(failure, "how");
    size_t length = how != NULL ? trim_spaces(&how, strlen(how)) : 0;
    for (enum how each = ENDED_BY_STATUS; each < COUNT_OF(words); each++)
        if (length > 0 && is_word(how, length, words[each]))
            plan->ending.how = each;
    if (!is_failure(plan->ending))
        refuse("how", "\"status\", \"signal\", \"hang\", \"assertion\" or \"fault\"");
    plan->test = test_of(member(failure, "test"), "test");
    read_program(plan, failure);
    plan->ending.code = (int)count_at(failure, "code", UCHAR_MAX);
    if (plan->ending.code == 0 && plan->ending.how < ENDED_BY_HANG && plan->test == NULL)
        refuse("code", "the number of the exit status or of the signal, and not 0");
    plan->tally = read_tally(failure, "failed", "runs");
    plan->plain_tally = read_tally(failure, "plain_failed", "plain_runs");
}

static double read_time_limit(const json_t *json)
{
    const char *typed = value_at(json, "time_limit");
    return typed != NULL ? parse_seconds(formatted("%s: \"time_limit\"", plan_path), typed) : NEVER;
}

/* The name is relative to the plan, so that the two can move together. */
static char *read_input(const json_t *json)
{
    const char *name = text_at(json, "input");
    if (name == NULL)
        return NULL;
    int folder_length = name[0] == '/' ? 0 : (int)(basename(plan_path) - plan_path);
    return formatted("%.*s%s", folder_length, plan_path, name);
}

struct plan plan_read(const char *path)
{
    plan_path = path;
    const json_t *json = document_read(path);
    check_format(json);

    struct plan plan = {.subject = {.command = read_command(json), .jobs = 1}};
    struct subject *subject = &plan.subject;
    subject->settings = read_settings(json);
    subject->folder = text_at(json, "folder") != NULL ? text_at(json, "folder") : ".";
    subject->keeps_aslr = truth_at(json, "aslr");
    subject->time_limit = read_time_limit(json);
    read_variables(json, "seeds", &subject->variables, &subject->variable_count);

    struct schedule *schedule = &plan.schedule;
    schedule->kind = (enum kind)settings_parsed(&subject->settings).kind.number;
    schedule->everywhere = truth_at(json, "everywhere");
    schedule->spots = read_tests(json, "tests");
    schedule->test = schedule->spots.count > 0 ? schedule->spots.items[0]->test : NULL;
    schedule->skipped = read_tests(json, "skipped");
    schedule->in_any_test = member(json, "tests") == NULL && member(json, "skipped") == NULL;
    read_spared(schedule, json);
    plan.hunted_in = text_at(json, "hunted_in");
    plan.input = read_input(json);
    read_variables(json, "load_paths", &plan.load_paths, &plan.load_path_count);
    read_landmarks(&plan, json);
    read_failure(&plan, json);
    return plan;
}
