/* Turns into nobody, or with an argument enters that root. Then starts a thread and a child. */
#include "host.h"

#define NOBODY 65534

static void *work(void *unused)
{
    EXERCISE_KEYED(1);
    plant(2);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        CHECK(chroot(argv[1]) == 0 && chdir("/") == 0);
    else
        CHECK(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    plant(1);
    join(start_thread(work, NULL));

    const pid_t child = fork();

    if (child == 0) {
        EXERCISE_KEYED(1);
        plant(3);
    } else {
        await_success(child);
    }
}
