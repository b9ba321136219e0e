// A host with no lapse of its own, which loads and unloads plug-ins: bare_host CAPTURE PLUGIN...

#include <dlfcn.h>
#include <string.h>

int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);
        if (!plugin) return 1;
        void (*work)(void);
        int (*save)(const char *);
        memcpy(&work, &(void *){dlsym(plugin, "plugin_work")}, sizeof work);
        memcpy(&save, &(void *){dlsym(plugin, "plugin_save")}, sizeof save);
        work();
        if (i == argc - 1 && save(argv[1]) != 0) return 2;
        dlclose(plugin);
        if (dlopen(argv[i], RTLD_NOW | RTLD_NOLOAD)) return 3; // hot reloading needs it gone
    }
    return 0;
}
