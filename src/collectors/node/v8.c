#include "collectors/node/v8.h"

#include "collectors/collector.h"
#include "journal/writer.h"
#include "platform/compiler.h"

#include <sys/types.h>

/* From v8-isolate.h, v8-debug.h v8-statistics.h, node.h and js_native_api_types.h, Node 18 to 26.
 */
enum { PRESSURE_CRITICAL = 2 };
enum { WITH_LINE_NUMBER = 1, WITH_SCRIPT_NAME = 4 };
enum { STATISTICS_WORDS = 32, STATISTIC_USED_BYTES = 4 }; /* the first leaves room to grow */
enum { ENCODING_UTF8 = 1 };

struct location {
    int line, column; /* from 0 */
};

/* A v8::Local is one word, which is both its object's `this` and a napi_value. */
typedef void *local;

static struct {
    struct module home;
    struct isolate *(*try_get_current)(void);
    void (*notify_pressure)(struct isolate *isolate, int level);
    void (*enqueue_microtask)(struct isolate *isolate, void (*run)(void *), void *data);
    local (*current_stack_trace)(struct isolate *isolate, int frames, int options);
    int (*frame_count)(local trace);
    local (*frame)(local trace, struct isolate *isolate, uint32_t index);
    struct location (*location)(local frame);
    local (*script_name)(local frame);
    void (*heap_statistics)(struct isolate *isolate, size_t *statistics);
    ssize_t (*write_string)(struct isolate *isolate, char *buffer, size_t size, local string,
                            int encoding);

    int (*napi_open_handle_scope)(struct napi_env *env, void **scope);
    int (*napi_close_handle_scope)(struct napi_env *env, void *scope);

    /* NULL before Node 18.19 and 20.10. */
    int (*node_api_post_finalizer)(struct napi_env *env, finalizer *run, void *data, void *hint);
} v8;

bool v8_bind(const struct module *home)
{
    const struct binding needed[] = {
        {"_ZN2v87Isolate13TryGetCurrentEv", &v8.try_get_current},
        {"_ZN2v87Isolate26MemoryPressureNotificationENS_19MemoryPressureLevelE",
         &v8.notify_pressure},
        {"_ZN2v87Isolate16EnqueueMicrotaskEPFvPvES1_", &v8.enqueue_microtask},
        {"_ZN2v810StackTrace17CurrentStackTraceEPNS_7IsolateEiNS0_17StackTraceOptionsE",
         &v8.current_stack_trace},
        {"_ZNK2v810StackTrace13GetFrameCountEv", &v8.frame_count},
        {"_ZNK2v810StackTrace8GetFrameEPNS_7IsolateEj", &v8.frame},
        {"_ZNK2v810StackFrame11GetLocationEv", &v8.location},
        {"_ZNK2v810StackFrame13GetScriptNameEv", &v8.script_name},
        {"_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE", &v8.heap_statistics},
        {"_ZN4node11DecodeWriteEPN2v87IsolateEPcmNS0_5LocalINS0_5ValueEEENS_8encodingE",
         &v8.write_string},
        BINDING(v8, napi_open_handle_scope),
        BINDING(v8, napi_close_handle_scope),
    };
    const char *missing = module_bind(home, needed, COUNT_OF(needed));

    v8.home = *home;
    module_bind(home, &(struct binding)BINDING(v8, node_api_post_finalizer), 1);
    if (missing)
        journal_note_naming("this version of Node does not export ", missing, "");
    return !missing;
}

struct isolate *v8_current_isolate(void)
{
    return v8.try_get_current();
}

bool v8_may_have_code_at(const void *address)
{
    return module_holds(&v8.home, address) || !module_at(address, &(struct module){0});
}

size_t v8_heap_bytes(struct isolate *isolate)
{
    size_t statistics[STATISTICS_WORDS] = {0};

    v8.heap_statistics(isolate, statistics);
    return statistics[STATISTIC_USED_BYTES];
}

static bool collect(void *isolate)
{
    /* V8 sets the level back to none as it collects. */
    v8.notify_pressure(isolate, PRESSURE_CRITICAL);
    return true;
}

void v8_collect(struct visit *visit)
{
    collector_run(visit, collect, v8.try_get_current());
}

void v8_after_script(struct isolate *isolate, void (*run)(void *unused))
{
    v8.enqueue_microtask(isolate, run, NULL);
}

bool v8_among_finalizers(struct napi_env *env, finalizer *run)
{
    return v8.node_api_post_finalizer &&
           v8.node_api_post_finalizer(env, run, NULL, NULL) == NAPI_OK;
}

int v8_current_line(struct isolate *isolate, struct napi_env *env, char *file, size_t size)
{
    void *scope = NULL;
    local trace;
    int line = 0;

    if (env && v8.napi_open_handle_scope(env, &scope) != NAPI_OK)
        return 0;
    trace = v8.current_stack_trace(isolate, 1, WITH_LINE_NUMBER | WITH_SCRIPT_NAME);
    if (trace && v8.frame_count(trace) > 0) {
        local frame = v8.frame(trace, isolate, 0), name = v8.script_name(frame);
        /* Code from eval has no name. */
        ssize_t length = name ? v8.write_string(isolate, file, size - 1, name, ENCODING_UTF8) : -1;

        if (length >= 0) {
            file[length] = '\0';
            line = v8.location(frame).line + 1;
        }
    }
    if (env)
        v8.napi_close_handle_scope(env, scope);
    return line;
}
