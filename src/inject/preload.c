// The library in LD_PRELOAD. It gets into every process that a command starts, so it does nothing
// until one uses OpenGL. Only then does it load the hooks, and lapse with them.

#include "inject/opengl_calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

typedef union address {
    void *pointer;
    lp_function function;
    lp_hook_fn *hook;
    void *(*dlsym)(void *, const char *);
} address;

static address real_dlsym(void) {
    static _Atomic(void *) known;
    address found = {atomic_load_explicit(&known, memory_order_relaxed)};
    if (!found.pointer) known = found.pointer = dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
    return found;
}

static Dl_info place_of(const void *symbol) {
    Dl_info place = {0};
    dladdr(symbol, &place);
    return place;
}

static const char anchor;

static bool is_own(const void *symbol) {
    return symbol && place_of(symbol).dli_fbase == place_of(&anchor).dli_fbase;
}

static lp_hook_fn *load_hooks(void) {
    static _Atomic(void *) known;
    static _Atomic bool has_tried;
    const char *own = has_tried ? NULL : place_of(&anchor).dli_fname;
    const char *slash = own ? strrchr(own, '/') : NULL;
    if (slash) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/" HOOKS_FILE, (int)(slash - own), own);
        void *module = dlopen(path, RTLD_NOW);
        if (module) known = real_dlsym().dlsym(module, "lapse_inject_opengl");
        dlerror(); // it is not the program's to see
        has_tried = true;
    }
    return (address){known}.hook;
}

static address hook(const char *name, address real) {
    const int error = errno;
    lp_hook_fn *find_hook = real.pointer ? load_hooks() : NULL;
    if (find_hook) real.function = find_hook(name, real.function);
    errno = error;
    return real;
}

// ---- For programs that link OpenGL ----

typedef struct module_search {
    int skipped;
    char path[PATH_MAX];
} module_search;

static int copy_path(struct dl_phdr_info *module, size_t size, void *user) {
    module_search *search = user;
    (void)size;
    return search->skipped-- == 0 &&
           snprintf(search->path, sizeof search->path, "%s", module->dlpi_name) >= 0;
}

// What the program would have got without this library. A plug-in's OpenGL is not in the global
// scope. That is left open for good, since the address is kept.
static address find_real(const char *name) {
    void *found = real_dlsym().dlsym(RTLD_NEXT, name);
    for (int index = 1; !found; index++) {
        module_search search = {.skipped = index};
        if (!dl_iterate_phdr(copy_path, &search)) break;
        void *module = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        found = module ? real_dlsym().dlsym(module, name) : NULL;
        if (is_own(found)) found = NULL;
        if (module && !found) dlclose(module);
    }
    dlerror();
    return (address){found};
}

// Null if the program has only a weak reference, and no OpenGL.
__attribute__((noinline)) static lp_function resolve(_Atomic lp_function *known, const char *name) {
    return *known = hook(name, find_real(name)).function;
}

// NOLINTBEGIN(bugprone-macro-parentheses): they are types and lists.
#define FORWARD(name, parameters, type, call, otherwise)                        \
    EXPORT type name parameters;                                                \
    type name parameters {                                                      \
        static _Atomic lp_function known;                                       \
        lp_function found = atomic_load_explicit(&known, memory_order_acquire); \
        if (!found && !(found = resolve(&known, #name))) return otherwise;      \
        type(*const next) parameters = (type(*) parameters)found;               \
        call;                                                                   \
    }
#define FORWARD_PROCEDURE(name, parameters, arguments, ...) \
    FORWARD(name, parameters, void, next arguments, )
#define FORWARD_FUNCTION(name, parameters, arguments, type, ...) \
    FORWARD(name, parameters, type, return next arguments, 0)
// NOLINTEND(bugprone-macro-parentheses)

LP_OPENGL_PROCEDURES(FORWARD_PROCEDURE)
LP_OPENGL_FUNCTIONS(FORWARD_FUNCTION)

// ---- For programs that look it up ----

// It calls nothing, since a sanitizer looks up the C library's functions through here.
static bool may_be_opengl(const char *name) {
    name += name[0] == 'e';
    return name[0] == 'g' && name[1] == 'l' && name[2] >= 'A' && name[2] <= 'Z';
}

// A program that asks whether it has OpenGL must not take this library's names for that.
__attribute__((noinline)) static void *look_up(void *module, const char *name) {
    const address found = {real_dlsym().dlsym(module, name)};
    if (!is_own(found.pointer)) return hook(name, found).pointer;
    void *next = module == RTLD_DEFAULT ? find_real(name).pointer : NULL;
    return next || real_dlsym().dlsym(RTLD_NEXT, name) ? found.pointer : NULL;
}

__attribute__((noinline)) static bool is_for_hooks(void *module, const char *name) {
    return module == RTLD_DEFAULT ? is_own(real_dlsym().dlsym(module, name)) : module != RTLD_NEXT;
}

// RTLD_NEXT and RTLD_DEFAULT depend on who asks, which the real one tells from its return address.
// So the last line must be a jump, and this file is always optimised.
EXPORT void *
dlsym(void *restrict handle,
      const char *restrict name) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    if (may_be_opengl(name) && is_for_hooks(handle, name)) return look_up(handle, name);
    return real_dlsym().dlsym(handle, name);
}
