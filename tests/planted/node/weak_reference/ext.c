/* Bug: the options object is held by a reference whose count is zero, which
 * does not keep it alive.  Fix: start the count at one. */
#include <node_api.h>

#ifdef FIXED
#define INITIAL_COUNT 1
#else
#define INITIAL_COUNT 0
#endif

static napi_ref options;

static napi_value configure(napi_env env, napi_callback_info info)
{
    size_t argc = 1;
    napi_value arg;
    napi_get_cb_info(env, info, &argc, &arg, NULL, NULL);
    napi_create_reference(env, arg, INITIAL_COUNT, &options);
    return NULL;
}

static napi_value describe(napi_env env, napi_callback_info info)
{
    napi_value result, held, width;
    (void)info;
    napi_create_object(env, &result);
    napi_get_reference_value(env, options, &held);
    if (napi_get_named_property(env, held, "width", &width) != napi_ok) {
        napi_throw_error(env, NULL, "the options are gone");
        return NULL;
    }
    napi_set_named_property(env, result, "width", width);
    return result;
}

NAPI_MODULE_INIT()
{
    napi_property_descriptor methods[] = {
        {.utf8name = "configure", .method = configure},
        {.utf8name = "describe", .method = describe},
    };
    napi_define_properties(env, exports, 2, methods);
    return exports;
}
