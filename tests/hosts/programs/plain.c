/* Does nothing unusual: its surroundings do. The last argument, if any, is its tag. */
#include "host.h"

static void *work(void *unused)
{
    for (int i = 0; i < 1000; i++)
        EXERCISE_KEYED(&i);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[4];

    for (int i = 0; i < 4; i++)
        threads[i] = start_thread(work, NULL);
    for (int i = 0; i < 4; i++)
        join(threads[i]);

    const pid_t child = fork();

    if (child == 0) {
        exercise();
        _exit(0);
    }
    await_success(child);
    plant(argc > 1 ? (int)strtol(argv[argc - 1], NULL, 10) : 1);
    say("done\n");
}
