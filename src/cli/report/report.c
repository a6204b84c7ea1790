/* gcstress report: shows what a folder of journals holds, for a person or for a tool. */
#include "cli/base/fail.h"
#include "cli/heap/heap.h"
#include "cli/report/formats.h"
#include "cli/usage/subcommand.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_TRACE, FORMAT_PPROF };

static const char *const format_names[] = {
    [FORMAT_TEXT] = "text",
    [FORMAT_JSON] = "json",
    [FORMAT_TRACE] = "trace",
    [FORMAT_PPROF] = "pprof",
    NULL,
};

static struct flag_value format, output, top;

static const struct flag flags[] = {
    {.name = "format",
     .letter = 'f',
     .type = FLAG_WORD,
     .value_name = "FORMAT",
     .words = format_names,
     .fallback = "text",
     .meaning = "What to write. A trace opens in Perfetto; pprof needs the collector heap.",
     .value = &format},
    {.name = "output",
     .letter = 'o',
     .type = FLAG_FILE,
     .value_name = "FILE",
     .meaning = "Write here, and not to standard output.",
     .value = &output},
    {.name = "top",
     .type = FLAG_NUMBER,
     .value_name = "N",
     .least = 1,
     .most = UINT32_MAX,
     .fallback = "10",
     .meaning = "In text, how many threads and sites to show for each process.",
     .value = &top},
    {0},
};

static void read_journals(struct tree *tree, const char *folder)
{
    bool lists_events = format.number == FORMAT_JSON || format.number == FORMAT_TRACE;
    if (!tree_read(tree, folder, lists_events ? ALL_EVENTS : LAST_COLLECTIONS))
        fail("cannot read '%s': %m", folder);
    for (size_t i = 0; i < tree->problem_count; i++)
        tell("%s", tree->problems[i]);
    if (tree->count == 0 && tree->problem_count > 0)
        fail("no journal in '%s' can be read", folder);
    if (tree->count == 0)
        fail("there is no journal in '%s'; gcstress run --journal DIR keeps them", folder);
}

static void refuse_to_overwrite(const struct tree *tree, const char *path)
{
    struct stat target, journal;
    if (stat(path, &target) != 0)
        return;
    for (size_t i = 0; i < tree->count; i++)
        if (stat(tree->members[i].path, &journal) == 0 && journal.st_dev == target.st_dev &&
            journal.st_ino == target.st_ino)
            fail("--output: '%s' is one of the journals; name another file", path);
}

static FILE *open_output(const struct tree *tree)
{
    if (output.text == NULL || strcmp(output.text, "-") == 0) {
        if (format.number == FORMAT_PPROF && isatty(STDOUT_FILENO))
            fail("a profile is not text; give --output FILE, or redirect it");
        return stdout;
    }
    refuse_to_overwrite(tree, output.text);
    FILE *out = fopen(output.text, "we");
    if (out == NULL)
        fail("cannot write '%s': %m", output.text);
    return out;
}

/* The profile is made before the output is opened, so that a failure leaves an old file intact. */
static FILE *output_with_profile(const struct tree *tree)
{
    struct memstream built;
    heap_write_pprof(memstream_open(&built), tree);
    char *profile = memstream_close(&built);
    FILE *out = open_output(tree);
    fwrite(profile, 1, built.length, out);
    free(profile);
    return out;
}

static int report(struct invocation *invocation)
{
    heap_prepare(NULL);
    struct tree tree;
    read_journals(&tree, invocation->operand);

    FILE *out = format.number == FORMAT_PPROF ? output_with_profile(&tree) : open_output(&tree);
    if (format.number == FORMAT_TEXT)
        write_text(out, &tree, top.number);
    else if (format.number == FORMAT_JSON)
        write_json(out, &tree);
    else if (format.number == FORMAT_TRACE)
        write_trace(out, &tree);
    if (ferror(out) || fclose(out) != 0)
        fail("cannot write the report to %s: %m", output.text ? output.text : "standard output");
    tree_free(&tree);
    return EXIT_SUCCESS;
}

const struct subcommand report_subcommand = {
    .name = "report",
    .summary = "Read journals: as text, JSON, a Chrome trace or a heap profile.",
    .description =
        "Reads the journals in DIR, also of a process that is running or was killed. They come "
        "from gcstress run --journal DIR, or from STRESS_JOURNAL=DIR. A file that cannot be read "
        "gets a message, and the others are still reported.\n"
        "Functions and lines come from the modules on disk and their separate debug files. A "
        "module that is stripped, or was rebuilt since the run, shows as module+offset.",
    .operand = "DIR",
    .operand_is_folder = true,
    .flags = {flags, heap_flags},
    .examples =
        (const struct definition[]){
            {"gcstress report journals", "Show totals, threads and the sites that collected most."},
            {"gcstress report --format json journals | jq '.processes[].bytes'",
             "Pick out each process's clock."},
            {"gcstress report --format trace -o trace.json journals",
             "Write a trace with a track for each thread and a slice for each collection."},
            {0},
        },
    .statuses =
        (const struct definition[]){
            {"0", "At least one journal was reported."},
            {"2", "An error, or no journal could be read."},
            {0},
        },
    .failure_status = 2,
    .main = report,
};
