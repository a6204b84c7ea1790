/* The collector for CRuby: finds it, starts once its VM runs, and stops before that is torn down.
 */
#include "collectors/collector.h"
#include "collectors/ruby/api.h"
#include "collectors/ruby/extensions.h"
#include "collectors/ruby/kinds.h"
#include "collectors/ruby/objects.h"
#include "collectors/ruby/places.h"
#include "collectors/ruby/requests.h"
#include "collectors/ruby/script.h"
#include "collectors/ruby/threads.h"
#include "collectors/ruby/verifier/verifier.h"
#include "core/test.h"
#include "core/thread.h"
#include "evidence/poison.h"
#include "journal/writer.h"
#include "platform/elf/hook.h"

#include <string.h>

static struct module ruby_home;
static bool started;

/* Poison ends with the collections, or it would show faults that stress did not cause. Ruby has
 * such a fault: a Ractor's thread may read its Ractor just after that was freed. */
static void stop_stressing(void)
{
    ruby_places_close();
    ruby_verifier_stop();
    if (poisoning && options.poison.number == POISON_AUTO)
        poison_stop();
}

static void stop(VALUE unused)
{
    (void)unused;
    ruby_place_at_exit();
    stop_stressing();
}

/* Ruby 3.1 crashes if a Ractor starts under these hooks, and no version lets one Ractor ask whether
 * the collector is on without racing the others. */
static void stop_for_ractor(void)
{
    stop_stressing();
    ruby_objects_stop();
    ruby_kinds_stop();
    uncounted_begin();
    thread_prepare();
    test_add_trait(JOURNAL_ENDS_STRESS);
    uncounted_end();
    journal_note(
        "once a Ractor starts, ruby's objects are not counted and its collector is not run");
}

static void start(void)
{
    if (started)
        return;
    started = true;
    if (ruby.rb_gc_modular_gc_loaded_p && ruby.rb_gc_modular_gc_loaded_p()) {
        journal_note("ruby has loaded another collector than its own, which is not run");
        return;
    }

    uncounted_begin();
    ruby_api_start();
    ruby_requests_start(ruby_place_at_request);
    ruby_threads_start();
    ruby_script_start();
    ruby_kinds_start();
    ruby_settings_start(&ruby_home);
    if (collector_kind == KIND_COMPACT)
        ruby_compact_start();
    /* The first to be set runs last, after every at_exit. */
    ruby.rb_set_end_proc(stop, 0);
    ruby_verifier_start();
    ruby_objects_start(stop_for_ractor);
    ruby_places_open();
    uncounted_end();
}

static void init_then_start(void);
static int setup_then_start(void);

enum { INIT, SETUP };
static struct hook starters[] = {
    [INIT] = {.name = "ruby_init", .replacement = init_then_start},
    [SETUP] = {.name = "ruby_setup", .replacement = (any_fn *)setup_then_start},
};

static void init_then_start(void)
{
    starters[INIT].original();
    start();
}

static int setup_then_start(void)
{
    int failure = ((int (*)(void))starters[SETUP].original)();

    if (!failure)
        start();
    return failure;
}

/* An executable that holds Ruby calls those two directly. But 3.1 to 4.0 then read RUBYLIB, before
 * they load anything. */
static void start_at_getenv(struct call *call)
{
    if (!started && strcmp((const char *)call->arguments[0], "RUBYLIB") == 0 &&
        ruby.ruby_thread_has_gvl_p())
        start();
}

static bool lives_in(const struct module *module)
{
    return module_symbol(module, "ruby_setup") && module_symbol(module, "ruby_api_version");
}

static bool attach(const struct module *home)
{
    static struct hook late_starter = {.name = "getenv", .on_entry = start_at_getenv};

    ruby_home = *home;
    if (!ruby_api_bind(home))
        return false;
    if (!ruby_requests_attach(home)) {
        journal_note("ruby has a malloc of its own, so its collector is not run");
        return false;
    }
    ruby_entries_attach(home);
    ruby_extensions_attach(home);
    ruby_verifier_attach(home);
    hooks_resolve(starters, COUNT_OF(starters), home);
    hooks_publish(starters, COUNT_OF(starters), home);
    hooks_resolve(&late_starter, 1, NULL);
    hooks_apply(&late_starter, 1, home);
    return true;
}

/* A program that embeds Ruby and makes objects is an extension too. */
static bool adopt(const struct module *module)
{
    if (module->start == ruby_home.start)
        return false;
    if (!started)
        hooks_apply(starters, COUNT_OF(starters), module);
    if (!module_imports_prefix(module, "rb_") || ruby_extensions_note_encoding(module))
        return false;
    if (!ruby_entries_adopt(module) && !module_exports_prefix(module, "Init_"))
        return false;
    ruby_extensions_add(module);
    ruby_verifier_adopt(module);
    ruby_places_expect_extension();
    return true;
}

static void finish(void)
{
    if (!started)
        journal_note("ruby was loaded but never started");
    ruby_compact_finish();
}

const struct collector ruby_collector = {
    .lives_in = lives_in,
    .kinds = RUBY_KINDS,
    .attach = attach,
    .adopt = adopt,
    .on_due = ruby_places_ask_for_job,
    .forked = ruby_compact_forked,
    .finish = finish,
};
