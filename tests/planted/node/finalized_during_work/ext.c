/* Bug: async work reads a table whose object may be finalized first.
 * Fix: hold a reference until the work is complete. */
#include <node_api.h>
#include <stdlib.h>

static struct {
    int *table, row;
    napi_ref owner;
    napi_deferred result;
    napi_async_work work;
} query;

static void free_table(napi_env env, void *table, void *hint)
{
    (void)env, (void)hint;
    free(table);
}

static napi_value open_table(napi_env env, napi_callback_info info)
{
    int *table = malloc(sizeof *table);
    napi_value object;

    (void)info;
    if (table)
        *table = 15;
    napi_create_external(env, table, free_table, NULL, &object);
    return object;
}

static void read_row(napi_env env, void *unused)
{
    (void)env, (void)unused;
    query.row = *query.table;
}

static void answer(napi_env env, napi_status status, void *unused)
{
    napi_value row;

    (void)status, (void)unused;
    napi_create_int32(env, query.row, &row);
    napi_resolve_deferred(env, query.result, row);
    if (query.owner)
        napi_delete_reference(env, query.owner);
    napi_delete_async_work(env, query.work);
}

static napi_value fetch_row(napi_env env, napi_callback_info info)
{
    napi_value object, promise, name;

    napi_get_cb_info(env, info, &(size_t){1}, &object, NULL, NULL);
    napi_get_value_external(env, object, (void **)&query.table);
#ifdef FIXED
    napi_create_reference(env, object, 1, &query.owner);
#endif
    napi_create_promise(env, &query.result, &promise);
    napi_create_string_utf8(env, "query", NAPI_AUTO_LENGTH, &name);
    napi_create_async_work(env, NULL, name, read_row, answer, NULL, &query.work);
    napi_queue_async_work(env, query.work);
    return promise;
}

NAPI_MODULE_INIT()
{
    napi_property_descriptor methods[] = {
        {.utf8name = "openTable", .method = open_table},
        {.utf8name = "fetchRow", .method = fetch_row},
    };
    napi_define_properties(env, exports, 2, methods);
    return exports;
}
