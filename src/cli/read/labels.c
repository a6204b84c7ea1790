#include "cli/read/labels.h"

#include "cli/base/memory.h"
#include "cli/base/quote.h"
#include "cli/read/symbols.h"
#include "core/options.h"

#include <stdlib.h>
#include <string.h>

enum { NAME_COLUMNS = 40 };

char *process_label(const struct process *process)
{
    char *name = printable_within(process_name(process), NAME_COLUMNS);
    char *label = formatted("%s[%d]", name, process->header.pid);
    free(name);
    return label;
}

char *command_label(const struct process *process, size_t columns)
{
    const char **words = allocate(process->argument_count + 2, sizeof *words);
    memcpy(words, process->arguments, process->argument_count * sizeof *words);
    words[0] = process_name(process);
    char *line = shell_words(words), *label = printable_within(line, columns);
    free(line);
    free(words);
    return label;
}

char *totals_label(const struct journal_totals *totals)
{
    return formatted("%" PRIu64 " bytes in %" PRIu64 " allocations, %" PRIu64 " collections",
                     totals->bytes, totals->allocations, totals->collections);
}

char *notes_label(const struct process *process)
{
    struct memstream output;
    FILE *out = memstream_open(&output);
    char *notes = copy_of(process->header.notes);
    for (char *rest = notes, *note; (note = strtok_r(rest, "\n", &rest)) != NULL;) {
        fputs(ftell(out) > 0 ? "; " : "", out);
        put_printable(out, note);
    }
    free(notes);
    return memstream_close(&output);
}

char *script_place(const struct site *site)
{
    if (site->script == NULL)
        return NULL;
    uint32_t line = site->record->line;
    return line != 0 ? formatted("%s:%" PRIu32, site->script, line) : copy_of(site->script);
}

char *site_label(const struct site *site)
{
    if (site == NULL)
        return copy_of("?");
    char *native = native_label(site->module, site->record->address), *script = script_place(site);
    if (script == NULL)
        return native;

    struct memstream output;
    FILE *out = memstream_open(&output);
    if (site->module != NULL)
        fprintf(out, "%s at ", native);
    put_printable(out, script);
    free(script);
    free(native);
    return memstream_close(&output);
}

const char *kind_of(const struct process *process)
{
    const struct journal_header *header = &process->header;
    return header->kinds != 0 && header->kind < KINDS ? kind_names[header->kind] : NULL;
}

char *signal_label(int number)
{
    const char *name = sigabbrev_np(number);
    if (name == NULL)
        return formatted("signal %d", number);
    return formatted("SIG%s (%s)", name, sigdescr_np(number));
}
