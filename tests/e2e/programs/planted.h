/* Delays for the programs that tests watch. */
#ifndef TESTS_E2E_PROGRAMS_PLANTED_H
#define TESTS_E2E_PROGRAMS_PLANTED_H

#include <stdint.h>
#include <time.h>

static inline uint64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static inline void sleep_ms(uint64_t ms)
{
    struct timespec left = {(time_t)(ms / 1000), (long)(ms % 1000) * 1000000};

    while (ms != 0 && nanosleep(&left, &left) != 0)
        ;
}

#endif
