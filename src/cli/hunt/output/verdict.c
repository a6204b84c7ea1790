#include "cli/hunt/output/verdict.h"

#include "cli/base/quote.h"
#include "cli/hunt/exec/progress.h"
#include "cli/hunt/output/parts.h"
#include "cli/hunt/plan/plan.h"
#include "cli/hunt/search/runtimes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { NAMES_SHOWN = 24, NOTES_SHOWN = 3 };

/* "a, b, c and 2 more" */
static char *listed(struct names names)
{
    struct draft draft;
    FILE *out = draft_open(&draft);
    for (size_t i = 0; i < names.count && i < NAMES_SHOWN; i++)
        fprintf(out, "%s%s", i > 0 ? ", " : "", names.items[i]);
    if (names.count > NAMES_SHOWN)
        fprintf(out, " and %zu more", names.count - NAMES_SHOWN);
    return draft_close(&draft);
}

static void print_names(FILE *out, const char *lead, struct names names)
{
    char *list = listed(names);
    if (names.count > 0)
        print_paragraph(out, "%s: %s.", lead, list);
    free(list);
}

/* The collector that the failing run stressed, which in a mixed tree is that of its first site. */
static const char *collector_of(const struct finding *finding)
{
    struct site_list sites = finding->schedule.sites;
    if (finding_fault(finding) != NULL)
        return finding_fault(finding)->header.collector;
    if (sites.count == 0)
        sites = finding->witness.visited;
    return sites.count > 0 ? sites.items[0]->collector : "";
}

static void print_sites(FILE *out, const struct finding *finding)
{
    struct site_list sites = finding->schedule.sites;
    if (finding->schedule.everywhere)
        fprintf(out, "\nIt takes %s collections, at sites whose ids change from run to run.\n",
                kind_names[finding->schedule.kind]);
    if (sites.count == 0)
        return;
    fprintf(out, "\nIt takes %s collections at ", kind_names[finding->schedule.kind]);
    if (sites.count < finding->first_sites)
        fprintf(out, "%zu of %zu sites", sites.count, finding->first_sites);
    else
        fprintf(out, "%zu site%s", sites.count, plural(sites.count));
    fprintf(out, "%s:\n", finding->is_reduced ? "" : " (the reduction was cut short)");
    for (size_t i = 0; i < sites.count && i < SITES_SHOWN; i++) {
        struct landmark landmark = landmark_of(sites.items[i]);
        print_landmark(out, &landmark);
    }
    if (sites.count > SITES_SHOWN)
        fprintf(out, "  and %zu more\n", sites.count - SITES_SHOWN);
}

static void print_rate(FILE *out, const char *lead, const struct search *search)
{
    const struct finding *finding = &search->finding;
    struct tally plain = baseline_tally(&search->baseline, finding->ending);
    char *ending = ending_label(finding->ending);
    fprintf(out, "%s%s in %u of %u runs, and in %u of %u without stress.\n", lead, ending,
            finding->tally.failed, finding->tally.runs, plain.failed, plain.runs);
    free(ending);
}

static void print_replay(FILE *out, const char *folder)
{
    bool needs_slash = folder[strlen(folder) - 1] != '/';
    char *path =
        formatted("%s%s%s" PLAN_NAME, folder[0] == '-' ? "./" : "", folder, needs_slash ? "/" : "");
    char *line = shell_words((const char *const[]){"gcstress", "replay", path, NULL});
    fprintf(out, "\nTo see it again: %s\n", line);
    free(line);
    free(path);
}

static void print_evidence(FILE *out, const struct finding *finding)
{
    print_sites(out, finding);
    print_fault(out, &finding->witness);
    print_output_end(out, &finding->witness.output);
}

static void print_found(FILE *out, const struct search *search)
{
    const struct finding *finding = &search->finding;
    print_rate(out, "Found: ", search);
    if (finding->schedule.sites.count == 0 && !finding->schedule.everywhere &&
        finding_fault(finding) == NULL)
        fputs("\nIt takes no added collection, only poison in freed memory.\n", out);
    print_evidence(out, finding);

    enum kind kind = finding->fails_under_major ? KIND_MAJOR : finding->schedule.kind;
    fputc('\n', out);
    print_paragraph(out, "%s", hint_for(collector_of(finding), kind));
}

static void print_coverage(FILE *out, const struct search *search)
{
    const struct coverage *coverage = &search->coverage;
    struct names kinds = {0}, unstressed = unstressed_extensions(coverage);
    for (enum kind kind = 0; kind < KINDS; kind++)
        if ((coverage->kinds & KIND_BIT(kind)) != 0)
            APPEND(kinds.items, kinds.count, (char *)kind_names[kind]);
    print_names(out, "Programs", coverage->programs);
    print_names(out, "Collectors", coverage->collectors);
    print_names(out, "Kinds", kinds);
    print_names(out, "Extensions stressed", coverage->stressed_extensions);
    print_names(out, "Extensions loaded but never stressed", unstressed);
    for (size_t i = 0; i < coverage->notes.count && i < NOTES_SHOWN; i++)
        print_paragraph(out, "Note: %s.", coverage->notes.items[i]);

    struct tally plain = baseline_failures(&search->baseline);
    if (plain.failed > 0)
        print_paragraph(out,
                        "The command failed %u of %u runs without stress. A bug that adds little "
                        "to that would be missed.",
                        plain.failed, plain.runs);
    free(kinds.items);
    free(unstressed.items);
}

static void print_totals(FILE *out, const char *lead, const struct search *search)
{
    const struct coverage *coverage = &search->coverage;
    fprintf(out, "%s%" PRIu64 " collection%s at %zu site%s, in %zu pass%s.\n", lead,
            coverage->collections, plural(coverage->collections), coverage->sites.count,
            plural(coverage->sites.count), search->pass_count, search->pass_count == 1 ? "" : "es");
}

/* On one line however long, since the first line also stands alone in a JUnit report. */
static void print_reason(FILE *out, const char *lead, const char *reason)
{
    fprintf(out, "%s: ", lead);
    put_printable(out, reason);
    fputs(".\n", out);
}

static void print_inconclusive(FILE *out, const struct search *search)
{
    print_reason(out, "Inconclusive", search->reason);
    if (is_failure(search->finding.ending)) {
        print_rate(out, "It was ", search);
        print_evidence(out, &search->finding);
    } else if (search->coverage.collections > 0) {
        print_totals(out, "So far: ", search);
        print_coverage(out, search);
    }
}

static void print_fails_anyway(FILE *out, const struct search *search)
{
    const struct trial *witness = &search->baseline.witness;
    struct tally plain = baseline_failures(&search->baseline);
    char *ending = ending_label(witness->ending);
    fprintf(out, "Fails without stress: %s, in %u of %u runs. Make it pass first.\n", ending,
            plain.failed, plain.runs);
    free(ending);
    if (plain.failed < plain.runs && !is_failure(search->baseline.endings[0]))
        print_paragraph(out, "It passed at first, so a run may have left files behind.");
    print_output_end(out, &witness->output);
}

char *verdict_text(const struct search *search, const char *out_folder)
{
    struct draft draft;
    FILE *out = draft_open(&draft);
    switch (search->outcome) {
    case OUTCOME_FOUND:
        print_found(out, search);
        break;
    case OUTCOME_CLEAN:
        print_totals(out, "Clean: ", search);
        print_coverage(out, search);
        break;
    case OUTCOME_FAILS_ANYWAY:
        print_fails_anyway(out, search);
        break;
    case OUTCOME_UNSTRESSED:
        print_reason(out, "Nothing was stressed",
                     search->unstressed != NULL ? search->unstressed : "no collection ran");
        break;
    default:
        print_inconclusive(out, search);
    }
    if (search_has_plan(search))
        print_replay(out, out_folder);
    return draft_close(&draft);
}
