/* Uses up its descriptors, and then starts a thread and a child. */
#include <sys/resource.h>

#include "host.h"

static void *work(void *unused)
{
    EXERCISE_KEYED(1);
    plant(1);
    return unused;
}

int main(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}) == 0);
    join(start_thread(work, NULL));

    const pid_t child = fork();

    if (child == 0)
        work(NULL);
    else
        await_success(child);
}
