/*
 * loop CYCLES BUSY_US OPERATIONS [barriers]: a 1 kHz SCHED_FIFO loop, which runs on a request.
 *
 * Each cycle has a lap, a span and OPERATIONS keyed operations, and works for BUSY_US. Every
 * hundredth has the span bench.rare too, so that a rule can ask for ten incidents a second. With
 * `barriers` another thread calls membarrier() each millisecond, as some flavours of RCU would.
 */
#include <linux/membarrier.h>
#include <pthread.h>
#include <slowtrap.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common.h"

#define PERIOD_NS 1000000
#define MAX_CYCLES 60000
#define MAX_BUSY_US 900
#define RARE_EVERY 100

SLOWTRAP_PROBE(cycle, "bench.cycle");
SLOWTRAP_PROBE(step, "bench.step", "cycle");
SLOWTRAP_PROBE(rare, "bench.rare", "cycle");
SLOWTRAP_PROBE(keyed, "bench.keyed");

static int64_t cycles;
static int64_t busy_ns;
static int64_t operations;
static int64_t cycle_ns[MAX_CYCLES]; /* from when a cycle was due to the end of its work */

static void work(int64_t cycle)
{
    SLOWTRAP_LAP(cycle);
    SLOWTRAP_SCOPE(step, cycle);
    const int64_t end_ns = now_ns() + busy_ns;

    for (int64_t id = cycle * operations; id < (cycle + 1) * operations; id++) {
        SLOWTRAP_BEGIN(keyed, id);
        SLOWTRAP_END(keyed, id);
    }
    spin_until(end_ns);
    if (cycle % RARE_EVERY == 0) {
        SLOWTRAP_SCOPE(rare, cycle);
        multiply(1, 100);
    }
}

/* A late cycle gives up the periods that it overran, so one stall is one missed deadline. */
static void run_loop(void)
{
    int64_t due_ns = now_ns() + PERIOD_NS;

    for (int64_t cycle = 0; cycle < cycles; cycle++) {
        const struct timespec due = {due_ns / 1000000000, due_ns % 1000000000};

        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        work(cycle);
        cycle_ns[cycle] = now_ns() - due_ns;
        due_ns += (cycle_ns[cycle] / PERIOD_NS + 1) * PERIOD_NS;
    }
}

static void *send_barriers(void *unused)
{
    pin(1);
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0)
        err(1, "membarrier");
    while (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0)
        usleep(PERIOD_NS / 1000);
    return unused;
}

/* The kernel ends the program if it runs 100 ms without sleeping, or far past its time. */
static void become_realtime(void)
{
    const struct rlimit unbroken_us = {100000, 100000};

    alarm((unsigned)(cycles / 500 + 20));
    if (setrlimit(RLIMIT_RTTIME, &unbroken_us) != 0 ||
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 50}) != 0)
        err(1, "cannot use SCHED_FIFO");
}

int main(int argc, char **argv)
{
    pthread_t sender;

    if (argc < 4)
        errx(2, "usage: loop CYCLES BUSY_US OPERATIONS [barriers]");
    cycles = strtoll(argv[1], NULL, 10);
    busy_ns = strtoll(argv[2], NULL, 10) * 1000;
    operations = strtoll(argv[3], NULL, 10);
    if (cycles < 1 || cycles > MAX_CYCLES || busy_ns > MAX_BUSY_US * 1000)
        errx(2, "at most %d cycles of %d us", MAX_CYCLES, MAX_BUSY_US);
    if (argc > 4 && pthread_create(&sender, NULL, send_barriers, NULL) != 0)
        errx(1, "cannot start a thread");
    pin(0);
    if (slowtrap_thread_init() != 0)
        errx(1, "cannot set up the thread");
    for (int64_t cycle = 0; cycle < cycles; cycle++)
        cycle_ns[cycle] = -1; /* touches the pages */
    become_realtime();
    say_ready();
    if (getchar() == EOF)
        return 0;
    run_loop();
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    printf("{\"cycle_ns\": [");
    for (int64_t cycle = 0; cycle < cycles; cycle++)
        printf("%s%" PRId64, cycle ? "," : "", cycle_ns[cycle]);
    printf("]}\n");
    return 0;
}
