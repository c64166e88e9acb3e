/* Makes one slow call of fmod() among quick ones, by the way that its argument names. */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile double sink;
static volatile double huge = 1e300, tiny = 1e-300;
static volatile long double wide = 1.5L;

/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp): the signal is synchronous. */
APART static void wrap_angle(double x, double y)
{
    sink = fmod(x, y); /* the slow line */
    sink += 1;
}

APART static void step(int room)
{
    volatile char sized_at_run_time[room];

    sized_at_run_time[0] = 1;
    wrap_angle(huge, tiny);
    sink += sized_at_run_time[0];
}

static int compare(const void *left, const void *right)
{
    step(100);
    return left < right;
}

static void handle(int number)
{
    step(number);
    sink += 1;
}

/* NOLINTEND(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp) */

APART static void interrupted(void)
{
    (void)raise(SIGUSR1);
    sink += 1;
}

static void *work(void *unused)
{
    step(2000);
    sink += 1;
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    int pair[2] = {0, 0};
    int status = 0;

    for (int i = 0; i < 100; i++)
        wrap_angle(10.5 + i, 6.28);
    sink = (double)fmodl(wide, 0.25L + wide);
    /* NOLINTNEXTLINE(*vfork,cert-pos33-c): its wrapper is written in assembly. */
    if (vfork() == 0)
        _exit(7);
    wait(&status);
    (void)signal(SIGUSR1, handle);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "callback") == 0)
            qsort(pair, 2, sizeof(*pair), compare);
        else if (strcmp(argv[i], "signal") == 0)
            interrupted();
        else if (strcmp(argv[i], "thread") == 0 && pthread_create(&thread, NULL, work, NULL) == 0)
            pthread_join(thread, NULL);
        else
            step(argc);
    }
    printf("%a %d\n", fmod(10.5, sink + 3), WEXITSTATUS(status));
    return 0;
}
