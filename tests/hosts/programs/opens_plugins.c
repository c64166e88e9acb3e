/*
 * Usage: opens_plugins MODE PLUGIN...
 * Opens, calls and closes each plugin in turn. It links neither libm nor, without CALLBACK,
 * slowtrap.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#ifdef CALLBACK
#include "host.h"
#else
#define plant NULL
#endif

int main(int argc, char **argv)
{
    const int mode = RTLD_NOW | (strcmp(argv[1], "deepbind") == 0 ? RTLD_DEEPBIND : RTLD_LOCAL);

    for (int i = 2; i < argc; i++) {
        void *plugin = dlopen(argv[i], mode);
        void (*work)(int, void (*)(int)) = plugin ? dlsym(plugin, "work") : NULL;

        if (!work)
            return 1;
        work(i - 1, plant);
        if (dlclose(plugin) != 0)
            return 1;
        puts(dlopen(argv[i], RTLD_NOW | RTLD_NOLOAD) ? "still loaded" : "unloaded");
    }
}
