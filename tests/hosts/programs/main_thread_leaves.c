/* Ends its main thread, so that the end of its last thread ends it. */
#include "host.h"

static void *work(void *main_thread)
{
    join(*(pthread_t *)main_thread);
    EXERCISE_KEYED(1);
    plant(1);
    printf("flushed at exit\n");
    return NULL;
}

int main(void)
{
    static pthread_t self;

    self = pthread_self();
    EXERCISE_KEYED(1);
    start_thread(work, &self);
    pthread_exit(NULL);
}
