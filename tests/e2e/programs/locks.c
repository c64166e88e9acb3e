/* Waits for locks in the way that the argument names. Prints the ID of each holder. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "planted.h"

#define HOLD_MS 100

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t is_held;

static void announce(void)
{
    pthread_setname_np(pthread_self(), "hog");
    printf("%d\n", gettid());
    fflush(stdout);
    pthread_barrier_wait(&is_held);
}

static void *hold_mutex(void *for_ever)
{
    pthread_mutex_lock(&mutex);
    announce();
    if (for_ever)
        pause();
    while (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) >> 1 == 0)
        sleep_ms(1);
    sleep_ms(HOLD_MS);
    pthread_mutex_unlock(&mutex);
    return NULL;
}

static void *hold_rwlock(void *unused)
{
    pthread_rwlock_wrlock(&rwlock);
    announce();
    while (__atomic_load_n(&rwlock.__data.__readers, __ATOMIC_RELAXED) >> 3 == 0)
        sleep_ms(1);
    sleep_ms(HOLD_MS);
    pthread_rwlock_unlock(&rwlock);
    return unused;
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void take_free_locks(void)
{
    sem_t semaphore;

    sem_init(&semaphore, 0, 100);
    for (int i = 0; i < 100; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
        pthread_rwlock_wrlock(&rwlock);
        pthread_rwlock_unlock(&rwlock);
        sem_wait(&semaphore);
    }
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    const struct timespec far = {time(NULL) + 600, 0};
    pthread_t thread;

    pthread_barrier_init(&is_held, NULL, 2);
    if (strcmp(way, "free") == 0) {
        take_free_locks();
        pthread_create(&thread, NULL, do_nothing, NULL);
        take_free_locks();
        return pthread_join(thread, NULL);
    }
    pthread_create(&thread, NULL, strcmp(way, "rwlock_rdlock") == 0 ? hold_rwlock : hold_mutex,
                   strcmp(way, "deadlock") == 0 ? &thread : NULL);
    pthread_barrier_wait(&is_held);
    if (strcmp(way, "rwlock_rdlock") == 0)
        pthread_rwlock_rdlock(&rwlock);
    else if (strcmp(way, "mutex_timedlock") == 0)
        pthread_mutex_timedlock(&mutex, &far);
    else
        pthread_mutex_lock(&mutex);
    return pthread_join(thread, NULL);
}
