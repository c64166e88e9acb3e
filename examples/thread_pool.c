/*
 * A thread pool whose requests begin on one thread and end on another.
 *
 * A request asks for the smallest factor of a number. Most have a small one, but one of them is a
 * large prime. Its incident gives the request's ID and number, both threads, and how long it
 * spent in each stage.
 *
 *     slowtrap run -r thread_pool.json -- ./thread_pool
 *     slowtrap show
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* pthread_setname_np */
#endif
#include <inttypes.h>
#include <pthread.h>
#include <slowtrap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORKERS 4
#define REQUESTS 2000
#define QUEUE_CAPACITY 16
#define LARGE_PRIME UINT64_C(9007199254740881)

SLOWTRAP_PROBE(request, "pool.request", "number");

struct request {
    uint64_t id;
    uint64_t number;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct request slots[QUEUE_CAPACITY];
    size_t pushed, popped;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static _Atomic unsigned primes_found;

static void push(struct request next)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.pushed - queue.popped == QUEUE_CAPACITY)
        pthread_cond_wait(&queue.changed, &queue.lock);
    queue.slots[queue.pushed++ % QUEUE_CAPACITY] = next;
    pthread_cond_broadcast(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
}

/* Returns false once every request has been taken. */
static bool pop(struct request *next)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.popped == queue.pushed && queue.popped < REQUESTS)
        pthread_cond_wait(&queue.changed, &queue.lock);
    const bool found = queue.popped < REQUESTS;
    if (found)
        *next = queue.slots[queue.popped++ % QUEUE_CAPACITY];
    pthread_cond_broadcast(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
    return found;
}

static uint64_t smallest_factor(uint64_t number)
{
    for (uint64_t factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return factor;
    return number;
}

static void *serve(void *name)
{
    struct request next;

    pthread_setname_np(pthread_self(), name);
    slowtrap_thread_init();
    while (pop(&next)) {
        SLOWTRAP_STAGE(request, next.id, "work");
        const uint64_t factor = smallest_factor(next.number);

        SLOWTRAP_STAGE(request, next.id, "reply");
        if (factor == next.number)
            primes_found++;
        SLOWTRAP_END(request, next.id);
    }
    return NULL;
}

/* The operation begins before the queue, so that its time includes the wait. */
static void submit(uint64_t id, uint64_t number)
{
    SLOWTRAP_BEGIN(request, id, number);
    SLOWTRAP_STAGE(request, id, "queue");
    push((struct request){id, number});
}

int main(void)
{
    static char names[WORKERS][16];
    pthread_t workers[WORKERS];

    for (int i = 0; i < WORKERS; i++) {
        snprintf(names[i], sizeof(names[i]), "worker-%d", i);
        const int error = pthread_create(&workers[i], NULL, serve, names[i]);
        if (error) {
            fprintf(stderr, "cannot start %s: %s\n", names[i], strerror(error));
            return EXIT_FAILURE;
        }
    }
    for (uint64_t id = 1; id <= REQUESTS; id++)
        submit(id, id == 1234 ? LARGE_PRIME : 1000000 + id);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("%d requests, %u primes\n", REQUESTS, primes_found);
    return 0;
}
