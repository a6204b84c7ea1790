/* Imports one function of V8, which allocates nothing, and none of Node-API. */
extern void *current_isolate(void) __asm__("_ZN2v87Isolate13TryGetCurrentEv");

void *napi_register_module_v1(void *env, void *exports)
{
    (void)env;
    return current_isolate() ? exports : 0;
}
