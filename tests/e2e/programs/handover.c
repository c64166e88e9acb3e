/*
 * handover PLACE: an operation `job` begins on the main thread and ends on a worker. It spends
 * 100 ms asleep in the `sender`, in the `queue` between the two, or in the `worker`.
 */
#include <pthread.h>
#include <semaphore.h>
#include <slowtrap.h>
#include <string.h>

#include "tests/e2e/programs/planted.h"

#define STALL_MS 100

SLOWTRAP_PROBE(job, "job");

static const char *slow_place;
static sem_t is_queued;

static void pass(const char *place)
{
    if (strcmp(place, slow_place) == 0)
        sleep_ms(STALL_MS);
}

static void *work(void *unused)
{
    slowtrap_thread_init();
    sem_wait(&is_queued);
    pass("queue");
    SLOWTRAP_STAGE(job, 1, "work");
    pass("worker");
    SLOWTRAP_END(job, 1);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t worker;

    slow_place = argv[argc - 1];
    sem_init(&is_queued, 0, 0);
    pthread_create(&worker, NULL, work, NULL);
    sleep_ms(STALL_MS);
    SLOWTRAP_BEGIN(job, 1);
    pass("sender");
    SLOWTRAP_STAGE(job, 1, "queue");
    sem_post(&is_queued);
    return pthread_join(worker, NULL);
}
