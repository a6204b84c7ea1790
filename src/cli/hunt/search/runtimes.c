#include "cli/hunt/search/runtimes.h"

#include "cli/base/memory.h"

#include <stdlib.h>
#include <string.h>

#define GENERAL_HINT                                                                               \
    "Something was still in use when the collector could no longer reach it. Look for a value "    \
    "that is held across an allocation here, and is not a root."

enum { SEED_DIGITS = 20 };

enum fact_type {
    FACT_ROW,
    FACT_HINT,
    FACT_PIN,
    FACT_SHUFFLER,
    FACT_LOAD_PATH,
    FACT_LIBRARIES,
    FACT_CRASH_REPORT,
    FACT_NOISE,
};

/* A row becomes its name, followed by its facts. */
static const struct fact {
    enum fact_type type;
    enum kind kind;
    const char *name, *text, *shown, *argument;
} facts[] = {
#define COLLECTOR(row, ...) {FACT_ROW, .name = #row}, __VA_ARGS__
#define HINT(of, hint) {FACT_HINT, KIND_##of, .text = (hint)},
#define PIN(variable, value) {FACT_PIN, .name = (variable), .text = (value)},
#define SHUFFLER(variable, option, printed, word)                                                  \
    {FACT_SHUFFLER, .name = (variable), .text = (option), .shown = (printed), .argument = (word)},
#define LOAD_PATH(variable) {FACT_LOAD_PATH, .name = (variable)},
#define LIBRARIES(part) {FACT_LIBRARIES, .text = (part)},
#define CRASH_REPORT(start) {FACT_CRASH_REPORT, .text = (start)},
#define NOISE(part) {FACT_NOISE, .text = (part)},
#include "collectors/collectors.def"
};

static const struct fact *const facts_end = facts + LENGTH(facts);

const char *hint_for(const char *collector, enum kind kind)
{
    const char *row = "", *hint = GENERAL_HINT;
    for (const struct fact *fact = facts; fact < facts_end; fact++) {
        if (fact->type == FACT_ROW)
            row = fact->name;
        if (fact->type != FACT_HINT || strcmp(row, collector) != 0)
            continue;
        if (fact->kind == kind)
            return fact->text;
        if (fact->kind == KIND_MAJOR)
            hint = fact->text;
    }
    return hint;
}

void pin_seeds(struct subject *subject)
{
    for (const struct fact *fact = facts; fact < facts_end; fact++) {
        if (fact->type != FACT_PIN)
            continue;
        const char *own = getenv(fact->name);
        APPEND(subject->variables, subject->variable_count,
               (struct variable){fact->name, own != NULL && own[0] != '\0' ? own : fact->text});
    }
}

static bool pin_shuffler(struct subject *subject, const struct fact *shuffler, const char *seed,
                         int digits)
{
    const char *options = subject_variable(subject, shuffler->name);
    if (options != NULL && strstr(options, shuffler->text) != NULL)
        return false;
    char *pinned = formatted("%s%s%s%.*s", options != NULL ? options : "",
                             options != NULL ? " " : "", shuffler->text, digits, seed);
    APPEND(subject->variables, subject->variable_count, (struct variable){shuffler->name, pinned});
    return true;
}

void pin_shown_seeds(struct subject *subject, const struct output *output)
{
    for (const struct fact *fact = facts; fact < facts_end && output->bytes != NULL; fact++) {
        if (fact->type != FACT_SHUFFLER)
            continue;
        size_t length = strlen(fact->shown);
        const char *shown = memmem(output->bytes, output->length, fact->shown, length);
        size_t digits = shown != NULL ? strspn(shown + length, "0123456789") : 0;
        if (digits > 0 && digits <= SEED_DIGITS)
            pin_shuffler(subject, fact, shown + length, (int)digits);
    }
}

static bool has_argument(const struct tree *tree, const char *start)
{
    for (size_t i = 0; i < tree->count; i++)
        for (const char **word = tree->members[i].process.arguments; *word != NULL; word++)
            if (strncmp(basename(*word), start, strlen(start)) == 0)
                return true;
    return false;
}

bool pin_next_guess(struct subject *subject, const struct tree *tree, size_t *cursor)
{
    while (*cursor < LENGTH(facts)) {
        const struct fact *fact = &facts[(*cursor)++];
        if (fact->type == FACT_SHUFFLER && fact->argument != NULL &&
            has_argument(tree, fact->argument) && pin_shuffler(subject, fact, "1", 1))
            return true;
    }
    return false;
}

const char *next_load_path(size_t *cursor)
{
    while (*cursor < LENGTH(facts))
        if (facts[(*cursor)++].type == FACT_LOAD_PATH)
            return facts[*cursor - 1].name;
    return NULL;
}

const char *crash_report_in(const struct output *output)
{
    const char *start = NULL;
    for (const struct fact *fact = facts; fact < facts_end && start == NULL; fact++)
        if (fact->type == FACT_CRASH_REPORT)
            start = memmem(output->bytes, output->length, fact->text, strlen(fact->text));
    return start;
}

static bool holds_any(const char *text, enum fact_type type)
{
    for (const struct fact *fact = facts; fact < facts_end; fact++)
        if (fact->type == type && strstr(text, fact->text) != NULL)
            return true;
    return false;
}

bool is_noise(const char *line)
{
    return holds_any(line, FACT_NOISE);
}

bool is_installed_script(const char *path)
{
    return holds_any(path, FACT_LIBRARIES);
}
