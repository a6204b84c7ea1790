#include "cli/hunt/search/internal.h"

#include "core/patterns.h"

static struct code_coverage *entry_for(struct verdict *verdict, const struct code *code)
{
    for (size_t i = 0; i < verdict->code_count; i++)
        if (verdict->code[i].code == code)
            return &verdict->code[i];
    APPEND(verdict->code, verdict->code_count, (struct code_coverage){.code = code});
    return &verdict->code[verdict->code_count - 1];
}

static void add_collections(struct code_coverage *entry, uint64_t collections, enum kind kind)
{
    entry->collections += collections;
    if (collections > 0)
        entry->kinds |= KIND_BIT(kind);
}

/* An extension gets the collections at its own sites, and other code all those of its process. */
static void add_loaded(struct verdict *verdict, const struct program_run *run,
                       const struct code *code, bool is_stressed)
{
    if (!is_under_test(code, verdict->focus))
        return;
    struct code_coverage *entry = entry_for(verdict, code);
    entry->has_requests |= run->allocations > 0;
    if (is_stressed && !code->is_extension)
        add_collections(entry, run->collections, run->kind);
}

static void note_other_kind(struct search *search, const struct program_run *run)
{
    unsigned asked = search->options->kinds;
    if (asked == 0 || asked == KIND_BIT(run->kind) || run->kinds == 0)
        return;
    char *note = formatted("%s has no %s collection, so it ran %s instead", run->collector,
                           kind_names[__builtin_ctz(asked)], kind_names[run->kind]);
    names_add(&search->verdict->notes, note);
    free(note);
}

/* Returns the kind that the target's collector really ran. */
static enum kind add_programs(struct search *search, const struct target *target,
                              const struct observation *observation)
{
    struct verdict *verdict = search->verdict;
    enum kind kind = KIND_MAJOR;
    for (const struct program_run *run = observation->programs;
         run < observation->programs + observation->program_count; run++) {
        bool is_stressed = run->collector != NULL && strcmp(run->collector, target->collector) == 0;
        add_loaded(verdict, run, run->program, is_stressed);
        for (size_t i = 0; i < run->library_count; i++)
            add_loaded(verdict, run, run->libraries[i], is_stressed);
        if (!is_stressed || run->collections == 0)
            continue;
        kind = run->kind;
        verdict->collections += run->collections;
        names_add(&verdict->collectors, run->collector);
        note_other_kind(search, run);
        if (strcmp(run->collector, "purge") == 0)
            names_add(&verdict->notes, "purge checks nothing: it only releases free memory; to "
                                       "check a C heap, give --collector heap");
    }
    return kind;
}

void coverage_add(struct search *search, const struct target *target,
                  const struct observation *observation)
{
    struct verdict *verdict = search->verdict;
    enum kind kind = add_programs(search, target, observation);
    spots_mark(search->collected);
    for (const struct spot_count *count = observation->spots;
         count < observation->spots + observation->spot_count; count++) {
        const struct code *code = site_anchor(count->spot->site).code;
        if (strcmp(count->collector, target->collector) != 0)
            continue;
        if (count->collections > 0)
            spots_add_unmarked(&search->collected, count->spot);
        if (!is_under_test(code, verdict->focus))
            code = count->spot->site->call.code;
        if (is_under_test(code, verdict->focus) && code->is_extension) {
            entry_for(verdict, code)->was_visited = true;
            add_collections(entry_for(verdict, code), count->collections, kind);
        }
    }
    for (size_t i = 0; i < observation->notes.count; i++)
        names_add(&verdict->notes, observation->notes.items[i]);
    if (search->why_unstressed == NULL && observation->why_unstressed != NULL)
        search->why_unstressed = copy_of(observation->why_unstressed);
}

/* NULL if nothing keeps a collector from it. */
static char *obstacle_of(const struct search *search, const struct code *code)
{
    if (code->obstacle != NULL)
        return copy_of(code->obstacle);
    if (code->unforced_runtime == NULL || search->options->has_collector)
        return NULL;
    return formatted("%s runs on %s, whose collector gcstress cannot force; --collector heap "
                     "checks its C heap alone",
                     code->name, code->unforced_runtime);
}

void coverage_add_obstacles(struct search *search, const struct program_run *runs, size_t count)
{
    for (const struct program_run *run = runs; run < runs + count; run++) {
        char *obstacle = obstacle_of(search, run->program);
        if (obstacle != NULL && runs_code_under_test(run, search->verdict->focus))
            entry_for(search->verdict, run->program);
        free(obstacle);
    }
}

void coverage_finish(struct search *search)
{
    struct verdict *verdict = search->verdict;
    verdict->site_count = distinct_sites(search->collected);
    for (size_t i = 0; i < verdict->code_count; i++) {
        struct spot_list own = {0};
        for (size_t k = 0; k < search->collected.count; k++)
            if (site_anchor(search->collected.items[k]->site).code == verdict->code[i].code)
                APPEND(own.items, own.count, search->collected.items[k]);
        verdict->code[i].places = distinct_places(own);
        free(own.items);
    }
}

static char *unmatched_pattern(const struct search *search)
{
    const struct verdict *verdict = search->verdict;
    const char *rest = search->options->patterns;
    for (char pattern[PATTERN_SIZE]; rest != NULL && patterns_next(&rest, pattern);) {
        bool is_matched = false;
        for (size_t i = 0; i < verdict->code_count; i++)
            is_matched |= focus_pattern_matches(pattern, verdict->code[i].code);
        if (!is_matched)
            return formatted("the command loaded no library or program that matches --focus '%s'",
                             pattern);
    }
    return NULL;
}

/* Beside code that was stressed, these are no gap: a program that requests no memory, an extension
 * that a dependency loads and never calls, and code that is another shard's work. */
static bool is_excused(const struct search *search, const struct code_coverage *entry)
{
    if (search->options->shards > 1)
        return true;
    if (search->verdict->focus == FOCUS_NAMED)
        return false;
    if (!entry->code->is_extension)
        return !entry->has_requests;
    return !entry->was_visited && search->verdict->focus != FOCUS_OWN;
}

static char *why_uncollected(const struct search *search, const struct code *code)
{
    if (search->verdict->collections == 0 && search->why_unstressed != NULL)
        return copy_of(search->why_unstressed);
    return formatted(
        "no collection ran in %s%s; if it is not what you test, name that with --focus",
        code->is_extension ? "or just after a call of " : "", code->name);
}

const char *coverage_gap(const struct search *search, bool is_complete)
{
    const struct verdict *verdict = search->verdict;
    char *gap = NULL;
    bool any_was_stressed = false;
    for (size_t i = 0; i < verdict->code_count; i++) {
        any_was_stressed |= verdict->code[i].collections > 0;
        if (gap == NULL)
            gap = obstacle_of(search, verdict->code[i].code);
    }
    if (gap != NULL || !is_complete || search->has_lost_journals)
        return gap;
    if (search->is_idle_shard)
        return "this shard has none of the work; use fewer shards";
    if (verdict->code_count == 0 && search->why_unstressed != NULL)
        return search->why_unstressed;

    gap = unmatched_pattern(search);
    for (size_t i = 0; i < verdict->code_count && gap == NULL; i++)
        if (verdict->code[i].collections == 0 &&
            !(any_was_stressed && is_excused(search, &verdict->code[i])))
            gap = why_uncollected(search, verdict->code[i].code);
    if (gap == NULL && !any_was_stressed)
        return "the command ran only shells and tools; name the code to stress with --focus";
    return gap;
}
