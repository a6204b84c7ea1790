#include "cli/hunt/output/output.h"

#include "cli/base/quote.h"
#include "cli/hunt/output/diagnosis.h"
#include "cli/hunt/output/progress.h"
#include "cli/read/suppressions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { NAMES_SHOWN = 12, NOTES_SHOWN = 4, TESTS_SHOWN = 20, OTHER_TESTS_SHOWN = 3 };

const char *const aside_names[] = {
    [ASIDE_FAILS_ANYWAY] = "fails-anyway",       [ASIDE_TIMING] = "timing",
    [ASIDE_MEASURES_MEMORY] = "measures-memory", [ASIDE_COUNTS_COLLECTIONS] = "counts-collections",
    [ASIDE_ENDS_STRESS] = "ends-stress",         [ASIDE_SUPPRESSED] = "suppressed",
};

static const char *const aside_reasons[] = {
    [ASIDE_FAILS_ANYWAY] = "fails without stress",
    [ASIDE_TIMING] = "fails on time alone, with no collection",
    [ASIDE_MEASURES_MEMORY] = "measures memory",
    [ASIDE_COUNTS_COLLECTIONS] = "reads the collector's counters",
    [ASIDE_ENDS_STRESS] = "ends all stress in its process",
    [ASIDE_SUPPRESSED] = "is suppressed",
};

static void print_rate(FILE *out, const char *lead, const struct finding *finding)
{
    char *ending = ending_label(finding->failure.ending);
    fprintf(out, "%s%s in %u of %u run%s", lead, ending, finding->tally.failed, finding->tally.runs,
            plural(finding->tally.runs));
    if (finding->plain_tally.runs > 0)
        fprintf(out, ", and in %u of %u without stress", finding->plain_tally.failed,
                finding->plain_tally.runs);
    fputs(".\n", out);
    free(ending);
}

static void print_sites(FILE *out, const struct finding *finding)
{
    const struct schedule *schedule = &finding->schedule;
    const char *kind = kind_names[schedule->kind];
    size_t sites = distinct_sites(schedule->spots), shown = 0, with_sites = 0;
    if (schedule->everywhere)
        fprintf(out, "\nIt takes %s collections, at sites whose ids change from run to run.\n",
                kind);
    else if (sites == 0 && finding_evidence(finding) != EVIDENCE_PROOF)
        fputs("\nIt takes no added collection, only poison in freed memory.\n", out);
    if (sites == 0)
        return;

    fprintf(out, "\nIt takes %s collections at %zu", kind, sites);
    if (sites < finding->first_sites)
        fprintf(out, " of %zu", finding->first_sites);
    fprintf(out, " site%s%s:\n",
            plural(sites > finding->first_sites ? sites : finding->first_sites),
            finding->is_reduced ? "" : " (the reduction was cut short)");
    for (size_t i = 0; i < schedule->spots.count; i++) {
        const struct spot *spot = schedule->spots.items[i];
        with_sites += spot->site != NULL;
        if (spot->site != NULL && shown < SITES_SHOWN) {
            struct landmark landmark = landmark_of(spot);
            print_landmark(out, &landmark);
            shown++;
        }
    }
    if (with_sites > shown)
        fprintf(out, "  and %zu more\n", with_sites - shown);
}

static void print_tests(FILE *out, const char *lead, struct spot_list spots,
                        const struct known_test *but)
{
    struct spot_list tests = {0};
    spots_mark(tests);
    for (size_t i = 0; i < spots.count; i++)
        if (spots.items[i]->test != NULL && spots.items[i]->test != but)
            spots_add_unmarked(&tests, &spots.items[i]->test->itself);
    if (tests.count > 0)
        fprintf(out, "\n%s\n", lead);
    for (size_t i = 0; i < tests.count && i < OTHER_TESTS_SHOWN; i++)
        print_line(out, "  ", tests.items[i]->test->name);
    if (tests.count > OTHER_TESTS_SHOWN)
        fprintf(out, "  and %zu more\n", tests.count - OTHER_TESTS_SHOWN);
    free(tests.items);
}

static void print_evidence(FILE *out, const struct finding *finding)
{
    const struct failure *failure = &finding->failure;
    print_sites(out, finding);
    if (failure->test != NULL)
        print_tests(out, "It fails only after these tests:", finding->schedule.spots,
                    failure->test);
    if (failure->ending.how != ENDED_BY_FAULT)
        print_excerpt(out, failure->message, &finding->output);
}

/* A hint for a kind other than major rests on a major collection having been harmless. */
static void print_hint(FILE *out, const struct finding *finding)
{
    enum kind kind = finding->schedule.kind;
    bool has_sites = finding->schedule.everywhere || distinct_sites(finding->schedule.spots) > 0;
    const char *seen = finding_evidence(finding) == EVIDENCE_RESULT
                           ? "Only the result changed: nothing crashed, and no poison showed. "
                           : "";
    fputc('\n', out);
    if (!has_sites || kind == KIND_MAJOR || (finding->kinds_failed & KIND_BIT(KIND_MAJOR)))
        print_paragraph(out, "%s%s", seen, hint_for(finding->collector, KIND_MAJOR));
    else if (finding->kinds_passed & KIND_BIT(KIND_MAJOR))
        print_paragraph(out, "%sA major collection in the same place does no harm. %s", seen,
                        hint_for(finding->collector, kind));
    else
        print_paragraph(
            out, "%sNo other kind of collection was tried there, so the sort of bug is not known.",
            seen);
}

static void print_plan(FILE *out, const struct finding *finding)
{
    if (finding->plan == NULL) {
        fputs("\nIts plan could not be saved.\n", out);
        return;
    }
    char *path = formatted("%s%s", finding->plan[0] == '-' ? "./" : "", finding->plan);
    char *line = shell_words((const char *const[]){"gcstress", "replay", path, NULL});
    fprintf(out, "\nTo see it again: %s\n", line);
    free(line);
    free(path);
}

static void print_suppression(FILE *out, const struct finding *finding)
{
    const struct code_frame *suspect = first_suspect(finding->diagnosis);
    const struct known_test *test = finding->failure.test;
    const char *native = suspect == NULL             ? NULL
                         : suspect->function != NULL ? suspect->function
                         : suspect->module != NULL   ? basename(suspect->module)
                                                     : NULL;
    bool by_test = test != NULL && (finding->other_tests.count == 0 || native == NULL);
    if (!by_test && native == NULL)
        return;
    char *line = by_test ? suppression_for(SUPPRESS_TEST, test->name)
                         : suppression_for(SUPPRESS_NATIVE, native);
    fprintf(out, "To accept it, give --suppressions a file with the line: %s\n", line);
    free(line);
}

static void print_finding(FILE *out, const struct finding *finding)
{
    const struct diagnosis *diagnosis = finding->diagnosis;
    const struct known_test *test = finding->failure.test;
    print_diagnosis(out, diagnosis, test != NULL ? test->name : NULL);
    print_sentences(out, diagnosis->advice);
    fputc('\n', out);
    print_rate(out, "Found: ", finding);
    print_evidence(out, finding);
    if (diagnosis->advice == NULL)
        print_hint(out, finding);
    print_tests(out, "These tests seem to fail by the same bug:", finding->other_tests, NULL);
    if (finding->tests_left_out > 0)
        print_paragraph(
            out, "%zu more test%s likely meet this bug, and will be hunted once it is fixed.",
            finding->tests_left_out, finding->tests_left_out == 1 ? " would" : "s would");
    print_plan(out, finding);
    print_suppression(out, finding);
}

char *finding_text(const struct finding *finding)
{
    struct memstream built;
    print_finding(memstream_open(&built), finding);
    return memstream_close(&built);
}

static void print_set_aside(FILE *out, const struct verdict *verdict)
{
    size_t count = verdict->set_aside_count;
    if (!verdict->has_tests && count > 0 && verdict->set_aside[0].why == ASIDE_SUPPRESSED)
        fputs("A failure was suppressed, and the sites that cause it were left out.\n", out);
    if (count == 0 || !verdict->has_tests)
        return;
    fprintf(out, "Set aside:\n");
    for (size_t i = 0; i < count && i < TESTS_SHOWN; i++) {
        const struct set_aside *aside = &verdict->set_aside[i];
        char *line = formatted(
            "%s: it %s", aside->test != NULL ? aside->test->name : "What runs outside the tests",
            aside_reasons[aside->why]);
        print_line(out, "  ", line);
        free(line);
    }
    if (count > TESTS_SHOWN)
        fprintf(out, "  and %zu more, which --json lists\n", count - TESTS_SHOWN);
}

/* The caller frees it. */
static char *kinds_label(unsigned kinds)
{
    struct memstream built;
    FILE *out = memstream_open(&built);
    for (enum kind kind = 0; kind < KINDS; kind++)
        if (kinds & KIND_BIT(kind))
            fprintf(out, "%s%s", ftell(out) > 0 ? ", " : "", kind_names[kind]);
    return memstream_close(&built);
}

static void print_code_under_test(FILE *out, const struct verdict *verdict)
{
    static const char *const choices[] = {
        [FOCUS_NAMED] = "as --focus names it",
        [FOCUS_OWN] = "from the working folder and the command line",
        [FOCUS_ADDED] = "which came with neither the runtime nor the test runner",
        [FOCUS_RUNTIME] = "the runtime itself, since no extension of yours was loaded",
        [FOCUS_INSTALLED] = "the programs that are no shells or tools",
        [FOCUS_TOOL] = "as nothing else ran",
    };
    if (verdict->code_count == 0)
        return;
    fprintf(out, "Code under test, %s:\n", choices[verdict->focus]);
    for (size_t i = 0; i < verdict->code_count && i < NAMES_SHOWN; i++) {
        const struct code_coverage *entry = &verdict->code[i];
        char *kinds = kinds_label(entry->kinds);
        char *places = entry->places > 0
                           ? formatted(" at %zu place%s", entry->places, plural(entry->places))
                           : copy_of("");
        char *line = entry->collections == 0
                         ? formatted("%s: no collection", entry->code->name)
                         : formatted("%s: %" PRIu64 " collection%s%s (%s)", entry->code->name,
                                     entry->collections, plural(entry->collections), places, kinds);
        print_line(out, "  ", line);
        free(line);
        free(places);
        free(kinds);
    }
    if (verdict->code_count > NAMES_SHOWN)
        fprintf(out, "  and %zu more, which --json lists\n", verdict->code_count - NAMES_SHOWN);
}

static void print_coverage(FILE *out, const struct verdict *verdict)
{
    print_code_under_test(out, verdict);
    for (size_t i = 0; i < verdict->collectors.count; i++)
        fprintf(out, "%s%s%s", i == 0 ? "Collectors: " : ", ", verdict->collectors.items[i],
                i + 1 == verdict->collectors.count ? ".\n" : "");
    print_set_aside(out, verdict);
    if (!verdict->has_tests && verdict->collections > 0)
        fputs("No test runner was recognised, so the command was hunted as one test.\n", out);
    for (size_t i = 0; i < verdict->notes.count && i < NOTES_SHOWN; i++)
        if (verdict->reason == NULL || strstr(verdict->reason, verdict->notes.items[i]) == NULL)
            print_paragraph(out, "Note: %s.", verdict->notes.items[i]);
    if (verdict->notes.count > NOTES_SHOWN)
        fprintf(out, "There are %zu more notes, which --json lists.\n",
                verdict->notes.count - NOTES_SHOWN);
    if (verdict->plain.failed > 0 && !verdict->has_tests)
        print_paragraph(out,
                        "The command failed %u of %u runs without stress. A bug that adds little "
                        "to that would be missed.",
                        verdict->plain.failed, verdict->plain.runs);
}

static void print_totals(FILE *out, const char *lead, const struct verdict *verdict)
{
    fprintf(out, "%s%" PRIu64 " collection%s at %zu site%s, in %zu pass%s", lead,
            verdict->collections, plural(verdict->collections), verdict->site_count,
            plural(verdict->site_count), verdict->pass_count, verdict->pass_count == 1 ? "" : "es");
    if (verdict->has_tests)
        fprintf(out, " over %zu test%s", verdict->test_count, plural(verdict->test_count));
    fputs(".\n", out);
}

/* On one line however long, since the first line also stands alone in a JUnit report. */
static void print_reason(FILE *out, const char *lead, const char *reason)
{
    fprintf(out, "%s: ", lead);
    put_printable(out, reason);
    fputs(".\n", out);
}

static void print_doubt(FILE *out, const struct finding *doubt)
{
    if (doubt == NULL)
        return;
    if (doubt->failure.test != NULL)
        print_line(out, "The test is ", doubt->failure.test->name);
    print_rate(out, "It was ", doubt);
    print_evidence(out, doubt);
    print_plan(out, doubt);
}

static void print_findings(FILE *out, const struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->finding_count; i++) {
        fputs(i > 0 ? "\n\n" : "", out);
        print_finding(out, &verdict->findings[i]);
    }
    if (!verdict->has_tests)
        return;
    char *lead = formatted("\n\n%zu finding%s, after ", verdict->finding_count,
                           plural(verdict->finding_count));
    print_totals(out, lead, verdict);
    free(lead);
    if (verdict->reached_limit)
        fputs("The hunt stopped at its limit, which --max-findings sets.\n", out);
    if (verdict->reason != NULL)
        print_reason(out, "Also", verdict->reason);
    print_coverage(out, verdict);
}

static void print_red_tests(FILE *out, const struct verdict *verdict)
{
    size_t red = 0;
    for (size_t i = 0; i < verdict->set_aside_count; i++)
        red +=
            verdict->set_aside[i].why == ASIDE_FAILS_ANYWAY && verdict->set_aside[i].test != NULL;
    if (red > 0)
        fprintf(out, "Fails without stress: %zu test%s.", red, plural(red));
    else
        fputs("Fails without stress: the command, outside its tests.", out);
    fputs(verdict->reason != NULL ? "\n" : " The other tests were hunted, and nothing was found.\n",
          out);
    if (verdict->reason != NULL)
        print_reason(out, "The hunt of the other tests is not complete", verdict->reason);
    print_totals(out, "They got ", verdict);
    print_coverage(out, verdict);
    if (red == 0)
        print_excerpt(out, NULL, &verdict->plain_output);
    else
        fputs("To accept such a test, give --suppressions a file with a line test:NAME.\n", out);
}

static void print_red_command(FILE *out, const struct verdict *verdict)
{
    char *ending = ending_label(verdict->plain_ending);
    fprintf(out, "Fails without stress: %s, in %u of %u runs. Make it pass first.\n", ending,
            verdict->plain.failed, verdict->plain.runs);
    free(ending);
    if (verdict->passed_at_first)
        print_paragraph(out, "It passed at first, so a run may have left files behind.");
    print_excerpt(out, NULL, &verdict->plain_output);
}

static void print_unfinished(FILE *out, const char *lead, const struct verdict *verdict)
{
    print_reason(out, lead, verdict->reason);
    if (verdict->collections > 0 && verdict->doubt == NULL)
        print_totals(out, "So far: ", verdict);
    if (verdict->doubt == NULL || verdict->has_tests)
        print_coverage(out, verdict);
    print_excerpt(out, NULL, &verdict->explained_output);
}

static void print_unused_suppressions(FILE *out)
{
    for (enum suppression_type type = SUPPRESS_TEST; type <= SUPPRESS_NATIVE; type++) {
        const char *line;
        for (size_t cursor = 0; (line = next_unused_suppression(type, &cursor)) != NULL;)
            print_line(out, "This suppression matched nothing: ", line);
    }
}

char *verdict_text(const struct verdict *verdict)
{
    struct memstream built;
    FILE *out = memstream_open(&built);
    if (verdict->finding_count > 0) {
        print_findings(out, verdict);
    } else if (verdict->status == STATUS_CLEAN) {
        print_totals(out, "Clean: ", verdict);
        print_coverage(out, verdict);
    } else if (verdict->status == STATUS_FAILS_ANYWAY) {
        (verdict->has_tests ? print_red_tests : print_red_command)(out, verdict);
    } else if (verdict->status == STATUS_UNSTRESSED) {
        print_unfinished(out,
                         verdict->collections > 0 ? "Not all was stressed" : "Nothing was stressed",
                         verdict);
    } else if (verdict->status == STATUS_INCONCLUSIVE) {
        print_unfinished(out, "Inconclusive", verdict);
    }
    print_doubt(out, verdict->doubt);
    if (verdict->status != STATUS_ERROR)
        print_unused_suppressions(out);
    return memstream_close(&built);
}
