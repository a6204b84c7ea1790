/* A host for addons that has another engine. */
void node_module_register(void *module)
{
    (void)module;
}

int main(void)
{
    return 0;
}
