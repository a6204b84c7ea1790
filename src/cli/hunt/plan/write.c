#include "cli/hunt/plan/plan.h"

#include "cli/base/fail.h"
#include "cli/base/files.h"
#include "cli/base/quote.h"
#include "cli/heap/fault.h"
#include "cli/hunt/search/runtimes.h"
#include "cli/read/labels.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SECONDS_DIGITS = 4 };

bool is_plan_option(const char *field)
{
    static const char *const others[] = {"kind", "sites", "journal", "summary"};
    for (size_t i = 0; i < LENGTH(others); i++)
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

static json_t *site_json(const struct known_site *site, bool described)
{
    char *id = formatted(SITE_ID, site->id);
    json_t *json = json_pack("{ss}", "id", id);
    free(id);
    if (!described)
        return json;
    struct landmark mark = landmark_of(site);
    json_object_update_new(
        json, json_pack("{so so so so so so so sb}", "script", json_text(mark.script), "native",
                        json_text(mark.native), "source", json_text(mark.source), "module",
                        json_text(mark.module), "function", json_text(mark.function), "file",
                        json_text(mark.file), "build", json_text(mark.build), "extension",
                        mark.in_extension));
    return json;
}

static json_t *sites_json(struct site_list sites)
{
    json_t *list = json_array();
    for (size_t i = 0; i < sites.count; i++)
        json_array_append_new(list, site_json(sites.items[i], sites.count <= PLAN_DESCRIBED_SITES));
    return list;
}

static json_t *failure_json(const struct search *search)
{
    static const char *const words[] = PLAN_HOW_WORDS;
    const struct finding *finding = &search->finding;
    struct tally plain = baseline_tally(&search->baseline, finding->ending);
    json_t *json =
        json_pack("{ss si si si si si}", "how", words[finding->ending.how], "code",
                  finding->ending.code, "failed", finding->tally.failed, "runs",
                  finding->tally.runs, "plain_failed", plain.failed, "plain_runs", plain.runs);
    struct fault fault;
    if (finding_fault(finding) != NULL && fault_read(finding_fault(finding), &fault))
        json_object_set_new(json, "fault", fault_json(&fault));
    return json;
}

static json_t *options_json(const struct search *search)
{
    struct scheduled_settings filled;
    subject_settings(search->subject, &search->finding.schedule, &filled);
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
    for (const char *name; (name = next_load_path(&cursor)) != NULL;)
        if (getenv(name) != NULL)
            json_object_set_new(json, name, exact_text(getenv(name)));
    return json;
}

static json_t *plan_json(const struct search *search, bool has_input)
{
    const struct subject *subject = search->subject;
    const struct schedule *schedule = &search->finding.schedule;
    char *here = getcwd(NULL, 0);
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"format", json_integer(PLAN_FORMAT)},
        {"command", command_json(subject->command)},
        {"kind", json_string(kind_names[schedule->kind])},
        {"sites", sites_json(schedule->sites)},
        {"everywhere", json_boolean(schedule->everywhere)},
        {"failure", failure_json(search)},
        {"folder", exact_text(subject->folder)},
        {"hunted_in", exact_text(here)},
        {"input", exact_text(has_input ? PLAN_INPUT_NAME : NULL)},
        {"time_limit", json_real(subject->time_limit)},
        {"aslr", json_boolean(subject->keeps_aslr)},
        {"seeds", seeds_json(subject)},
        {"load_paths", load_paths_json()},
        {"options", options_json(search)},
    };
    json_t *plan = checked(json_object());
    for (size_t i = 0; i < LENGTH(members); i++)
        json_object_set_new(plan, members[i].key, checked(members[i].value));
    free(here);
    return plan;
}

/* Whole or not at all, so that an earlier plan outlives a full disk. */
static void replace_file(const char *folder, const char *name, const char *bytes, size_t length)
{
    char *path = formatted("%s/%s", folder, name), *draft = formatted("%s.%d", path, getpid());
    FILE *file = fopen(draft, "wxe");
    if (file == NULL || fwrite(bytes, 1, length, file) != length || fclose(file) != 0 ||
        rename(draft, path) != 0) {
        char *cause = formatted("%m");
        unlink(draft);
        fail("cannot write %s: %s", path, cause);
    }
    free(draft);
    free(path);
}

void plan_write(const struct search *search, const char *folder)
{
    if (!make_folders(folder))
        fail("--out: cannot write in '%s': %m", folder);
    char *input = formatted("%s/" PLAN_INPUT_NAME, folder);
    json_t *plan = plan_json(search, input_save(&search->subject->input, input));
    char *json = checked(json_dumps(plan, JSON_INDENT(2) | JSON_REAL_PRECISION(SECONDS_DIGITS)));
    char *text = formatted("%s\n", json);

    const struct output *output = &search->finding.witness.output;
    replace_file(folder, PLAN_OUTPUT_NAME, output->bytes, output->length);
    replace_file(folder, PLAN_NAME, text, strlen(text));
    free(text);
    free(json);
    json_decref(plan);
    free(input);
}
