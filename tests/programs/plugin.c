// A plug-in with its own copy of the library. PLUGIN_NAME tells the builds apart.

#include <lapse/lapse.h>

void plugin_work(void);
void plugin_end(lapse_scope scope);
lapse_result plugin_save(const char *path);

void plugin_work(void) {
    LAPSE_SCOPE(PLUGIN_NAME);
}

void plugin_end(lapse_scope scope) {
    lapse_end(scope);
}

lapse_result plugin_save(const char *path) {
    return lapse_save(path);
}
