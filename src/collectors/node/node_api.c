/* Addons that use Node-API. */
#include "collectors/node/addons.h"

#include <string.h>

/* Node 18 to 26: with `special` below, the functions at which to collect. Each takes the
 * environment first, and none may be called from inside a collection. napi_get_cb_info and
 * napi_get_reference_value allocate nothing, but a callback starts with them, and V8 may collect
 * just before a callback. */
// clang-format off
static const char allocating[][48] = {
    "napi_create_array", "napi_create_array_with_length", "napi_create_arraybuffer",
    "napi_create_bigint_int64", "napi_create_bigint_uint64", "napi_create_bigint_words",
    "napi_create_buffer", "napi_create_buffer_copy", "napi_create_dataview", "napi_create_date",
    "napi_create_double", "napi_create_error", "napi_create_external",
    "napi_create_external_arraybuffer", "napi_create_external_buffer", "napi_create_function",
    "napi_create_int64", "napi_create_object", "napi_create_promise", "napi_create_range_error",
    "napi_create_string_latin1", "napi_create_string_utf16", "napi_create_string_utf8",
    "napi_create_symbol", "napi_create_type_error", "napi_create_typedarray", "napi_create_uint32",
    "node_api_create_buffer_from_arraybuffer", "node_api_create_external_sharedarraybuffer",
    "node_api_create_external_string_latin1", "node_api_create_external_string_utf16",
    "node_api_create_object_with_properties", "node_api_create_property_key_latin1",
    "node_api_create_property_key_utf16", "node_api_create_property_key_utf8",
    "node_api_create_sharedarraybuffer", "node_api_create_syntax_error", "node_api_symbol_for",

    "napi_coerce_to_number", "napi_coerce_to_object", "napi_coerce_to_string",
    "napi_get_buffer_info", "napi_get_dataview_info", "napi_get_typedarray_info",
    "napi_get_value_string_latin1", "napi_get_value_string_utf16", "napi_get_value_string_utf8",
    "napi_detach_arraybuffer",

    "napi_define_class", "napi_define_properties", "napi_delete_element", "napi_delete_property",
    "napi_get_all_property_names", "napi_get_element", "napi_get_named_property",
    "napi_get_property", "napi_get_property_names", "napi_get_prototype", "napi_has_element",
    "napi_has_named_property", "napi_has_own_property", "napi_has_property", "napi_instanceof",
    "napi_object_freeze", "napi_object_seal", "napi_set_element", "napi_set_named_property",
    "napi_set_property", "node_api_set_prototype",
    "napi_check_object_type_tag", "napi_type_tag_object", "napi_wrap", "napi_unwrap",
    "napi_remove_wrap",

    "napi_reject_deferred", "napi_resolve_deferred", "napi_async_init",
    "napi_create_threadsafe_function", "napi_open_callback_scope", "napi_get_reference_value",
    "napi_throw_error", "napi_throw_range_error", "napi_throw_type_error",
    "node_api_throw_syntax_error",
};
// clang-format on

static struct napi_env *env_of(const struct call *call)
{
    return (struct napi_env *)call->arguments[0];
}

static void on_allocating(struct call *call)
{
    if (env_of(call))
        node_visit(call->caller, env_of(call));
    node_verify_call(call);
}

static void on_get_cb_info(struct call *call)
{
    if (sites_wanted())
        node_script_enter((const void *)call->arguments[1], NULL);
    on_allocating(call);
}

static void on_running_script(struct call *call)
{
    on_allocating(call);
    node_script_run();
}

/* napi_queue_async_work would be closer, but a finalizer may call it from inside a collection. */
static void on_create_work(struct call *call)
{
    uintptr_t *execute = &call->arguments[3];
    struct visit visit;

    *execute = (uintptr_t)async_work_gate((any_fn *)*execute);
    if (env_of(call) && node_admit(&visit, call->caller, env_of(call)))
        async_work_hold_for(&visit, env_of(call));
}

static const struct hook special[] = {
    {.name = "napi_get_cb_info", .on_entry = on_get_cb_info},
    {.name = "napi_call_function", .on_entry = on_running_script},
    {.name = "napi_close_callback_scope", .on_entry = on_running_script},
    {.name = "napi_make_callback", .on_entry = on_running_script},
    {.name = "napi_new_instance", .on_entry = on_running_script},
    {.name = "napi_run_script", .on_entry = on_running_script},
    {.name = "napi_create_async_work", .on_entry = on_create_work},
    {.name = "napi_get_arraybuffer_info", .on_entry = node_verify_call},
    {.name = "napi_get_value_external", .on_entry = node_verify_call},
};

static struct hook hooks[COUNT_OF(allocating) + COUNT_OF(special)];

void node_api_attach(const struct module *node)
{
    for (size_t i = 0; i < COUNT_OF(allocating); i++)
        hooks[i] = (struct hook){.name = allocating[i], .on_entry = on_allocating};
    memcpy(hooks + COUNT_OF(allocating), special, sizeof special);
    hooks_resolve(hooks, COUNT_OF(hooks), node);
    /* Addons in Rust look the functions up with dlsym, and import none. */
    hooks_publish(hooks, COUNT_OF(hooks), node);
}

bool node_api_adopt(const struct module *module)
{
    if (!module_imports_prefix(module, "napi_"))
        return module_exports_prefix(module, "napi_register_module_v");
    hooks_apply(hooks, COUNT_OF(hooks), module);
    return true;
}
