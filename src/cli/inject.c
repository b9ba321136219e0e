#include "cli/inject.h"

#include "cli/cli.h"
#include "formats/text.h"
#include "platform/files.h"

#include <stdio.h>
#include <unistd.h>

#define PRELOAD_FILE "liblapse-preload.so"

// Where it is installed, or else where it was built. Null, or memory for free().
static char *find_folder(void) {
    static const char *const places[] = {INJECT_FROM_BIN, "inject"};
    char *own = realpath("/proc/self/exe", NULL), *folder = NULL;
    if (own) *strrchr(own, '/') = '\0';
    for (size_t i = 0; own && !folder && i < LP_COUNT(places); i++) {
        lp_path_text path;
        if (lp_path_format(&path, "%s/%s/" PRELOAD_FILE, own, places[i]))
            folder = realpath(path.text, NULL);
    }
    free(own);
    if (folder) *strrchr(folder, '/') = '\0';
    return folder;
}

// After what the user has put there, or else after `otherwise`.
static void add_to_list(const char *variable, const char *otherwise, const char *item) {
    const char *list = getenv(variable);
    char *longer;
    if (!list || list[0] == '\0') list = otherwise;
    if (asprintf(&longer, "%s%s%s", list, list[0] ? ":" : "", item) < 0) return;
    setenv(variable, longer, 1);
    free(longer);
}

void lp_inject_into_children(void) {
    char *folder = find_folder();
    lp_path_text preload;
    if (!folder || !lp_path_format(&preload, "%s/" PRELOAD_FILE, folder)) {
        lp_say("Vulkan and OpenGL are not watched: " PRELOAD_FILE " is not in " INJECT_FROM_BIN
               " from this program");
    } else if (strpbrk(folder, ":;$")) {
        lp_say("Vulkan and OpenGL are not watched: a list of paths cannot hold %s",
               lp_printable(folder).text);
    } else {
        // LD_PRELOAD alone also splits at spaces.
        const bool has_space = strchr(folder, ' ');
        if (has_space) add_to_list("LD_LIBRARY_PATH", "", folder);
        add_to_list("LD_PRELOAD", "", has_space ? PRELOAD_FILE : preload.text);
        add_to_list("XDG_DATA_DIRS", "/usr/local/share:/usr/share", folder);

        // AddressSanitizer would refuse to run after any preloaded library.
        add_to_list("ASAN_OPTIONS", "", "verify_asan_link_order=0");
    }
    free(folder);
}
