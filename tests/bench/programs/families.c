/* A program that knows nothing of slowtrap, and makes the quickest calls of each family. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernels.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;
static volatile ssize_t written;
static int null_fd;

/* What -finstrument-functions calls. NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
void __cyg_profile_func_enter(void *function, void *site);
void __cyg_profile_func_exit(void *function, void *site);
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static void lock(uint64_t first, uint64_t end)
{
    for (uint64_t i = first; i < end; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
}

static void allocate(uint64_t first, uint64_t end)
{
    for (uint64_t i = first; i < end; i++) {
        block = malloc(64);
        free(block);
    }
}

static void write_byte(uint64_t first, uint64_t end)
{
    for (uint64_t i = first; i < end; i++)
        written = write(null_fd, "", 1);
}

static void call_hooks(void *function, uint64_t calls)
{
    while (calls-- > 0) {
        __cyg_profile_func_enter(function, NULL);
        __cyg_profile_func_exit(function, NULL);
    }
}

static void chosen(uint64_t first, uint64_t end)
{
    call_hooks((void *)chosen, end - first);
}

static void unchosen(uint64_t first, uint64_t end)
{
    call_hooks((void *)unchosen, end - first);
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

/* With an argument it has a second thread, so that glibc locks with atomic instructions. */
int main(int argc, char **argv __attribute__((unused)))
{
    static struct kernel kernels[] = {{"lock", lock, 0},         {"malloc", allocate, 0},
                                      {"write", write_byte, 0},  {"chosen", chosen, 0},
                                      {"unchosen", unchosen, 0}, {0}};
    pthread_t thread;

    null_fd = open("/dev/null", O_WRONLY);
    if (argc > 1 && pthread_create(&thread, NULL, rest, NULL) != 0)
        return 1;
    return serve(kernels, NULL);
}
