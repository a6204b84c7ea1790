/* Loads each plugin in turn, loses a block of its making, and unloads it. */
#include <dlfcn.h>

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        void *plugin = dlopen(paths[i], RTLD_NOW);

        ((void *(*)(void))dlsym(plugin, "plugin_make"))();
        dlclose(plugin);
    }
    return 0;
}
