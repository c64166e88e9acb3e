/* Exits while other threads are inside probes. */
#include "host.h"

static void *work(void *unused)
{
    for (int here;;)
        EXERCISE_KEYED(&here);
    return unused;
}

int main(void)
{
    for (int i = 0; i < 3; i++)
        start_thread(work, NULL);
    plant(1);
    return 3;
}
