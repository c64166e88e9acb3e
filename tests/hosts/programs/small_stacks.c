/* Sets up, breaches and forks on the smallest stack that a thread can have, with 4 KiB in use. */
#include <limits.h>

#include "host.h"

static void *work(void *unused)
{
    volatile char used[4096];

    used[0] = 1;
    EXERCISE_KEYED(1);
    plant(1);
    CHECK(slowtrap_thread_init() == 0);

    const pid_t child = fork();

    if (child == 0) {
        plant(2);
        exit(used[0] - 1);
    }
    await_success(child);
    return unused;
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, work, NULL) == 0);
    join(thread);
}
