/* Cancels threads inside calls that families wrap, and one before its first probe. */
#include "host.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static int silent[2];

static void clean_up(void *text)
{
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    say(text);
}

static void *work(void *call)
{
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(clean_up, call);
    pthread_cancel(pthread_self());
    exercise_signal_safe(); /* no cancellation point, though it sets the thread up */
    pthread_testcancel();
    pthread_cleanup_pop(0);
    return NULL;
}

static void *block(void *call)
{
    char byte;

    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(clean_up, call);
    SLOWTRAP_SCOPE(quick, 1);
    while (strcmp(call, "wait\n") == 0)
        pthread_cond_wait(&never, &mutex);
    CHECK(read(silent[0], &byte, 1) == 1);
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void)
{
    char *const calls[] = {"wait\n", "read\n"};

    CHECK(pipe(silent) == 0);
    CHECK(join(start_thread(work, "pending\n")) == PTHREAD_CANCELED);
    for (int i = 0; i < 2; i++) {
        const pthread_t thread = start_thread(block, calls[i]);

        plant(i + 1);
        pthread_cancel(thread);
        CHECK(join(thread) == PTHREAD_CANCELED);
    }
}
