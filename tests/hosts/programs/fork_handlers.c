/* Has a fork handler that waits for a thread, just as that thread fires its first probe. */
#include <semaphore.h>

#include "host.h"

static sem_t forking, fired;

static void before_fork(void)
{
    sem_post(&forking);
    sem_wait(&fired);
}

static void *work(void *unused)
{
    sem_wait(&forking);
    exercise();
    sem_post(&fired);
    plant(1);
    return unused;
}

static void register_handler(void)
{
    CHECK(pthread_atfork(before_fork, exercise, exercise) == 0);
}

#ifdef BEFORE_ALL_LIBRARIES
__attribute__((section(".preinit_array"),
               used)) static void (*const early)(void) = register_handler;
#endif

int main(void)
{
#ifndef BEFORE_ALL_LIBRARIES
    register_handler();
#endif
    sem_init(&forking, 0, 0);
    sem_init(&fired, 0, 0);

    const pthread_t thread = start_thread(work, NULL);
    const pid_t child = fork();

    if (child == 0)
        exit(0);
    await_success(child);
    join(thread);
}
