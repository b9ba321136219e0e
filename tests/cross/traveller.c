// A program for any system: traveller exit | crash | PLUG-IN. It runs ten frames first.

#include <lapse/lapse.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>
#define open_module LoadLibraryA
#define find_function GetProcAddress
#define close_module(module) \
    for (FreeLibrary(module); GetModuleHandleA(what);) Sleep(1) // held until its thread has started
#define vanish() TerminateProcess(GetCurrentProcess(), 9)
#else
#include <dlfcn.h>
#define open_module(path) dlopen(path, RTLD_NOW)
#define find_function dlsym
#define close_module dlclose
#define vanish() _Exit(9)
#endif

int main(int argc, char **argv) {
    const char *what = argv[argc - 1];
    for (int frame = 0; frame <= 10; frame++) {
        lapse_frame();
        LAPSE_BEGIN(work, "work");
        if (frame == 10 && strcmp(what, "crash") == 0) vanish();
        LAPSE_END(work);
    }
    for (int load = 0; load < 20 && strcmp(what, "exit") != 0; load++) {
        void *module = open_module(what);
        if (!module) return 1;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): C has no other way from data to a function.
        ((void (*)(void))(uintptr_t)find_function(module, "plugin_work"))();
        close_module(module);
    }
    return 0;
}
