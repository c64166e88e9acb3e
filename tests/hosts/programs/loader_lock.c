/* Fires a thread's first probe under the loader's lock, while another thread sets up or forks. */
#include <link.h>
#include <semaphore.h>

#include "host.h"

static sem_t inside, finished;

static int visit(UNUSED struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *data)
{
    sem_post(&inside);
    sleep_ms(PLANTED_MS); /* for the main thread to get ahead; the test holds either way */
    exercise();
    return 1;
}

static void *work(void *unused)
{
    dl_iterate_phdr(visit, NULL);
    sem_wait(&finished);
    plant(1);
    return unused;
}

int main(int argc, char **argv)
{
    sem_init(&inside, 0, 0);
    sem_init(&finished, 0, 0);

    const pthread_t thread = start_thread(work, NULL);

    sem_wait(&inside);
    if (strcmp(argv[argc - 1], "fork") == 0) {
        const pid_t child = fork();

        if (child == 0)
            exit(0);
        await_success(child);
    } else {
        CHECK(slowtrap_thread_init() == 0);
    }
    sem_post(&finished);
    join(thread);
}
