/* Forks while other threads start and fire probes. Writes the calls of host.quick to "count". */
#include "host.h"

#define CHILDREN 30

static bool done;
static long rounds;

static void *work(void *unused)
{
    for (int i = 0; i < 200; i++) {
        EXERCISE_KEYED(&i);
        __atomic_fetch_add(&rounds, 1, __ATOMIC_RELAXED);
    }
    return unused;
}

static void *keep_starting(void *unused)
{
    while (!__atomic_load_n(&done, __ATOMIC_RELAXED))
        join(start_thread(work, NULL));
    return unused;
}

int main(void)
{
    const pthread_t threads[] = {start_thread(keep_starting, NULL),
                                 start_thread(keep_starting, NULL)};

    SLOWTRAP_BEGIN(planted, 7, 1);
    sleep_ms(PLANTED_MS);
    for (int i = 0; i < CHILDREN; i++) {
        const pid_t child = fork();

        if (child == 0) {
            CHECK(!SLOWTRAP_END(planted, 7));
            EXERCISE_KEYED(1);
            exit(0);
        }
        await_success(child);
    }
    SLOWTRAP_END(planted, 7);
    __atomic_store_n(&done, true, __ATOMIC_RELAXED);
    join(threads[0]);
    join(threads[1]);
    fprintf(fopen("count", "w"), "%ld", 2 * (rounds + CHILDREN));
}
