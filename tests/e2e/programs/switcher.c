/*
 * switcher THREADS: obeys lines on its input, and answers each with the same line.
 *   pace US: from now on the threads sleep for this long at a time; 0 makes them fault instead
 *   stall:   the first thread spends 200 ms in a span `stall`, asleep
 *   frenzy:  it spends a second there, at its pace
 */
#include <pthread.h>
#include <slowtrap.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/e2e/programs/planted.h"

#define STALL_MS 200
#define FRENZY_NS 1000000000U
#define FRESH_BYTES (1U << 20)

SLOWTRAP_PROBE(stall, "stall");

static atomic_uint pace_us = 10000;
static atomic_char order;

static void take_turn(void)
{
    const unsigned pause_us = pace_us;

    if (pause_us != 0) {
        usleep(pause_us);
        return;
    }

    char *pages =
        mmap(NULL, FRESH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memset(pages, 1, FRESH_BYTES);
    munmap(pages, FRESH_BYTES);
}

static void obey(void)
{
    SLOWTRAP_SCOPE(stall);

    if (order == 's')
        sleep_ms(STALL_MS);
    for (const uint64_t end_ns = now_ns() + FRENZY_NS; order == 'f' && now_ns() < end_ns;)
        take_turn();
}

static void *work(void *is_first)
{
    prctl(PR_SET_TIMERSLACK, 1);
    slowtrap_thread_init();
    for (;;) {
        take_turn();
        if (is_first && order != '\0') {
            obey();
            order = '\0';
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    char line[64];
    pthread_t thread;

    for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 1; i > 0; i--)
        pthread_create(&thread, NULL, work, i == 1 ? &thread : NULL);
    while (fgets(line, sizeof(line), stdin)) {
        if (line[0] == 'p')
            pace_us = (unsigned)strtoul(line + strlen("pace"), NULL, 10);
        else
            order = line[0];
        while (order != '\0')
            sleep_ms(1);
        fputs(line, stdout);
        fflush(stdout);
    }
    return 0;
}
