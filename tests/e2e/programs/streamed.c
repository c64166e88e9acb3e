/*
 * Takes commands from its arguments, or else from its input, and answers each with "done".
 *   rare N, busy N, mixed N, keyed N: so many events, numbered on from the last of that probe
 *   threads N: so many threads, one after another, each with three events that hold its ID
 *   slow 1: one rare span of 30 ms;  fork N: a child with so many rare events
 */
#include <pthread.h>
#include <slowtrap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

SLOWTRAP_PROBE(rare, "app.rare", "n");
SLOWTRAP_PROBE(busy, "app.busy", "n");
SLOWTRAP_PROBE(job, "app.job", "n");
SLOWTRAP_PROBE(tick, "app.tick");
SLOWTRAP_PROBE(who, "app.who", "tid");

static long rare_count, busy_count;

static void fire_rare(useconds_t pause_us)
{
    SLOWTRAP_SCOPE(rare, rare_count++);
    if (pause_us != 0)
        usleep(pause_us);
}

static void fire_busy(long count)
{
    for (long i = 0; i < count; i++) {
        SLOWTRAP_SCOPE(busy, busy_count++);
    }
}

static void fire_keyed(long n)
{
    SLOWTRAP_BEGIN(job, (uint64_t)n, n);
    SLOWTRAP_LAP(tick);
    SLOWTRAP_END(job, (uint64_t)n);
}

static void *tell_own_id(void *unused)
{
    for (int i = 0; i < 3; i++)
        SLOWTRAP_MARK(who, gettid());
    return unused;
}

static void step(const char *command, long n)
{
    pthread_t thread;

    if (strcmp(command, "mixed") == 0)
        fire_busy(5000);
    if (strcmp(command, "busy") == 0)
        fire_busy(1);
    else if (strcmp(command, "keyed") == 0)
        fire_keyed(n);
    else if (strcmp(command, "threads") != 0)
        fire_rare(strcmp(command, "slow") == 0 ? 30000 : 0);
    else if (pthread_create(&thread, NULL, tell_own_id, NULL) == 0)
        pthread_join(thread, NULL);
}

static void obey(const char *command, const char *count)
{
    const pid_t child = strcmp(command, "fork") == 0 ? fork() : -1;
    const long steps = child > 0 ? 0 : strtol(count, NULL, 10);

    for (long n = 0; n < steps; n++)
        step(command, n);
    if (child == 0)
        exit(0);
    wait(NULL);
    dprintf(STDOUT_FILENO, "done\n");
}

int main(int argc, char **argv)
{
    char command[16];
    char count[16];

    for (int i = 1; i + 1 < argc; i += 2)
        obey(argv[i], argv[i + 1]);
    while (argc == 1 && scanf("%15s %15s", command, count) == 2)
        obey(command, count);
    return 0;
}
