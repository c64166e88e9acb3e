/* Forks while another thread holds the loader's lock, which in the child stays taken for ever. */
#include <link.h>
#include <semaphore.h>

#include "host.h"

static sem_t forking, inside, forked;

static int visit(UNUSED struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *data)
{
    sem_post(&inside);
    sem_wait(&forked);
    return 1;
}

static void *work(void *unused)
{
    sem_wait(&forking);
    dl_iterate_phdr(visit, NULL);
    return unused;
}

static void before_fork(void)
{
    sem_post(&forking);
    sem_wait(&inside);
}

/* The oldest handler runs last, so the lock is taken at the last moment. */
static void register_handler(void)
{
    CHECK(pthread_atfork(before_fork, NULL, NULL) == 0);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const early)(void) = register_handler;

int main(void)
{
    sem_init(&forking, 0, 0);
    sem_init(&inside, 0, 0);
    sem_init(&forked, 0, 0);

    const pthread_t thread = start_thread(work, NULL);
    const pid_t child = fork();

    if (child == 0) {
        CHECK(slowtrap_thread_init() == 0);
        plant(1);
        exit(0);
    }
    sem_post(&forked);
    await_success(child);
    join(thread);
}
