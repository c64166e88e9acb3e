/* What every benchmark program needs: a clock, pinning, and a line-by-line talk with the driver. */
#ifndef TESTS_BENCH_COMMON_H
#define TESTS_BENCH_COMMON_H

#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static inline int64_t read_clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t now_ns(void)
{
    return read_clock_ns(CLOCK_MONOTONIC);
}

static inline void spin_until(int64_t end_ns)
{
    while (now_ns() < end_ns)
        ;
}

/* Pins the caller to one of the CPUs that BENCH_CPUS lists, counting round and round. */
static inline void pin(size_t place)
{
    char *list = getenv("BENCH_CPUS");
    size_t cpus[CPU_SETSIZE];
    size_t count = 0;
    cpu_set_t set;

    while (list && *list && count < CPU_SETSIZE)
        cpus[count++] = strtoul(list, &list, 10);
    if (count == 0)
        errx(1, "BENCH_CPUS must list CPUs, as in \"1 0\"");
    CPU_ZERO(&set);
    CPU_SET(cpus[place % count], &set);
    if (sched_setaffinity(0, sizeof(set), &set) != 0)
        err(1, "cannot pin to CPU %zu", cpus[place % count]);
}

/* From here on the driver sends a request per line, and expects a line of JSON for each. */
static inline void say_ready(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("{\"pid\": %d}\n", getpid());
}

/* A chain of dependent multiplications, three cycles each on x86-64. */
static inline uint64_t multiply(uint64_t state, uint64_t times)
{
#pragma GCC unroll 100
    for (uint64_t i = 0; i < times; i++) {
        state *= UINT64_C(0x9e3779b97f4a7c15);
        __asm__ __volatile__("" : "+r"(state));
    }
    return state;
}

#endif
