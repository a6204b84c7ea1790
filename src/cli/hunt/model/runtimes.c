#include "cli/hunt/model/runtimes.h"

#include "cli/base/memory.h"
#include "core/patterns.h"

#include <string.h>

#define GENERAL_HINT                                                                               \
    "Look for a value that is held across an allocation here and is not a root, so that the "      \
    "collector cannot see it."

/* For a collector with no row, such as a callback. */
enum { GENERAL_COST_US = 500, GENERAL_ALLOCATION_NS = 600 };

enum fact_type {
    FACT_ROW,
    FACT_HINT,
    FACT_COST,
    FACT_ALLOCATION,
    FACT_SEEDS,
    FACT_ONLY_CHECKS,
    FACT_PIN,
    FACT_LOAD_PATH,
    FACT_LIBRARIES,
    FACT_BUNDLED,
    FACT_CRASH_REPORT,
    FACT_NOISE,
};

/* A row becomes its name, followed by its facts. */
static const struct fact {
    enum fact_type type;
    enum kind kind;
    const char *name, *text;
    unsigned fixed_us, object_ns, seeds;
} facts[] = {
#define COLLECTOR(row, ...) {FACT_ROW, .name = #row}, __VA_ARGS__
#define HINT(of, hint) {FACT_HINT, KIND_##of, .text = (hint)},
#define COST(of, us, ns) {FACT_COST, KIND_##of, .fixed_us = (us), .object_ns = (ns)},
#define ALLOCATION(ns) {FACT_ALLOCATION, KIND_MAJOR, .object_ns = (ns)},
#define SEEDS(of, count) {FACT_SEEDS, KIND_##of, .seeds = (count)},
#define ONLY_CHECKS {FACT_ONLY_CHECKS, .kind = KIND_MAJOR},
#define PIN(variable, value) {FACT_PIN, .name = (variable), .text = (value)},
#define LOAD_PATH(variable) {FACT_LOAD_PATH, .name = (variable)},
#define LIBRARIES(part) {FACT_LIBRARIES, .text = (part)},
#define BUNDLED(patterns) {FACT_BUNDLED, .text = (patterns)},
#define CRASH_REPORT(start) {FACT_CRASH_REPORT, .text = (start)},
#define NOISE(part) {FACT_NOISE, .text = (part)},
#include "collectors/collectors.def"
};

static const struct fact *next_fact(size_t *cursor, enum fact_type type)
{
    while (*cursor < COUNT_OF(facts))
        if (facts[(*cursor)++].type == type)
            return &facts[*cursor - 1];
    return NULL;
}

/* A collector's fact for a kind, or else for a major collection, or else NULL. */
static const struct fact *fact_for(const char *collector, enum fact_type type, enum kind kind)
{
    const struct fact *for_major = NULL;
    const char *row = "";
    for (const struct fact *fact = facts; fact < facts + COUNT_OF(facts); fact++) {
        if (fact->type == FACT_ROW)
            row = fact->name;
        if (fact->type != type || strcmp(row, collector) != 0)
            continue;
        if (fact->kind == kind)
            return fact;
        if (fact->kind == KIND_MAJOR)
            for_major = fact;
    }
    return for_major;
}

const char *hint_for(const char *collector, enum kind kind)
{
    const struct fact *hint = fact_for(collector, FACT_HINT, kind);
    return hint != NULL ? hint->text : GENERAL_HINT;
}

uint64_t collection_cost(const char *collector, enum kind kind, uint64_t live_objects)
{
    const struct fact *cost = fact_for(collector, FACT_COST, kind);
    return cost != NULL ? cost->fixed_us + cost->object_ns * live_objects / 1000 : GENERAL_COST_US;
}

uint64_t allocation_cost(const char *collector)
{
    const struct fact *cost =
        collector != NULL ? fact_for(collector, FACT_ALLOCATION, KIND_MAJOR) : NULL;
    return cost != NULL ? cost->object_ns : GENERAL_ALLOCATION_NS;
}

unsigned seeds_of_kind(const char *collector, enum kind kind)
{
    const struct fact *fact = fact_for(collector, FACT_SEEDS, kind);
    return fact != NULL && fact->kind == kind ? fact->seeds : 1;
}

bool only_checks(const char *collector)
{
    return fact_for(collector, FACT_ONLY_CHECKS, KIND_MAJOR) != NULL;
}

const char *collector_in_row(unsigned row)
{
    /* Row 0 is "auto", which collectors.def leaves out. */
    const struct fact *fact = NULL;
    for (size_t cursor = 0; row > 0 && (fact = next_fact(&cursor, FACT_ROW)) != NULL;)
        row--;
    return fact != NULL ? fact->name : NULL;
}

static struct variable next_variable(size_t *cursor, enum fact_type type)
{
    const struct fact *fact = next_fact(cursor, type);
    return fact != NULL ? (struct variable){fact->name, fact->text} : (struct variable){0};
}

struct variable next_seed(size_t *cursor)
{
    return next_variable(cursor, FACT_PIN);
}

struct variable next_load_path(size_t *cursor)
{
    return next_variable(cursor, FACT_LOAD_PATH);
}

static const char *find_any(const char *text, size_t length, enum fact_type type)
{
    const char *found = NULL;
    const struct fact *fact;
    for (size_t cursor = 0; found == NULL && (fact = next_fact(&cursor, type)) != NULL;)
        found = memmem(text, length, fact->text, strlen(fact->text));
    return found;
}

const char *crash_report_in(const char *text, size_t length)
{
    return find_any(text, length, FACT_CRASH_REPORT);
}

bool is_noise(const char *line)
{
    return find_any(line, strlen(line), FACT_NOISE) != NULL;
}

bool is_installed(const char *path)
{
    return find_any(path, strlen(path), FACT_LIBRARIES) != NULL;
}

bool is_bundled_extension(const char *path)
{
    const struct fact *fact;
    for (size_t cursor = 0; (fact = next_fact(&cursor, FACT_BUNDLED)) != NULL;)
        if (patterns_match_file(fact->text, basename(path), path))
            return true;
    return false;
}
