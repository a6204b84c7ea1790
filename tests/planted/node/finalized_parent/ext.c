/* Bug: a cursor points into its table's memory, but does not keep the table alive.
 * Fix: give the cursor a property that holds the table. */
#include <node_api.h>
#include <stdlib.h>

enum { ROWS = 16 };

static void free_table(napi_env env, void *rows, void *hint)
{
    (void)env;
    (void)hint;
    free(rows);
}

static int *unwrap_argument(napi_env env, napi_callback_info info, napi_value *object)
{
    size_t argc = 1;
    void *rows;

    napi_get_cb_info(env, info, &argc, object, NULL, NULL);
    napi_unwrap(env, *object, &rows);
    return rows;
}

static napi_value open_table(napi_env env, napi_callback_info info)
{
    int *rows = malloc(ROWS * sizeof *rows);
    napi_value table;

    (void)info;
    for (int i = 0; rows && i < ROWS; i++)
        rows[i] = i;
    napi_create_object(env, &table);
    napi_wrap(env, table, rows, free_table, NULL, NULL);
    return table;
}

static napi_value last_row(napi_env env, napi_callback_info info)
{
    napi_value table, cursor;
    int *rows = unwrap_argument(env, info, &table);

    napi_create_object(env, &cursor);
    napi_wrap(env, cursor, rows + ROWS - 1, NULL, NULL, NULL);
#ifdef FIXED
    napi_set_named_property(env, cursor, "table", table);
#endif
    return cursor;
}

static napi_value read_row(napi_env env, napi_callback_info info)
{
    napi_value cursor, result;

    napi_create_int32(env, *unwrap_argument(env, info, &cursor), &result);
    return result;
}

NAPI_MODULE_INIT()
{
    napi_property_descriptor methods[] = {
        {.utf8name = "openTable", .method = open_table},
        {.utf8name = "lastRow", .method = last_row},
        {.utf8name = "readRow", .method = read_row},
    };
    napi_define_properties(env, exports, 3, methods);
    return exports;
}
