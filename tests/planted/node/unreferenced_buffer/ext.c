/* Bug: the addon keeps a pointer into the key's Buffer, and nothing keeps the Buffer.
 * Fix: hold a reference to it. */
#include <node_api.h>

static unsigned char *key;
static size_t key_length;

static napi_value set_key(napi_env env, napi_callback_info info)
{
    size_t argc = 1;
    napi_value buffer;

    napi_get_cb_info(env, info, &argc, &buffer, NULL, NULL);
    napi_get_buffer_info(env, buffer, (void **)&key, &key_length);
#ifdef FIXED
    static napi_ref held;
    napi_create_reference(env, buffer, 1, &held);
#endif
    return NULL;
}

static napi_value checksum(napi_env env, napi_callback_info info)
{
    size_t argc = 1;
    napi_value argument, result;
    double sum;

    napi_get_cb_info(env, info, &argc, &argument, NULL, NULL);
    napi_get_value_double(env, argument, &sum);
    for (size_t i = 0; i < key_length; i++)
        sum += key[i];
    napi_create_double(env, sum, &result);
    return result;
}

NAPI_MODULE_INIT()
{
    napi_property_descriptor methods[] = {
        {.utf8name = "setKey", .method = set_key},
        {.utf8name = "checksum", .method = checksum},
    };
    napi_define_properties(env, exports, 2, methods);
    return exports;
}
