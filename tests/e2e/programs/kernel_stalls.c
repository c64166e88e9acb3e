/* Plants one stall of the kind that its argument names, on one CPU, once a line arrives. */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <slowtrap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "planted.h"

#define STALL_MS 200
#define HOG_MS 60

SLOWTRAP_PROBE(stall, "test.stall");

static int ends[2];

static void *wake_late(void *unused)
{
    prctl(PR_SET_NAME, "waker \"1\"");
    sleep_ms(STALL_MS);
    return write(ends[1], "", 1) == 1 ? NULL : unused;
}

/* Wakes the reader, and then keeps the CPU from it. */
static void *wake_and_hog(void *unused)
{
    prctl(PR_SET_NAME, "hog");
    sleep_ms(5);
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){7}) != 0)
        exit(77);

    const uint64_t end_ns = now_ns() + HOG_MS * UINT64_C(1000000);

    if (write(ends[1], "", 1) != 1)
        err(1, "write");
    while (now_ns() < end_ns)
        ;
    return unused;
}

static void await(void *(*helper)(void *))
{
    SLOWTRAP_SCOPE(stall);
    pthread_t thread;
    char byte;

    if (pthread_create(&thread, NULL, helper, NULL) != 0 || read(ends[0], &byte, 1) != 1)
        errx(1, "the helper failed");
    pthread_detach(thread);
}

static void sleep_after_calls(int calls)
{
    SLOWTRAP_SCOPE(stall);

    for (int i = 0; i < calls; i++)
        syscall(SYS_getppid);
    sleep_ms(STALL_MS);
}

/* Short spans for some seconds, of which the timer's tick hits a few. */
static void spin(void)
{
    for (const uint64_t end_ns = now_ns() + UINT64_C(30000000000); now_ns() < end_ns;) {
        SLOWTRAP_SCOPE(stall);

        for (volatile int i = 0; i < 100; i++)
            ;
    }
}

int main(int argc, char **argv)
{
    cpu_set_t cpus = {0};

    CPU_SET(sched_getcpu(), &cpus);
    if (argc != 2 || sched_setaffinity(0, sizeof(cpus), &cpus) != 0 || pipe(ends) != 0)
        errx(1, "usage: kernel_stalls woken|hogged|spinning|CALLS");
    slowtrap_thread_init();
    SLOWTRAP_MARK(stall);
    puts("ready");
    fflush(stdout);
    getchar();
    if (strcmp(argv[1], "woken") == 0)
        await(wake_late);
    else if (strcmp(argv[1], "hogged") == 0)
        await(wake_and_hog);
    else if (strcmp(argv[1], "spinning") == 0)
        spin();
    else
        sleep_after_calls((int)strtol(argv[1], NULL, 10));
    syscall(SYS_getpgid, 0);
    return 0;
}
