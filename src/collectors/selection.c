#include "collectors/selection.h"

#include "collectors/collector.h"
#include "core/callback.h"
#include "core/point.h"
#include "evidence/poison.h"
#include "journal/modules.h"
#include "journal/writer.h"
#include "platform/elf/thunk.h"

#define COLLECTOR(name, ...) extern const struct collector name##_collector;
#include "collectors/collectors.def"
#undef COLLECTOR

enum {
    ROW_auto,
#define COLLECTOR(name, ...) ROW_##name,
#include "collectors/collectors.def"
#undef COLLECTOR
    ROWS
};

const char *const collector_names[ROWS + 1] = {
    "auto",
#define COLLECTOR(name, ...) #name,
#include "collectors/collectors.def"
#undef COLLECTOR
};

static const struct collector *const rows[ROWS] = {
    NULL,
#define COLLECTOR(name, ...) &name##_collector,
#include "collectors/collectors.def"
#undef COLLECTOR
};

static const struct collector *attached;
static bool seeking_runtime, refused;

static bool is_runtime(size_t row)
{
    return row != ROW_auto && rows[row]->lives_in;
}

/* A runtime with no on_due looks for itself at each legal place. */
static void stay_due(void)
{
}

static void arm(void)
{
    /* One for before a runtime and one for after, since threads may be reading the first. */
    static struct action actions[2];
    struct action *action = &actions[journal_has_flag(JOURNAL_RUNTIME)];

    if (attached && attached->collect)
        action->collect = attached->collect;
    else if (attached)
        action->on_due = attached->on_due ? attached->on_due : stay_due;
    point_arm(action);
}

static void attach(size_t row, const struct module *library)
{
    journal_name_collector(collector_names[row]);
    attached = !rows[row]->attach || rows[row]->attach(library) ? rows[row] : NULL;
    if (!attached && row == ROW_heap)
        journal_set_flag(JOURNAL_HEAP_UNCHECKED, true);
}

static void choose(void)
{
    size_t row = options.collector.number;
    bool excluded = journal_has_flag(JOURNAL_EXCLUDED);

    seeking_runtime = (row == ROW_auto || is_runtime(row)) && !excluded;
    if (is_runtime(row) || (excluded && row != ROW_auto))
        journal_name_collector(collector_names[row]);
    else
        attach(row == ROW_auto ? ROW_purge : row, NULL);
}

void selection_start(void)
{
    /* A collector that stands between the shim and the allocator replaces this. */
    if (options.poison.number == POISON_ON && options.collector.number != ROW_heap &&
        !journal_has_flag(JOURNAL_EXCLUDED))
        poison_start();
    if (!options.callback.text)
        choose();
}

bool selection_arm(struct text *error)
{
    gcstress_collect_fn *collect = NULL;

    if (options.callback.text && !named_callback_find(options.callback.text, &collect, error))
        return false;
    if (collect) {
        journal_name_callback();
        callback_configure(collect);
    } else if (options.callback.text) {
        choose();
    }
    arm();
    return true;
}

bool selection_needs_modules(void)
{
    return seeking_runtime || (attached && attached->adopt);
}

struct scan {
    size_t skip;
    size_t row; /* the first whose home has been seen, or ROWS */
    struct module library;
};

static bool is_known(struct scan *scan)
{
    if (scan->skip == 0)
        return false;
    scan->skip--;
    return true;
}

static bool look_for_runtime(const struct module *module, void *data)
{
    struct scan *scan = data;

    if (is_known(scan) || module->start == module_self()->start)
        return false;
    for (size_t row = 0; row < ROWS; row++) {
        bool wanted = options.collector.number == ROW_auto || options.collector.number == row;

        if (!is_runtime(row) || !rows[row]->lives_in(module))
            continue;
        journal->runtimes |= 1U << row;
        journal_module(module, JOURNAL_MODULE_RUNTIME);
        if (seeking_runtime && wanted && row < scan->row) {
            scan->row = row;
            scan->library = *module;
        }
    }
    return false;
}

static void attach_runtime(size_t row, const struct module *library)
{
    seeking_runtime = false;
    journal_set_flag(JOURNAL_RUNTIME, true);
    collector_offer_kinds(rows[row]->kinds);
    if (options.poison.number == POISON_AUTO && journal->factor != 0)
        poison_start();
    attach(row, library);
    refused = !attached;
    arm();
}

static bool adopt_module(const struct module *module, void *data)
{
    if (is_known(data) || module->start == module_self()->start)
        return false;
    if (attached->adopt(module))
        extensions_add(module);
    else
        extensions_remove(module);
    return false;
}

void selection_scan_modules(size_t known)
{
    struct scan scan = {.skip = known, .row = ROWS};

    if (seeking_runtime || journal_on_disk)
        modules_find(look_for_runtime, &scan);
    if (scan.row != ROWS) {
        attach_runtime(scan.row, &scan.library);
        known = 0;
    }
    if (attached && attached->adopt)
        modules_find(adopt_module, &(struct scan){.skip = known});
}

void selection_forked(void)
{
    if (attached && attached->forked)
        attached->forked();
}

void selection_finish(void)
{
    if (thunks_ran_out())
        journal_note("there were too many functions to hook, so some calls had no legal places");
    if (attached && attached->finish)
        attached->finish();
}

bool selection_needs_raw_exit(void)
{
    return attached && attached->before_raw_exit;
}

void selection_before_raw_exit(void)
{
    if (selection_needs_raw_exit())
        attached->before_raw_exit();
}

bool selection_lacks_runtime(void)
{
    return seeking_runtime && options.collector.number != ROW_auto;
}

bool selection_was_refused(void)
{
    return refused;
}
