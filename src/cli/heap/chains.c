#include "cli/heap/internal.h"

#include "cli/base/memory.h"
#include "cli/base/quote.h"
#include "cli/heap/quantities.h"
#include "cli/heap/stacks.h"
#include "cli/read/symbols.h"
#include "platform/arch/arch.h"

#include <stdlib.h>
#include <string.h>

enum { END_LINKS = JOURNAL_CHAIN_LINKS / 2 };

static const char *const root_kinds[ROOT_KINDS] = {"unknown",  "global", "stack",
                                                   "register", "tls",    "mapping"};

/* A root with its names, in the journal's own bytes. */
struct root {
    enum root_kind kind;
    const char *name; /* of the variable or the register; or NULL */
    const char *module, *thread;
    uint64_t offset; /* in the variable, else in the module; or a mapping's address */
    int tid;
};

static const char *thread_name(const struct process *process, int tid)
{
    for (size_t i = process->task_count; i-- > 0;)
        if (process->tasks[i]->flags & JOURNAL_TASK_THREAD && process->tasks[i]->tid == tid)
            return process->tasks[i]->name;
    return NULL;
}

static struct root root_of(const struct process *process, struct journal_root record)
{
    struct root root = {.kind = record.kind < ROOT_KINDS ? record.kind : ROOT_UNKNOWN,
                        .tid = record.tid,
                        .thread = record.tid != 0 ? thread_name(process, record.tid) : NULL};

    if (root.kind == ROOT_GLOBAL) {
        struct location at = location_at(process, record.place);
        const char *variable = variable_at(at.module, at.address, &root.offset);

        root.name = variable;
        root.module = at.module != NULL ? at.module->path : "?";
        root.offset = variable != NULL ? root.offset : at.address;
    } else if (root.kind == ROOT_REGISTER) {
        root.name = register_name(record.place);
    } else if (root.kind == ROOT_MAPPING) {
        root.offset = record.place;
    }
    return root;
}

static char *root_label(const struct root *root)
{
    const char *thread = root->thread != NULL ? root->thread : "";

    switch (root->kind) {
    case ROOT_GLOBAL:
        if (root->name == NULL)
            return formatted("a global at %s+0x%" PRIx64, path_name(root->module), root->offset);
        if (root->offset == 0)
            return formatted("the global %s (%s)", root->name, path_name(root->module));
        return formatted("the global %s+%" PRIu64 " (%s)", root->name, root->offset,
                         path_name(root->module));
    case ROOT_STACK:
        return formatted("the stack of thread %s[%d]", thread, root->tid);
    case ROOT_REGISTER:
        return formatted("register %s of thread %s[%d]", root->name, thread, root->tid);
    case ROOT_TLS:
        return formatted("the thread-local storage of thread %s[%d]", thread, root->tid);
    case ROOT_MAPPING:
        return formatted("a mapping, at 0x%" PRIx64, root->offset);
    default:
        return copy_of("a root that is not known");
    }
}

static size_t links_kept(const struct journal_chain *chain)
{
    return chain->length < JOURNAL_CHAIN_LINKS ? chain->length : JOURNAL_CHAIN_LINKS;
}

static char *site_of(const struct process *process, const struct journal_link *link)
{
    struct stack stack = stack_at(process, link->stack);

    return stack_label(&stack);
}

static void print_link(FILE *out, const struct process *process, const struct journal_link *link,
                       bool last)
{
    char *site = site_of(process, link);

    fputs("-> ", out);
    if (link->entered != 0)
        fprintf(out, "offset %" PRIu64 " of ", link->entered);
    fprintf(out, "a block of " COUNTED("byte") " from %s", COUNT(link->size), site);
    if (!last)
        fprintf(out, ", at offset %" PRIu64, link->left);
    fputc('\n', out);
    free(site);
}

static void print_chain(FILE *out, int indent, const struct process *process,
                        const struct journal_chain *chain)
{
    size_t kept = links_kept(chain);
    struct root root = root_of(process, chain->root);
    char *site = site_of(process, &chain->links[kept - 1]), *label = root_label(&root);

    fprintf(out, "%*s" TALLY_FORMAT " from %s\n%*s", indent, "", TALLY(chain->held), site,
            indent + STEP, "");
    put_printable(out, label);
    fputc('\n', out);
    for (size_t i = 0; i < kept; i++) {
        if (i == END_LINKS && chain->length > kept)
            fprintf(out, "%*s-> " COUNTED("more block") "\n", indent + STEP, "",
                    COUNT(chain->length - kept));
        fprintf(out, "%*s", indent + STEP, "");
        print_link(out, process, &chain->links[i], i + 1 == kept);
    }
    free(label);
    free(site);
}

static json_t *chain_json(const struct process *process, const struct journal_chain *chain)
{
    size_t kept = links_kept(chain);
    struct root root = root_of(process, chain->root);
    struct stack stack = stack_at(process, chain->links[kept - 1].stack);
    json_t *links = checked(json_array());

    for (const struct journal_link *link = chain->links; link < chain->links + kept; link++) {
        char *site = site_of(process, link);

        json_array_append_new(
            links,
            json_pack("{s:o, s:o, s:o, s:o}", "size", json_count(link->size), "site",
                      json_text(site), "entered_at", json_count(link->entered), "left_at",
                      link + 1 < chain->links + kept ? json_count(link->left) : json_null()));
        free(site);
    }

    json_t *from = json_pack("{s:s, s:o, s:o, s:o, s:o, s:o}", "kind", root_kinds[root.kind],
                             "name", json_text(root.name), "module", json_text(root.module),
                             "offset", json_count(root.offset), "thread", json_text(root.thread),
                             "tid", root.tid != 0 ? json_integer(root.tid) : json_null());
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "held", tally_json(chain->held), "allocated",
                     stack_json(&stack), "root", from, "length", json_count(chain->length), "chain",
                     links);
}

static bool is_whole(const struct journal_chains *record)
{
    if (record == NULL || record->number == 0 || record->count == 0 ||
        record->count > JOURNAL_CHAINS_KEPT)
        return false;
    for (size_t i = 0; i < record->count; i++)
        if (record->chains[i].length == 0)
            return false;
    return true;
}

struct markings {
    const struct journal_chains *records[2];
    size_t count;
};

/* The peak comes first. The journal has the latest first. */
static struct markings markings_of(const struct process *process)
{
    size_t cursor = 0, size = sizeof(struct journal_chains);
    const struct journal_chains *latest =
        process_next_record(process, &cursor, JOURNAL_CHAINS, size);
    const struct journal_chains *peak = process_next_record(process, &cursor, JOURNAL_CHAINS, size);
    struct markings markings = {0};

    if (is_whole(peak))
        markings.records[markings.count++] = peak;
    if (is_whole(latest) && (markings.count == 0 || latest->number != peak->number))
        markings.records[markings.count++] = latest;
    return markings;
}

void chains_print(FILE *out, int indent, const struct process *process)
{
    struct markings markings = markings_of(process);

    for (size_t i = 0; i < markings.count; i++) {
        const struct journal_chains *record = markings.records[i];

        fprintf(out, "%*swhat keeps blocks alive at clock %" PRIu64 " (marking %" PRIu64 ", %s):\n",
                indent, "", record->clock, record->number,
                i == 0 ? "which reached the most" : "the last");
        for (size_t chain = 0; chain < record->count; chain++)
            print_chain(out, indent + STEP, process, &record->chains[chain]);
    }
}

json_t *chains_json(const struct process *process)
{
    struct markings markings = markings_of(process);
    json_t *array = checked(json_array());

    for (size_t i = 0; i < markings.count; i++) {
        const struct journal_chains *record = markings.records[i];
        json_t *sites = checked(json_array());

        for (size_t chain = 0; chain < record->count; chain++)
            json_array_append_new(sites, chain_json(process, &record->chains[chain]));
        json_array_append_new(array,
                              json_pack("{s:o, s:o, s:o}", "marking", json_count(record->number),
                                        "clock", json_count(record->clock), "sites", sites));
    }
    return array;
}
