/* A correct addon. With -DLOOK_UP it imports nothing and finds Node-API as Rust's bindings do. */
#include <node_api.h>

#include <dlfcn.h>
#include <stdint.h>

#ifdef LOOK_UP
#define API(name) ((__typeof__(name) *)dlsym(RTLD_DEFAULT, #name))
#else
#define API(name) name
#endif

extern uint64_t gcstress_bytes(void) __attribute__((weak));

static napi_value make_object(napi_env env, napi_callback_info info)
{
    napi_value object;

    (void)info;
    API(napi_create_object)(env, &object);
    return object;
}

static napi_value identity(napi_env env, napi_callback_info info)
{
    napi_value argument;

    API(napi_get_cb_info)(env, info, &(size_t){1}, &argument, NULL, NULL);
    return argument;
}

/* Calls its argument, and puts the result in an array. */
static napi_value wrap_result(napi_env env, napi_callback_info info)
{
    size_t argc = 1;
    napi_value function, self, result, array;

    API(napi_get_cb_info)(env, info, &argc, &function, &self, NULL);
    if (API(napi_call_function)(env, self, function, 0, NULL, &result) != napi_ok) {
        /* An allocation while an exception is pending. */
        API(napi_create_array)(env, &array);
        return NULL;
    }
    API(napi_create_array)(env, &array);
    API(napi_set_element)(env, array, 0, result);
    return array;
}

/* The least that one call adds to the clock, on which V8's own threads may draw as well. */
static napi_value bytes_per_call(napi_env env, napi_callback_info info)
{
    uint64_t least = UINT64_MAX;
    napi_value value;

    (void)info;
    for (int i = 0; i < 100; i++) {
        uint64_t before = gcstress_bytes(), added;

        API(napi_create_double)(env, 0.5, &value);
        added = gcstress_bytes() - before;
        least = added < least ? added : least;
    }
    API(napi_create_double)(env, (double)least, &value);
    return value;
}

NAPI_MODULE_INIT()
{
    napi_property_descriptor methods[] = {
        {.utf8name = "makeObject", .method = make_object},
        {.utf8name = "identity", .method = identity},
        {.utf8name = "wrapResult", .method = wrap_result},
        {.utf8name = "bytesPerCall", .method = bytes_per_call},
    };
    API(napi_define_properties)(env, exports, sizeof methods / sizeof *methods, methods);
    return exports;
}
