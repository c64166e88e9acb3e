/* Renames threads that are set up already, breaches, and is gone at once. */
#include <sys/prctl.h>

#include "host.h"

static void *work(void *unused)
{
    exercise();
    pthread_setname_np(pthread_self(), "renamed-worker");
    plant(1);
    return unused;
}

int main(void)
{
    join(start_thread(work, NULL));
    prctl(PR_SET_NAME, "renamed-main");
    plant(2);
}
