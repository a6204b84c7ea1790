/* A correct addon whose finalizer runs inside V8's collection, and queues async work there. */
#define NAPI_EXPERIMENTAL
#include <node_api.h>
#include <stdio.h>

static napi_async_work work;

static void execute(napi_env env, void *unused)
{
    (void)env, (void)unused;
    puts("executed");
}

static void queue(node_api_nogc_env env, void *data, void *hint)
{
    (void)data, (void)hint;
    napi_queue_async_work(env, work);
}

NAPI_MODULE_INIT()
{
    napi_value name, garbage;

    napi_create_string_utf8(env, "clean-up", NAPI_AUTO_LENGTH, &name);
    napi_create_async_work(env, NULL, name, execute, NULL, NULL, &work);
    napi_create_external(env, NULL, queue, NULL, &garbage);
    return exports;
}
