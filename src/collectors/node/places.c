/* The places where Node collects: on entry to an addon's calls, and once more when the script that
 * called the addon has returned, since only then are its arguments dead. */
#include "collectors/collector.h"
#include "collectors/node/addons.h"
#include "core/charge.h"
#include "journal/writer.h"
#include "platform/lock.h"
#include "platform/map.h"

#include <string.h>

/* V8 allocates its objects inline, out of sight, so each place adds this much to the clock. It also
 * stands for an object's size where a hunt asks for the number of live ones. */
enum { OBJECT_BYTES = 64 };

static THREAD_LOCAL struct {
    const void *latest_call;          /* the latest return address in an addon */
    const void *first_in_initializer; /* the first place of an addon that is being loaded */
    bool awaits_script;               /* after_script has been queued, and has yet to run */
    uint64_t visits;
} thread;

static void after_script(void *unused)
{
    struct place place = {.native = thread.latest_call,
                          .script = "(after the script returned)",
                          .call = thread.latest_call,
                          .call_has_returned = true};
    struct visit visit;

    (void)unused;
    thread.awaits_script = false;
    charge(OBJECT_BYTES, place.native);
    if (visit_is_due() && visit_admit(&visit, &place))
        v8_collect(&visit);
}

/* After a tail call, the return address lies in Node or in code that V8 has made. */
static struct place place_of_call(const void *caller)
{
    struct place place = {0};

    if (extension_holds(caller) || !v8_may_have_code_at(caller))
        return (struct place){.native = caller};
    node_script_recall(&place);
    return (struct place){.call = place.call ? place.call : thread.latest_call};
}

/* With V8's interface, an initializer makes a call for each name that it exports. They may be half
 * of an addon's places, and all that they make is held by one handle scope. So they are one site.
 */
static void merge_initializer(struct place *place)
{
    static const char loader[] = "node:internal/modules/";
    struct module addon;

    if (!place->script || strncmp(place->script, loader, strlen(loader)) != 0)
        thread.first_in_initializer = NULL;
    else if (module_at(place->native, &addon) && module_holds(&addon, thread.first_in_initializer))
        place->native = thread.first_in_initializer;
    else
        thread.first_in_initializer = place->native;
}

bool node_admit(struct visit *visit, const void *caller, struct napi_env *env)
{
    struct isolate *isolate = v8_current_isolate();
    struct place place = place_of_call(caller);

    if (!isolate || (!place.native && !place.call))
        return false;
    charge(OBJECT_BYTES, caller);
    if (!visit_is_due())
        return false;
    uncounted_begin();
    thread.latest_call = place.native ? place.native : place.call;
    if (!thread.awaits_script)
        v8_after_script(isolate, after_script);
    thread.awaits_script = true;
    if (sites_wanted())
        node_script_describe(isolate, env, &place);
    if (!env)
        merge_initializer(&place);
    /* Measuring the heap costs as much as many visits, so only visits 1, 2, 4 and so on do it. */
    thread.visits++;
    if (journal_on_disk && (thread.visits & (thread.visits - 1)) == 0)
        journal_count_live(v8_heap_bytes(isolate) / OBJECT_BYTES);
    uncounted_end();
    return visit_admit(visit, &place);
}

void node_visit(const void *caller, struct napi_env *env)
{
    struct visit visit;

    if (node_admit(&visit, caller, env))
        v8_collect(&visit);
}

any_fn *node_wrap(any_fn *function, thunk_fn *run)
{
    static struct lock lock;
    static struct map thunks; /* by function */
    any_fn *thunk;

    if (!function)
        return NULL;
    lock_take(&lock);
    thunk = (any_fn *)map_get(&thunks, (uintptr_t)function);
    if (!thunk && (thunk = thunk_new(run, (void *)function)))
        map_put(&thunks, (uintptr_t)function, (uintptr_t)thunk);
    lock_release(&lock);
    return thunk ? thunk : function;
}
