// A host whose malloc has scopes of its own, inside its lock.

#include <lapse/keep.h>
#include <pthread.h>
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *block, size_t bytes);

static pthread_mutex_t heap = PTHREAD_MUTEX_INITIALIZER;

static void *instrumented(void *block, size_t bytes) {
    pthread_mutex_lock(&heap);
    {
        LAPSE_SCOPE("malloc");
        LAPSE_SCOPE_HOT("find a bin");
        LAPSE_COUNTER("bytes", bytes);
    }
    pthread_mutex_unlock(&heap);
    return block;
}

void *malloc(size_t bytes) {
    return instrumented(__libc_malloc(bytes), bytes);
}

void *calloc(size_t count, size_t bytes) {
    return instrumented(__libc_calloc(count, bytes), bytes);
}

void *realloc(void *block, size_t bytes) {
    return instrumented(__libc_realloc(block, bytes), bytes);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)

static void *allocate(void *unused) {
    void *volatile block = malloc(100);
    free(block);
    return unused;
}

int main(void) {
    lapse_set_armed(true);
    for (int i = 0; i < 50; i++) {
        pthread_t thread;
        lapse_frame();
        if (pthread_create(&thread, NULL, allocate, NULL) != 0) return 1;
        pthread_join(thread, NULL);
    }
    lapse_trigger("done");
    return lapse_save("saved.lapse") == LAPSE_OK ? 0 : 1;
}
