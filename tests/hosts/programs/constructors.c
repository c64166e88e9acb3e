/* Probes before main() and after it, and in a thread's destructors. Also builds as a library. */
#include "host.h"

__attribute__((constructor)) static void early(void)
{
    EXERCISE_KEYED(1);
    plant(1);
}

__attribute__((destructor)) static void late(void)
{
    EXERCISE_KEYED(1);
    plant(4);
}

#ifndef LIBRARY
static pthread_key_t key;

/* Asks for every round of destructors that there is. */
static void on_thread_exit(void *value)
{
    if (value == &key)
        plant(2);
    exercise();
    pthread_setspecific(key, "again");
}

static void on_process_exit(void)
{
    plant(3);
}

static void *work(void *unused)
{
    pthread_setspecific(key, &key);
    return unused;
}

int main(void)
{
    CHECK(pthread_key_create(&key, on_thread_exit) == 0 && atexit(on_process_exit) == 0);
    join(start_thread(work, NULL));
}
#endif
