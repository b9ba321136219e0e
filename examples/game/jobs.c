#include "game.h"

#include <lapse/lapse.h>
#include <pthread.h>
#include <stdio.h>

enum { MAX_WORKERS = 8 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work, is_done;
    pthread_t workers[MAX_WORKERS];
    char names[MAX_WORKERS][24];
    int worker_count;
    job_fn *job;
    void **items;
    int untaken, unfinished;
    bool is_stopping;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .has_work = PTHREAD_COND_INITIALIZER,
          .is_done = PTHREAD_COND_INITIALIZER};

static void *work(void *name) {
    lapse_thread_name(name);
    pthread_mutex_lock(&pool.lock);
    while (!pool.is_stopping) {
        if (pool.untaken == 0) {
            pthread_cond_wait(&pool.has_work, &pool.lock);
            continue;
        }
        job_fn *job = pool.job;
        void *item = pool.items[--pool.untaken];
        pthread_mutex_unlock(&pool.lock);
        job(item);
        pthread_mutex_lock(&pool.lock);
        if (--pool.unfinished == 0) pthread_cond_signal(&pool.is_done);
    }
    pthread_mutex_unlock(&pool.lock);
    return NULL;
}

bool jobs_start(int workers) {
    for (int i = 0; i < workers && i < MAX_WORKERS; i++, pool.worker_count++) {
        snprintf(pool.names[i], sizeof pool.names[i], "worker %d", i + 1);
        if (pthread_create(&pool.workers[i], NULL, work, pool.names[i]) != 0) return false;
    }
    return true;
}

void jobs_run(job_fn *job, void **items, int count) {
    LAPSE_SCOPE("wait for jobs");
    pthread_mutex_lock(&pool.lock);
    pool.job = job;
    pool.items = items;
    pool.untaken = pool.unfinished = count;
    pthread_cond_broadcast(&pool.has_work);
    while (pool.unfinished > 0) pthread_cond_wait(&pool.is_done, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

void jobs_stop(void) {
    pthread_mutex_lock(&pool.lock);
    pool.is_stopping = true;
    pthread_cond_broadcast(&pool.has_work);
    pthread_mutex_unlock(&pool.lock);
    for (int i = 0; i < pool.worker_count; i++) pthread_join(pool.workers[i], NULL);
}

void jobs_count(lapse_group_writer *out, void *unused) {
    (void)unused;
    pthread_mutex_lock(&pool.lock);
    lapse_group_put(out, "queued", pool.untaken);
    lapse_group_put(out, "busy", pool.unfinished - pool.untaken);
    lapse_group_put(out, "poolSize", pool.worker_count);
    pthread_mutex_unlock(&pool.lock);
}
