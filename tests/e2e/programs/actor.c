/*
 * Fires probes as its arguments say, in order. A step is a word and up to three numbers, such as
 * "span 30 1"; see `steps`. The steps between "thread NAME" and "done" run on a new thread.
 * Steps with a result print it as a line of JSON.
 */
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <slowtrap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "planted.h"

SLOWTRAP_PROBE(work, "app.work", "n");
SLOWTRAP_PROBE(outer, "app.outer", "depth");
SLOWTRAP_PROBE(quick, "app.quick", "i");
SLOWTRAP_PROBE(cycle, "app.cycle", "n");
SLOWTRAP_PROBE(point, "app.point", "n");
SLOWTRAP_PROBE(request, "app.request", "n");

static sem_t thread_is_through;

static void tell(const char *step, int64_t result)
{
    printf("{\"step\": \"%s\", \"result\": %" PRId64 ", \"tid\": %d}\n", step, result, gettid());
}

/* wait: until a line comes on standard input, or it ends */
static void step_wait(const uint64_t *unused __attribute__((unused)))
{
    char byte;

    tell("wait", 0);
    while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
        ;
}

/* span MS N: a scope. Tells CLOCK_MONOTONIC just outside and just inside both of its ends. */
static void step_span(const uint64_t *number)
{
    uint64_t times[4] = {now_ns()};

    {
        SLOWTRAP_SCOPE(work, number[1]);
        times[1] = now_ns();
        sleep_ms(number[0]);
        times[2] = now_ns();
    }
    times[3] = now_ns();
    printf("{\"step\": \"span\", \"result\": [%" PRIu64 ", %" PRIu64 ", %" PRIu64 ", %" PRIu64
           "], \"tid\": %d}\n",
           times[0], times[1], times[2], times[3], gettid());
}

/* pair MS N: an explicit span, ended twice */
static void step_pair(const uint64_t *number)
{
    struct slowtrap_span span;

    SLOWTRAP_SPAN_BEGIN(&span, work, number[1]);
    sleep_ms(number[0]);
    tell("pair", SLOWTRAP_SPAN_END(&span));
    tell("again", SLOWTRAP_SPAN_END(&span));
}

/* nest DEPTH MS: a span inside DEPTH others */
static void step_nest(const uint64_t *number)
{
    SLOWTRAP_SCOPE(outer, number[0]);

    if (number[0] > 1)
        step_nest((const uint64_t[]){number[0] - 1, number[1]});
    else
        step_span((const uint64_t[]){number[1], 0});
}

/* hold N: a span around a wait */
static void step_hold(const uint64_t *number)
{
    SLOWTRAP_SCOPE(work, number[0]);
    step_wait(number);
}

/* deadlock N: a span that never ends */
static void step_deadlock(const uint64_t *number)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

    SLOWTRAP_SCOPE(work, number[0]);
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
}

/* quick COUNT FIRST: empty spans, numbered from FIRST */
static void step_quick(const uint64_t *number)
{
    for (uint64_t i = 0; i < number[0]; i++) {
        SLOWTRAP_SCOPE(quick, number[1] + i);
        (void)now_ns(); /* an empty span may fall within one step of the counter */
    }
}

/* lap N */
static void step_lap(const uint64_t *number)
{
    tell("lap", SLOWTRAP_LAP(cycle, number[0]));
}

/* mark N */
static void step_mark(const uint64_t *number)
{
    SLOWTRAP_MARK(point, number[0]);
}

/* begin ID N */
static void step_begin(const uint64_t *number)
{
    SLOWTRAP_BEGIN(request, number[0], number[1]);
    tell("begin", 0);
}

/* end ID */
static void step_end(const uint64_t *number)
{
    tell("end", SLOWTRAP_END(request, number[0]));
}

/* cancel ID */
static void step_cancel(const uint64_t *number)
{
    tell("cancel", SLOWTRAP_CANCEL(request, number[0]));
}

/* flood COUNT: has that many operations open at once, and ends them */
static void step_flood(const uint64_t *number)
{
    for (uint64_t id = 0; id < number[0]; id++)
        SLOWTRAP_BEGIN(request, id, id);
    for (uint64_t id = 0; id < number[0]; id++)
        SLOWTRAP_END(request, id);
}

/* init RING_BYTES MAX_OPERATIONS ABANDON_AFTER_NS */
static void step_init(const uint64_t *number)
{
    const struct slowtrap_options options = {sizeof(options), number[0], number[1], number[2]};

    tell("init", slowtrap_init(&options));
    tell("thread_init", slowtrap_thread_init());
}

/* sleep MS */
static void step_sleep(const uint64_t *number)
{
    sleep_ms(number[0]);
}

/* raise SIGNAL */
static void step_raise(const uint64_t *number)
{
    raise((int)number[0]);
}

/* park: keeps this thread alive, and lets the one that started it go on */
static void step_park(const uint64_t *unused __attribute__((unused)))
{
    sem_post(&thread_is_through);
    for (;;)
        pause();
}

static const struct {
    const char *word;
    void (*play)(const uint64_t *number);
} steps[] = {
    {"wait", step_wait}, {"span", step_span},         {"pair", step_pair},
    {"nest", step_nest}, {"hold", step_hold},         {"quick", step_quick},
    {"lap", step_lap},   {"mark", step_mark},         {"begin", step_begin},
    {"end", step_end},   {"cancel", step_cancel},     {"flood", step_flood},
    {"init", step_init}, {"sleep", step_sleep},       {"raise", step_raise},
    {"park", step_park}, {"deadlock", step_deadlock},
};

static void play(char *step)
{
    const size_t length = strcspn(step, " ");
    char *rest = step + length;
    uint64_t number[3];

    for (size_t i = 0; i < 3; i++)
        number[i] = strtoull(rest, &rest, 10);
    for (size_t i = 0; i < sizeof(steps) / sizeof(steps[0]); i++) {
        if (strlen(steps[i].word) == length && strncmp(steps[i].word, step, length) == 0) {
            steps[i].play(number);
            return;
        }
    }
    fprintf(stderr, "actor: unknown step \"%s\"\n", step);
    exit(64);
}

static void *play_thread(void *first)
{
    char **step = first;

    pthread_setname_np(pthread_self(), *step + strlen("thread "));
    while (strcmp(*++step, "done") != 0)
        play(*step);
    sem_post(&thread_is_through);
    return NULL;
}

/* Returns the thread's "done". */
static char **start_thread(char **step)
{
    pthread_t thread;

    pthread_create(&thread, NULL, play_thread, step);
    sem_wait(&thread_is_through);
    while (strcmp(*step, "done") != 0)
        step++;
    if (strcmp(step[-1], "park") != 0)
        pthread_join(thread, NULL);
    return step;
}

int main(int argc __attribute__((unused)), char **argv)
{
    setlinebuf(stdout);
    sem_init(&thread_is_through, 0, 0);
    for (char **step = argv + 1; *step; step++) {
        if (strncmp(*step, "thread ", strlen("thread ")) == 0)
            step = start_thread(step);
        else
            play(*step);
    }
    return 0;
}
