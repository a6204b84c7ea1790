/* Addons that call V8 directly, as those written with nan do. */
#include "collectors/collector.h"
#include "collectors/node/addons.h"
#include "journal/writer.h"
#include "platform/elf/dynamic.h"
#include "platform/pages.h"

#include <errno.h>
#include <string.h>

static void on_allocating(struct call *call)
{
    node_visit(call->caller, NULL);
    node_verify_call(call);
}

static void on_running_script(struct call *call)
{
    on_allocating(call);
    node_script_run();
}

/* V8 may collect just before it calls a function of an addon. */
static any_fn *before_callback(void *function, uintptr_t *arguments, const void *caller)
{
    int saved = errno;

    (void)caller;
    if (sites_wanted())
        node_script_enter((const void *)arguments[0], function);
    node_visit((const char *)function + 1, NULL);
    errno = saved;
    return (any_fn *)function;
}

/* Each of these takes the callback second. */
static void on_making_function(struct call *call)
{
    uintptr_t *callback = &call->arguments[1];

    if (extension_holds((void *)*callback))
        *callback = (uintptr_t)node_wrap((any_fn *)*callback, before_callback);
}

/* nan's AsyncWorker calls this as it is made. uv_queue_work would be closer, but a weak callback
 * may call that from inside a collection. */
static void on_async_init(struct call *call)
{
    struct visit visit;

    if (node_admit(&visit, call->caller, NULL))
        async_work_hold_for(&visit, NULL);
}

static void on_queue_work(struct call *call)
{
    call->arguments[2] = (uintptr_t)async_work_gate((any_fn *)call->arguments[2]);
}

/* Node 18 to 26. A mangled name ends in its parameters, which change between versions, so a row
 * gives only its start. Each function that is a place may allocate or run JavaScript, and so cannot
 * be called from inside a collection. It takes or returns a v8::Local, so a handle scope is open.
 */
// clang-format off
static const struct entry_points {
    void (*on_entry)(struct call *call);
    const char *prefixes; /* each ends in a space */
} entry_points[] = {
    {on_allocating,
     "_ZN2v85Array3NewE _ZN2v811ArrayBuffer3NewE _ZN2v86BigInt3NewE _ZN2v86BigInt15NewFrom "
     "_ZN2v86BigInt12NewFrom _ZN2v88DataView3NewE _ZN2v84Date3NewE _ZN2v88External3NewE "
     "_ZN2v83Map3NewE _ZN2v86Number3NewE _ZN2v86Object3NewE _ZN2v86RegExp3NewE _ZN2v83Set3NewE "
     "_ZN2v86Symbol3NewE _ZN2v87Promise8Resolver3NewE _ZN2v810Uint8Array3NewE "
     "_ZN2v810Int32Array3NewE _ZN2v811Uint32Array3NewE _ZN2v812Float32Array3NewE "
     "_ZN2v812Float64Array3NewE _ZN2v89Exception5ErrorE _ZN2v89Exception9TypeErrorE "
     "_ZN2v89Exception10RangeErrorE _ZN2v89Exception11SyntaxErrorE "
     "_ZN2v816FunctionTemplate11GetFunctionE _ZN2v814ObjectTemplate11NewInstanceE "

     "_ZN2v86String11NewFromUtf8E _ZN2v86String14NewFromOneByteE _ZN2v86String14NewFromTwoByteE "
     "_ZN2v86String18NewFromUtf8LiteralE _ZN2v86String18NewExternal _ZN2v86String6ConcatE "
     "_ZN2v86String9Utf8ValueC _ZNK2v85Value8ToStringE _ZNK2v85Value8ToObjectE "
     "_ZNK2v85Value8ToNumberE _ZN2v84JSON5ParseE _ZN2v84JSON9StringifyE "

     "_ZN2v86Object3GetE _ZN2v86Object3SetE _ZN2v86Object3HasE _ZN2v86Object6DeleteE "
     "_ZN2v86Object14HasOwnPropertyE _ZN2v86Object17DefineOwnPropertyE "
     "_ZN2v86Object18CreateDataPropertyE _ZN2v86Object16GetPropertyNamesE "
     "_ZN2v86Object19GetOwnPropertyNamesE _ZN2v86Object10SetPrivateE _ZN2v83Map3SetE "
     "_ZN2v83Set3AddE _ZN2v87Promise8Resolver7ResolveE _ZN2v87Promise8Resolver6RejectE "
     "_ZN2v815ArrayBufferView6BufferE "

     "_ZN4node6Buffer3NewE _ZN4node6Buffer4CopyE _ZN4node6Buffer4DataE _ZN4node6EncodeE "
     "_ZN4node14ErrnoExceptionE _ZN4node11UVExceptionE "},
    {on_running_script,
     "_ZN2v88Function4CallE _ZNK2v88Function11NewInstanceE _ZN2v86Object14CallAsFunctionE "
     "_ZN2v86Object17CallAsConstructorE _ZN2v86Script3RunE _ZN4node12MakeCallbackE "},
    {on_making_function,
     "_ZN2v816FunctionTemplate3NewE _ZN2v816FunctionTemplate14SetCallHandlerE "
     "_ZN2v88Function3NewE "},
    {node_verify_call, "_ZNK2v811ArrayBuffer4DataE _ZNK2v812BackingStore4DataE "},
    {on_async_init, "_ZN4node13EmitAsyncInitE "},
    {on_queue_work, "uv_queue_work "},
};
// clang-format on

/* For every addon of the process. The rows match about 110 functions of one version. */
static struct hook hooks[256];
static size_t hook_count;

static const struct entry_points *entry_points_with(const char *name)
{
    for (const struct entry_points *row = entry_points; row < entry_points + COUNT_OF(entry_points);
         row++)
        for (const char *prefix = row->prefixes; *prefix; prefix = strchr(prefix, ' ') + 1)
            if (strncmp(name, prefix, strcspn(prefix, " ")) == 0)
                return row;
    return NULL;
}

static void add_hook(const char *name, const struct module *node)
{
    const struct entry_points *row = entry_points_with(name);

    if (!row)
        return;
    for (size_t i = 0; i < hook_count; i++)
        if (strcmp(hooks[i].name, name) == 0)
            return;

    /* libuv may be a library of its own. */
    void *function = name[0] == '_' ? module_symbol(node, name) : symbol_first(name);
    /* The addon, with its names, may be unloaded. */
    char *copy = function && hook_count < COUNT_OF(hooks) ? pages_carve(strlen(name) + 1) : NULL;

    if (copy)
        hooks[hook_count++] = (struct hook){
            .name = strcpy(copy, name), .on_entry = row->on_entry, .original = (any_fn *)function};
}

static void add_hooks(const struct dynamic *addon, struct relocations table,
                      const struct module *node)
{
    for (const ElfW(Rela) *entry = table.entries; entry < table.entries + table.count; entry++) {
        const ElfW(Sym) *symbol = &addon->symbols[ELF64_R_SYM(entry->r_info)];

        if (is_import_slot(entry) && symbol->st_shndx == SHN_UNDEF)
            add_hook(addon->names + symbol->st_name, node);
    }
}

bool v8_api_adopt(const struct module *module, const struct module *node)
{
    if (!module_imports_prefix(module, "_ZN2v8"))
        return false;

    struct dynamic addon = dynamic_of(module);

    add_hooks(&addon, addon.calls, node);
    add_hooks(&addon, addon.data, node);
    if (hooks_apply(hooks, hook_count, module) == 0)
        journal_note_naming("", module->name, " calls V8, but no function at which it can collect");
    return true;
}
