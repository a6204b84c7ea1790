/* Bug: async work reads a Buffer that nothing keeps once the call has returned.
 * Fix: hold a reference until the work is complete. */
#include <node_api.h>
#include <stdlib.h>

struct job {
    unsigned char *bytes;
    size_t length;
    uint32_t sum;
    napi_ref buffer;
    napi_deferred result;
    napi_async_work work;
};

static void execute(napi_env env, void *data)
{
    struct job *job = data;

    (void)env;
    for (size_t i = 0; i < job->length; i++)
        job->sum += job->bytes[i];
}

static void complete(napi_env env, napi_status status, void *data)
{
    struct job *job = data;
    napi_value sum;

    (void)status;
    napi_create_uint32(env, job->sum, &sum);
    napi_resolve_deferred(env, job->result, sum);
#ifdef FIXED
    napi_delete_reference(env, job->buffer);
#endif
    napi_delete_async_work(env, job->work);
    free(job);
}

static napi_value checksum(napi_env env, napi_callback_info info)
{
    struct job *job = calloc(1, sizeof *job);
    size_t argc = 1;
    napi_value buffer, promise, name;

    if (!job)
        return NULL;
    napi_get_cb_info(env, info, &argc, &buffer, NULL, NULL);
    napi_get_buffer_info(env, buffer, (void **)&job->bytes, &job->length);
#ifdef FIXED
    napi_create_reference(env, buffer, 1, &job->buffer);
#endif
    napi_create_promise(env, &job->result, &promise);
    napi_create_string_utf8(env, "checksum", NAPI_AUTO_LENGTH, &name);
    napi_create_async_work(env, NULL, name, execute, complete, job, &job->work);
    napi_queue_async_work(env, job->work);
    return promise;
}

NAPI_MODULE_INIT()
{
    napi_property_descriptor method = {.utf8name = "checksum", .method = checksum};

    napi_define_properties(env, exports, 1, &method);
    return exports;
}
