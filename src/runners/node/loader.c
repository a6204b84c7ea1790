/* Evaluates the Node plug-ins before the program's first module. They then wait for their runners.
 * NODE_OPTIONS would need a file to require, and the program would see it. */
#include "gcstress.h"
#include "platform/elf/hook.h"
#include "runners/plug_ins.h"
#include "runners/runners.h"

#include <string.h>
#include <unistd.h>

/* A v8::Local, a v8::MaybeLocal and a napi_value are each one word, and NULL when empty. */
typedef void *local;
struct isolate;
struct napi_env;

/* From node_api.h and js_native_api.h, Node 20 to 26. */
enum { NAPI_OK = 0, NAPI_MODULE_VERSION = 1 };
struct napi_module {
    int version;
    unsigned flags;
    const char *file;
    local (*initialize)(struct napi_env *env, local exports);
    const char *name;
    void *data, *reserved[4];
};

static struct {
    struct isolate *(*try_get_current)(void);
    bool (*in_context)(struct isolate *isolate);
    local (*current_context)(struct isolate *isolate);
    local (*new_string)(struct isolate *isolate, const char *text, int type, int length);
    local (*compile)(local context, local source, const void *origin);
    local (*run)(local script, local context);
    bool (*is_true)(local value, struct isolate *isolate);

    void (*napi_module_register)(struct napi_module *module);
    int (*napi_create_function)(struct napi_env *env, const char *name, size_t length,
                                local (*call)(struct napi_env *, void *), void *data, local *made);
    int (*napi_get_cb_info)(struct napi_env *env, void *info, size_t *count, local *arguments,
                            local *self, void **data);
    int (*napi_get_value_string_latin1)(struct napi_env *env, local string, char *buffer,
                                        size_t size, size_t *length);
    int (*napi_get_buffer_info)(struct napi_env *env, local buffer, void **bytes, size_t *length);
    int (*napi_create_buffer_copy)(struct napi_env *env, size_t length, const void *bytes,
                                   void **copy, local *made);
} api;

static const struct binding needed[] = {
    {"_ZN2v87Isolate13TryGetCurrentEv", &api.try_get_current},
    {"_ZN2v87Isolate9InContextEv", &api.in_context},
    {"_ZN2v87Isolate17GetCurrentContextEv", &api.current_context},
    {"_ZN2v86String11NewFromUtf8EPNS_7IsolateEPKcNS_13NewStringTypeEi", &api.new_string},
    {"_ZN2v86Script7CompileENS_5LocalINS_7ContextEEENS1_INS_6StringEEEPNS_12ScriptOriginE",
     &api.compile},
    {"_ZN2v86Script3RunENS_5LocalINS_7ContextEEE", &api.run},
    {"_ZNK2v85Value12BooleanValueEPNS_7IsolateE", &api.is_true},
    BINDING(api, napi_module_register),
    BINDING(api, napi_create_function),
    BINDING(api, napi_get_cb_info),
    BINDING(api, napi_get_value_string_latin1),
    BINDING(api, napi_get_buffer_info),
    BINDING(api, napi_create_buffer_copy),
};

static local request(struct napi_env *env, void *info)
{
    char verb[16], buffer[RUNNER_REPLY_SIZE];
    local arguments[2], result = NULL;
    size_t count = COUNT_OF(arguments), length;
    void *text;

    gcstress_pause();
    bool is_valid =
        api.napi_get_cb_info(env, info, &count, arguments, NULL, NULL) == NAPI_OK &&
        api.napi_get_value_string_latin1(env, arguments[0], verb, sizeof verb, NULL) == NAPI_OK &&
        api.napi_get_buffer_info(env, arguments[1], &text, &length) == NAPI_OK;
    gcstress_resume();

    const char *reply = is_valid ? runner_request(verb, length ? text : "", length, buffer) : NULL;

    gcstress_pause();
    if (reply)
        api.napi_create_buffer_copy(env, strlen(reply), reply, NULL, &result);
    gcstress_resume();
    return result;
}

static local initialize(struct napi_env *env, local exports)
{
    local function = exports;

    gcstress_pause();
    api.napi_create_function(env, "request", strlen("request"), request, NULL, &function);
    gcstress_resume();
    return function;
}

static bool evaluate(struct isolate *isolate, const char *source)
{
    local context = api.current_context(isolate);
    local text = api.new_string(isolate, source, 0, -1);
    local script = text ? api.compile(context, text, NULL) : NULL;
    local result = script ? api.run(script, context) : NULL;

    return result && api.is_true(result, isolate);
}

/* Node 20 to 26 compare the user's ids whenever they read a variable such as NODE_PATH. They do so
 * from JavaScript, with no lock held, as they set up the module loader. Workers are left alone. */
static void start(struct call *call)
{
    static const char is_ready[] =
        "typeof process === 'object' && typeof process.argv0 === 'string'";
    static const char plug_ins[] =
        "(() => { 'use strict'; try {" SOURCE_node_support SOURCE_node_traits SOURCE_node_mocha
            SOURCE_node_node_test "return true; } catch { return false; } })()\n"
        "//# sourceURL=node:internal/gcstress";
    static bool is_started;
    struct isolate *isolate;

    (void)call;
    if (gettid() != getpid() || is_started || !(isolate = api.try_get_current()) ||
        !api.in_context(isolate))
        return;
    gcstress_pause();
    is_started = evaluate(isolate, is_ready);
    if (is_started && !evaluate(isolate, plug_ins))
        runner_note_failure("Node");
    gcstress_resume();
}

void node_runners_adopt(const struct module *module)
{
    static struct hook starter = {.name = "getuid", .on_entry = start};
    static struct napi_module bridge = {NAPI_MODULE_VERSION, .file = "", .initialize = initialize,
                                        .name = "gcstress"};

    if (starter.original || !module_symbol(module, "node_module_register"))
        return;
    hooks_resolve(&starter, 1, NULL);
    if (module_bind(module, needed, COUNT_OF(needed)) || hooks_apply(&starter, 1, module) == 0)
        runner_note_failure("Node");
    else
        api.napi_module_register(&bridge); /* before Node starts, this makes a linked binding */
}
