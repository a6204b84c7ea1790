#include "collectors/ruby/calls.h"

#include "collectors/collector.h"
#include "collectors/ruby/api.h"
#include "collectors/ruby/extensions.h"
#include "collectors/ruby/overflow.h"
#include "collectors/ruby/places.h"
#include "collectors/ruby/verifier/verifier.h"
#include "platform/elf/hook.h"
#include "platform/elf/thunk.h"
#include "platform/map.h"
#include "platform/pages.h"

#include <errno.h>

/* A method takes its receiver and at most 15 arguments, in 3.1 to 4.0. */
#define PARAMETERS                                                                                 \
    VALUE a, VALUE b, VALUE c, VALUE d, VALUE e, VALUE f, VALUE g, VALUE h, VALUE i, VALUE j,      \
        VALUE k, VALUE l, VALUE m, VALUE n, VALUE o, VALUE p
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p

struct running_call {
    const struct ruby_method *method;
    const void *caller;
    size_t collections; /* GC.count when it began */
    /* An exception jumps over the wrapper, which then cannot end the call. So the call counts as
     * running only while this word in the wrapper's frame is on the stack and holds `canary_value`.
     */
    const volatile uintptr_t *canary;
    uintptr_t canary_value;
    bool is_skipped;
};

static THREAD_LOCAL struct running_call running;
static THREAD_LOCAL const struct ruby_method *raised;
static THREAD_LOCAL struct {
    const struct ruby_method *method;
    size_t collections;
    bool is_skipped;
} entering;

/* Leads from a function, and from its thunk, to its method. The GVL guards all three. */
static struct map methods;
static bool is_stopped, lacks_wrappers;

const struct ruby_method *ruby_running_method(void)
{
    if (running.method && ((uintptr_t)running.canary < (uintptr_t)__builtin_frame_address(0) ||
                           *running.canary != running.canary_value)) {
        raised = running.method;
        running.method = NULL;
    }
    return running.method;
}

void ruby_calls_notice_raise(void)
{
    if (ruby_running_method() || !raised)
        return;

    const struct ruby_method *method = raised;

    raised = NULL;
    if (ruby_verifier_is_on)
        ruby_verifier_see_return(method, QFALSE, false);
    ruby_place_at_return(method);
}

bool ruby_running_method_has_seen_collection(void)
{
    return running.collections != ruby.rb_gc_count();
}

bool ruby_running_call_is_skipped(void)
{
    return running.is_skipped && ruby_running_method();
}

const void *ruby_caller_past_wrapper(const void *caller)
{
    return module_holds(module_self(), caller) ? running.caller : caller;
}

/* It is not inlined, since the method may return on another native thread than it began on. */
static NOINLINE void end_call(const struct ruby_method *method, VALUE result,
                              const struct running_call *outer)
{
    bool is_skipped = running.is_skipped;

    if (ruby_verifier_is_on)
        ruby_verifier_see_return(method, result, is_skipped);
    running = *outer;
    if (!is_skipped)
        ruby_place_at_return(method);
}

/* Arguments that the method does not take are passed on unread. */
static VALUE wrapper(PARAMETERS)
{
    const struct ruby_method *method = entering.method;
    struct running_call outer = running;
    volatile uintptr_t canary = ~(uintptr_t)method ^ (uintptr_t)&outer;

    running = (struct running_call){method,  CALLER(), entering.collections,
                                    &canary, canary,   entering.is_skipped};

    VALUE result = ((VALUE(*)(PARAMETERS))method->function)(ARGUMENTS);

    canary = 0;
    end_call(method, result, &outer);
    return result;
}

static any_fn *enter(void *data, uintptr_t *arguments, const void *caller)
{
    (void)caller;
    const struct ruby_method *method = data, *outer = ruby_running_method();

    if (method->is_standard && outer && !outer->is_standard)
        return method->function;

    int saved = errno;

    overflow_early();
    ruby_calls_notice_raise();

    bool is_skipped = !ruby_place_at_entry(method);

    if (ruby_verifier_is_on)
        ruby_verifier_see_entry(arguments, is_skipped);
    errno = saved;
    entering.method = method;
    entering.is_skipped = is_skipped;
    entering.collections = ruby.rb_gc_count();
    return (any_fn *)wrapper;
}

/* A function keeps one thunk, since Ruby compares methods by their functions. */
static any_fn *thunk_for(any_fn *function, bool is_allocator)
{
    struct ruby_method *method = (struct ruby_method *)map_get(&methods, (uintptr_t)function);

    if (!method && (method = pages_carve(sizeof *method))) {
        *method = (struct ruby_method){
            .function = function,
            .thunk = thunk_new(enter, method),
            .is_standard = ruby_extension_is_standard((const void *)(uintptr_t)function),
        };
        map_put(&methods, (uintptr_t)function, (uintptr_t)method);
        map_put(&methods, (uintptr_t)method->thunk, (uintptr_t)method);
    }
    if (!method || !method->thunk) {
        lacks_wrappers = true;
        return function;
    }
    method->is_allocator |= is_allocator;
    return method->thunk;
}

static void wrap(uintptr_t *function, bool is_allocator)
{
    if (is_stopped || !extension_holds((const void *)*function))
        return;
    *function = (uintptr_t)thunk_for((any_fn *)*function, is_allocator);
    if (!ruby_running_method())
        ruby_place_outside_method();
}

static void define_method(struct call *call)
{
    wrap(&call->arguments[call->hook->data], false);
}

static void define_allocator(struct call *call)
{
    wrap(&call->arguments[1], true);
}

static any_fn *get_alloc_func(VALUE klass);

/* `data` is the position of the function among the arguments. */
enum { GET_ALLOC_FUNC };
static struct hook hooks[] = {
    [GET_ALLOC_FUNC] = {.name = "rb_get_alloc_func", .replacement = (any_fn *)get_alloc_func},
    {.name = "rb_define_alloc_func", .on_entry = define_allocator},
    {.name = "rb_define_method", .on_entry = define_method, .data = 2},
    {.name = "rb_define_method_id", .on_entry = define_method, .data = 2},
    {.name = "rb_define_private_method", .on_entry = define_method, .data = 2},
    {.name = "rb_define_protected_method", .on_entry = define_method, .data = 2},
    {.name = "rb_define_singleton_method", .on_entry = define_method, .data = 2},
    {.name = "rb_define_module_function", .on_entry = define_method, .data = 2},
    {.name = "rb_define_global_function", .on_entry = define_method, .data = 1},
};

/* An extension may compare the result with its own function. */
static any_fn *get_alloc_func(VALUE klass)
{
    any_fn *function = ((any_fn * (*)(VALUE)) hooks[GET_ALLOC_FUNC].original)(klass);
    const struct ruby_method *method = (struct ruby_method *)map_get(&methods, (uintptr_t)function);

    return function && method ? method->function : function;
}

void ruby_calls_attach(const struct module *home)
{
    hooks_resolve(hooks, COUNT_OF(hooks), home);
}

size_t ruby_calls_adopt(const struct module *module)
{
    return hooks_apply(hooks, COUNT_OF(hooks), module);
}

void ruby_calls_stop(void)
{
    is_stopped = true;
}

bool ruby_calls_are_all_wrapped(void)
{
    return !lacks_wrappers;
}
