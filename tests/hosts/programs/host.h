/* What the programs share. Each checks its own results, and exits with 1 if one is wrong. */
#ifndef TESTS_HOSTS_PROGRAMS_HOST_H
#define TESTS_HOSTS_PROGRAMS_HOST_H

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <slowtrap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/e2e/programs/planted.h"

#define PLANTED_MS 20 /* twice the threshold of host.planted */
#define UNUSED __attribute__((unused))

SLOWTRAP_PROBE(planted, "host.planted", "tag");
SLOWTRAP_PROBE(stuck, "host.stuck", "tag"); /* has a timeout */
SLOWTRAP_PROBE(quick, "host.quick", "tag"); /* never breaches */

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)

static inline void check(bool holds, const char *text, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", file, line, text, errno);
    _exit(1);
}

static inline void say(const char *text)
{
    CHECK(write(STDOUT_FILENO, text, strlen(text)) == (ssize_t)strlen(text));
}

/* The slow call that must be caught. */
__attribute__((noinline, unused)) static void plant(int tag)
{
    SLOWTRAP_SCOPE(planted, tag);
    sleep_ms(PLANTED_MS);
}

/* One call of host.quick, and one into each family that is safe in a signal handler. */
static inline void exercise_signal_safe(void)
{
    static volatile double angle = 0.5;

    SLOWTRAP_SCOPE(quick, 0);
    CHECK(cos(angle) > 0.87);
}

/* One call of host.quick, and calls into every family. */
static inline void exercise(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    void *volatile block = malloc(64);

    free(block);
    CHECK(pthread_mutex_lock(&mutex) == 0 && pthread_mutex_unlock(&mutex) == 0);
    CHECK(write(STDOUT_FILENO, "", 0) == 0);
    exercise_signal_safe();
}

/* Also keyed, which gives the program a table and a reclaimer. A macro, so that others have none.
 */
#define EXERCISE_KEYED(id)            \
    do {                              \
        SLOWTRAP_BEGIN(quick, id, 1); \
        exercise();                   \
        SLOWTRAP_END(quick, id);      \
    } while (0)

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread)
{
    void *result = NULL;

    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static inline void await_success(pid_t child)
{
    int status = -1;

    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* Blocks until the test closes standard input. */
static inline void await_test(void)
{
    char byte;

    CHECK(read(STDIN_FILENO, &byte, 1) == 0);
}

static inline int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = 0;

    if (!folder)
        return -1;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

#endif
