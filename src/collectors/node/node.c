/* Node.js. A full collection runs where an addon calls Node-API or V8. */
#include "collectors/collector.h"
#include "collectors/node/addons.h"

static struct module node;

static bool lives_in(const struct module *module)
{
    return module_symbol(module, "node_module_register") != NULL;
}

static bool attach(const struct module *home)
{
    if (!v8_bind(home))
        return false;
    node = *home;
    node_api_attach(home);
    node_verifier_attach();
    return true;
}

static bool adopt(const struct module *module)
{
    if (module->start == node.start)
        return false;

    bool uses_node_api = node_api_adopt(module);
    /* An executable that calls V8 is a host of Node, and no addon. */
    bool uses_v8 = module->path[0] && v8_api_adopt(module, &node);

    return uses_node_api || uses_v8;
}

const struct collector node_collector = {
    .lives_in = lives_in,
    .kinds = KIND_BIT(KIND_MAJOR),
    .attach = attach,
    .adopt = adopt,
};
