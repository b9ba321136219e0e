// A host with no lapse of its own, which loads and unloads plug-ins while its workers live on:
// bare_host CAPTURE ROUNDS PLUGIN... Each stays until the next is loaded, if OVERLAP is set.

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static pthread_barrier_t turn;
static void (*work)(void);

static void *worker(void *unused) {
    for (pthread_barrier_wait(&turn); work; pthread_barrier_wait(&turn)) {
        work();
        pthread_barrier_wait(&turn);
    }
    return unused;
}

int main(int argc, char **argv) {
    const long loads = argc > 3 ? strtol(argv[2], NULL, 10) * (argc - 3) : 0;
    void *earlier = NULL;
    pthread_t thread;
    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&thread, NULL, worker, NULL);
    for (long i = 0; i < loads; i++) {
        const char *path = argv[3 + i % (argc - 3)];
        void *plugin = dlopen(path, RTLD_NOW);
        if (!plugin) return 1;
        if (earlier) dlclose(earlier);
        int (*save)(const char *);
        memcpy(&work, &(void *){dlsym(plugin, "plugin_work")}, sizeof work);
        memcpy(&save, &(void *){dlsym(plugin, "plugin_save")}, sizeof save);
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        if (i == loads - 1 && save(argv[1]) != 0) return 2;
        if (i == loads - 1 && getenv("CRASH")) raise(SIGKILL);
        earlier = getenv("OVERLAP") ? plugin : NULL;
        if (earlier) continue;
        dlclose(plugin);
        if (dlopen(path, RTLD_NOW | RTLD_NOLOAD)) return 3; // hot reloading needs it gone
    }
    work = NULL;
    pthread_barrier_wait(&turn);
    return pthread_join(thread, NULL);
}
